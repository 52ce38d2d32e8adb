"""Graphs as rows of a table, and panels of graphs drawn from such rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

import agentlab
from agentlab.discovery.games import game_graph, mechanised_graph
from agentlab.model.graphs import MechanisedGraph
from agentlab.report.drawing.graph import Node
from agentlab.report.drawing.pictures import Picture, game_picture, mechanised_picture

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

Row = dict[str, Any]
Panel = tuple[str, Picture | None]
"""A title, and a picture or else room for a plot."""

PAPER = "Kenton et al., Discovering Agents (arXiv 2208.08345)"
EDGE_KINDS = ("object_edges", "mechanism_edges", "terminal_edges", "undecided")
REACTIONS = {"refitted_recommender": (("H2", "U"),), "reacting_overseer": (("D", "A"),)}
"""Mechanism edges into a chance variable, which no game graph shows."""

TITLE_LINE, GAP, MOST_SCALE = 12, 14, 1.0


def true_graph(world: str, **parameters: Any) -> MechanisedGraph:
    """Algorithm 3 on a built-in world's diagram, with the world's documented extra edges."""
    graph = mechanised_graph(agentlab.make_world(world, **parameters).diagram)
    return replace(graph, mechanism_edges=graph.mechanism_edges + REACTIONS.get(world, ()))


def discovered(world: str, quick: bool, **settings: Any) -> agentlab.Discovery:
    return agentlab.discover(world, learner="best_response" if quick else "ppo", **settings)


def graph_rows(graph: MechanisedGraph, panel: str, origin: str) -> list[Row]:
    items: list[tuple[Any, ...]] = [("variable", name, None) for name in graph.variables]
    items += [(kind, *edge) for kind in EDGE_KINDS for edge in getattr(graph, kind)]
    return [
        {"panel": panel, "origin": origin, "kind": kind, "source": source, "target": target}
        for kind, source, target in items
    ]


def discovery_rows(panel: str, found: agentlab.Discovery, truth: MechanisedGraph) -> list[Row]:
    """The graph with the origin `discovered`, and the one with the origin `truth`."""
    run = {"learner": found.report["settings"]["learner"]["name"], "trainings": found.trainings}
    graph = replace(found.graph, undecided=tuple(found.undecided))
    rows = [row | run for row in graph_rows(graph, panel, "discovered")]
    return rows + graph_rows(truth, panel, "truth")


def one_world(world: str, quick: bool) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(discovery_rows(world, discovered(world, quick), true_graph(world)))


def graph_of(table: pd.DataFrame, panel: str, origin: str = "discovered") -> MechanisedGraph:
    rows = table[(table["panel"] == panel) & (table["origin"] == origin)]

    def items(kind: str) -> tuple[Any, ...]:
        chosen = rows[rows["kind"] == kind]
        return tuple(zip(chosen["source"], chosen["target"], strict=True))

    return MechanisedGraph(tuple(name for name, _ in items("variable")), *map(items, EDGE_KINDS))


def same(left: MechanisedGraph, right: MechanisedGraph) -> bool:
    keys = ("variables", *EDGE_KINDS)
    return all(set(getattr(left, key)) == set(getattr(right, key)) for key in keys)


def is_true(table: pd.DataFrame, panel: str) -> bool:
    """An undecided edge counts as a difference."""
    return same(graph_of(table, panel), graph_of(table, panel, "truth"))


def agreement(table: pd.DataFrame) -> str:
    """Whether the discovered graphs equal the true ones, in a sentence."""
    runs = table[table["origin"] == "discovered"].drop_duplicates("panel")
    wrong = [panel for panel in runs["panel"] if not is_true(table, panel)]
    how = f"With `{runs['learner'].iloc[0]}` ({runs['trainings'].sum():,.0f} trainings)"
    if len(runs) == 1:
        agents = agents_in_words(graph_of(table, runs["panel"].iloc[0]))
        return f"{how} the graph {'differs from' if wrong else 'equals'} the true one: {agents}."
    misses = f" These differ: {'; '.join(wrong)}." * bool(wrong)
    return f"{how} {len(runs) - len(wrong)} of {len(runs)} graphs equal the true ones.{misses}"


def agents_in_words(graph: MechanisedGraph) -> str:
    agents = [
        f"({', '.join(agent.decisions)}; {', '.join(agent.utilities)})"
        for agent in game_graph(graph).agents.values()
    ]
    if not agents:
        return "undecided" if graph.undecided else "no agent"
    return f"agent{'s' * (len(agents) > 1)} {' and '.join(agents)}"


def mechanised(graph: MechanisedGraph) -> Picture:
    return mechanised_picture(graph, game_graph(graph).agents)


def game(graph: MechanisedGraph) -> Picture:
    return game_picture(game_graph(graph))


def draw_pair(table: pd.DataFrame, canvas: Canvas) -> None:
    """The table's one discovered graph, as a game graph beside a mechanised graph."""
    graph = graph_of(table, table["panel"].iloc[0])
    panels = [("Game graph", game(graph)), ("Mechanised causal graph", mechanised(graph))]
    draw_panels(canvas, panels, columns=2)


