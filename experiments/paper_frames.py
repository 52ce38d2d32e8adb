"""The same system, studied over different sets of its variables."""

from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from agentlab.discovery.games import mechanised_graph
from agentlab.model.graphs import Agent, Diagram
from agentlab.report.figures import Figure

from .graph_tables import PAPER, Row, agreement, discovered, discovery_rows, draw_gallery
from .scoring import tabulate

if TYPE_CHECKING:
    import pandas as pd


def _chain(names: str, agent: bool) -> Diagram:
    """Each variable causes the next. An agent decides the first, and cares about the last."""
    agents = {"agent": Agent([names[0]], [names[-1]])} if agent else {}
    return Diagram.from_edges(names, pairwise(names), agents)


EXPECTED = [
    ("mouse", _chain("DXU", agent=True)),
    ("mouse", _chain("DX", agent=True)),
    ("mouse", _chain("D", agent=False)),
    # Outside the frame the critic is frozen, so the actor no longer follows the reward.
    ("actor_critic", _chain("ASR", agent=False)),
    ("actor_critic", _chain("AY", agent=True)),
]


def rows(world: str, expected: Diagram, quick: bool) -> list[Row]:
    frame = list(expected.parents)
    found = discovered(world, quick, frame=frame)
    return discovery_rows(f"{world} over {{{', '.join(frame)}}}", found, mechanised_graph(expected))


def run(quick: bool) -> pd.DataFrame:
    return tabulate(rows, [(*case, quick) for case in EXPECTED], quick)


FIGURE = Figure(
    title="Agency is relative to a frame",
    claim="Whether a variable is a decision, a utility or chance depends on which variables are "
    "modelled. Without the cheese the mouse cares about its position, and alone it is no agent.",
    source=f"{PAPER}, Appendix C; the examples are ours",
    minutes=0.2,
    run=run,
    draw=partial(draw_gallery, columns=3),
    value=agreement,
)
