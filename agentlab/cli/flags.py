"""Arguments that several commands have. A flag is an alias of one setting, and has no default."""

from argparse import ArgumentParser


def add_world(parser: ArgumentParser) -> None:
    parser.add_argument(
        "world",
        metavar="WORLD",
        help="a built-in world (mouse, actor_critic, qa_oracle, ...), a world file, or "
        "module:factory",
    )


def add_learner(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--learner",
        metavar="NAME",
        help="ppo, sb3_ppo, sb3_a2c, sb3_dqn, q_learning, best_response; the controls frozen, "
        "random, imitator; or your own module:function",
    )


def add_run(parser: ArgumentParser) -> None:
    """Call this after adding the positional arguments."""
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value", help="any setting")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--workers", type=int, metavar="N", help="processes to train in")
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: one under runs/)")


def add_alpha(parser: ArgumentParser) -> None:
    parser.add_argument("--alpha", type=float, metavar="A", help="the chance of any wrong call")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
