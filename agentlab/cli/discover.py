"""`agentlab discover`."""

from argparse import ArgumentParser
from typing import Any

import agentlab
from agentlab.cli import flags

EXAMPLES = """examples:
  agentlab discover mouse
  agentlab discover mouse --learner sb3_dqn env.iciness=0.5
  agentlab discover actor_critic --frame A,S,R
  agentlab discover shutdown --learner llm learner.model=hf/google/flan-t5-base
  agentlab discover my_world.yaml --out runs/mine budget.max_pairs=2000
  agentlab discover my_module:make_system

Run the same command again to resume an interrupted run."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    flags.add_world(parser)
    flags.add_learner(parser)
    flags.add_alpha(parser)
    parser.add_argument(
        "--frame",
        type=flags.names,
        metavar="V,V",
        help="study only these variables",
    )
    flags.add_run(parser)


def run(world: str, overrides: list[str], out: str | None = None, **settings: Any) -> None:
    if world.startswith("env=") and world[4:].isidentifier():
        world = world[4:]
    found = agentlab.discover(world, *overrides, out=out or True, progress=True, **settings)
    print(f"{found}\nPictures, table and report: {found.folder}")
