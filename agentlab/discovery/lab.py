"""The engine's one door to the system: it batches experiments, counts them and keeps results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from agentlab.discovery.experiment import Experiment
from agentlab.discovery.perform import perform
from agentlab.protocol import Extendable, Indices, System, Value
from agentlab.runs.executor import Workers, run_jobs
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import derive

LOOPED_BATCH = 8


@dataclass
class Lab:
    system: System
    seed: int
    frame: Sequence[str] | None = None
    """The variables to study, if not all. The others are never replaced, clamped or read."""
    workers: Workers = 1
    journal: Journal | None = None
    on_trainings: Callable[[int], None] = lambda _: None
    trainings: int = field(default=0, init=False)
    """How often the system has settled with some mechanism left free, in this run or, if it is
    resumed, before."""

    @cached_property
    def variables(self) -> Mapping[str, Sequence[Value]]:
        listed = self.system.variables.items()
        return {v: tuple(values) for v, values in listed if self.frame is None or v in self.frame}

    @cached_property
    def extendable(self) -> bool:
        return isinstance(self.system, Extendable)

    @cached_property
    def _batch_size(self) -> int:
        return int(getattr(self.system, "batch_size", LOOPED_BATCH))

    def run(self, experiments: Sequence[Experiment]) -> list[Indices]:
        """Each experiment's result. Jobs are cut the same way for any number of workers, and are
        saved whole, so neither that nor an interruption changes what a system is asked."""
        pieces = [list(self._split(experiment)) for experiment in experiments]
        results: dict[str, Indices] = {}
        pending = []
        for job in self._jobs([piece for split in pieces for piece in split]):
            if saved := self._saved(job):
                results.update(saved)
                self._count(job)
            else:
                pending.append(job)
        arguments = [(self.system, job) for job in pending]
        with closing(run_jobs(perform, arguments, self.workers)) as outputs:
            for job, output in zip(pending, outputs, strict=True):
                pairs = zip(job, output, strict=True)
                done = {e.key: r for group, rs in pairs for e, r in zip(group, rs, strict=True)}
                if self.journal:
                    self.journal.put(done)
                results.update(done)
                self._count(job)
        return [np.concatenate([results[p.key] for p in split], axis=1) for split in pieces]

    def _split(self, experiment: Experiment) -> Iterator[Experiment]:
        size = max(self._batch_size // 2, 1)  # room for the other arm, which may train alike
        for start in range(0, len(experiment.seeds), size):
            seeds = experiment.seeds[start : start + size]
            yield replace(experiment, seeds=seeds, noise=derive(experiment.noise, start))

    def _jobs(self, pieces: Sequence[Experiment]) -> Iterator[list[list[Experiment]]]:
        groups: dict[int, dict[tuple[int, ...], dict[str, list[Experiment]]]] = {}
        for piece in pieces:
            by_arm = groups.setdefault(piece.effort, {}).setdefault(piece.seeds, {})
            by_arm.setdefault(piece.arm.key, []).append(piece)
        for by_seeds in groups.values():
            job: list[list[Experiment]] = []
            load = 0
            for seeds, by_arm in by_seeds.items():
                for position, group in enumerate(by_arm.values()):
                    room = min(len(by_arm) - position, 2) * len(seeds)
                    if job and load + room > self._batch_size:
                        yield job
                        job, load = [], 0
                    job.append(group)
                    load += len(seeds)
            yield job

    def _saved(self, job: Sequence[Sequence[Experiment]]) -> dict[str, Indices]:
        saved = {}
        for experiment in (experiment for group in job for experiment in group):
            if not self.journal or (result := self.journal.get(experiment.key)) is None:
                return {}
            saved[experiment.key] = result
        return saved

    def _count(self, job: Sequence[Sequence[Experiment]]) -> None:
        free = [g[0] for g in job if len(g[0].arm.mechanisms) < len(self.variables)]
        self.trainings += sum(len(experiment.seeds) for experiment in free)
        self.on_trainings(self.trainings)
