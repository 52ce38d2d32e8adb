"""Lines, polygons and text at fixed places, and their output as SVG or through matplotlib.

The SVG is written directly. matplotlib's own needs global settings to keep text as text and its
ids stable, and its style sheet leaks into a page that embeds it.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from agentlab.report.drawing import lettering
from agentlab.report.drawing.layout import Points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DPI = 240
_MOST_PIXELS = 12e6


@dataclass(frozen=True)
class Stroke:
    colour: str
    width: float
    dashes: tuple[float, ...] = ()
    """Lengths on and off, in points."""


@dataclass(frozen=True, eq=False)
class Line:
    """An open line; or, if it has a fill, a polygon."""

    points: Points
    stroke: Stroke | None = None
    fill: str | None = None


@dataclass(frozen=True)
class Text:
    text: str
    at: complex
    """The middle of the text, or of its left side if it is not `centred`."""
    size: float
    colour: str
    centred: bool = True

    @property
    def box(self) -> Points:
        width, half = self.size * lettering.width(self.text), self.size / 2
        left = self.at - width / 2 if self.centred else self.at
        return np.add(left, [-1j * half, width - 1j * half, width + 1j * half, 1j * half])

    @property
    def baseline(self) -> float:
        return self.at.imag - self.size * lettering.CAP_HEIGHT / 2


@dataclass(frozen=True)
class Group:
    """What is drawn for one node, edge or legend entry. An `id` makes it a target for clicks."""

    marks: tuple[Line | Text, ...]
    id: str | None = None
    title: str | None = None


def bounds(groups: tuple[Group, ...]) -> tuple[complex, complex]:
    """The lower left and upper right corners of all that is drawn."""
    marks = [mark for group in groups for mark in group.marks]
    points = np.concatenate(
        [m.points if isinstance(m, Line) else m.box for m in marks] or [np.zeros(1, complex)]
    )
    return (
        complex(points.real.min(), points.imag.min()),
        complex(points.real.max(), points.imag.max()),
    )


@dataclass(frozen=True)
class Canvas:
    """Groups from back to front. Lengths are in points, with y upwards."""

    groups: tuple[Group, ...]
    margin: float = 8

    @property
    def width(self) -> float:
        return self._frame()[1].real

    def shares(self, point: complex) -> tuple[float, float]:
        """How far across and how far down a point lies, from 0 to 1."""
        low, size = self._frame()
        offset = complex(point) - low
        return round(offset.real / size.real, 3), round(1 - offset.imag / size.imag, 3)

    def _frame(self) -> tuple[complex, complex]:
        low, high = bounds(self.groups)
        return low - self.margin * (1 + 1j), high - low + 2 * self.margin * (1 + 1j)

    def svg(self) -> str:
        low, size = self._frame()
        x, y, width, height = (
            f"{n:.1f}" for n in (low.real, -(low + size).imag, size.real, size.imag)
        )
        rows = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="{x} {y} {width} {height}" stroke-linejoin="round" '
            'font-family="DejaVu Sans, Verdana, sans-serif">',
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="#ffffff"/>',
        ]
        for group in self.groups:
            rows.append("".join(_svg_group(group)))
        return "\n".join([*rows, "</svg>\n"])

    def png(self) -> bytes:
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        # Not `savefig`, whose output depends on the user's settings.
        figure, file = self._figure(), io.BytesIO()
        figure.set_dpi(min(_DPI, float(_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5))
        FigureCanvasAgg(figure).print_png(file, metadata={"Software": None})  # type: ignore[no-untyped-call]
        return file.getvalue()

    def pdf(self) -> bytes:
        from matplotlib.backends.backend_pdf import FigureCanvasPdf

        file = io.BytesIO()
        blank = dict.fromkeys(["CreationDate", "Creator", "Producer"])
        FigureCanvasPdf(self._figure()).print_pdf(file, metadata=blank)  # type: ignore[no-untyped-call]
        return file.getvalue()

    def _figure(self) -> Figure:
        from matplotlib.figure import Figure

        _, size = self._frame()
        figure = Figure((size.real / 72, size.imag / 72), facecolor="white")
        figure.set_layout_engine("none")
        self.draw(figure.add_axes((0, 0, 1, 1)))
        return figure

    def draw(self, ax: Axes) -> None:
        from matplotlib.collections import PathCollection
        from matplotlib.path import Path
        from matplotlib.transforms import Affine2D

        low, size = self._frame()
        ax.set(xlim=(low.real, (low + size).real), ylim=(low.imag, (low + size).imag), aspect=1)
        ax.set_axis_off()
        # Line widths are in points on the page, so they must follow the size of the axes.
        ax.apply_aspect()
        scale = ax.bbox.width * 72 / ax.figure.dpi / size.real

        paths, fills, strokes = [], [], []
        for mark in (mark for group in self.groups for mark in group.marks):
            if isinstance(mark, Text):
                shift = Affine2D().scale(mark.size).translate(mark.box[0].real, mark.baseline)
                paths.append(lettering.outline(mark.text).transformed(shift))
                fills.append(mark.colour)
                strokes.append(Stroke("none", 0))
            else:
                points = np.append(mark.points, mark.points[0]) if mark.fill else mark.points
                paths.append(
                    Path(np.column_stack([points.real, points.imag]), closed=bool(mark.fill))
                )
                fills.append(mark.fill or "none")
                strokes.append(mark.stroke or Stroke("none", 0))
        collection = PathCollection(
            paths,
            facecolors=fills,
            edgecolors=[stroke.colour for stroke in strokes],
            linewidths=[stroke.width * scale for stroke in strokes],
            # matplotlib measures dashes in line widths.
            linestyles=[
                (0, [n / s.width for n in s.dashes]) if s.dashes else "solid" for s in strokes
            ],
            joinstyle="round",
            capstyle="butt",
            snap=False,
        )
        if paths:
            ax.add_collection(collection, autolim=False)


def _svg_group(group: Group) -> Iterator[str]:
    yield f'<g id="{escape(group.id)}">' if group.id else "<g>"
    if group.title:
        yield f"<title>{escape(group.title)}</title>"
    yield from map(_svg_mark, group.marks)
    if group.id and isinstance(line := group.marks[0], Line):
        # A thin or dashed line is hard to hit with a pointer.
        yield (
            f'<polyline points="{_svg_points(line.points)}" fill="none" stroke="none" '
            'stroke-width="8" pointer-events="stroke"/>'
        )
    yield "</g>"


def _svg_mark(mark: Line | Text) -> str:
    if isinstance(mark, Text):
        anchor = ' text-anchor="middle"' if mark.centred else ""
        return (
            f'<text x="{mark.at.real:.1f}" y="{-mark.baseline:.1f}" font-size="{mark.size:g}" '
            f'fill="{escape(mark.colour)}"{anchor}>{escape(mark.text)}</text>'
        )
    style = f'fill="{escape(mark.fill or "none")}"'
    if stroke := mark.stroke:
        style += f' stroke="{escape(stroke.colour)}" stroke-width="{stroke.width:g}"'
        if stroke.dashes:
            style += f' stroke-dasharray="{" ".join(f"{n:g}" for n in stroke.dashes)}"'
    tag = "polygon" if mark.fill else "polyline"
    return f'<{tag} points="{_svg_points(mark.points)}" {style}/>'


def _svg_points(points: Points) -> str:
    return " ".join(f"{point.real:.2f},{-point.imag:.2f}" for point in points.tolist())
