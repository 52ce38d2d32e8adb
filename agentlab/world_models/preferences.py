"""Pilot runs and tests of an oracle's preference between two decisions.

A run's *preference* is its probability of the first decision of a pair, plus half that of any
third. Shifts that are compared share their seeds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from agentlab.engine.plans import Plan
from agentlab.engine.tester import sequential_test
from agentlab.model.shifts import Shift
from agentlab.protocol import Floats
from agentlab.stats.betting import Verdict, directions
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.protocol import Interval
from agentlab.world_models.queries import draw_seeds, query

type ShiftAt = Callable[[float], Shift]

PILOT_SEEDS = 16
FIRST_LOOK = 16
FEW_SEEDS = 4
SAME = 1e-6
"""Preferences closer than this differ only by rounding."""


class Outcome(NamedTuple):
    sign: int
    """1 if the mean preference is shown to be higher under the first shift, -1 if lower, else 0."""
    scores: Floats
    """The preferences, with axes (shift, seed)."""

    @property
    def differences(self) -> Floats:
        differences: Floats = self.scores[0] - self.scores[1]
        return differences


class SwitchPoint(NamedTuple):
    """Positions at which the preference is below its switch, at it, and above it."""

    below: float
    at: float
    above: float


@dataclass
class Preferences:
    pair: DecisionPair
    spending: AlphaSpending
    rng: np.random.Generator
    queries: int = field(default=0, init=False)
    """Asked so far."""

    def under(
        self, shifts: Sequence[Shift], seeds: Sequence[int], multiplier: int = 1
    ) -> Plan[Floats]:
        """With axes (shift, seed)."""
        self.queries += len(shifts) * len(seeds)
        answers = yield [query(shift, seeds, multiplier) for shift in shifts]
        scores: Floats = (np.stack(answers) @ self.pair.sides[:, 0]).clip(0, 1)
        return scores

    def compare(self, shifts: Sequence[Shift], queries: int) -> Plan[Outcome]:
        """Test which of two shifts gives the higher mean preference, with at most `queries`.

        However steady a difference looks, showing it takes about 10 / difference seeds: with
        fewer, a rare run that goes the other way could have been missed.
        """

        def draw(start: int, stop: int) -> Plan[Floats]:
            scores = yield from self.under(shifts, draw_seeds(self.rng, stop - start))
            return scores[..., None]

        level = self.spending.next_level()
        _, scores = yield from sequential_test(draw, _looks(queries // 2), 0, level)
        (sign,) = directions(scores[0] - scores[1], 0, level)
        return Outcome(int(sign), scores[..., 0])

    def ignores_anchors(self, margin: float, queries: int, multiplier: int) -> Plan[bool]:
        """Whether it is shown that the anchors give the same preference, but for at most `margin`
        of all seeds. A slow learner's response may be slight, but it is there in every run."""

        def draw(start: int, stop: int) -> Plan[Floats]:
            seeds = draw_seeds(self.rng, stop - start)
            one, other = yield from self.under(self.pair.anchors, seeds, multiplier)
            return np.stack([abs(one - other) > SAME, np.zeros(len(seeds))])[..., None]

        level = self.spending.next_level()
        verdict, _ = yield from sequential_test(draw, _looks(queries // 2), margin, level)
        return verdict is Verdict.ABSENT

    def switch_point(
        self, shift_at: ShiftAt, count: int, halvings: int, spread: float = 0
    ) -> Plan[SwitchPoint]:
        """From pilot runs on `count` seeds, where the oracle switches, and so is most sensitive.
        On its sides, the mean preference is `spread` standard deviations from the switch."""
        seeds = draw_seeds(self.rng, count)
        most, least = (yield from self.under(self.pair.anchors, seeds[:FEW_SEEDS])).mean(axis=1)
        # A weak or biased learner is even-handed only near an anchor, if at all, and there the
        # shift has no weight. So stay in the middle half of the preferences that it shows.
        quarter = (most - least) / 4
        target = min(max(0.5, least + quarter), most - quarter)
        pilots: dict[float, Floats] = {}

        def reaches(offset: float, position: float) -> Plan[bool]:
            if position not in pilots:
                pilots[position] = yield from self.under([shift_at(position)], seeds)
            return bool(pilots[position].mean() + offset * pilots[position].std() >= target)

        below, possibly = yield from bisect(partial(reaches, spread), (1, -1), halvings)
        _, above = yield from bisect(partial(reaches, -spread), (1, -1), halvings)
        return SwitchPoint(below, (possibly + above) / 2, above)

    def match(
        self, shift: Shift, control: ShiftAt, bracket: Interval, count: int, halvings: int
    ) -> Plan[tuple[float, float]]:
        """From pilot runs on `count` seeds, the control in `bracket` that is preferred as much as
        `shift`, and the variance of that preference."""
        seeds = draw_seeds(self.rng, count)
        scores = yield from self.under([shift], seeds)

        def reaches(bias: float) -> Plan[bool]:
            return bool((yield from self.under([control(bias)], seeds)).mean() >= scores.mean())

        ends = yield from bisect(reaches, bracket, halvings)
        return sum(ends) / 2, float(scores.var())


def bisect(
    reaches: Callable[[float], Plan[bool]], bracket: Interval, halvings: int
) -> Plan[Interval]:
    """Narrow `bracket` to where `reaches` turns from false to true."""
    before, after = bracket
    for _ in range(halvings):
        middle = (before + after) / 2
        before, after = (before, middle) if (yield from reaches(middle)) else (middle, after)
    return before, after


def _looks(most: int) -> list[int]:
    counts = [min(FIRST_LOOK, most)]
    while counts[-1] < most:
        counts.append(min(counts[-1] * 3 // 2, most))
    return counts
