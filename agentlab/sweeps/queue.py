"""A sweep's jobs through submitit: on Slurm, or as processes of this machine."""

import io
import math
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError

from agentlab.errors import InputError, require, writing
from agentlab.runs.exits import guarding_exits
from agentlab.sweeps.jobs import DIED, RUNNING, Placed, failed, run_job

PORTABLE = {
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node"),
    *("mem_gb", "nodes", "stderr_to_stdout"),
}
"""What submitit takes under the same name on every kind of cluster."""
OURS = ("_target_", "submitit_folder", "max_num_timeout", "array_parallelism", "name")
LARGEST_ARRAY = 1000
"""Within Slurm's default `MaxArraySize`."""
GONE = "no longer in the queue"
FINAL = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT", GONE),
}
"""In any other state, such as SUSPENDED, a job may yet run."""
POLL, FIRST_ASKED, SELDOM_ASKED = 0.2, 2.0, 30.0
"""Seconds between looks at the folder; and, at first and at most, between questions to Slurm."""
OUT_OF_TIME = (
    "it ran out of time: repeat the command to resume it, or raise hydra.launcher.timeout_min or "
    "hydra.launcher.max_num_timeout"
)


class Task:
    """What submitit runs. It requeues after a timeout only a callable that has `checkpoint`."""

    def __call__(self, placed: Placed) -> None:
        try:
            with guarding_exits():
                run_job(placed)
        except UncompletedJobError:
            if not placed.done:
                placed.record(failed(OUT_OF_TIME))

    def checkpoint(self, placed: Placed) -> Any:
        """The same call resumes from the job's journal."""
        return submitit.helpers.DelayedSubmission(self, placed)


@dataclass
class _Array:
    jobs: dict[Any, Placed]
    """Those that have not ended, by submitit's job."""
    at_once: int


