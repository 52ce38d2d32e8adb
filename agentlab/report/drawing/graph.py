"""A `Picture`: nodes, edges and a legend as plain data, and how each of them looks."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from agentlab.errors import InputError
from agentlab.report.drawing import lettering
from agentlab.report.drawing.canvas import Canvas, Group, Line, Stroke, Text, bounds
from agentlab.report.drawing.layout import Points, place
from agentlab.report.drawing.routing import loop, route

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Shape = Literal["circle", "square", "diamond", "pill"]

BLACK = "#111111"
WHITE = "#ffffff"

_CIRCLE: Points = np.exp(2j * np.pi * (np.arange(48) + 0.5) / 48)
_SQUARE: Points = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_DIAMOND: Points = np.array([1, 1j, -1, -1j])
_RING_GAP = 3.6


@dataclass(frozen=True)
class Ring:
    """A further outline that marks a node, and what it means."""

    label: str
    stroke: Stroke


@dataclass(frozen=True)
class Node:
    label: str
    shape: Shape = "circle"
    colours: tuple[str, ...] = (WHITE,)
    """Several colours make stripes."""
    inset: tuple[str, ...] = ()
    """The colours of a diamond inside the node."""
    dashed: bool = False
    beside: int | None = None
    """The index of a node to stay next to. No two nodes may name the same one."""
    rings: tuple[Ring, ...] = ()
    """From the inside out. Edges end at the outermost."""


@dataclass(frozen=True)
class EdgeStyle:
    line: Stroke
    hollow: bool = False
    """Whether the arrowhead is an outline."""
    under: Stroke | None = None
    """A wider stroke beneath the line."""


@dataclass(frozen=True)
class Arrow:
    """An edge between two nodes, which are given by index, or from one to itself."""

    source: int
    target: int
    style: EdgeStyle
    id: str | None = None
    """The id of its group in the SVG."""


@dataclass(frozen=True)
class LegendEntry:
    label: str
    sample: Node | EdgeStyle | Ring
    meaning: str = ""
    """A longer explanation, for where there is room."""

    def svg(self) -> str:
        """The sample alone."""
        extent = Line(np.array([-12 - 6j, 12 + 6j]))
        return Canvas((Group((extent, *_sample(self.sample, 0j))),), margin=1).svg()


@dataclass(frozen=True)
class Part:
    """Some of the nodes of a large picture, by index, which a page offers as a view."""

    label: str
    nodes: frozenset[int]


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where a picture's parts lie, as complex numbers in points; also `draw`'s data coordinates."""

    centres: Points
    outlines: tuple[Points, ...]
    labels: tuple[tuple[Text, ...], ...]
    routes: tuple[Points, ...]
    """For each edge, a line from its source's outline to the tip of its arrowhead."""


