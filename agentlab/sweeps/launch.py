"""Run a sweep's jobs on this machine or through submitit. No job's death stops the others."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from agentlab.errors import DeadWorkerError, InputError
from agentlab.runs.executor import all_cores, run_jobs
from agentlab.sweeps.jobs import RUNNING, Placed, run_job
from agentlab.sweeps.plan import Plan

CLUSTERS = {"LocalLauncher": "local", "SlurmLauncher": "slurm"}


def launch(plan: Plan, jobs: Sequence[Placed], folder: Path, on_done: Callable[[], None]) -> None:
    kind = plan.launcher["_target_"].rpartition(".")[2]
    if kind not in (*CLUSTERS, "BasicLauncher", "JoblibLauncher"):
        raise InputError(
            f"the launcher must be joblib, submitit_local or submitit_slurm, not {kind}"
        )
    crashed = any(placed.row() == RUNNING for placed in jobs)
    for placed in jobs:
        if not placed.done:
            placed.forget()
    most = plan.launcher.get("array_parallelism") or plan.launcher.get("n_jobs", -1)
    workers = plan.workers or (most if most > 0 else all_cores())
    if kind in CLUSTERS and jobs:
        from agentlab.sweeps.queue import Queue

        Queue(CLUSTERS[kind], plan.launcher, folder, workers).run(jobs, on_done)
    elif workers == 1 and crashed:
        # One worker is this process, which such a job would end again. Two are a pool.
        for placed in jobs:
            _locally([placed], 2, on_done)
    else:
        _locally(jobs, workers, on_done)


def _locally(jobs: Sequence[Placed], workers: int, on_done: Callable[[], None]) -> None:
    def attempt(some: Sequence[Placed]) -> None:
        runs = run_jobs(run_job, [(placed,) for placed in some], workers)
        with suppress(DeadWorkerError), closing(runs):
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
