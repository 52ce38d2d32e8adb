"""The plot of a sweep: the verdicts of each group of jobs, and what they cost."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from agentlab.report.figures import COLOURS, plot

OUTCOMES = {
    "agent": COLOURS[0],
    "not_agent": COLOURS[2],
    "undecided": COLOURS[4],
    "model": COLOURS[5],
    "partial_model": COLOURS[3],
    "no_model": COLOURS[6],
    "failed": COLOURS[1],
}
MOST_GROUPS = 60


def plot_sweep(table: pd.DataFrame, keys: Sequence[str], *paths: Path) -> None:
    """Jobs that differ only in their seed form a group. With too many, the last keys merge too."""
    text = table[list(keys)].astype(object).fillna("").map(str)
    varied = [key for key in keys if key not in ("seed", "env") and text[key].nunique() > 1]
    if "policy" in keys and "env" in keys and text["env"].nunique() > 1:
        varied.append("env")
    while len(varied) > 1 and len(text[varied].drop_duplicates()) > MOST_GROUPS:
        varied.pop()
    varied = varied or [key for key in keys if key in ("world", "policy")]
    labels = text[varied].apply(_label, axis=1)
    outcome = table["verdict"].astype(object).mask(table["status"] != "ok", "failed")
    groups = list(labels.unique())[:MOST_GROUPS]
    width = 6 + 0.07 * max(map(len, groups))
    with plot((width, 1.3 + 0.28 * len(groups)), *paths) as canvas:
        verdicts, cost = canvas.subplots(1, 2, sharey=True)
        rows, left = np.arange(len(groups)), np.zeros(len(groups))
        for name, colour in OUTCOMES.items():
            counts = np.array([((labels == group) & (outcome == name)).sum() for group in groups])
            if counts.any():
                verdicts.barh(rows, counts, 0.7, left, color=colour, label=name.replace("_", " "))
                left += counts
        for row, group in enumerate(groups):
            seconds = table["seconds"][(labels == group) & (table["status"] == "ok")]
            cost.plot(seconds, [row] * len(seconds), "o", color=COLOURS[6], alpha=0.5)
        verdicts.set_yticks(rows, groups)
        verdicts.set(xlabel="jobs", ylim=(len(groups) - 0.5, -0.5))
        verdicts.xaxis.get_major_locator().set_params(integer=True)
        cost.set(xlabel="seconds a job")
        cost.set_xlim(left=0)
        canvas.legend(loc="outside upper center", ncols=4)


def _label(values: pd.Series[str]) -> str:
    names = ("job", "world", "policy", "learner", "experiment")
    parts = [(v if key in names else f"{key}={v}") for key, v in values.items() if v]
    return ", ".join(part if len(part) <= 40 else f"...{part[-37:]}" for part in parts)
