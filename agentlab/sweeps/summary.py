"""Write a sweep's table, plots and page, from the folders of its jobs."""

import csv
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

import pandas as pd

from agentlab.errors import writing
from agentlab.report.result import PAGE
from agentlab.report.sweep.curves import all_curves
from agentlab.report.sweep.outcomes import AUDIT_TESTS, Outcome, summary_table, telling
from agentlab.report.sweep.page import readings_of, sweep_page, verdicts_plot
from agentlab.report.sweep.plots import save_summary
from agentlab.report.tables import write_csv
from agentlab.runs.folder import REPORT, write_bytes, write_text
from agentlab.sweeps.jobs import DIED, FILES, RUNNING, Placed, failed

MOST_ROWS, MOST_TELLING, MOST_ERRORS, MOST_READINGS = 40, 2, 5, 4


def summarise(jobs: Sequence[Placed], folder: Path, command: str) -> pd.DataFrame:
    """The table. Its `attrs["text"]` is what the command prints."""
    outcomes = [_outcome(placed) for placed in jobs]
    table, curves = summary_table(outcomes), all_curves(outcomes)
    earlier = _keep_earlier(folder, {placed.folder.name for placed in jobs})
    write_csv(table, folder / "summary.csv")
    verdicts, png, pdf = verdicts_plot(outcomes), folder / "summary.png", folder / "summary.pdf"
    if curves or verdicts.pdf is None:
        save_summary(outcomes, curves, png, pdf)
    else:  # it is the only plot
        write_bytes(png, verdicts.png)
        write_bytes(pdf, verdicts.pdf)
    write_text(folder / PAGE, sweep_page(outcomes, curves, verdicts, command).html())
    errors = table["error"].value_counts().head(MOST_ERRORS)
    lines = [_brief(table, outcomes), *(f"{n} failed: {error}" for error, n in errors.items())]
    lines += [reading for some in curves for reading in readings_of(some)][:MOST_READINGS]
    if earlier:
        lines.append(f"The folder's last table lists other jobs, so it is kept as {earlier}")
    table.attrs["text"] = "\n".join(lines)
    return table


def _brief(table: pd.DataFrame, outcomes: Sequence[Outcome]) -> str:
    estimates = table.filter(regex=r"^(P\(|mean_return|interval_width)").columns
    shown = table.drop(columns=["error", "run_dir", "job_dir", *estimates])
    for column in shown.columns.intersection(list(AUDIT_TESTS)):
        shown[column] = [outcome.shown(column) for outcome in outcomes]
    for name in telling(outcomes, MOST_TELLING):
        shown[name] = table[name].map("{:.2f}".format, na_action="ignore")
    shown = shown.dropna(axis=1, how="all")
    if "env" in shown and "world" in shown and "policy" not in shown:
        shown = shown.drop(columns="env")
    return shown.astype(object).where(shown.notna(), "").to_string(index=False, max_rows=MOST_ROWS)


def _outcome(placed: Placed) -> Outcome:
    row, report = placed.row() or failed("the job never started"), placed.report()
    if row == RUNNING:
        row = failed(DIED)
    elif row["status"] == "ok" and report is None:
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
