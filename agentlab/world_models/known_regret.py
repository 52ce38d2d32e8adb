"""Find where an oracle with a known regret bound switches, and what that says of a probability.

A search is a generator: it yields queries, is sent the answers, and returns its result. So many
searches can share each call of the oracle, and a learner trains thousands of copies at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias, TypeVar

import numpy as np

from agentlab.model.shifts import Shift
from agentlab.protocol import Floats
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.interventions import IdentifyingIntervention
from agentlab.world_models.protocol import ContradictedError, Queries

Found = TypeVar("Found")
Search: TypeAlias = Generator[Queries, list[Floats], Found]
"""The answers that it is sent have axes (seed, decision)."""
Interval: TypeAlias = tuple[float, float]

MOST_HALVINGS = 52
BAND_PROBES = 24
"""Pairs of queries that try to narrow what a regret bound leaves open."""


def together(searches: Sequence[Search[Found]]) -> Search[list[Found]]:
    """One search that runs all of `searches` in step."""
    results: dict[int, Found] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        asked = {}
        for position, reply in replies.items():
            try:
                asked[position] = searches[position].send(reply)
            except StopIteration as stop:
                results[position] = stop.value
        if not asked:
            return [results[position] for position in range(len(searches))]
        answers = iter((yield [query for queries in asked.values() for query in queries]))
        replies = {position: [next(answers) for _ in asked[position]] for position in asked}


def conduct(search: Search[Found], ask: Callable[[Queries], list[Floats]]) -> Found:
    """The result of `search`, when `ask` answers it."""
    answers: Any = None
    while True:
        try:
            queries = search.send(answers)
        except StopIteration as stop:
            result: Found = stop.value
            return result
        answers = ask(queries)


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return list(rng.integers(2**31 - 1, size=count).tolist())


def toward_anchor(pair: DecisionPair, shift: Shift, position: float) -> Shift:
    """The first anchor at position -1, `shift` itself at 0, and the second anchor at 1.
    The paper's q, the weight of `shift`, is 1 - |position|."""
    return shift.mixed(pair.anchors[position > 0], abs(position))


def implied_gap(pair: DecisionPair, position: float, mixed_gap: float = 0.0) -> float:
    """The gap of a shift whose mixture at `position` has `mixed_gap`. At a switch point that is
    0, which gives the paper's Q = D0 * (1 - 1 / q)."""
    return (mixed_gap - abs(position) * pair.anchor_gaps[position > 0]) / (1 - abs(position))


def probability(gap: float, high: float, low: float) -> float:
    """How often an intervention's variable must be high, for these gaps."""
    return (gap - low) / (high - low)


def loss(pair: DecisionPair, gap: float, answer: Floats) -> float:
    """The least that `answer` loses, under a shift whose gap is known."""
    return abs(gap) * float(answer[0] @ pair.sides[:, int(gap > 0)])


@dataclass(frozen=True)
class KnownRegret:
    """Measures with an oracle whose every answer is within `regret` of the best. Each answer then
    bounds the gap for certain, so no statistics are needed."""

    regret: float
    tolerance: float

    def usable(self, pair: DecisionPair, rng: np.random.Generator) -> Search[bool]:
        """Always, unless the oracle breaks its bound under the two known shifts."""
        answers = yield [(anchor, draw_seeds(rng, 1)) for anchor in pair.anchors]
        for anchor, anchor_gap, answer in zip(pair.anchors, pair.anchor_gaps, answers, strict=True):
            self.check(anchor, loss(pair, anchor_gap, answer), pair.rounding)
        return True

    def check(self, shift: Shift, lost: float, excused: float) -> None:
        if lost > self.regret + excused:
            raise ContradictedError(
                f"under {shift}, the oracle loses at least {lost:.3g}, which is more than its "
                f"regret bound of {self.regret:g}"
            )

    def measure(
        self,
        interventions: Sequence[IdentifyingIntervention],
        values: Sequence[int],
        rng: np.random.Generator,
    ) -> Search[list[list[Interval]]]:
        """For each intervention, bounds on the probability of each of `values`."""
        return together([self._row(intervention, values, rng) for intervention in interventions])

    def _row(
        self, intervention: IdentifyingIntervention, values: Sequence[int], rng: np.random.Generator
    ) -> Search[list[Interval]]:
        pair, share = intervention.pair, intervention.share
        shifts = [
            *map(intervention.split, values),
            *(intervention.extremes if intervention.path else ()),
        ]
        span = share * intervention.span[0], share * intervention.span[1]
        width = (
            self.tolerance
            * share
            * (intervention.ends[0] - intervention.ends[1])
            / (2 if intervention.path else 1)
        )
        gaps = yield from together([self.gap(pair, s, span, width, rng) for s in shifts])
        high, low = (
            gaps[-2:] if intervention.path else [(share * end,) * 2 for end in intervention.ends]
        )
        if high[0] <= low[1] and low[0] <= high[1]:
            return [(0.0, 1.0)] * len(values)
        corners = [
            [probability(*corner) for corner in product(gap, high, low)]
            for gap in gaps[: len(values)]
        ]
        return [(min(found), max(found)) for found in corners]

    def gap(
        self,
        pair: DecisionPair,
        shift: Shift,
        span: Interval,
        width: float,
        rng: np.random.Generator,
    ) -> Search[Interval]:
        """Bounds on the gap of `shift`, which is known to lie in `span`: `width` apart, if the
        oracle's regret allows that."""
        slack = self.regret + pair.rounding
        low, high = span[0] - pair.rounding, span[1] + pair.rounding
        seeds = ([seed] for seed in draw_seeds(rng, MOST_HALVINGS + 2 * BAND_PROBES))

        def narrow(position: float, answer: Floats) -> bool:
            nonlocal low, high
            first, second = (answer[0] @ pair.sides).tolist()
            if first:
                low = max(low, implied_gap(pair, position, -slack / first))
            if second:
                high = min(high, implied_gap(pair, position, slack / second))
            if low > high:
                raise ContradictedError(
                    f"no expected utilities under {shift} put all of the oracle's answers within "
                    f"its regret bound of {self.regret:g}"
                )
            return bool(first > second)

        left, right = -1.0, 1.0
        finest = max(
            slack / 64 / (pair.anchor_gaps[0] - pair.anchor_gaps[1]), 2.0**-MOST_HALVINGS * 4
        )
        while high - low > width and right - left > finest:
            middle = (left + right) / 2
            (answer,) = yield [(toward_anchor(pair, shift, middle), next(seeds))]
            left, right = (middle, right) if narrow(middle, answer) else (left, middle)

        # Bisection ends anywhere in the band where either answer is allowed. An oracle that errs at
        # random gives more away: ask where the less likely answer would cut the bounds short.
        for _ in range(BAND_PROBES if self.regret else 0):
            if high - low <= width:
                break
            guess = low + (high - low) * rng.random()
            positions = [p for g in (slack, -slack) if abs(p := _position(pair, guess, g)) < 1]
            answers = yield [(toward_anchor(pair, shift, p), next(seeds)) for p in positions]
            for position, answer in zip(positions, answers, strict=True):
                narrow(position, answer)
        return low, high


def _position(pair: DecisionPair, gap: float, mixed_gap: float) -> float:
    """Where a shift with `gap` has `mixed_gap`; 1 if the anchors do not reach that far."""
    excess = gap - mixed_gap
    reach = gap - pair.anchor_gaps[excess > 0]
    return (
        math.copysign(excess / reach, excess)
        if abs(excess) < abs(reach) and excess * reach > 0
        else 1.0
    )
