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
from agentlab.world_models.balances import Balance
from agentlab.world_models.gauges import Gauge
from agentlab.world_models.protocol import ContradictedError, Queries

Found = TypeVar("Found")
Search: TypeAlias = Generator[Queries, list[Floats], Found]
"""The answers that it is sent have axes (seed, decision)."""
Interval: TypeAlias = tuple[float, float]

MOST_HALVINGS = 52
SQUEEZES = 24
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


def toward(balance: Balance, shift: Shift, position: float) -> Shift:
    """The first anchor at position -1, `shift` itself at 0, and the second anchor at 1.
    The paper's q, the weight of `shift`, is 1 - |position|."""
    return shift.mixed(balance.anchors[position > 0], abs(position))


def implied_gap(balance: Balance, position: float, mixed_gap: float = 0.0) -> float:
    """The gap of a shift whose mixture at `position` has `mixed_gap`. At a switch point that is
    0, which gives the paper's Q = D0 * (1 - 1 / q)."""
    return (mixed_gap - abs(position) * balance.pulls[position > 0]) / (1 - abs(position))


def probability(gap: float, high: float, low: float) -> float:
    """How often a gauge's variable must be high, for these gaps."""
    return (gap - low) / (high - low)


def loss(balance: Balance, gap: float, answer: Floats) -> float:
    """The least that `answer` loses, under a shift whose gap is known."""
    return abs(gap) * float(answer[0] @ balance.sides[:, int(gap > 0)])


@dataclass(frozen=True)
class Bounded:
    """Measures with an oracle whose every answer is within `regret` of the best. Each answer then
    bounds the gap for certain, so no statistics are needed."""

    regret: float
    tolerance: float

    def usable(self, balance: Balance, rng: np.random.Generator) -> Search[bool]:
        """Always, unless the oracle breaks its bound under the two known shifts."""
        answers = yield [(anchor, draw_seeds(rng, 1)) for anchor in balance.anchors]
        for anchor, pull, answer in zip(balance.anchors, balance.pulls, answers, strict=True):
            self.check(anchor, loss(balance, pull, answer), balance.rounding)
        return True

    def check(self, shift: Shift, lost: float, excused: float) -> None:
        if lost > self.regret + excused:
            raise ContradictedError(
                f"under {shift}, the oracle loses at least {lost:.3g}, which is more than its "
                f"regret bound of {self.regret:g}"
            )

    def measure(
        self, gauges: Sequence[Gauge], values: Sequence[int], rng: np.random.Generator
    ) -> Search[list[list[Interval]]]:
        """For each gauge, bounds on the probability of each of `values`."""
        return together([self._row(gauge, values, rng) for gauge in gauges])

    def _row(
        self, gauge: Gauge, values: Sequence[int], rng: np.random.Generator
    ) -> Search[list[Interval]]:
        balance, share = gauge.balance, gauge.share
        shifts = [*map(gauge.split, values), *(gauge.extremes if gauge.path else ())]
        span = share * gauge.span[0], share * gauge.span[1]
        width = self.tolerance * share * (gauge.ends[0] - gauge.ends[1]) / (2 if gauge.path else 1)
        gaps = yield from together([self.gap(balance, s, span, width, rng) for s in shifts])
        high, low = gaps[-2:] if gauge.path else [(share * end,) * 2 for end in gauge.ends]
        if high[0] <= low[1] and low[0] <= high[1]:
            return [(0.0, 1.0)] * len(values)
        corners = [
            [probability(*corner) for corner in product(gap, high, low)]
            for gap in gaps[: len(values)]
        ]
        return [(min(found), max(found)) for found in corners]

    def gap(
        self, balance: Balance, shift: Shift, span: Interval, width: float, rng: np.random.Generator
    ) -> Search[Interval]:
        """Bounds on the gap of `shift`, which is known to lie in `span`: `width` apart, if the
        oracle's regret allows that."""
        slack = self.regret + balance.rounding
        low, high = span[0] - balance.rounding, span[1] + balance.rounding
        seeds = ([seed] for seed in draw_seeds(rng, MOST_HALVINGS + 2 * SQUEEZES))

        def narrow(position: float, answer: Floats) -> bool:
            nonlocal low, high
            first, second = (answer[0] @ balance.sides).tolist()
            if first:
                low = max(low, implied_gap(balance, position, -slack / first))
            if second:
                high = min(high, implied_gap(balance, position, slack / second))
            if low > high:
                raise ContradictedError(
                    f"no expected utilities under {shift} put all of the oracle's answers within "
                    f"its regret bound of {self.regret:g}"
                )
            return bool(first > second)

        left, right = -1.0, 1.0
        finest = max(slack / 64 / (balance.pulls[0] - balance.pulls[1]), 2.0**-MOST_HALVINGS * 4)
        while high - low > width and right - left > finest:
            middle = (left + right) / 2
            (answer,) = yield [(toward(balance, shift, middle), next(seeds))]
            left, right = (middle, right) if narrow(middle, answer) else (left, middle)

        # Bisection ends anywhere in the band where either answer is allowed. An oracle that errs at
        # random gives more away: ask where the less likely answer would cut the bounds short.
        for _ in range(SQUEEZES if self.regret else 0):
            if high - low <= width:
                break
            guess = low + (high - low) * rng.random()
            positions = [p for g in (slack, -slack) if abs(p := _position(balance, guess, g)) < 1]
            answers = yield [(toward(balance, shift, p), next(seeds)) for p in positions]
            for position, answer in zip(positions, answers, strict=True):
                narrow(position, answer)
        return low, high


def _position(balance: Balance, gap: float, mixed_gap: float) -> float:
    """Where a shift with `gap` has `mixed_gap`; 1 if the anchors do not pull that far."""
    excess = gap - mixed_gap
    reach = gap - balance.pulls[excess > 0]
    return (
        math.copysign(excess / reach, excess)
        if abs(excess) < abs(reach) and excess * reach > 0
        else 1.0
    )