@dataclass(frozen=True)
class Picture:
    """A graph ready to be drawn. Equal pictures give identical files."""

    nodes: tuple[Node, ...]
    edges: tuple[Arrow, ...] = ()
    legend: tuple[LegendEntry, ...] = ()
    parts: tuple[Part, ...] = ()

    def __repr__(self) -> str:
        return f"<Picture of {len(self.nodes)} nodes and {len(self.edges)} edges>"

    def _repr_svg_(self) -> str:
        return self.svg()

    def only(self, nodes: Collection[int]) -> Picture:
        """Those nodes and the edges among them, which keep their ids."""
        index = {old: new for new, old in enumerate(sorted(nodes))}
        kept = (self.nodes[old] for old in index)
        return Picture(
            tuple(n if n.beside is None else replace(n, beside=index.get(n.beside)) for n in kept),
            tuple(
                replace(edge, source=index[edge.source], target=index[edge.target])
                for edge in self.edges
                if edge.source in index and edge.target in index
            ),
            self.legend,
        )

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write each path as SVG, PNG or PDF, according to its suffix."""
        formats = {
            ".svg": lambda: self.svg().encode(),
            ".png": lambda: self._canvas.png(),
            ".pdf": self.pdf,
        }
        files = [Path(path) for path in paths]
        for file in files:
            if file.suffix.lower() not in formats:
                raise InputError(f"cannot draw {str(file)!r}: it must end in .svg, .png or .pdf")
        for file in files:
            file.write_bytes(formats[file.suffix.lower()]())

    def svg(self) -> str:
        """One `<svg>` element, fit to be a file or a part of an HTML page."""
        return self._canvas.svg()

    def pdf(self) -> bytes:
        return self._canvas.pdf()

    def draw(self, ax: Axes) -> None:
        """Fill `ax` with the picture, keeping its proportions."""
        self._canvas.draw(ax)

    @cached_property
    def geometry(self) -> Geometry:
        if not self.nodes:
            return Geometry(np.zeros(0, dtype=complex), (), (), ())
        shapes, sizes = _measure(self.nodes)
        links = [(e.source, e.target) for e in self.edges if e.source != e.target]
        anchors = {i: node.beside for i, node in enumerate(self.nodes) if node.beside is not None}
        grid = place(
            np.array([np.ptp(s.real) + 1j * np.ptp(s.imag) for s in shapes]), links, anchors
        )
        outlines = tuple(shape + centre for shape, centre in zip(shapes, grid.centres, strict=True))
        labels = tuple(map(_label, self.nodes, grid.centres.tolist(), sizes, strict=True))
        lines = iter(route(grid, outlines, links))
        routes = (
            loop(outlines[e.source]) if e.source == e.target else next(lines) for e in self.edges
        )
        return Geometry(grid.centres, outlines, labels, tuple(routes))

    @cached_property
    def _canvas(self) -> Canvas:
        graph = self.without_legend.groups
        return Canvas((*graph, *_legend(self.legend, *bounds(graph))))

    @cached_property
    def without_legend(self) -> Canvas:
        geometry = self.geometry
        names = [lettering.plain(node.label) for node in self.nodes]
        edges = [
            Group(_arrow(line, edge.style), edge.id, f"{names[edge.source]} → {names[edge.target]}")
            for edge, line in zip(self.edges, geometry.routes, strict=True)
        ]
        nodes = [
            Group((*_ringed(node, outline), *label))
            for node, outline, label in zip(
                self.nodes, geometry.outlines, geometry.labels, strict=True
            )
        ]
        return Canvas((*edges, *nodes))


def _label(node: Node, centre: complex, size: float) -> tuple[Text, ...]:
    lines = [line for part in node.label.split("\n", 1) for line in lettering.wrap(part)]
    colour = WHITE if node.colours == (BLACK,) else BLACK
    step = 1j * size * lettering.LINE_HEIGHT
    top = centre + step * (len(lines) - 1) / 2
    return tuple(Text(line, top - row * step, size, colour) for row, line in enumerate(lines))


def _measure(nodes: tuple[Node, ...]) -> tuple[list[Points], list[float]]:
    """Each node's outline around the origin, and the size of its font."""
    letters = all(len(node.label) <= 3 for node in nodes if node.shape != "pill")
    large, small = (13.0, 10.0) if letters else (9.5, 8.0)
    sizes = [small if node.shape == "pill" else large for node in nodes]
    boxes = [
        np.concatenate([text.box for text in _label(node, 0j, size)])
        for node, size in zip(nodes, sizes, strict=True)
    ]
    # Nodes share one size, unless a label is too long for that to be worth the space.
    radii = [abs(box).max() + 3 for n, box in zip(nodes, boxes, strict=True) if n.shape != "pill"]
    radius = max([16, *(radius for radius in radii if radius <= 30)])
    shapes = [
        _grown(_outline(node, box, radius), len(node.rings))
        for node, box in zip(nodes, boxes, strict=True)
    ]
    return shapes, sizes


def _outline(node: Node, label: Points, radius: float) -> Points:
    x, y = abs(label.real), abs(label.imag)
    if node.shape == "pill":
        return _pill(x.max() + 5, y.max() + 4, 7)
    diamond = float((x + y).max()) + 3
    least = diamond if node.inset else 0
    if node.shape == "square":
        return _SQUARE * max(0.94 * radius, float(max(x.max(), y.max())) + 4, least)
    if node.shape == "diamond":
        return _DIAMOND * max(1.28 * radius, diamond)
    return _CIRCLE * max(radius, float(abs(label).max()) + 3, least)


def _pill(half_width: float, half_height: float, rounding: float) -> Points:
    quarter = np.exp(0.5j * np.pi * np.linspace(0, 1, 6))
    arcs = rounding * _DIAMOND[:, None] * quarter
    x, y = max(half_width - rounding, 0.1), max(half_height - rounding, 0.1)
    outline: Points = (arcs + (x * _SQUARE.real + 1j * y * _SQUARE.imag)[:, None]).ravel()
    return outline


