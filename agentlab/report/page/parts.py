"""What a page is made of, as plain data. All text is shown as it is, never read as HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.model.graphs import Edge
from agentlab.report.drawing.pictures import Picture
from agentlab.report.figures import rendered
from agentlab.report.words import Record, Unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

LEAST_PIXELS = 240
"""A smaller array is enlarged to about this, so that a grid world's cells stay sharp."""


@dataclass(frozen=True)
class Link:
    """A cell of a `Table` that leads to another file."""

    text: str
    href: str
    """A path relative to the page, with forward slashes. It is percent-encoded when written."""

    def __post_init__(self) -> None:
        if self.href.startswith("/"):
            raise ValueError(f"a link must be relative to its page, not {self.href!r}")


@dataclass(frozen=True)
class Bar:
    """A cell of a `Table` that draws a probability and its interval above `text`."""

    text: str
    estimate: float | None
    low: float
    high: float


@dataclass(frozen=True)
class Plot:
    """A raster picture. Small ones that follow each other stand side by side."""

    caption: str
    png: bytes
    note: str = ""
    """What each row, mark and colour is."""
    pdf: bytes | None = None

    @property
    def width(self) -> int:
        """On a page, in its pixels. A plot is drawn finer than that, to stay sharp."""
        pixels = int.from_bytes(self.png[16:20])  # from the header of the PNG
        return pixels if pixels <= 2 * LEAST_PIXELS else max(2 * LEAST_PIXELS, pixels * 3 // 4)

    @classmethod
    def from_figure(cls, caption: str, figure: Figure, note: str = "") -> Plot:
        """For the house style, call this inside `figures.plot`."""
        return cls(caption, rendered(figure), note, rendered(figure, "pdf"))

    @classmethod
    def from_array(cls, caption: str, pixels: NDArray[Any], note: str = "") -> Plot:
        """`pixels` has the axes (row, column, RGB or RGBA), as from Gymnasium's `render`. Its
        values are integers up to 255, or floats up to 1."""
        from matplotlib.image import imsave

        pixels = np.asarray(pixels)
        if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
            raise ValueError(f"a picture has the shape (rows, columns, 3 or 4), not {pixels.shape}")
        if pixels.dtype.kind not in "iu" and pixels.max() <= 1:
            pixels = np.rint(255 * pixels)
        times = max(1, LEAST_PIXELS // max(pixels.shape[:2]))
        large = pixels.clip(0, 255).astype(np.uint8).repeat(times, axis=0).repeat(times, axis=1)
        imsave(file := BytesIO(), large, format="png", origin="upper")
        return cls(caption, file.getvalue(), note)


@dataclass(frozen=True)
class Table:
    """The page offers it as CSV and as LaTeX."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    folded: bool = False
    note: str = ""
    """What the rows and columns are."""
    figure: Plot | None = None
    """The same numbers as a figure, which is only offered for download."""


@dataclass(frozen=True)
class Section:
    """One verdict with its graphs and evidence."""

    title: str = ""
    text: str = ""
    pictures: Mapping[str, Picture] = field(default_factory=dict)
    """By caption. An arrow opens its evidence when it is clicked, if the section has any."""
    variables: Sequence[str] = ()
    """In the order of the pictured graph."""
    findings: Sequence[Record] = ()
    comparisons: Sequence[Record] = ()
    """The records that `findings` cite by position."""
    margin: float = 0
    """The margin that the comparisons were judged against. Required with `findings`."""
    remarks: Mapping[str, Mapping[str, tuple[str, str]]] = field(default_factory=dict)
    """Groups of edges whose evidence is only words: by heading and arrow id, a label and a text."""
    extras: Sequence[str | Table | Plot] = ()
    untested: Mapping[Edge, str] = field(default_factory=dict)
    """Mechanism edges on which no experiment was run, each with a sentence on why."""
    unit: Unit = "trainings"
    """What a comparison counts, unless its record has a `unit` of its own."""

    def __post_init__(self) -> None:
        if self.findings and not self.margin:
            raise ValueError("a section with findings needs their margin")


@dataclass(frozen=True)
class Citation:
    """What a reader needs to cite a result and to get it again."""

    command: str
    methods: str
    """A paragraph for a paper."""
    tables: Sequence[Table] = ()
    """The settings and the versions."""
    note: str = ""
    """What else the command needs."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Text to download, by file name."""
