"""A few runs in each arm, to choose the budget, the probes and the contrast of a comparison."""

from __future__ import annotations

import io
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from agentlab.auditing.probes import Reference
from agentlab.auditing.system import UNTRAINED, Pilot, PolicySystem
from agentlab.discovery.experiment import Arm, describe_setting
from agentlab.discovery.inquiry import Arms
from agentlab.errors import BrokenSystemError, InputError
from agentlab.protocol import Floats, Indices
from agentlab.runs.executor import Workers, run_jobs
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import digest, series

VOTES = (1, 3, 9, 27)
CLEAR = 0.7
"""The share of the response that a reading by votes must keep."""


@dataclass(frozen=True)
class Preview:
    """The pilot runs of two arms. Those in the same position share a seed."""

    arms: Arms
    effort: int
    runs: tuple[Sequence[Pilot], Sequence[Pilot]]
    chance: Floats
    choosy: bool

    @property
    def steps(self) -> int:
        return min(run.steps for run in self.runs[0])

    @cached_property
    def shared(self) -> Indices:
        """The probes that both arms visit. What a rule does elsewhere is generalisation."""
        often = np.ones(len(self.runs[0][0].visits), dtype=bool)
        for runs in self.runs:
            if any(run.steps for run in runs):  # a process that never acts is judged everywhere
                often &= sum(run.visits for run in runs) >= len(runs) / 2
        return np.flatnonzero(often)

    def reference(self, without: int | None = None) -> Reference:
        towards, away = (
            np.concatenate([run.answers for i, run in enumerate(runs) if i != without])
            for runs in self.runs
        )
        return Reference.between(towards, away, self.shared, self.chance, self.choosy)

    @cached_property
    def _held_out(self) -> list[Reference]:
        return [self.reference(without=i) for i in range(len(self.runs[0]))]

    @property
    def samples(self) -> bool:
        return all(len(run.samples) for runs in self.runs for run in runs)

    def reading(self, margin: float) -> Reference:
        """The reference to test with. A barely trained network's best guess swings from one end to
        the other on mere noise, which makes absence dear to show. Its sampled actions hardly move.
        So a rule is read by the smallest vote of samples that still shows the response clearly."""
        reference = self.reference()
        if not self.samples or not len(self.shared):
            return reference
        leans = [
            [r.lean(run.samples) for r, run in zip(self._held_out, runs, strict=True)]
            for runs in self.runs
        ]
        for votes in VOTES:
            towards, away = bdtrc(votes // 2, votes, leans).mean(axis=1)
            if towards - away >= max(CLEAR * self.effect, 2.2 * margin):
                return replace(reference, votes=votes)
        return reference

    @cached_property
    def leans(self) -> tuple[float, float]:
        """Each arm's mean lean, with each run scored by a reference made without it."""
        if not len(self.shared):
            return 0.5, 0.5
        scores = [
            [reference.lean(runs[i].answers) for runs in self.runs]
            for i, reference in enumerate(self._held_out)
        ]
        towards, away = np.mean(scores, axis=0)
        return float(towards), float(away)

    @property
    def effect(self) -> float:
        return self.leans[0] - self.leans[1]

    @property
    def gain(self) -> float:
        """The share of the way from the second arm's lean to always leaning with the reference."""
        return self.effect / max(1 - self.leans[1], 0.25)


@dataclass
class Scout:
    system: PolicySystem
    seed: int
    count: int
    workers: Workers
    journal: Journal | None
    on_run: Callable[[], None]
    pace: float | None = field(default=None, init=False)
    """Seconds a run of effort 1, as last timed."""
    _runs: dict[tuple[str, int], list[Pilot]] = field(default_factory=dict, init=False)

    def preview(self, arms: Arms, effort: int, choosy: bool = True) -> Preview:
        runs = self.runs(arms[0], effort), self.runs(arms[1], effort)
        return Preview(arms, effort, runs, self.system.pool.chance, choosy)

    def against_untrained(self, arm: Arm, effort: int, blank: bool) -> Preview:
        """Runs in `arm` beside runs with no budget or, unless `blank`, beside random actions."""
        if blank:
            return self.preview((arm, arm.but(UNTRAINED)), effort)
        trained, chance = self.runs(arm, effort), self.system.pool.chance
        rng = np.random.default_rng(self.seed)
        random = [replace(r, answers=rng.choice(chance, r.answers.shape[:2])) for r in trained]
        return Preview((arm, arm), effort, (trained, random), chance, True)

    def runs(self, arm: Arm, effort: int) -> list[Pilot]:
        if (arm.key, effort) not in self._runs:
            self._runs[arm.key, effort] = self._run(arm, effort)
        return self._runs[arm.key, effort]

    def _run(self, arm: Arm, effort: int) -> list[Pilot]:
        system = replace(self.system, effort=effort)
        seeds = series(self.count, self.seed, "pilots", effort)
        keys = {seed: digest("pilot", arm.key, effort, seed) for seed in seeds}
        saved = {
            seed: self.journal.get(key) if self.journal else None for seed, key in keys.items()
        }
        jobs = [(system, arm, seed) for seed in seeds if saved[seed] is None]
        begun, pilots = time.monotonic(), []
        with closing(run_jobs(_fly, jobs, self.workers)) as results:
            for seed in seeds:
                if (packed := saved[seed]) is None:
                    packed = next(results)
                    if self.journal:
                        self.journal.put({keys[seed]: packed})
                pilots.append(_unpacked(packed))
                self.on_run()
        if jobs:
            self.pace = (time.monotonic() - begun) / len(jobs) / effort
        return pilots


def _fly(system: PolicySystem, arm: Arm, seed: int) -> Indices:
    """One pilot run, as the bytes that a journal keeps."""
    try:
        pilot = system.pilot(arm.mechanisms, seed)
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else f"it raised {error!r}"
        setting = describe_setting(arm.mechanisms)
        raise BrokenSystemError(f"a pilot run failed ({setting}; seed {seed}): {cause}") from error
    np.savez(buffer := io.BytesIO(), **vars(pilot))
    return np.frombuffer(buffer.getvalue(), np.uint8)


def _unpacked(packed: Indices) -> Pilot:
    with np.load(io.BytesIO(packed.tobytes())) as saved:
        return Pilot(**{k: v if v.ndim else v.item() for k, v in saved.items()})
