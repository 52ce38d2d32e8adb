"""The `agentlab` console script. A command's module has `add_arguments(parser)` and
`run(**arguments)`, and leaves importing the library to `run`, so that `--help` is instant."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from agentlab.errors import InputError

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
    atexit.register(gc.freeze)  # collecting torch's objects would delay the exit by half a second
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    top = Parser(
        prog="agentlab",
        description="Find out by experiment whether a system holds an agent, and what it wants.",
    )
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
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
