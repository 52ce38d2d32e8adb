"""Discovery on random games, scored against Algorithm 3."""

from typing import TYPE_CHECKING, Literal

from agentlab.random_games import random_game
from agentlab.report.figures import Figure

from .scoring import Row, rate_bars, scored_discovery, share, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

LEARNERS = ("best_response", "ppo")
GAMES = {
    None: range(20_000, 20_200),
    "imitator": range(21_000, 21_025),
    "refit": range(22_000, 22_025),
}


def _one(extra: Literal["imitator", "refit"] | None, seed: int, learner: str) -> Row:
    game = random_game(seed, extra=extra)
    row, found = scored_discovery(game.world, game.truth, learner=learner, seed=seed)
    planted = {
        "planted_found": sum(edge in found.mechanism_edges for edge in game.planted),
        "planted_terminal": sum(edge in found.terminal_edges for edge in game.planted),
    }
    return {"games": extra or "plain", "seed": seed, "learner": learner, **row, **planted}


def run(quick: bool) -> pd.DataFrame:
    games = [
        (extra, seed) for extra, seeds in GAMES.items() for seed in seeds[: 1 if quick else None]
    ]
    learners = LEARNERS[: 1 if quick else None]
    return tabulate(_one, [(*game, learner) for learner in learners for game in games], quick)


def _rates(runs: pd.DataFrame) -> tuple[dict[str, pd.Series[bool]], dict[str, pd.Series[bool]]]:
    plain, planted = runs[runs["games"] == "plain"], runs[runs["games"] != "plain"]
    good = {"exact graph": plain["exact"], "planted edge found": planted["planted_found"] > 0}
    bad = {
        "any false edge": plain["false_edges"] > 0,
        "a true edge called absent": plain["called_absent"] > 0,
        "any undecided edge": plain["undecided"] > 0,
        "planted edge called terminal": planted["planted_terminal"] > 0,
    }
    return good, bad


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplot_mosaic("gc;bc", height_ratios=[1, 2], width_ratios=[1, 1.2])
    learners = dict(iter(table.groupby("learner", sort=False)))
    for side, key in enumerate("gb"):
        groups = {
            f"{name}, {learner!s}": _rates(runs)[side][name]
            for name in _rates(table)[side]
            for learner, runs in learners.items()
        }
        rate_bars(axes[key], groups, color=f"C{side}")
    axes["b"].set_xlabel("share of runs (%), with 95% interval")
    for shift, (learner, runs) in enumerate(learners.items()):
        plain = runs[runs["games"] == "plain"]
        place = plain["variables"] + 0.3 * shift - 0.15
        axes["c"].plot(
            place, plain["trainings"], ".", alpha=0.5, color=f"C{2 + shift}", label=learner
        )
    axes["c"].set(xlabel="variables", ylabel="trainings a game", ylim=(0, None))
    axes["c"].legend()


def value(table: pd.DataFrame) -> str:
    parts = []
    for learner, runs in table.groupby("learner", sort=False):
        good, bad = _rates(runs)
        rates = "; ".join(f"{name} {share(flags)}" for name, flags in (good | bad).items())
        plain = runs[runs["games"] == "plain"]
        undecided = plain["undecided"].sum() / plain["pairs"].sum()
        parts.append(
            f"`{learner!s}`: {rates}; {undecided:.2%} of tested pairs undecided; "
            f"{plain['trainings'].mean():,.0f} trainings a game."
        )
    return " ".join(parts)


FIGURE = Figure(
    title="Discovery on random games",
    claim="On games of 4 to 12 variables and 1 to 3 agents, discovery returns Algorithm 3's graph, "
    "and finds a planted imitator or refitted mechanism, which Algorithm 3 cannot predict.",
    source="Ours, after the correctness theorems of Kenton et al.",
    minutes=3,
    run=run,
    draw=draw,
    value=value,
    size=(9, 4),
    long=True,
)
