"""A reproducible figure: a run that makes a table, and a drawing made from that table alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.report.drawing import lettering
from agentlab.runs.folder import write_bytes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure as Canvas

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""


@dataclass(frozen=True)
class Figure:
    """A module of `experiments/` that sets `FIGURE` to one of these joins `agentlab reproduce`."""

    title: str
    claim: str
    source: str
    minutes: float
    """About how long the full run takes on two cores."""
    run: Callable[[bool], pd.DataFrame]
    """Makes the table. Given True it is rough, and takes a few seconds."""
    draw: Callable[[pd.DataFrame, Canvas], None]
    value: Callable[[pd.DataFrame], str]
    """Our result in a sentence, computed from the table."""
    size: tuple[float, float] = (7, 4)
    """In inches."""
    long: bool = False
    """A long study runs only by name, or with `--all`."""


@contextmanager
def plot(size: tuple[float, float], *paths: Path) -> Iterator[Canvas]:
    """A figure in the house style, saved to each of `paths`. Text on it is never read as TeX."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure as Canvas

    style = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "font.size": 9,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,
        "axes.formatter.use_mathtext": False,
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        canvas = Canvas(figsize=size, dpi=150, layout="constrained")
        yield canvas
        for path in paths:
            write_bytes(path, rendered(canvas, path.suffix[1:]))


def rendered(canvas: Canvas, kind: str = "png") -> bytes:
    """The file of a `plot`. Call it before that closes, while the house style holds."""
    _find_fonts(canvas)
    undated = {"CreationDate": None} if kind == "pdf" else None
    canvas.savefig(file := BytesIO(), format=kind, metadata=undated)
    return file.getvalue()


def _find_fonts(canvas: Canvas) -> None:
    """Users' names may be in any script, and matplotlib draws a box for what its font lacks."""
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    for axis in canvas.findobj(Axis):
        labels = [label.get_text() for label in axis.get_majorticklabels()]
        if labels != (spelt := list(map(lettering.spelt, labels))):
            axis.set_ticks(axis.get_majorticklocs(), spelt)  # else they are written anew
    for text in canvas.findobj(Text):
        text.set_text(lettering.spelt(text.get_text()))
        if more := lettering.families(text.get_text()):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *more])))


def log_axis(axis: Axis) -> None:
    """A logarithmic axis whose ticks are plain numbers, since the house style reads no TeX."""
    from matplotlib.ticker import FuncFormatter, NullFormatter

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}"))
    axis.set_minor_formatter(NullFormatter())
