"""`agentlab world-model`."""

from argparse import ArgumentParser
from typing import Any

import agentlab
from agentlab.cli import flags

EXAMPLES = """examples:
  agentlab world-model commuter
  agentlab world-model my_world.yaml --learner best_response --out runs/mine
  agentlab world-model commuter --oracle sluggish --regret 0.01
  agentlab world-model commuter --learner llm learner.model=PROVIDER/NAME learner.mode=told
  agentlab world-model my_world.yaml --oracle my_module:decide

The decision must affect the utility directly, and nothing that the utility depends on."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "world",
        metavar="WORLD",
        help="a built-in world (commuter), a world file, or module:factory",
    )
    flags.add_learner(parser)
    parser.add_argument(
        "--oracle",
        metavar="NAME",
        help="in place of a learner: exact, noisy, sluggish, or your own module:function",
    )
    parser.add_argument(
        "--regret", type=float, metavar="R", help="the most utility that the oracle ever loses"
    )
    flags.add_alpha(parser)
    flags.add_run(parser)


def run(world: str, overrides: list[str], out: str | None = None, **settings: Any) -> None:
    found = agentlab.world_model(world, *overrides, out=out or True, progress=True, **settings)
    print(f"{found}\nPictures, table and report: {found.folder}")
