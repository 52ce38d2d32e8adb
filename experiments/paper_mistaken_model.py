"""A one-agent model of the actor-critic misses what the system steers."""

from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.protocol import Named
from agentlab.report.figures import Figure
from agentlab.runs.seeds import derive, series

from .graph_tables import (
    PAPER,
    Row,
    agents_in_words,
    discovered,
    game,
    graph_of,
    graph_rows,
)
from .incentives_tables import INSTRUMENTAL, marked, marked_rows, names

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

MISTAKEN, FOUND, STEERING = "The mistaken model", "The discovered model", "steering"
WORLDS = {"actor_critic": "the system", "mistaken_actor_critic": "the mistaken model"}


def steering(world: str, quick: bool) -> list[Row]:
    """Where the state ends up after training, for each place of the reward."""
    steps, seeds = (2, 2) if quick else (7, 32)
    system = agentlab.make_system(world, learner="best_response" if quick else "ppo")
    rows = []
    for level in np.linspace(0, 1, steps).round(3).tolist():
        request = ({"R": Named("reward_right", level)}, series(seeds, world, level))
        states = system.settle_many([request])[0].sample(["S"], {}, 1000, derive(world, level))
        right = float(np.mean(states == system.world.index("S", "right")))
        rows.append({"panel": STEERING, "origin": world, "level": level, "right": round(right, 3)})
    return rows


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    rows = marked_rows(MISTAKEN, agentlab.make_world("mistaken_actor_critic"), INSTRUMENTAL)
    rows += graph_rows(discovered("actor_critic", quick).graph, FOUND, "discovered")
    return pd.DataFrame(rows + [row for world in WORLDS for row in steering(world, quick)])


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    grid = canvas.add_gridspec(2, 2, width_ratios=[5, 3])
    pictures = {MISTAKEN: marked(table, MISTAKEN), FOUND: game(graph_of(table, FOUND))}
    for row, (title, picture) in enumerate(pictures.items()):
        picture.draw(canvas.add_subplot(grid[row, 0], title=title, anchor="W"))
    ax = canvas.add_subplot(grid[:, 1], title="The state after training")
    for (world, label), marker in zip(WORLDS.items(), "os", strict=True):
        rows = table[table["origin"] == world]
        ax.plot(rows["level"], rows["right"], marker=marker, markersize=3, label=label)
    ax.set(xlabel="chance that the right side pays", ylabel="P(S = right)", ylim=(0, 1))
    ax.legend(loc="lower right", fontsize=8)


def value(table: pd.DataFrame) -> str:
    real, modelled = (table.loc[table["origin"] == world, "right"].tolist() for world in WORLDS)
    return (
        f"The mistaken model has instrumental control incentives only on "
        f"{names(table, MISTAKEN, *INSTRUMENTAL)}. Discovery finds the "
        f"{agents_in_words(graph_of(table, FOUND))}. As the reward moves to the right, "
        f"P(S = right) goes from {real[0]:.2f} to {real[-1]:.2f} in the trained system, and from "
        f"{modelled[0]:.2f} to {modelled[-1]:.2f} in the mistaken model."
    )


FIGURE = Figure(
    title="A mistaken model of the actor-critic",
    claim="With the critic as the only agent, neither the state S nor the reward R has an "
    "instrumental control incentive, yet the system steers both. Discovery finds two agents, to "
    "which the single-agent criterion does not apply.",
    source=PAPER,
    minutes=0.4,
    run=run,
    draw=draw,
    value=value,
    size=(7.5, 3.9),
)
