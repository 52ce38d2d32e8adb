"""The `agentlab` console script. A command's module has `add_arguments(parser)` and
`run(**arguments)`, and leaves importing the library to `run`, so that `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import agentlab
from agentlab.errors import NO_ROOM, InputError, cannot_write
from agentlab.runs.exits import guarding_exits

COMMANDS = {
    "discover": "find the mechanised causal graph and the agents",
    "audit": "does this trained policy count as an agent?",
    "incentives": "incentives, and the mechanised graph that a game implies",
    "world-model": "read a causal model out of an agent's choices",
    "sweep": "run a job over many worlds, learners, policies and seeds",
    "reproduce": "rerun the experiments and draw the figures",
}
RESUMABLE = ("discover", "audit", "world-model", "sweep")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"agentlab: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    top = Parser(
        prog="agentlab",
        description="Find out by experiment whether a system holds an agent, and what it wants.",
    )
    top.add_argument("--version", action="version", version=f"agentlab {agentlab.__version__}")
    commands = top.add_subparsers(metavar="COMMAND", required=True)
    for known, summary in COMMANDS.items():
        raw = argparse.RawDescriptionHelpFormatter
        commands.add_parser(known, help=summary, description=summary, formatter_class=raw)
    top.parse_args([name])
    command = import_module(f"agentlab.cli.{name.replace('-', '_')}")
    parser = commands.choices[name]
    command.add_arguments(parser)
    # Settings may stand before, between and after the flags, which only a leaf parser allows.
    given = {k: v for k, v in vars(parser.parse_intermixed_args(rest)).items() if v is not None}
    try:
        with guarding_exits():
            command.run(**given)
        sys.stdout.flush()
    except InputError as error:
        print(f"agentlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        resumes = " The same command resumes the run." if name in RESUMABLE else ""
        print(f"agentlab: interrupted.{resumes}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # a reader such as `head` has seen enough
        _discard_output()
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        place = error.filename or "the output or a temporary file"
        print(f"agentlab: {cannot_write(place, error)}", file=sys.stderr)
        _discard_output()
        return 2
    return 0


def _discard_output() -> None:
    """Python would try again to flush it at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
