"""Measure with an oracle whose regret is not known, such as a learner, by matching controls.

A learner need not switch where an optimiser would: it may favour the safer decision, or stop short.
So its switch point is not read as a gap. Instead the shift that holds the unknown probability is
compared with controls, in which a coin with a known bias does the same job. When the two
probabilities are equal, the learner faces the very same task, whatever its faults. The one
assumption is that its mean preference for a decision grows as that decision gets better.

Pilot runs choose the controls. Only tests, on fresh seeds, move a bound.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agentlab.engine.plans import Plan, together
from agentlab.model.shifts import Shift
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.interventions import IdentifyingIntervention
from agentlab.world_models.known_regret import MOST_HALVINGS
from agentlab.world_models.preferences import FEW_SEEDS, PILOT_SEEDS, Preferences, SwitchPoint
from agentlab.world_models.protocol import ContradictedError, Reading, UndecidedError

LONGER = 16
"""The budget multiplier with which a learner must still ignore the shifts, to have no model."""
FEWEST_QUERIES = 128
"""No round of pilot runs and tests is worth starting with fewer."""
WITHIN = 0.49
"""The radius of an interval that is to be within some width, as a share of that width."""


@dataclass(frozen=True)
class UnknownRegret:
    """All intervals hold together, except with the probability that `spending` was given."""

    spending: AlphaSpending
    tolerance: float
    margin: float
    queries: int
    """For each entry."""
    reserve: int
    """Further queries for each variable, shared by its entries that are wider than `wanted`."""
    extendable: bool = False
    """Whether the oracle can train for longer."""
    spread: float = 0.0
    """How far from the switch point to test, in standard deviations between runs."""
    regret: None = None

    @property
    def wanted(self) -> float:
        """Intervals of one probability that are this narrow bound an effect within the margin,
        even if they are a little apart."""
        return max(0.75 * self.margin, self.tolerance)

    def usable(
        self, pairs: Sequence[DecisionPair], rng: np.random.Generator
    ) -> Plan[list[DecisionPair]]:
        """Those in which the oracle is shown to prefer each decision more where it is better."""
        queries = self.queries + self.reserve // 8
        runs = [Preferences(pair, self.spending, rng) for pair in pairs]
        outcomes = yield from together(r.compare(r.pair.anchors, queries) for r in runs)
        if followed := [p for p, outcome in zip(pairs, outcomes, strict=True) if outcome.sign > 0]:
            return followed
        if not (unclear := [r for r, o in zip(runs, outcomes, strict=True) if o.sign == 0]):
            raise ContradictedError(
                "the choices go against the utility: a test shows each decision to be taken more "
                "often where it is worse"
            )
        unseen = "the choices were not seen to follow the utility"
        # An answer that varies may be that of a learner that has not had its time.
        if self.extendable or not any(np.ptp(outcome.scores) for outcome in outcomes):
            multiplier = LONGER if self.extendable else 1
            tests = (r.ignores_anchors(self.margin, queries, multiplier) for r in unclear)
            if all((yield from together(tests))):
                raise ContradictedError(
                    f"{unseen}: a test shows that at least {100 * (1 - self.margin):g}% of runs "
                    "end the same under shifts that favour opposite decisions"
                    + (f", even with {LONGER} times the training" if self.extendable else "")
                )
        raise UndecidedError(f"{unseen}, but may only be too slow or too noisy to show it")

    def measure(
        self,
        interventions: Sequence[IdentifyingIntervention],
        values: Sequence[int],
        rng: np.random.Generator,
    ) -> Plan[list[list[Reading]]]:
        """For each intervention, bounds on the probability of each of `values`."""
        rows = [[Entry(self, each, value, rng) for value in values] for each in interventions]
        entries = wide = [entry for row in rows for entry in row]
        for _ in range(2):  # the second time, for the shares that were not needed
            unspent = self.reserve - sum(max(e.runs.queries - self.queries, 0) for e in entries)
            yield from together([entry.narrow(unspent // len(wide)) for entry in wide])
            wide = [entry for entry in entries if entry.high - entry.low > self.wanted]
        return [[Reading(e.low, e.high, e.estimate) for e in row] for row in rows]


class Entry:
    """The search for one probability, in rounds. Pilot runs find the control that matches it, and
    controls on either side are tested, as close to that one as the queries left can tell apart."""

    def __init__(
        self,
        settings: UnknownRegret,
        intervention: IdentifyingIntervention,
        value: int,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.intervention = settings, intervention
        self.runs = Preferences(intervention.pair, settings.spending, rng)
        self.unknown = partial(intervention.pair.toward_anchor, intervention.split(value))
        self.low, self.high, self.estimate = 0.0, 1.0, 0.5
        self.switch = SwitchPoint(0, 0, 0)
        # How the difference in preference grows with a control's distance, and its variance.
        self.slope = self.variance = 0.0

    def narrow(self, share: int) -> Plan[None]:
        """Use the entry's own queries, and up to `share` more while its interval is wide."""
        settings, runs = self.settings, self.runs
        limit = max(settings.queries, runs.queries) + share
        if not runs.queries:
            yield from self._locate(limit)
        if not self.slope and limit - runs.queries >= FEWEST_QUERIES:
            yield from self._positive_control(limit - runs.queries)
        while self.slope and self.high - self.low > settings.tolerance:
            radius, queries = self._next_round(limit - runs.queries)
            if queries < FEWEST_QUERIES:
                return
            start = runs.queries
            yield from self._rematch(radius, min(queries // 4, start))
            yield from self._test(radius, queries - (runs.queries - start))

    def _control(self, position: float, bias: float) -> Shift:
        always, never = self.intervention.extremes
        return self.runs.pair.toward_anchor(never.mixed(always, bias), position)

    def _locate(self, queries: int) -> Plan[None]:
        first, second = self.runs.pair.anchor_gaps
        finest = self.settings.tolerance * self.intervention.sensitivity / 8
        # The narrower the interval can get, the surer the sides of the switch point must be.
        count = max(PILOT_SEEDS, math.isqrt(self.settings.queries) // 2)
        affordable = min(queries // (2 * count) - 2, MOST_HALVINGS)
        halvings = min(math.ceil(math.log2((first - second) / finest)), affordable)
        self.switch = yield from self.runs.switch_point(
            self.unknown, count, halvings, self.settings.spread
        )
        self.estimate, self.variance = yield from self._match(PILOT_SEEDS, 2)

    def _match(self, count: int, halvings: int) -> Plan[tuple[float, float]]:
        unknown, control = self.unknown(self.switch.at), partial(self._control, self.switch.at)
        return self.runs.match(unknown, control, (self.low, self.high), count, halvings)

    def _positive_control(self, queries: int) -> Plan[None]:
        """Test that a probability of 1 is preferred to one of 0. If not, nothing can be read."""
        position = self.switch.above if self.estimate > 0.5 else self.switch.below
        extremes = self._control(position, 1), self._control(position, 0)
        outcome = yield from self.runs.compare(extremes, queries)
        if outcome.sign > 0:
            self.slope = float(outcome.differences.mean())
            self.variance = max(self.variance, float(outcome.differences.var()))

    def _next_round(self, left: int) -> tuple[float, int]:
        """How far from the estimate to put the controls, and how many queries may be used."""
        settings = self.settings
        own = settings.queries - self.runs.queries
        radius, queries = self._detectable(own), own
        if self.high - self.low > settings.wanted:
            radius = min(radius, max(self._detectable(left), WITHIN * settings.wanted))
            queries = left
        farthest = max(self.estimate - self.low, self.high - self.estimate)
        return max(min(radius, 0.7 * farthest), WITHIN * settings.tolerance), queries

    def _detectable(self, queries: int) -> float:
        """The radius at which `_seeds_needed`, for two tests and their pilot runs, is `queries`."""
        rate = self._evidence * 4.5 / max(queries, 1)
        return (rate + math.sqrt(rate**2 + 12 * self.variance * rate)) / 2 / self.slope

    def _seeds_needed(self, radius: float) -> float:
        """Enough, as a rule, for a test at this radius (after Bernstein's inequality)."""
        difference = min(self.slope * radius, 1)
        return self._evidence * (1 / difference + 3 * self.variance / difference**2)

    @property
    def _evidence(self) -> float:
        """About the log wealth that the next test must reach."""
        return 1 + math.log(2 / replace(self.settings.spending).next_level())

    def _rematch(self, radius: float, queries: int) -> Plan[None]:
        """Estimate again, well within `radius`, on as many seeds as the noise calls for."""
        halvings = math.ceil(math.log2(8 * (self.high - self.low) / radius))
        wanted = FEW_SEEDS * max(self.variance / min(self.slope * radius, 1) ** 2, 1)
        if count := min(int(wanted), queries // (halvings + 1)):
            self.estimate, _ = yield from self._match(count, halvings)

    def _test(self, radius: float, queries: int) -> Plan[None]:
        """Test a lower control above the switch point, and a higher one below it.

        Only there does an oracle without noise tell them from the unknown. And one that simulates
        may be less sure of the unknown than of a coin, which there widens the interval, where
        elsewhere it would move it. So a result in the other direction is not used.
        """
        lower, upper = self.estimate - radius, self.estimate + radius
        below, _, above = self.switch
        tests = {}
        if lower > self.low:
            tests[lower] = self.unknown(above), self._control(above, lower)
        if upper < self.high:
            tests[upper] = self._control(below, upper), self.unknown(below)
        if not tests:
            return
        # A control that sits on the truth is never told from it, and must not use up the rest.
        each = min(queries // len(tests), int(5 * self._seeds_needed(radius)))
        outcomes = yield from together(self.runs.compare(test, each) for test in tests.values())
        shown = [bias for bias, outcome in zip(tests, outcomes, strict=True) if outcome.sign > 0]
        self.low = lower if lower in shown else self.low
        self.high = upper if upper in shown else self.high
        slope = np.mean([outcome.differences.mean() for outcome in outcomes]) / radius
        self.slope = max(float(slope), self.slope / 2)
        self.variance = float(np.mean([outcome.differences.var() for outcome in outcomes]))
