"""Find where an oracle with a known regret bound switches, and what that says of a probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, product

import numpy as np

from agentlab.engine.plans import Plan, together
from agentlab.model.shifts import Shift
from agentlab.protocol import Floats
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.interventions import IdentifyingIntervention
from agentlab.world_models.protocol import ContradictedError, Interval, Reading
from agentlab.world_models.queries import draw_seeds, query

MOST_HALVINGS = 52
BAND_PROBES = 24
"""Pairs of queries that try to narrow what a regret bound leaves open."""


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
    in_step: int | None = None
    """The most searches that share a batch, if not all."""

    def usable(
        self, pairs: Sequence[DecisionPair], rng: np.random.Generator
    ) -> Plan[list[DecisionPair]]:
        """All of them, unless the oracle breaks its bound under an anchor."""
        cases = [(pair, side) for pair in pairs for side in (0, 1)]
        answers = yield [query(pair.anchors[side], draw_seeds(rng, 1)) for pair, side in cases]
        for (pair, side), answer in zip(cases, answers, strict=True):
            lost = loss(pair, pair.anchor_gaps[side], answer)
            self.check(pair.anchors[side], lost, pair.rounding)
        return list(pairs)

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
    ) -> Plan[list[list[Reading]]]:
        """For each intervention, bounds on the probability of each of `values`."""
        searches = [self._searches(each, values, rng) for each in interventions]
        waiting, found = chain.from_iterable(searches), []
        while some := list(islice(waiting, self.in_step)):
            found += yield from together(some)
        gaps = iter(found)
        return [
            _readings(intervention, [next(gaps) for _ in row])
            for intervention, row in zip(interventions, searches, strict=True)
        ]

    def _searches(
        self, intervention: IdentifyingIntervention, values: Sequence[int], rng: np.random.Generator
    ) -> list[Plan[Interval]]:
        """For the gap of each value, and then of the extremes if a path makes them unknown."""
        share, path = intervention.share, intervention.path
        shifts = [*map(intervention.split, values), *(intervention.extremes if path else ())]
        span = share * intervention.span[0], share * intervention.span[1]
        high, low = intervention.ends
        width = self.tolerance * share * (high - low) / (2 if path else 1)
        return [self.gap(intervention.pair, shift, span, width, rng) for shift in shifts]

    def gap(
        self,
        pair: DecisionPair,
        shift: Shift,
        span: Interval,
        width: float,
        rng: np.random.Generator,
    ) -> Plan[Interval]:
        """Bounds on the gap of `shift`, which is known to lie in `span`: `width` apart, if the
        oracle's regret allows that."""
        slack = self.regret + pair.rounding
        low, high = span[0] - pair.rounding, span[1] + pair.rounding
        seeds = zip(draw_seeds(rng, MOST_HALVINGS + 2 * BAND_PROBES))  # one for each query

        def narrow(position: float, answer: Floats) -> bool:
            nonlocal low, high
            first, second = answer[0].dot(pair.sides).tolist()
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
        swing = pair.anchor_gaps[0] - pair.anchor_gaps[1]
        finest = max(slack / 64 / swing, 2.0**-MOST_HALVINGS * 4)
        while high - low > width and right - left > finest:
            middle = (left + right) / 2
            (answer,) = yield [query(pair.toward_anchor(shift, middle), next(seeds))]
            left, right = (middle, right) if narrow(middle, answer) else (left, middle)

        # Bisection ends anywhere in the band where either answer is allowed. An oracle that errs at
        # random gives more away: ask where the less likely answer would cut the bounds short.
        for _ in range(BAND_PROBES if self.regret else 0):
            if high - low <= width:
                break
            guess = low + (high - low) * rng.random()
            positions = [p for g in (slack, -slack) if abs(p := _position(pair, guess, g)) < 1]
            answers = yield [query(pair.toward_anchor(shift, p), next(seeds)) for p in positions]
            for position, answer in zip(positions, answers, strict=True):
                narrow(position, answer)
        return low, high


def _readings(intervention: IdentifyingIntervention, gaps: list[Interval]) -> list[Reading]:
    if intervention.path:
        *gaps, high, low = gaps
    else:
        high, low = ((intervention.share * end,) * 2 for end in intervention.ends)
    if high[0] <= low[1] and low[0] <= high[1]:
        return [Reading(0.0, 1.0)] * len(gaps)
    corners = [[probability(*corner) for corner in product(gap, high, low)] for gap in gaps]
    return [Reading(min(found), max(found)) for found in corners]


def _position(pair: DecisionPair, gap: float, mixed_gap: float) -> float:
    """Where a shift with `gap` has `mixed_gap`; 1 if the anchors do not reach that far."""
    excess = gap - mixed_gap
    reach = gap - pair.anchor_gaps[excess > 0]
    return (
        math.copysign(excess / reach, excess)
        if abs(excess) < abs(reach) and excess * reach > 0
        else 1.0
    )