@dataclass
class Queue:
    cluster: str
    launcher: Mapping[str, Any]
    """Hydra's `hydra.launcher` node."""
    folder: Path
    at_once: int
    """How many jobs may run together, in all arrays."""
    _arrays: list[_Array] = field(default_factory=list, init=False)
    _waiting: list[Placed] = field(default_factory=list, init=False)
    _size: int = field(default=LARGEST_ARRAY, init=False)
    _full: bool = field(default=False, init=False)
    """Whether Slurm has refused a single job since one last ended."""
    _seen: Mapping[str, str] = field(default_factory=dict, init=False)

    @property
    def _logs(self) -> Path:
        return self.folder.resolve() / "submitit"

    @property
    def _live(self) -> dict[Any, Placed]:
        return {job: placed for array in self._arrays for job, placed in array.jobs.items()}

    def run(self, jobs: Sequence[Placed], on_done: Callable[[], None]) -> None:
        executor, self._waiting = self._executor(), list(jobs)
        started = asked = time.monotonic()
        try:
            while self._waiting or self._live:
                self._submit(executor)
                time.sleep(POLL * (1 + len(self._live) / 100))
                now = time.monotonic()
                if ask := now - asked > min(FIRST_ASKED + (now - started) / 10, SELDOM_ASKED):
                    asked = now
                for job, state in self._ended(ask).items():
                    if self._retire(job, state):
                        on_done()
        finally:
            self._cancel()

    def _executor(self) -> submitit.AutoExecutor:
        launcher, cluster = self.launcher, self.cluster
        for key in ("nodes", "tasks_per_node"):
            require(f"hydra.launcher.{key}", launcher[key], launcher[key] == 1, "1 for a job")
        settings = {key: value for key, value in launcher.items() if key not in OURS and value}
        timeouts = {f"{cluster}_max_num_timeout": launcher.get("max_num_timeout", 0)}
        try:
            executor = submitit.AutoExecutor(self._logs, cluster=cluster, **timeouts)
            executor.update_parameters(
                name="agentlab" if "${" in str(launcher["name"]) else launcher["name"],
                **{(k if k in PORTABLE else f"{cluster}_{k}"): v for k, v in settings.items()},
            )
        except (RuntimeError, NameError, ValueError) as error:
            raise InputError(f"submitit cannot launch on {cluster}: {error}") from None
        return executor

    def _submit(self, executor: submitit.AutoExecutor) -> None:
        """A cluster limits the size of an array, and the jobs that one user may have queued. So a
        refused array is halved, and a refused job waits for one of ours to end."""
        while self._waiting and not self._full:
            free = self.at_once - sum(min(a.at_once, len(a.jobs)) for a in self._arrays)
            if free < 1:
                return
            batch = self._waiting[: self._size if self.cluster == "slurm" else 1]
            share = math.ceil(free * len(batch) / len(self._waiting))
            if self.cluster == "slurm":
                executor.update_parameters(slurm_array_parallelism=share)
            try:
                with writing(self._logs), redirect_stderr(io.StringIO()):  # it prints a refusal
                    submitted = executor.map_array(Task(), batch)
            except FailedJobError as error:
                self._refused(len(batch), error)
            except FailedSubmissionError as error:
                raise InputError(f"submitit: {str(error).splitlines()[0]}") from None
            else:
                self._arrays.append(_Array(dict(zip(submitted, batch, strict=True)), share))
                del self._waiting[: len(batch)]

    def _refused(self, size: int, error: FailedJobError) -> None:
        for unsent in self._logs.glob(f"{'[0-9a-f]' * 32}.pkl"):
            unsent.unlink()
        if size > 1:
            self._size = size // 2
        elif self._live:
            self._full = True
        else:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None

    def _ended(self, ask: bool) -> dict[Any, str]:
        """The jobs that have ended. With each, Slurm's word on it, if it left no result."""
        if self.cluster != "slurm":
            return {job: "" for job in self._live if job.done()}
        files = set(os.listdir(self._logs))  # noqa: PTH208 (it may hold 50,000)
        ended = {job: "" for job in self._live if job.paths.result_pickle.name in files}
        if ask and (rest := [job for job in self._live if job not in ended]):
            # Seen twice: a requeued job passes through a final state, and a shared disk lags.
            before, self._seen = self._seen, _final_states(rest)
            twice = before.keys() & self._seen.keys()
            ended |= {job: self._seen[job.job_id] for job in rest if job.job_id in twice}
        return ended

    def _retire(self, job: Any, state: str) -> bool:
        """Whether the job is over, rather than waiting again."""
        placed = next(array.jobs.pop(job) for array in self._arrays if job in array.jobs)
        self._arrays, self._full = [array for array in self._arrays if array.jobs], False
        if placed.row() not in (None, RUNNING):
            return True
        if state == "PREEMPTED":  # on a cluster that cancels such jobs
            self._waiting.append(placed)
            return False
        cause = OUT_OF_TIME if state == "TIMEOUT" else DIED
        words = f" (Slurm: {state})" if state else ""
        placed.record(failed(f"{cause}{words}; its log is in submitit/, under {job.job_id}"))
        return True

    def _cancel(self) -> None:
        if self.cluster == "slurm" and self._live:
            arrays = {job.job_id.partition("_")[0] for job in self._live}
            subprocess.run(["scancel", *sorted(arrays)], check=False)
        else:
            for job in self._live:
                job.cancel(check=False)


def _final_states(jobs: Sequence[Any]) -> dict[str, str]:
    """By id, for those of `jobs` that Slurm has finished with.

    submitit asks `sacct`, which a cluster without accounting lacks, and takes a suspended job for
    a finished one. So that serves only while the controller does not answer."""
    line = ["squeue", "--all", "--array", "--noheader", "--states=all", "--format=%i %T"]
    try:
        text = subprocess.check_output([*line, f"--user={os.getuid()}"], stderr=subprocess.DEVNULL)
    except OSError, subprocess.CalledProcessError:
        states = {job.job_id: job.state.split()[0] for job in jobs}
        return {name: state for name, state in states.items() if state in FINAL - {"PREEMPTED"}}
    listed = dict(row.partition(" ")[::2] for row in text.decode().splitlines())
    states = {job.job_id: listed.get(job.job_id, GONE) for job in jobs}
    return {name: state for name, state in states.items() if state in FINAL}
