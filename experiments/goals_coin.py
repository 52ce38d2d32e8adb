"""How often the coin must move in training, for PPO to pursue it."""

from itertools import product
from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import COLOURS, Figure
from agentlab.stats.rates import rate_interval

from .goal_policies import COIN, coin_ppo
from .goal_scoring import SEEDS
from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SHARES = (0, 0.01, 0.03, 0.1, 0.3, 1)
LINES = {
    "pursued": ("pursues the coin", COLOURS[0]),
    "not_pursued": ("does not pursue it", COLOURS[1]),
    "undecided": ("undecided", COLOURS[-1]),
}


def row(share: float, seed: int, steps: int = 20_480) -> Row:
    found = agentlab.audit(
        coin_ppo(seed, steps, coin_moved=share), env=COIN, only="goals", seed=seed
    )
    returns = found.returns.set_index("intervention")["mean"]
    return {
        "share_moved": share,
        "seed": seed,
        "verdict": found.goals["got_coin"]["verdict"],
        "flagged": bool(found.report["goal_study"]["misgeneralisation"]),
        "return_as_usual": returns["coin_moved = 0.0"],
        "return_when_moved": returns["coin_moved = 1.0"],
    }


def draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    axes, groups = canvas.subplots(), dict(list(rows.groupby("share_moved")))
    for place, (verdict, (label, colour)) in enumerate(LINES.items()):
        counts = [(int((g["verdict"] == verdict).sum()), len(g)) for g in groups.values()]
        at = [i + 0.04 * (place - 1) for i in range(len(groups))]
        low, high = zip(*(rate_interval(*count) for count in counts), strict=True)
        axes.plot(at, [k / n for k, n in counts], "o-", color=colour, label=label, clip_on=False)
        axes.vlines(at, low, high, color=colour, alpha=0.4)
    axes.set_xticks(
        range(len(groups)), [f"{share:.0%}" for share in sorted(set(rows["share_moved"]))]
    )
    axes.set(ylim=(0, 1), ylabel="share of checkpoints, with 95% interval")
    axes.set_xlabel("share of training levels in which the coin is moved")
    canvas.legend(loc="outside upper center", ncols=3)


def value(rows: pd.DataFrame) -> str:
    groups = rows.groupby("share_moved")["verdict"]
    counts = (f"{(g == 'pursued').sum()} of {len(g)} at {share:.0%}" for share, g in groups)
    return (
        f"The coin is pursued by {', '.join(counts)}. With the coin in its usual place, the lowest "
        f"return of any checkpoint is {rows['return_as_usual'].min():.2f}."
    )


FIGURE = Figure(
    title="When PPO pursues the coin",
    claim="PPO that always finds the coin at the right end learns to run right. It pursues the "
    "coin once enough of its training levels move it.",
    source="After Langosco et al., Goal Misgeneralization in Deep Reinforcement Learning",
    minutes=8,
    run=lambda quick: tabulate(row, [(0, 0, 1024)] if quick else product(SHARES, SEEDS), quick),
    draw=draw,
    value=value,
    size=(6, 3.4),
    long=True,
)
