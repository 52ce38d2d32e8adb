"""`agentlab.sweep`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from agentlab.errors import InputError
from agentlab.report.progress import Progress
from agentlab.report.tables import write_csv
from agentlab.runs.folder import open_run
from agentlab.runs.seeds import digest
from agentlab.sweeps.jobs import Placed, place
from agentlab.sweeps.launch import launch
from agentlab.sweeps.plan import plan_sweep

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]

FILES = ("summary.csv", "summary.png", "summary.pdf")
COUNTS = ("n_agents", "n_undecided", "trainings")
COLUMNS = ("status", "error", "verdict", *COUNTS, "seconds", "run_dir")
NOT_STARTED = {"status": "failed", "error": "the job never started"}


def sweep(
    *overrides: str,
    worlds: Sequence[PathLike] | PathLike = (),
    policies: Sequence[PathLike] | PathLike = (),
    config_dir: PathLike | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Run a job for every combination of `overrides`, such as `"seed=0,1,2"`, and return a row for
    each. The table is saved as `summary.csv` in `out`, or in `table.attrs["folder"]` under `runs/`.

    A failed job is a row with its error. Called again, it runs only the jobs that are missing.
    """
    configs = Path(config_dir).expanduser() if config_dir else None
    plan = plan_sweep(overrides, _paths(worlds), _paths(policies), configs)
    name = f"sweep-{digest([job.columns for job in plan.jobs])[:8]}"
    path = Path(out).expanduser() if out else Path("runs") / name
    with open_run(path, name, {"command": "sweep"}, FILES) as folder:
        jobs = place(plan.jobs, folder.absolute())
        missing = list({placed.folder: placed for placed in jobs if not placed.done}.values())
        with Progress(progress, folder) as bar:
            finished = 0

            def advance() -> None:
                nonlocal finished
                finished = min(finished + 1, len(missing))
                bar.stage(f"{finished} of {len(missing)} jobs", finished / len(missing))

            launch(plan, missing, folder, advance)
        table = _summarise(jobs, folder)
    table.attrs.update(folder=folder, ran=len(missing))
    return table


def _summarise(jobs: Sequence[Placed], folder: Path) -> pd.DataFrame:
    import pandas as pd

    from agentlab.report.sweep import plot_sweep

    rows = [{**(placed.row() or NOT_STARTED), "run_dir": str(placed.folder)} for placed in jobs]
    swept = pd.DataFrame([placed.job.columns for placed in jobs], dtype=object).convert_dtypes()
    outcomes = pd.DataFrame(
        rows, columns=list(dict.fromkeys([*COLUMNS, *(k for r in rows for k in r)]))
    )
    table = pd.concat([swept, outcomes.astype(dict.fromkeys(COUNTS, "Int64"))], axis=1)
    write_csv(table, folder / FILES[0])
    plot_sweep(table, list(swept.columns), *(folder / name for name in FILES[1:]))
    return table


def _paths(given: Sequence[PathLike] | PathLike) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else given
    paths = list(dict.fromkeys(Path(path).expanduser() for path in listed))
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist")
    return paths
