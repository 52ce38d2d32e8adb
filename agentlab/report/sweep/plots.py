"""The plots of a sweep: its estimates against each numeric key, and its verdicts and times."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.report.figures import COLOURS, log_axis, plot
from agentlab.report.sweep.curves import Curves, grouped, varied_keys
from agentlab.report.sweep.outcomes import Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase
    from matplotlib.transforms import Transform

VERDICTS = {
    "agent": COLOURS[0],
    "not_agent": COLOURS[2],
    "undecided": COLOURS[4],
    "model": COLOURS[5],
    "partial_model": COLOURS[3],
    "no_model": COLOURS[6],
    "not_run": "#bbbbbb",
    "failed": COLOURS[1],
}
MARKS = {
    "rule": "mean, and range over seeds",
    "return": "mean, and 95% interval",
    "width": "mean, and range over seeds",
    "share": "share, and 95% interval",
}
MOST_GROUPS = 60
MARKERS = "os"
MOST_LINES = len(COLOURS) * len(MARKERS)
MOST_TICKS = 11
WIDTH, COLUMNS = 7.5, 3
WIDE_RANGE = 50
"""A positive key whose values differ by this factor gets a logarithmic axis."""


def save_summary(outcomes: Sequence[Outcome], curves: Sequence[Curves], *paths: Path) -> None:
    """All the plots, one above the other."""
    parts = [(curves_size(some), partial(draw_curves, some)) for some in curves]
    parts.append((verdicts_size(outcomes), partial(draw_verdicts, outcomes)))
    widths, heights = zip(*(size for size, _ in parts), strict=True)
    with plot((max(widths), sum(heights)), *paths) as canvas:
        places = canvas.subfigures(len(parts), squeeze=False, height_ratios=heights)
        for (_, draw), place in zip(parts, places.flat, strict=True):
            draw(place)


def curves_size(curves: Curves) -> tuple[float, float]:
    rows = math.ceil(len(curves.panels) / COLUMNS)
    legend = math.ceil(len(curves.lines[:MOST_LINES]) / _legend_columns(curves))
    return WIDTH, 2.8 * rows + 0.2 * legend * any(curves.lines)


def _legend_columns(curves: Curves) -> int:
    return max(1, min(4, 100 // (10 + max(len(_short(line)) for line in curves.lines))))


def draw_curves(curves: Curves, canvas: FigureBase) -> None:
    count, lines, handles = len(curves.panels), curves.lines[:MOST_LINES], {}
    columns = 2 if count == 4 else min(count, COLUMNS)
    for position, (name, panel) in enumerate(curves.panels.items(), 1):
        axes = canvas.add_subplot(math.ceil(count / columns), columns, position)
        values = sorted({x for curve in panel.values() for x in curve})
        _scale(axes, values)
        if curves.kind(name) != "return":
            axes.set_ylim(-0.05, 1.05)
        if curves.kind(name) == "rule":
            axes.axhline(0.5, color="#bbbbbb", linewidth=0.8, linestyle=":", zorder=0)
        drawn = [line for line in lines if line in panel]
        for place, line in enumerate(drawn):
            # Side by side by a few points, since equal curves would hide each other.
            beside = _shifted(axes, min(3, 16 / len(drawn)) * (place - (len(drawn) - 1) / 2))
            marker, colour = divmod(lines.index(line), len(COLOURS))
            points = [(x, e.mean, e.low, e.high) for x, e in panel[line].items()]
            x, mean, low, high = zip(*points, strict=True)
            axes.update_datalim([*zip(x * 2, low + high, strict=True)])
            style: dict[str, Any] = {"color": COLOURS[colour], "transform": beside}
            axes.vlines(x, low, high, linewidth=3, alpha=0.35, **style)
            (handles[line],) = axes.plot(x, mean, marker=MARKERS[marker], ms=4, lw=1.2, **style)
        axes.autoscale_view()
        axes.set(
            xlabel=curves.key, ylabel=MARKS[curves.kind(name)], title=_wrapped(name, 96 // columns)
        )
    if any(lines):
        labels = [_short(line) for line in handles]
        columns = _legend_columns(curves)
        canvas.legend(list(handles.values()), labels, loc="outside upper center", ncols=columns)


def _scale(axes: Axes, values: Sequence[float]) -> None:
    logarithmic = values[0] > 0 and values[-1] >= WIDE_RANGE * values[0]
    if logarithmic:
        log_axis(axes.xaxis)
    gaps = np.diff(np.log(values) if logarithmic else values)
    if len(gaps) and gaps.min() * MOST_TICKS >= gaps.sum():
        axes.set_xticks(values, [f"{x:g}" for x in values])
        axes.tick_params("x", labelsize=8 if len(values) < 6 else 7)


def _shifted(axes: Axes, points: float) -> Transform:
    from matplotlib.transforms import ScaledTranslation

    return axes.transData + ScaledTranslation(points / 72, 0, axes.figure.dpi_scale_trans)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder=" ...")


def _groups(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """Jobs that differ only in their seed form a group. With too many, the last keys merge too."""
    keys = varied_keys(outcomes)
    while len(keys) > 1 and len(grouped(outcomes, keys)) > MOST_GROUPS:
        keys.pop()
    groups = grouped(outcomes, keys or ["world", "policy"])
    if len(groups) <= MOST_GROUPS:
        return groups
    listed = list(groups.items())
    rest = [outcome for _, some in listed[MOST_GROUPS - 1 :] for outcome in some]
    return dict(listed[: MOST_GROUPS - 1]) | {f"the other {len(listed) - MOST_GROUPS + 1}": rest}


def verdicts_size(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    labels = [_short(label) for label in _groups(outcomes)]
    return 6 + 0.07 * max(map(len, labels)), 1.1 + 0.22 * len(labels)


def draw_verdicts(outcomes: Sequence[Outcome], canvas: FigureBase) -> None:
    groups = _groups(outcomes)
    verdicts, cost = canvas.subplots(1, 2, sharey=True)
    rows, left = np.arange(len(groups)), np.zeros(len(groups))
    for name, colour in VERDICTS.items():
        counts = np.array([sum(o.verdict == name for o in some) for some in groups.values()])
        if counts.any():
            verdicts.barh(rows, counts, 0.7, left, color=colour, label=name.replace("_", " "))
            left += counts
    for row, some in enumerate(groups.values()):
        seconds = [outcome.row["seconds"] for outcome in some if outcome.verdict != "failed"]
        cost.plot(seconds, [row] * len(seconds), "o", color=COLOURS[6], alpha=0.5)
    verdicts.set_yticks(rows, map(_short, groups))
    verdicts.set(xlabel="jobs", ylim=(len(groups) - 0.5, -0.5))
    verdicts.xaxis.get_major_locator().set_params(integer=True)
    cost.set(xlabel="seconds a job")
    cost.set_xlim(left=0)
    canvas.legend(loc="outside upper center", ncols=4)


def _short(label: str) -> str:
    return ", ".join(p if len(p) <= 40 else f"...{p[-37:]}" for p in label.split(", "))
