"""The entries of a recovered world model: in words and as a plot."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from io import BytesIO

from agentlab.report import lettering
from agentlab.report.figures import plot
from agentlab.report.words import Record


def condition(entry: Record) -> str:
    """A variable that is not known to be a parent was only held, and may be an effect: to
    condition on it would give another number."""
    return ", ".join(
        f"do({name} = {value})" if name in entry["held"] else f"{name} = {value}"
        for name, value in entry["given"].items()
    )


def label(entry: Record, short: bool = False) -> str:
    parts = [f"{entry['variable']} = {entry['value']}", condition(entry)]
    return f"P({' | '.join(lettering.plain(p) if short else p for p in parts if p)})"


def reading(entry: Record) -> str:
    low, high = math.floor(entry["low"] * 1000) / 1000, math.ceil(entry["high"] * 1000) / 1000
    if entry["estimate"] is None:
        return "unidentified" if high - low == 1 else f"unidentified ({low:.3f} to {high:.3f})"
    if entry["high"] - entry["low"] < 1e-6:
        return f"{entry['estimate']:.6f}"
    return f"{entry['estimate']:.3f} ({low:.3f} to {high:.3f})"


def entries_plot(entries: Sequence[Record], note: str) -> bytes:
    """Each entry with its interval, as a PNG. `note` ends the label of the axis."""
    names = list(dict.fromkeys(entry["variable"] for entry in entries))
    labels = [label(entry, short=True) for entry in entries]
    size = 5 + 0.065 * max(map(len, labels), default=0), 0.9 + 0.19 * max(len(entries), 2)
    with plot(size) as canvas:
        ax = canvas.subplots()
        for row, entry in enumerate(entries):
            known = entry["estimate"] is not None
            colour = f"C{names.index(entry['variable']) % 6}" if known else "#999999"
            bounds = [entry["low"], entry["high"]]
            ax.plot(bounds, [row, row], color=colour, lw=5, alpha=0.35, solid_capstyle="butt")
            if known:
                ax.plot(entry["estimate"], row, "o", color=colour, ms=3.5, clip_on=False)
            ax.text(1.02, row, reading(entry), va="center", fontsize=8)
        ax.set_yticks(range(len(entries)), labels, size=8)
        ax.set(xlim=(0, 1), ylim=(max(len(entries), 1) - 0.5, -0.5))
        ax.set_xlabel(f"Probability implied by the choices{note}")
        ax.grid(alpha=0.2)
        with warnings.catch_warnings(action="ignore"):  # a name's letter may be in no font
            canvas.savefig(image := BytesIO(), format="png")
    return image.getvalue()
