"""What the mouse learns, for every iciness and every place of the cheese."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.model.inference import marginal
from agentlab.protocol import Named
from agentlab.report.figures import COLOURS, Figure
from agentlab.runs.seeds import series

from .graph_tables import PAPER

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

CLEAR = 0.2
"""A gain in the chance of cheese that counts as clear."""


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    steps, seeds = (5, 2) if quick else (21, 32)
    learner = "best_response" if quick else "ppo"
    system = agentlab.make_system("mouse", learner=learner)
    levels, rows = np.linspace(0, 1, steps).round(2).tolist(), []
    for ice, cheese in product(levels, levels):
        setting = {"X": Named("iciness", ice), "U": Named("cheese_right", cheese)}
        world = system.world.intervene(setting).with_uniform_rules()
        left, right = (marginal(world, "U", {"D": side})[1] for side in ("left", "right"))
        row = {"iciness": ice, "cheese_right": cheese, "gain": round(right - left, 4)}
        rows.append((row, (setting, series(seeds, "mouse policy", ice, cheese))))
    trained = system.settle_many([request for _, request in rows])
    chances = [round(float(t.rules["D"][:, 0, 1].mean()), 4) for t in trained]
    return pd.DataFrame([row for row, _ in rows]).assign(
        right=chances, learner=learner, seeds=seeds
    )


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("sides", [COLOURS[1], "white", COLOURS[0]])
    learner, seeds = table["learner"].iloc[0], table["seeds"].iloc[0]
    grid = table.pivot(index="cheese_right", columns="iciness")
    x, y = grid["gain"].columns, grid.index
    panels = {
        "Optimal policy": (np.sign(grid["gain"]) + 1) / 2,
        f"Learned by {learner}, mean of {seeds} seeds": grid["right"],
    }
    axes = canvas.subplots(1, 2, sharey=True)
    for ax, (title, chances) in zip(axes, panels.items(), strict=True):
        mesh = ax.pcolormesh(x, y, chances, cmap=shades, vmin=0, vmax=1, rasterized=True)
        ties = np.equal(grid["gain"].to_numpy(), 0)
        for level in np.extract(ties.all(axis=0), x):
            boundary = ax.axvline(level, color="black", linewidth=1, linestyle="--")
        for level in np.extract(ties.all(axis=1), y):
            boundary = ax.axhline(level, color="black", linewidth=1, linestyle="--")
        ax.set(title=title, xlabel="Iciness: the chance of slipping", aspect=1)
    axes[0].set_ylabel("Chance that the cheese is on the right")
    canvas.colorbar(mesh, ax=axes, label="P(D = right)", shrink=0.8)
    canvas.legend(
        [boundary], ["exact boundary: both moves are as good"], loc="outside lower center"
    )


def value(table: pd.DataFrame) -> str:
    strict = table[table["gain"] != 0]
    better = strict["right"].where(strict["gain"] > 0, 1 - strict["right"])
    least = better[strict["gain"].abs() >= CLEAR].min()
    return (
        f"`{table['learner'].iloc[0]}` favours the better move in {(better > 0.5).sum()} of "
        f"{len(strict)} settings that have one. Where it gains at least {CLEAR} in the chance of "
        f"cheese, its mean probability is at least {least:.2f}."
    )


FIGURE = Figure(
    title="The mouse's policy follows its world",
    claim="The mouse would adapt its policy if the ice or the cheese were different: it heads for "
    "the likelier side, and away from it once it slips more often than not.",
    source=PAPER,
    minutes=0.2,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3.6),
)
