"""The recovery's one door to the oracle: it batches queries, checks answers and keeps them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from agentlab.errors import BrokenSystemError, calling
from agentlab.protocol import Floats
from agentlab.runs.executor import Workers, run_jobs
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import digest
from agentlab.world_models.protocol import Oracle, Queries


@dataclass
class Asker:
    oracle: Oracle
    decisions: int
    batch_size: int = 2**14
    """Queries to a call of the oracle. Calls are cut the same way for any number of workers."""
    workers: Workers = 1
    journal: Journal | None = None
    on_queries: Callable[[int], None] = lambda _: None
    queries: int = field(default=0, init=False)
    """Policies asked for, in this run or, if it is resumed, before."""

    def __call__(self, queries: Queries) -> list[Floats]:
        """Policies under shifts that hide every observation: axes (seed, decision)."""
        if not queries:
            return []
        jobs = list(self._jobs(queries))
        keys = [digest(job) if self.journal else "" for job in jobs]
        saved = [self.journal.get(key) if self.journal else None for key in keys]
        pending = [
            (self.oracle, job, self.decisions)
            for job, kept in zip(jobs, saved, strict=True)
            if kept is None
        ]
        blocks = []
        with closing(run_jobs(_answers, pending, self.workers)) as fresh:
            for key, kept in zip(keys, saved, strict=True):
                blocks.append(next(fresh) if kept is None else kept.view(float))
                if self.journal and kept is None:
                    self.journal.put({key: blocks[-1].view(np.uint8)})
                self.queries += len(blocks[-1])
                self.on_queries(self.queries)
        policies = np.concatenate(blocks)
        ends = np.cumsum([0, *(len(seeds) for _, seeds in queries)]).tolist()
        return [policies[start:end] for start, end in pairwise(ends)]

    def _jobs(self, queries: Queries) -> Iterator[Queries]:
        job, load = [], 0
        for shift, seeds in queries:
            for start in range(0, len(seeds), self.batch_size):
                job.append((shift, seeds[start : start + self.batch_size]))
                load += len(job[-1][1])
                if load >= self.batch_size:
                    yield job
                    job, load = [], 0
        if job:
            yield job


def _answers(oracle: Oracle, job: Queries, decisions: int) -> Floats:
    with calling("asking the oracle"):
        answers = [np.asarray(answer, dtype=float) for answer in oracle.ask(job)]
    if len(answers) != len(job):
        raise BrokenSystemError(f"the oracle gave {len(answers)} answers to {len(job)} shifts")
    for answer, (shift, seeds) in zip(answers, job, strict=True):
        if answer.shape != (len(seeds), 1, decisions):
            raise BrokenSystemError(
                f"with every observation hidden, a policy is one row of {decisions} probabilities "
                f"for each of {len(seeds)} seeds, but the oracle gave an array of shape "
                f"{answer.shape} under {shift}"
            )
    policies: Floats = np.concatenate(answers)[:, 0]
    valid = (policies >= 0).all(axis=1) & (abs(policies.sum(axis=1) - 1) < 1e-3)
    if not valid.all():
        shift = [shift for shift, seeds in job for _ in seeds][valid.argmin()]
        raise BrokenSystemError(
            f"the oracle answered {policies[valid.argmin()].tolist()}, which are not "
            f"probabilities, under {shift}"
        )
    return policies
