"""`agentlab.sweep`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.errors import InputError
from agentlab.report.progress import Progress
from agentlab.runs.folder import open_run
from agentlab.runs.seeds import digest
from agentlab.sweeps.jobs import FILES, place
from agentlab.sweeps.launch import launch
from agentlab.sweeps.plan import plan_sweep

if TYPE_CHECKING:
    import pandas as pd

type PathLike = str | os.PathLike[str]


def sweep(
    *overrides: str,
    worlds: Sequence[PathLike] | PathLike = (),
    policies: Sequence[PathLike] | PathLike = (),
    config_dir: PathLike | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Run a job for every combination of `overrides`, such as `"seed=0,1,2"`, and return a row for
    each. The table is saved as `summary.csv` in `out`, or in `table.attrs["folder"]` under `runs/`,
    beside its plots and `report.html`.

    A failed job is a row with its error. Called again, it runs only the jobs that are missing.
    """
    configs = Path(config_dir).expanduser() if config_dir else None
    files = {"--world": _paths(worlds), "--policy": _paths(policies)}
    plan = plan_sweep(overrides, files["--world"], files["--policy"], configs)
    command = _command(overrides, files | {"--config-dir": [configs] if configs else []})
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
        from agentlab.sweeps.summary import summarise  # late, as it loads pandas

        table = summarise(jobs, folder, command)
    table.attrs.update(folder=folder, ran=len(missing))
    return table


def _command(overrides: Sequence[str], flags: Mapping[str, Sequence[Path]]) -> str:
    """Without `--out`, so that it is the same wherever the folder is moved."""
    files = [word for flag, paths in flags.items() for path in paths for word in (flag, str(path))]
    return shlex.join(["agentlab", "sweep", *overrides, *files])


def _paths(given: Sequence[PathLike] | PathLike) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else given
    paths = list(dict.fromkeys(Path(path).expanduser() for path in listed))
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist")
    return paths