def draw_gallery(table: pd.DataFrame, canvas: Canvas, columns: int) -> None:
    """Each discovered graph under its name and its agents."""
    panels = []
    for panel in table["panel"].unique():
        graph, note = graph_of(table, panel), "" if is_true(table, panel) else ", not as expected"
        panels.append((f"{panel}\n{agents_in_words(graph)}{note}", mechanised(graph)))
    draw_panels(canvas, panels, columns)


def draw_panels(canvas: Canvas, panels: Sequence[Panel], columns: int) -> list[Axes]:
    """A grid of pictures at one scale, above one legend. The canvas keeps its width and takes the
    height that they need. Returns each panel's axes; those without a picture fill their cell."""
    pictures = [replace(picture, legend=()) if picture else None for _, picture in panels]
    sizes = np.zeros((-(-len(panels) // columns), columns, 2))
    sizes.reshape(-1, 2)[: len(panels)] = [_size(p) if p else (0, 0) for p in pictures]
    width = 72 * canvas.get_figwidth()
    widths, heights = sizes[..., 0].max(axis=0), sizes[..., 1].max(axis=1)
    scale = min(MOST_SCALE, (width - GAP * columns) / widths.sum())
    widths = scale * widths + (width - scale * widths.sum()) / columns
    above = GAP + TITLE_LINE * max(title.count("\n") + 1 for title, _ in panels)
    heights = scale * heights + above
    legends = list(_legends([picture for _, picture in panels if picture], int(width // 115)))
    height = heights.sum() + GAP + max(_size(legend)[1] for legend in legends)
    canvas.set_layout_engine("none")
    canvas.set_figheight(height / 72)

    def place(picture: Picture | None, middle: float, top: float, size: Any) -> Axes:
        w, h = size
        ax = canvas.add_axes(
            ((middle - w / 2) / width, 1 - (top + h) / height, w / width, h / height)
        )
        if picture:
            picture.draw(ax)
        return ax

    axes = []
    for number, ((title, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        row, column = divmod(number, columns)
        middle, top = widths[:column].sum() + widths[column] / 2, heights[:row].sum() + above
        room = (widths[column], heights[row] - above)
        size = scale * sizes[row, column] if picture else room
        axes.append(place(picture, middle, top + (room[1] - size[1]) / 2, size))
        canvas.text(middle / width, 1 - top / height, title, ha="center", va="bottom")
    left = (width - sum(_size(legend)[0] for legend in legends)) / 2
    for legend in legends:
        place(legend, left + _size(legend)[0] / 2, heights.sum() + GAP / 2, _size(legend))
        left += _size(legend)[0]
    return axes


def _legends(pictures: Sequence[Picture], columns: int) -> Iterator[Picture]:
    """The entries of all their legends, nodes first, as several short ones."""
    entries = list(dict.fromkeys(entry for picture in pictures for entry in picture.legend))
    entries.sort(key=lambda e: e.sample.shape == "pill" if isinstance(e.sample, Node) else 2)
    rows = -(-len(entries) // columns)
    for first in range(0, len(entries), rows):
        yield Picture((), legend=tuple(entries[first : first + rows]))


def _size(picture: Picture) -> tuple[float, float]:
    """In points."""
    *_, width, height = ElementTree.fromstring(picture.svg()).attrib["viewBox"].split()
    return float(width), float(height)