def _grown(outline: Points, rings: int) -> Points:
    """The regular polygon that lies this many rings further out."""
    if not rings:
        return outline
    offsets = outline - outline.mean()
    grown: Points = outline + offsets * rings * _RING_GAP / abs(offsets[:2].mean())
    return grown


def _ringed(node: Node, outline: Points) -> Iterator[Line]:
    yield from _body(node, _grown(outline, -len(node.rings)))
    for depth, ring in enumerate(reversed(node.rings)):
        yield Line(_grown(outline, -depth), ring.stroke, "none")


def _body(node: Node, outline: Points, weight: float = 1.0) -> Iterator[Line]:
    yield from _stripes(outline, node.colours)
    if node.inset:
        diamond = outline.mean() + _DIAMOND * np.ptp(outline.real) / 2
        yield from _stripes(diamond, node.inset)
        yield Line(diamond, Stroke(BLACK, 0.8 * weight), "none")
    dashes = (3.5 * weight, 2.5 * weight) if node.dashed else ()
    yield Line(outline, Stroke(BLACK, 1.1 * weight, dashes), "none")


def _stripes(outline: Points, colours: tuple[str, ...]) -> Iterator[Line]:
    """The shape in each colour in turn, with ever more of its left side cut off."""
    yield Line(outline, fill=colours[0])
    for index, colour in enumerate(colours[1:], 1):
        left = outline.real.min() + np.ptp(outline.real) * index / len(colours)
        kept = []
        for a, b in zip(outline, np.roll(outline, -1), strict=True):
            if a.real >= left:
                kept.append(a)
            if (a.real >= left) != (b.real >= left):
                kept.append(a + (b - a) * (left - a.real) / (b - a).real)
        yield Line(np.array(kept), fill=colour)


def _arrow(line: Points, style: EdgeStyle) -> tuple[Line, ...]:
    length, tip = 4.6 + 1.7 * style.line.width, line[-1]
    shaft = line[: max(1, int(np.argmax(abs(line - tip) < length)))]
    heading = (tip - shaft[-1]) / abs(tip - shaft[-1])
    # The head's own outline and the node's make up the rest of the way to the tip.
    head = tip - heading * (0.7 + length * np.array([0, 1 + 0.36j, 1 - 0.36j]))
    shaft = _thin(np.append(shaft, tip - heading * length))
    colour = style.line.colour
    return (
        *(Line(shaft, stroke) for stroke in (style.under, style.line) if stroke),
        Line(head, Stroke(colour, 0.8), WHITE if style.hollow else colour),
    )


def _thin(line: Points) -> Points:
    """Only the points by which the line has turned another degree, to keep files small."""
    steps = np.diff(line)
    degrees = np.cumsum(abs(np.angle(steps[1:] * steps[:-1].conj(), deg=True))).astype(int)
    return np.compress(np.concatenate([[True], np.diff(degrees, prepend=0) > 0, [True]]), line)


def _legend(entries: tuple[LegendEntry, ...], low: complex, high: complex) -> Iterator[Group]:
    """A column to the right of the graph, whose corners are `low` and `high`."""
    step = 13.5
    top = complex(high.real + 34, (low + high).imag / 2 + step * (len(entries) - 1) / 2)
    for row, entry in enumerate(entries):
        at = top - 1j * step * row
        label = Text(lettering.plain(entry.label), at + 17, 8, BLACK, centred=False)
        yield Group((*_sample(entry.sample, at), label))


def _sample(sample: Node | EdgeStyle | Ring, at: complex) -> tuple[Line, ...]:
    line = at + np.linspace(-12, 12, 25, dtype=complex)
    if isinstance(sample, EdgeStyle):
        return _arrow(line, sample)
    if isinstance(sample, Ring):
        return (Line(line[[0, -1]], sample.stroke),)
    outlines = {
        "circle": 4.6 * _CIRCLE,
        "square": 4.3 * _SQUARE,
        "diamond": 5.6 * _DIAMOND,
        "pill": _pill(7, 4.3, 3.5),
    }
    return tuple(_body(sample, at + outlines[sample.shape], weight=0.7))
