"""How a section's graphs stand on the page: their views, sizes and legends."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from markupsafe import Markup

from agentlab.report.drawing.graph import LegendEntry, Picture
from agentlab.report.page.downloads import Download

SMALLEST_LABEL = 9.5
"""In pixels. A graph that would need smaller labels to fit scrolls sideways instead."""
PIXELS_A_POINT = 1.6
WIDEST_BESIDE = 600
"""In pixels: the room beside the list of edges or another graph, in a window of 1,280."""


@dataclass(frozen=True)
class View:
    """A whole graph, or a part of one."""

    label: str
    svg: Markup
    width: int
    least_width: int
    focus: tuple[float, float]
    """What to keep in sight when not all fits, as shares of the width and the height."""

    @property
    def uri(self) -> str:
        return Download("view.svg", self.svg.encode()).uri


@dataclass(frozen=True)
class Graph:
    caption: str
    picture: Picture
    views: list[View]
    legend: list[LegendEntry]

    @property
    def narrow(self) -> bool:
        return self.views[0].least_width <= WIDEST_BESIDE


def graphs(pictures: Mapping[str, Picture], with_evidence: Collection[str]) -> list[Graph]:
    """Only the arrows whose ids are `with_evidence` can be clicked."""
    shown, explained = [], set[str]()
    for caption, picture in pictures.items():
        parts = {f"Only {part.label}": picture.only(part.nodes) for part in picture.parts}
        views = [_view(*item, with_evidence) for item in {"Whole graph": picture, **parts}.items()]
        legend = [replace(e, meaning="") if e.label in explained else e for e in picture.legend]
        explained.update(entry.label for entry in legend)
        shown.append(Graph(caption, picture, views, legend))
    return shown


def _view(label: str, picture: Picture, with_evidence: Collection[str]) -> View:
    canvas, geometry = picture.without_legend, picture.geometry
    svg = re.sub(
        r'<g id="([^"]*)">',
        lambda match: f'<g data-edge="{match[1]}">' if match[1] in with_evidence else "<g>",
        canvas.svg(),
    )
    smallest = min((text.size for lines in geometry.labels for text in lines), default=10)
    width, least = canvas.width * PIXELS_A_POINT, canvas.width * SMALLEST_LABEL / smallest
    focus = canvas.shares(geometry.centres[_busiest(picture)]) if picture.nodes else (0, 0)
    return View(label, Markup(svg), round(width), round(least), focus)


def _busiest(picture: Picture) -> int:
    """The decision with the most edges, or failing that the node."""
    ends = [end for edge in picture.edges for end in (edge.source, edge.target)]
    nodes = picture.nodes
    return max(range(len(nodes)), key=lambda i: (nodes[i].shape == "square", ends.count(i)))
