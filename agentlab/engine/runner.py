"""The one door to the system under test: it batches experiments, counts them and keeps results."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.plans import Plan
from agentlab.errors import InputError
from agentlab.protocol import Array, BudgetSpentError, CallFailedError
from agentlab.runs.executor import Workers, run_jobs
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import derive, digest
from agentlab.runs.sources import recording

LOOPED_BATCH = 8
REPLAYS = 8

type Job = list[list[Experiment]]
"""Groups of experiments. A group settles once, and all have the same budget multiplier."""


@dataclass
class Runner:
    system: Any
    """It has `settle_many` or `settle`; and `longer`, if any arm asks for another budget."""
    workers: Workers = 1
    journal: Journal | None = None
    on_runs: Callable[[int], None] = lambda _: None
    trains: Callable[[Arm], bool] = lambda _: True
    """Whether settling under an arm counts as a run."""
    around: Callable[[Sequence[Experiment]], AbstractContextManager[object]] = nullcontext
    """Entered for each round of a plan's experiments."""
    runs: int = field(default=0, init=False)
    """So far, in this process or, if it resumes a run, before."""
    _replayed: set[str] = field(default_factory=set, init=False)

    def conduct[Found](self, plan: Plan[Found]) -> Found:
        results: Any = None
        while True:
            try:
                spent = isinstance(results, BudgetSpentError)
                experiments = plan.throw(results) if spent else plan.send(results)
            except StopIteration as stop:
                found: Found = stop.value
                return found
            with self.around(experiments):
                try:
                    results = self.run(experiments)
                except BudgetSpentError as error:
                    results = error

    def run(self, experiments: Sequence[Experiment]) -> list[Array]:
        """Each experiment's result. Jobs are cut the same way for any number of workers, and are
        saved whole, so neither that nor an interruption changes what a system is asked."""
        size = int(getattr(self.system, "batch_size", LOOPED_BATCH))
        if getattr(self.system, "wants_workers", False):
            size = _even_share(sum(len(experiment.seeds) for experiment in experiments), size)
        # Half a batch leaves room for the other arm, which may train alike.
        pieces = [_split(experiment, max(size // 2, 1)) for experiment in experiments]
        jobs = list(_jobs([piece for split in pieces for piece in split], size))
        results: dict[int, Array] = {}
        for job, arrays in zip(jobs, self._results(jobs), strict=True):
            results.update(zip((id(e) for group in job for e in group), arrays, strict=True))
            self.runs += sum(len(group[0].seeds) for group in job if self.trains(group[0].arm))
            self.on_runs(self.runs)
        parts = ([results[id(piece)] for piece in split] for split in pieces)
        return [arrays[0] if len(arrays) == 1 else np.concatenate(arrays) for arrays in parts]

    def _results(self, jobs: Sequence[Job]) -> Iterator[list[Array]]:
        journal = self.journal
        keys = [digest([e.key for g in job for e in g]) if journal else "" for job in jobs]
        saved = [journal.load(key) if journal else None for key in keys]
        for job, arrays in zip(jobs, saved, strict=True):
            if journal and journal.guarded and arrays and not self._repeats(job, arrays):
                journal.contradict()
        watched = bool(journal and journal.guarded)
        pending = [
            (self.system, j, watched) for j, kept in zip(jobs, saved, strict=True) if not kept
        ]
        with closing(run_jobs(_recorded, pending, self.workers)) as fresh:
            for key, arrays in zip(keys, saved, strict=True):
                if not arrays:
                    arrays, files = next(fresh)
                    if journal:
                        journal.save(key, arrays, files)
                yield arrays

    def _repeats(self, job: Job, saved: Sequence[Array]) -> bool:
        """The first saved job of each stage is run again, before the rest are trusted. A system
        that ignores its seeds need only come about as near to it as it does to itself."""
        if (stages := {group[0].stage for group in job}) <= self._replayed:
            return True
        self._replayed |= stages
        replays: list[Sequence[Array]] = []
        for _ in range(REPLAYS):
            ((arrays, _),) = run_jobs(_recorded, [(self.system, job, False)], self.workers)
            noise = max((_distance(arrays, earlier) for earlier in replays), default=0)
            if _distance(arrays, saved) <= 2 * noise:
                return True
            replays.append(arrays)
        return False


def _distance(left: Sequence[Array], right: Sequence[Array]) -> float:
    """The share of entries that differ, summed over the arrays."""
    pairs = zip(left, right, strict=True)
    return sum(float(np.mean((a != b) & (a == a))) if a.shape == b.shape else 1 for a, b in pairs)


def _even_share(runs: int, most: int) -> int:
    """A size of job that cuts `runs` into an even number of like jobs, so that no core of a pair
    waits long for the other."""
    pairs_of_jobs = max(math.ceil(runs / (2 * most)), 1)
    return min(2 * math.ceil(runs / (4 * pairs_of_jobs)), most)


def _split(whole: Experiment, size: int) -> list[Experiment]:
    if len(whole.seeds) <= size:
        return [whole]
    return [
        whole._replace(seeds=whole.seeds[i : i + size], noise=derive(whole.noise, i))
        for i in range(0, len(whole.seeds), size)
    ]


def _jobs(pieces: Sequence[Experiment], size: int) -> Iterator[Job]:
    groups: dict[int, dict[tuple[int, ...], dict[Arm, list[Experiment]]]] = {}
    for piece in pieces:
        by_arm = groups.setdefault(piece.arm.multiplier, {}).setdefault(tuple(piece.seeds), {})
        by_arm.setdefault(piece.arm, []).append(piece)
    for by_seeds in groups.values():
        job: Job = []
        load = 0
        for seeds, by_arm in by_seeds.items():
            for position, group in enumerate(by_arm.values()):
                if job and load + min(len(by_arm) - position, 2) * len(seeds) > size:
                    yield job
                    job, load = [], 0
                job.append(group)
                load += len(seeds)
        yield job


def _recorded(system: Any, job: Job, watched: bool) -> tuple[list[Array], dict[str, bool]]:
    """The job's results and, if `watched`, the user's files that it loaded."""
    if not watched:
        return _perform(system, job), {}
    with recording() as files:
        results = _perform(system, job)
    return results, files


def _perform(system: Any, job: Job) -> list[Array]:
    """Whatever the system raises is blamed on the experiment at hand."""
    at_hand, others = job[0][0], ""
    try:
        if at_hand.arm.multiplier != 1:
            system = system.longer(at_hand.arm.multiplier)
        if batched := hasattr(system, "settle_many"):
            others = f", or in one of {len(job) - 1} batched with it" if len(job) > 1 else ""
            populations = system.settle_many([(g[0].arm.mechanisms, g[0].seeds) for g in job])
        others, results = "", []
        for position, group in enumerate(job):
            at_hand = group[0]
            population = (
                populations[position]
                if batched
                else [system.settle(dict(at_hand.arm.mechanisms), seed) for seed in at_hand.seeds]
            )
            for at_hand in group:
                results.append(at_hand.measurement(population, at_hand.noise))
    except BudgetSpentError, CallFailedError:
        raise
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else f"it raised {error!r}"
        raise at_hand.broken(cause, others) from error
    return results
