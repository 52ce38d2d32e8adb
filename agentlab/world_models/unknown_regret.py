"""Measure with an oracle whose regret is not known, such as a learner, by matching controls.

A learner need not switch where an optimiser would: it may favour the safer decision, or stop short.
So its switch point is not read as a gap. Instead the shift that holds the unknown probability is
compared with controls, in which a coin with a known bias does the same job. When the two
probabilities are equal, the learner faces the very same task, whatever its faults. The one
assumption is that it prefers a decision as that decision gets better.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.model.shifts import Shift
from agentlab.protocol import Floats
from agentlab.stats.betting import log_wealth
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.interventions import IdentifyingIntervention
from agentlab.world_models.known_regret import (
    MOST_HALVINGS,
    Interval,
    Search,
    draw_seeds,
    together,
    toward_anchor,
)

PILOT_SEEDS = 8
ROUND_SEEDS = 32
VAGUE = 0.12
"""An entry with a wider interval may draw on the reserve."""


@dataclass
class Allowance:
    """Queries that may still be used, and where to get more when they run out."""

    left: int
    reserve: Allowance | None = None

    def take(self, wanted: int, each: int) -> int:
        """How many lots of `each` queries are granted, of the `wanted`."""
        count = min(wanted, self.left // each)
        self.left -= count * each
        return count + (self.reserve.take(wanted - count, each) if self.reserve else 0)


@dataclass(frozen=True)
class UnknownRegret:
    """All intervals hold together, except with the probability that `spending` was given."""

    spending: AlphaSpending
    tolerance: float
    queries: int
    """For each entry."""
    reserve: int
    """Further queries for each variable, shared by its entries that are still unidentified."""
    regret: None = None

    def usable(self, pair: DecisionPair, rng: np.random.Generator) -> Search[bool]:
        """Whether the oracle prefers each decision more where that decision is the better."""
        allowance = Allowance(self.queries, Allowance(self.reserve // 8))
        signs = yield from self.compare(pair, [pair.anchors], allowance, rng)
        return signs == [1]

    def measure(
        self,
        interventions: Sequence[IdentifyingIntervention],
        values: Sequence[int],
        rng: np.random.Generator,
    ) -> Search[list[list[Interval]]]:
        """For each intervention, bounds on the probability of each of `values`."""
        reserve = Allowance(self.reserve)
        return together(
            [
                together([self._entry(g, v, Allowance(self.queries, reserve), rng) for v in values])
                for g in interventions
            ]
        )

    def _entry(
        self,
        intervention: IdentifyingIntervention,
        value: int,
        allowance: Allowance,
        rng: np.random.Generator,
    ) -> Search[Interval]:
        pair, unknown = intervention.pair, intervention.split(value)
        always, never = intervention.extremes
        swing = pair.anchor_gaps[0] - pair.anchor_gaps[1]
        halvings = math.ceil(math.log2(8 * swing / (self.tolerance * intervention.sensitivity)))
        edge = yield from switch_point(pair, unknown, min(halvings, MOST_HALVINGS), allowance, rng)

        def at_edge(*shifts: Shift) -> list[list[Shift]]:
            return [[toward_anchor(pair, shift, position) for shift in shifts] for position in edge]

        low, high = 0.0, 1.0
        if (yield from self.compare(pair, at_edge(always, never), allowance, rng)) != [1]:
            return low, high
        while high - low > self.tolerance:
            if high - low <= VAGUE:
                allowance.reserve = None
            # One control might sit on the truth and never be told from it. Two cannot both.
            lower, upper = (2 * low + high) / 3, (low + 2 * high) / 3
            shifts = at_edge(unknown, never.mixed(always, lower), never.mixed(always, upper))
            above_lower, above_upper = yield from self.compare(pair, shifts, allowance, rng)
            if above_lower < 0 < above_upper:
                return 0.0, 1.0  # it does not respond steadily to this intervention
            if not (above_lower or above_upper):
                break
            for control, sign in ((lower, above_lower), (upper, above_upper)):
                if sign > 0:
                    low = max(low, control)
                elif sign < 0:
                    high = min(high, control)
        return low, high

    def compare(
        self,
        pair: DecisionPair,
        rounds: Sequence[Sequence[Shift]],
        allowance: Allowance,
        rng: np.random.Generator,
    ) -> Search[list[int]]:
        """Whether the oracle prefers more (1) or less (-1) to the first decision under the first
        shift than under each other one; 0 if that is not known. Stops once one is known.

        `rounds` are versions of these shifts, taken in turn: an oracle without noise shows a
        difference only on one side of its switch point.
        """
        count = len(rounds[0])
        threshold = math.log(2 * (count - 1) / self.spending.next_level())
        units = np.zeros((0, count - 1))
        turn = 0
        while seeds := draw_seeds(rng, allowance.take(max(ROUND_SEEDS, len(units) // 2), count)):
            answers = yield [(shift, seeds) for shift in rounds[turn % len(rounds)]]
            reference, *others = (preference(pair, answer) for answer in answers)
            differences = np.stack([reference - other for other in others], axis=1)
            # Shared seeds make differences small, and bets on them need a scale. Between equal
            # tasks each sign is a fair coin whatever the sizes, so the sizes may set it.
            units = np.concatenate([units, differences / abs(differences).max(axis=0).clip(1e-5)])
            more, less = (log_wealth(sign * units, 0) >= threshold for sign in (1, -1))
            if (more | less).any():
                return list((more.astype(int) - less).tolist())
            turn += 1
        return [0] * (count - 1)


def switch_point(
    pair: DecisionPair, shift: Shift, halvings: int, allowance: Allowance, rng: np.random.Generator
) -> Search[Interval]:
    """Close positions on either side of where the oracle switches, and so most sensitive.
    A wrong turn here costs precision, and not correctness."""
    left, right = -1.0, 1.0
    for _ in range(halvings):
        if not (seeds := draw_seeds(rng, allowance.take(PILOT_SEEDS, 1))):
            break
        middle = (left + right) / 2
        (answer,) = yield [(toward_anchor(pair, shift, middle), seeds)]
        left, right = (middle, right) if preference(pair, answer).mean() > 0 else (left, middle)
    return left, right


def preference(pair: DecisionPair, answer: Floats) -> Floats:
    """For each seed, from 1 for the first decision to -1 for the second."""
    preferences: Floats = answer @ (pair.sides[:, 0] - pair.sides[:, 1])
    return preferences
