"""The mechanised graphs of the other built-in worlds."""

from functools import partial
from typing import TYPE_CHECKING

from agentlab.report.figures import Figure

from .graph_tables import (
    PAPER,
    Row,
    agreement,
    discovered,
    discovery_rows,
    draw_gallery,
    true_graph,
)
from .scoring import tabulate

if TYPE_CHECKING:
    import pandas as pd

WORLDS = (
    *("rock", "thermostat", "designed_thermostat"),
    *("zero_agents", "overridden_action", "reacting_overseer"),
    *("utility_out_of_reach", "recommender", "refitted_recommender"),
    *("assistance_game", "qa_oracle", "counterfactual_oracle"),
)


def rows(world: str, quick: bool) -> list[Row]:
    return discovery_rows(world, discovered(world, quick), true_graph(world))


def run(quick: bool) -> pd.DataFrame:
    return tabulate(rows, [(world, quick) for world in (WORLDS[:3] if quick else WORLDS)], quick)


FIGURE = Figure(
    title="The other examples",
    claim="A rock, a built thermostat and a chain of chance hold no agent; a thermostat with its "
    "design process does. A mechanism that merely reacts to another is no decision. Players who "
    "share a utility merge into one agent, and a utility that is out of reach comes out as chance.",
    source=f"{PAPER}; the worlds are our own small versions",
    minutes=0.5,
    run=run,
    draw=partial(draw_gallery, columns=3),
    value=agreement,
    size=(7, 10),
)
