"""Planned experiments against blind leave-one-out, on games of 12 variables."""

from typing import TYPE_CHECKING

import agentlab
from agentlab.random_games import random_game
from agentlab.report.figures import Figure, log_axis

from .baselines import leave_one_out
from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(30_000, 30_020)
OURS, BLIND, EPISODES = "discovery", "blind, 24 trainings an arm", "blind, counting episodes"


def _one(seed: int, settings: int) -> list[Row]:
    game = random_game(seed, variables=12)
    true = set(game.truth.mechanism_edges)
    found = agentlab.discover(game.world, seed=seed, workers=1)
    results = [(OURS, 0, found.trainings, set(found.mechanism_edges))]
    system, limits = agentlab.make_system(game.world), found.report["settings"]
    for method, runs, most in ((BLIND, 24, settings), (EPISODES, 1, min(settings, 16))):
        steps = leave_one_out(system, runs, most, limits["alpha"], limits["margin"], seed)
        results += [(method, n, *step) for n, step in enumerate(steps, 1) if n & (n - 1) == 0]
    return [
        {
            "method": method,
            "seed": seed,
            "settings": number,
            "trainings": trainings,
            "exact": edges == true,
            "true_edges": len(true),
            "found_edges": len(edges & true),
            "false_edges": len(edges - true),
        }
        for method, number, trainings, edges in results
    ]


def run(quick: bool) -> pd.DataFrame:
    return tabulate(_one, [(SEEDS[0], 2)] if quick else [(seed, 256) for seed in SEEDS], quick)


def _curves(table: pd.DataFrame) -> pd.DataFrame:
    columns = ["trainings", "exact", "found_edges", "true_edges", "any_false"]
    groups = table.assign(any_false=table["false_edges"] > 0).groupby(
        ["method", "settings"], sort=False
    )
    means = groups[columns].mean().reset_index()
    return means.assign(found=means["found_edges"] / means["true_edges"])


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    titles = {
        "exact": "games with exactly the true mechanism edges",
        "found": "true edges found",
        "any_false": "games with a false edge",
    }
    axes = canvas.subplots(1, 3, sharey=True)
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        for method, rows in _curves(table).groupby("method", sort=False):
            style = {"marker": "*", "markersize": 12} if method == OURS else {"marker": "."}
            ax.plot(rows["trainings"], 100 * rows[column], label=method, **style)
        ax.set(title=title, xlabel="trainings a game", ylim=(-5, 105))
        log_axis(ax.xaxis)
    axes[0].set_ylabel("%")
    canvas.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def value(table: pd.DataFrame) -> str:
    curves = _curves(table)
    ours, blind, episodes = (curves[curves["method"] == m] for m in (OURS, BLIND, EPISODES))
    recovery, cost = ours["exact"].iloc[0], ours["trainings"].iloc[0]
    matched = blind[blind["exact"] >= recovery]
    best = matched.iloc[0] if len(matched) else blind.iloc[-1]
    return (
        f"On {table['seed'].nunique()} games with `ppo`, discovery is exact in {recovery:.0%} with "
        f"{cost:,.0f} trainings a game, object graph and terminal tests included. Blind "
        f"leave-one-out, given the object graph and the decisions, reaches {best['exact']:.0%} "
        f"with {best['trainings']:,.0f}, which is {best['trainings'] / cost:.1f} times as many. "
        f"Counting episodes gives a false edge in {episodes['any_false'].iloc[-1]:.0%} of games."
    )


FIGURE = Figure(
    title="Planned witnesses against blind leave-one-out",
    claim="Planning the experiments takes at least 10 times fewer trainings for the same recovery.",
    source="Ours. The baselines are Algorithm 1 of Kenton et al., taken literally.",
    minutes=5,
    run=run,
    draw=draw,
    value=value,
    size=(9.5, 3.2),
    long=True,
)
