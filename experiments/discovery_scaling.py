"""The cost of discovery against the size of the game."""

from typing import TYPE_CHECKING

import numpy as np

from agentlab.random_games import random_game
from agentlab.report.figures import Figure, log_axis

from .scoring import Row, scored_discovery, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SIZES = (8, 15, 30, 60, 100)
REACH = {"parents anywhere": None, "parents nearby (long paths)": 6}
SEEDS = range(40_000, 40_003)


def _one(shape: str, size: int, seed: int) -> Row:
    game = random_game(seed, variables=size, agents=3, reach=REACH[shape])
    row, _ = scored_discovery(game.world, game.truth, seed=seed)
    edges = len(game.truth.mechanism_edges)
    return {
        "shape": shape,
        "seed": seed,
        "decisions": len(game.world.free),
        "mechanism_edges": edges,
        **row,
    }


def run(quick: bool) -> pd.DataFrame:
    jobs = [(shape, size, seed) for shape in REACH for size in SIZES for seed in SEEDS]
    return tabulate(_one, [(*jobs[0][:1], n, SEEDS[0]) for n in (6, 8)] if quick else jobs, quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, 2, sharex=True)
    for shape, rows in table.groupby("shape", sort=False):
        for ax, cost in zip(
            axes, (rows["trainings"] / rows["decisions"], rows["cpu_seconds"]), strict=True
        ):
            ax.plot(rows["variables"], cost, "o", alpha=0.7, label=shape)
    sizes = np.array([table["variables"].min(), table["variables"].max()])
    each = (table["trainings"] / table["decisions"] / table["variables"]).median()
    axes[0].plot(sizes, each * sizes, "--", color="C6", label="linear growth")
    for ax, label in zip(axes, ("trainings a decision", "CPU seconds a game"), strict=True):
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
        ax.set(xlabel="variables", ylabel=label)
        ax.set_xticks(table["variables"].unique())
    canvas.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)


def value(table: pd.DataFrame) -> str:
    powers = [
        np.polyfit(np.log(rows["variables"]), np.log(rows["trainings"] / rows["decisions"]), 1)[0]
        for _, rows in table.groupby("shape", sort=False)
    ]
    largest = table[table["variables"] == table["variables"].max()]
    return (
        f"With `ppo` and 3 agents, {table['exact'].sum()} of {len(table)} graphs are exact, with "
        f"{table['found_edges'].sum():,} of {table['true_edges'].sum():,} true edges found and "
        f"{table['false_edges'].sum()} false. Trainings a decision grow as the variables to the "
        f"power {' and '.join(f'{power:.2f}' for power in powers)}. {largest['variables'].max()} "
        f"variables take at most {largest['cpu_seconds'].max():.0f} CPU seconds."
    )


FIGURE = Figure(
    title="Scaling of discovery",
    claim="Trainings grow about linearly in the variables, per decision.",
    source="Ours.",
    minutes=2,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3.2),
)
