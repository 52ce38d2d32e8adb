"""Write a sweep's table, plots and page, from the folders of its jobs."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

import pandas as pd

from agentlab.errors import writing
from agentlab.report.result import PAGE
from agentlab.report.sweep.curves import all_curves
from agentlab.report.sweep.outcomes import Outcome, summary_table, telling
from agentlab.report.sweep.page import readings_of, sweep_page
from agentlab.report.sweep.plots import save_summary
from agentlab.report.tables import write_csv
from agentlab.runs.folder import REPORT, write_text
from agentlab.sweeps.jobs import FILES, Placed, failed

MOST_TELLING = 2


def summarise(jobs: Sequence[Placed], folder: Path, command: str) -> pd.DataFrame:
    outcomes = [_outcome(placed) for placed in jobs]
    table, curves = summary_table(outcomes), all_curves(outcomes)
    earlier = _keep_earlier(folder, {placed.folder.name for placed in jobs})
    write_csv(table, folder / "summary.csv")
    save_summary(outcomes, curves, folder / "summary.png", folder / "summary.pdf")
    write_text(folder / PAGE, sweep_page(outcomes, curves, command).html())
    readings = [reading for some in curves for reading in readings_of(some)]
    table.attrs.update(telling=telling(outcomes, MOST_TELLING), readings=readings, earlier=earlier)
    return table


def _outcome(placed: Placed) -> Outcome:
    row, report = placed.row() or failed("the job never started"), placed.report()
    if row["status"] == "ok" and report is None:
        row = failed(f"its {REPORT} is missing: repeat the command")
    return Outcome.of(placed.job.columns, placed.folder, row, report)


def _keep_earlier(folder: Path, ours: set[str]) -> Path | None:
    """Only a summary says which settings each job's folder holds. So one that lists a finished job
    that this sweep lacks, such as a job of an earlier release, is renamed and not replaced."""
    try:
        with (folder / "summary.csv").open(encoding="utf-8", errors="replace", newline="") as file:
            rows = list(csv.DictReader(file))
    except FileNotFoundError:
        return None
    except csv.Error:
        rows = [{}]
    # A row without these columns has been edited by hand. A Windows path reads either slash.
    finished = (row.get("run_dir") or "" for row in rows if row.get("status") != "failed")
    if {PureWindowsPath(path).name for path in finished} <= ours:
        return None
    prefix = next(p for n in count(1) if not any(folder.glob(f"{(p := f'earlier-{n}-')}*")))
    with writing(folder):
        for name in reversed(FILES):  # the table last, since it tells that this is still to do
            if (folder / name).exists():
                (folder / name).rename(folder / f"{prefix}{name}")
    return folder / f"{prefix}summary.csv"
