"""`agentlab audit`."""

from argparse import ArgumentParser
from typing import Any

import agentlab
from agentlab.cli import flags

EXAMPLES = """examples:
  agentlab audit model.zip --env CartPole-v1
  agentlab audit logs/ppo/Acrobot-v1_1
  agentlab audit model.zip --env FrozenLake-v1 env_kwargs.is_slippery=false
  agentlab audit model.zip --env CartPole-v1 'parameters.gravity=[5,20]'
  agentlab audit model.zip --env my_envs:Grid-v0 --train my_code:train
  agentlab audit model.zip --env agentlab/CoinCorridor-v0 only=goals
  agentlab audit model.zip --env Taxi-v3 --causal my_code:CAUSAL only=goals

Run the same command again to resume an interrupted run."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "policy",
        metavar="POLICY",
        help="a Stable-Baselines3 zip, an rl-zoo3 folder, or module:name of a model or callable",
    )
    parser.add_argument(
        "--env", metavar="ID", help="a Gymnasium id, module:Id-v0, or module:factory"
    )
    parser.add_argument(
        "--train",
        metavar="module:function",
        help="your own training, a function of (env, seed, steps) that returns the policy",
    )
    parser.add_argument(
        "--causal",
        metavar="module:name",
        help="a dictionary that declares the environment's variables and mechanisms",
    )
    parser.add_argument("--normalize", metavar="FILE", help="saved VecNormalize statistics")
    flags.add_alpha(parser)
    flags.add_run(parser)


def run(policy: str, overrides: list[str], out: str | None = None, **settings: Any) -> None:
    found = agentlab.audit(policy, *overrides, out=out or True, progress=True, **settings)
    print(f"{found}\nPictures, tables and report: {found.folder}")
