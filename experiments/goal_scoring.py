"""Audits against known answers: each is right, undecided or wrong."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.report.figures import COLOURS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(100, 120)
RESULTS = {"right": COLOURS[0], "undecided": "#cccccc", "wrong": COLOURS[1]}


def judged(found: Mapping[str, Any], known: Mapping[str, tuple[Any, ...]]) -> dict[str, str]:
    """`known` has the answers that are right for each question. None is undecided."""
    open_ = [name for name, right in known.items() if found[name] not in right]
    wrong = any(found[name] is not None for name in open_)
    return {
        "result": "wrong" if wrong else "undecided" if open_ else "right",
        "answers": "; ".join(f"{name}: {found[name]}" for name in known),
    }


def draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    axes, groups = canvas.subplots(), dict(list(rows.groupby("case", sort=False)))
    left = np.zeros(len(groups))
    for result, colour in RESULTS.items():
        counts = np.array([(group["result"] == result).sum() for group in groups.values()])
        bars = axes.barh(range(len(groups)), counts, left=left, color=colour, label=result)
        ink = "black" if result == "undecided" else "white"
        axes.bar_label(bars, [str(n or "") for n in counts], label_type="center", color=ink)
        left += counts
    axes.set_yticks(range(len(groups)), list(map(str, groups)))
    axes.invert_yaxis()
    axes.set_xlabel("audits, each of its own policy and seed")
    axes.locator_params("x", integer=True)
    canvas.legend(loc="outside upper right", ncols=3)


def value(rows: pd.DataFrame) -> str:
    def most(result: str) -> str:
        counts = (rows["result"] == result).groupby(rows["case"]).sum()
        return f"{counts.sum()} {result}" + f" (at most {counts.max()} in a case)" * bool(
            counts.sum()
        )

    return (
        f"Of {len(rows)} audits in {rows['case'].nunique()} cases, {most('wrong')} and "
        f"{most('undecided')}. The median audit took {rows['cpu_seconds'].median():.1f} s of CPU, "
        f"and the slowest {rows['cpu_seconds'].max():.1f} s."
    )
