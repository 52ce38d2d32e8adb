"""Run a sweep's jobs on this machine or through submitit. No job's death stops the others."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from agentlab.errors import InputError
from agentlab.runs.executor import all_cores, run_jobs
from agentlab.sweeps.jobs import ROW, RUNNING, Placed, run_job
from agentlab.sweeps.plan import Plan

CLUSTERS = {"LocalLauncher": "local", "SlurmLauncher": "slurm"}
PORTABLE = {
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"),
    *("mem_gb", "nodes", "stderr_to_stdout"),
}
"""What submitit takes under the same name on every kind of cluster."""


def launch(plan: Plan, jobs: Sequence[Placed], folder: Path, on_done: Callable[[], None]) -> None:
    for placed in jobs:
        (placed.folder / ROW).unlink(missing_ok=True)
    kind = plan.launcher["_target_"].rpartition(".")[2]
    n_jobs = plan.launcher.get("n_jobs", -1)
    workers = plan.workers or (n_jobs if n_jobs > 0 else all_cores())
    if kind in CLUSTERS:
        _through_submitit(CLUSTERS[kind], plan.launcher, jobs, folder, workers, on_done)
    elif kind in ("BasicLauncher", "JoblibLauncher"):
        _locally(jobs, workers, on_done)
    else:
        raise InputError(
            f"the launcher must be joblib, submitit_local or submitit_slurm, not {kind}"
        )


def _locally(jobs: Sequence[Placed], workers: int, on_done: Callable[[], None]) -> None:
    def attempt(some: Sequence[Placed]) -> None:
        runs = run_jobs(run_job, [(placed,) for placed in some], workers)
        with suppress(BrokenExecutor), closing(runs):
            for _ in runs:
                on_done()

    while jobs:
        attempt(jobs)
        # A worker's death takes the whole pool with it. Alone, only the guilty job dies again.
        for placed in jobs:
            if placed.row() == RUNNING:
                attempt([placed])
        waiting = [placed for placed in jobs if placed.row() is None]
        jobs = waiting if len(waiting) < len(jobs) else []


def _through_submitit(
    cluster: str,
    launcher: Mapping[str, Any],
    jobs: Sequence[Placed],
    folder: Path,
    workers: int,
    on_done: Callable[[], None],
) -> None:
    import submitit

    ours = ("_target_", "submitit_folder", "max_num_timeout", "name")
    settings = {key: value for key, value in launcher.items() if key not in ours and value}
    try:
        logs = folder.resolve() / "submitit"
        executor = submitit.AutoExecutor(logs, cluster=cluster)
        name = str(launcher["name"])
        executor.update_parameters(
            name="agentlab" if "${" in name else name,
            **{(k if k in PORTABLE else f"{cluster}_{k}"): v for k, v in settings.items()},
        )
    except (RuntimeError, NameError, ValueError) as error:
        raise InputError(f"submitit cannot launch on {cluster}: {error}") from None
    # Slurm has a queue. The local executor would start every job at once.
    room = len(jobs) if cluster == "slurm" else workers
    waiting, started = list(jobs), list[Any]()
    try:
        while waiting or started:
            if batch := waiting[: room - len(started)]:
                started += executor.map_array(run_job, batch)
                waiting = waiting[len(batch) :]
            time.sleep(0.2)
            for job in [job for job in started if job.done()]:
                started.remove(job)
                on_done()
    finally:
        for job in started:
            job.cancel(check=False)
