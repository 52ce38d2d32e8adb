"""Pilot runs: a few in each arm, to choose what is worth a test. They are never evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from agentlab.engine.experiments import Arm, Arms, Experiment
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison
from agentlab.protocol import Array, Contrast, Floats, Measurement
from agentlab.runs.seeds import derive, series

ROUNDS = (1, 3, 8, 20)
"""The runs that a candidate has had after each round of a race."""
MOST_SURVIVORS = (256, 16, 4)
"""How many candidates may go on after each round."""
MOST_LEADS = 3


class Reading(Measurement, Protocol):
    """What pilot runs record, and how two arms' records choose a contrast."""

    def scores(self, left: Array, right: Array) -> Floats:
        """Each run's score where the arms differ most, with axes (arm, run)."""

    def contrast(self, left: Array, right: Array) -> Contrast:
        """What a test should compare."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """Two arms that might show a response."""

    arms: Arms
    reading: Reading
    stream: object = 0
    """Candidates with equal streams share their seeds, and so the runs of any arm in common."""


@dataclass(frozen=True, eq=False)
class Estimate:
    candidate: Candidate
    left: Array
    right: Array

    @cached_property
    def scores(self) -> Floats:
        return self.candidate.reading.scores(self.left, self.right)

    @cached_property
    def effect(self) -> float:
        return float((self.scores[0] - self.scores[1]).sum()) / len(self.left)

    def rank(self, margin: float) -> tuple[int, float]:
        """Sorts the most promising first: of those beyond the margin, the ones that ran longest."""
        return -len(self.left) * (self.effect > margin), -self.effect

    def clearly_above(self, size: float) -> bool:
        runs, spread = len(self.left), np.std(self.scores[0] - self.scores[1])
        return runs >= ROUNDS[2] and bool(self.effect - 2 * spread / np.sqrt(runs) > size)

    def comparison(self, stage: str, target: str, margin: float | None = None) -> Comparison:
        """Opposite rewards for the same noise push a learner opposite ways. Where the pilot runs
        show that, sharing seeds would add variance."""
        left, right = self.scores - self.scores.mean(axis=1, keepdims=True)
        contrast = self.candidate.reading.contrast(self.left, self.right)
        return Comparison(
            stage, target, self.candidate.arms, contrast, bool(left @ right >= 0), margin
        )


@dataclass
class Pilots:
    """Keeps its runs, so that an arm that several candidates have in common is run once."""

    seed: int
    stage: str = "pilot runs"
    spent: int = field(default=0, init=False)
    _runs: dict[tuple[str, str, object], Array] = field(default_factory=dict, init=False)

    def estimates(self, candidates: Sequence[Candidate], count: int) -> Plan[list[Estimate]]:
        """Each candidate after `count` runs in both its arms."""
        wanted: dict[tuple[str, str, object], Experiment] = {}
        alike: dict[str, Arm] = {}
        draws: dict[tuple[object, int], tuple[Sequence[int], int]] = {}
        for c in candidates:
            for arm in c.arms:
                key = arm.key, c.reading.key, c.stream
                if key not in wanted and (have := len(self._runs.get(key, ()))) < count:
                    if (name := (c.stream, have)) not in draws:
                        stream = self.seed, self.stage, c.stream
                        draws[name] = series(count, stream)[have:], derive(stream, have)
                    seeds, noise = draws[name]
                    same = alike.setdefault(arm.key, arm)
                    wanted[key] = Experiment(self.stage, same, seeds, c.reading, noise)
        if wanted:
            for key, runs in zip(wanted, (yield list(wanted.values())), strict=True):
                earlier = self._runs.get(key)
                self._runs[key] = runs if earlier is None else np.concatenate([earlier, runs])
                self.spent += len(runs)
        return [
            Estimate(c, *(self._runs[a.key, c.reading.key, c.stream][:count] for a in c.arms))
            for c in candidates
        ]

    def race(
        self, candidates: Sequence[Candidate], margin: float, rounds: Sequence[int] = ROUNDS
    ) -> Plan[list[Estimate]]:
        """All the candidates, the most promising first. Only those that still look beyond the
        margin get further runs, which tell a response from a learner's drift."""
        ranked: list[Estimate] = []
        for count, most in zip(rounds, (*MOST_SURVIVORS, 0), strict=False):
            latest = yield from self.estimates(candidates, count)
            latest.sort(key=lambda estimate: -estimate.effect)
            ranked = latest + ranked[len(latest) :]
            candidates = [e.candidate for e in latest[:most] if e.effect > margin]
            if not candidates or latest[0].clearly_above(2 * margin):
                break
        return sorted(ranked, key=lambda estimate: estimate.rank(margin))


def leads(ranked: Sequence[Estimate], margin: float) -> list[Estimate]:
    """The estimates to test: the best, and any that did well for as long as it ran."""
    others = [e for e in ranked[1:MOST_LEADS] if len(e.left) == len(ranked[0].left)]
    return [*ranked[:1], *(e for e in others if e.effect >= 1.5 * margin)]
