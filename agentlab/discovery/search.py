"""A search for settings in which the target responds.

It starts from the world as it is, and goes on to random settings. Pilot runs try many changes in
each, and pick the ones to test.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.measurements import SteadyRule
from agentlab.discovery.random_settings import RandomSettings
from agentlab.discovery.witnesses import path_down
from agentlab.engine.budgets import look_for
from agentlab.engine.experiments import Arm, Arms
from agentlab.engine.findings import Response
from agentlab.engine.pilots import ROUNDS, Candidate, Estimate, Pilots, leads
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison
from agentlab.protocol import Mechanism
from agentlab.runs.seeds import generator

RUNS_A_SETTING = 32
"""A search may spend this many pilot runs for each of `budget.blind_settings`."""
DISTURBED = 4
"""About the most variables that change when a setting is disturbed."""
ANCHORS = 4
WIDEST = 0.7
CHANGES_AS_IT_IS = 3


@dataclass
class Search:
    """One question about the target. `cut` variables ignore their parents in every setting."""

    inquiry: Inquiry
    stage: str
    sources: Sequence[str]
    multiplier: int
    cut: Collection[str] = ()
    known: Sequence[Arm] = ()
    """Settings in which the target has been seen to respond to something."""
    share: float = 1
    """Its part of the budget of pilot runs."""
    explored: int = field(default=0, init=False)

    @cached_property
    def draw(self) -> RandomSettings:
        name = self.inquiry.tester.seed, self.inquiry.target, self.stage, self.sources, self.share
        return RandomSettings(
            self.inquiry.offered, self.inquiry.diagram, generator(name, self.multiplier)
        )

    @cached_property
    def pilots(self) -> Pilots:
        return Pilots(int(self.draw.rng.integers(2**31)), f"{self.stage}: pilot runs")

    @cached_property
    def confounded(self) -> bool:
        """Whether this is a search for responses to what the target cannot affect. Such a change
        can alter how often a context is practised, or how noisy the reward is, and so how far a
        learner gets. Where its runs differ by seed, only twice the margin is then a response."""
        trained = self.inquiry.target not in self.inquiry.offered.metered
        return trained and not self.cut and self.sources[0] not in self.inquiry.below

    @property
    def promising(self) -> float:
        """The effect that pilot runs must show to get more runs."""
        return self.inquiry.tester.margin * (1.5 if self.confounded else 1)

    def comparison(self, estimate: Estimate) -> Comparison:
        margin = self.inquiry.tester.margin
        steady = len(estimate.left) > 1 and not np.ptp(estimate.scores, axis=1).any()
        wide = self.confounded and not steady and estimate.effect > margin / 2
        return estimate.comparison(
            self.stage, self.inquiry.target, min(2 * margin, WIDEST) if wide else None
        )

    def setting(self, number: int) -> Arm:
        """The first is the world as it is. Then, in turn: the target is copied to all that it
        affects; everything is random; a known setting is disturbed; the given world is disturbed;
        the target is copied to one source, and all else is constant."""
        inquiry, draw, rng, kind = self.inquiry, self.draw, self.draw.rng, number % 5
        base, share = (
            inquiry.given.usual,
            min(0.4, DISTURBED / len(inquiry.sources)) if number else 0,
        )
        if kind == 1:
            relay = draw.relay(inquiry.target, draw.codes())
            base = inquiry.offered.holding("", draw.weakened(relay))
            share = share / 2 if number > 1 else 0
        elif kind == 2:
            share = 1
        elif kind == 3 and self.known:
            base = self.known[int(rng.integers(len(self.known)))]
        elif kind == 0 and number:
            path = path_down(inquiry, self.sources[int(rng.integers(len(self.sources)))], ())
            codes = {name: inquiry.offered.halves(name, rng) for name in path}
            relay = {
                b: m for a, b in pairwise(path) if (m := inquiry.offered.parity(b, [a], codes))
            }
            base, share = base.but(draw.constants() | draw.weakened(relay)), 0
        seen = [name for name in inquiry.observed if number and rng.random() < 0.6]
        coins = {name: coin for name in seen if (coin := inquiry.offered.cut(name, to_coin=True))}
        usual = self.usual_cuts(likeliest=rng.random() < 0.5)
        usual = {name: cut for name, cut in usual.items() if not number or rng.random() < 0.4}
        return self.fitted(base.but(draw.setting(share, self.cut) | usual | coins))

    def usual_cuts(self, likeliest: bool) -> dict[str, Mechanism]:
        """Cuts that keep variables at their usual frequencies, or at their likeliest values."""
        offered, coins = self.inquiry.offered, self.inquiry.given.coins
        cuts = {
            v: offered.constant(v, int(coins[v].rows.argmax()))
            if likeliest or v in offered.without_table
            else coins[v]
            for v in self.cut
        }
        return {name: cut for name, cut in cuts.items() if cut}

    def fitted(self, arm: Arm) -> Arm:
        """Where cuts matter, no variable is left to heed a parent that was not discovered."""
        measured = self.inquiry.given.measured if self.cut else {}
        return Arm({**measured, **arm.mechanisms}, self.multiplier).but({self.inquiry.target: None})

    def one_changed(self, number: int) -> list[Arms]:
        """The source is changed by random mechanisms and their opposites, and by name."""
        (source,), base, draw = self.sources, self.setting(number), self.draw
        cut = source in self.cut
        changes: list[Mechanism | None] = [draw.opposite(source, base.mechanisms.get(source), cut)]
        for _ in range(1 if number else CHANGES_AS_IT_IS):
            changes += [drawn := draw.mechanism(source, cut), draw.opposite(source, drawn, cut)]
        changes = [change for change in changes if change]
        if not (number or cut):
            changes += self._as_given(source)
        elif not cut and draw.rng.random() < 0.5:
            changes[-1:] = [self.inquiry.given.usual.mechanisms.get(source)]
        return pairs(base, source, changes)

    def halves_changed(self, number: int) -> list[Arms]:
        """Two random halves of the sources are changed in turn: all at once, they could cancel."""
        base, draw = self.setting(number // 2), self.draw
        order, arms = draw.rng.permutation(len(self.sources)), []
        for half in (order[::2], order[1::2]):
            names = [self.sources[int(i)] for i in half]
            changes = {v: draw.opposite(v, base.mechanisms.get(v), False) for v in names}
            arms.append(base.but({name: m for name, m in changes.items() if m}))
        if not number:
            arms += [base.but({v: m}) for v in self.sources for m in self._as_given(v)]
        return [(base, arm) for arm in arms]

    def _as_given(self, source: str) -> list[Mechanism]:
        """Its named changes; and for an observation, one that only makes it tell nothing."""
        inquiry = self.inquiry
        seen = source in inquiry.observed and source not in inquiry.offered.without_table
        return [*inquiry.offered.offers[source].named, *[inquiry.given.coins[source]] * seen]

    def race(
        self, groups: Iterable[Sequence[Arms]], rounds: Sequence[int] = ROUNDS
    ) -> Plan[list[Estimate]]:
        """The pairs of one group share their seeds."""
        numbered = [(pair, i) for i, group in enumerate(groups, self.explored) for pair in group]
        self.explored += len(numbered)
        rules = yield from self.inquiry.rules([pair for pair, _ in numbered])
        candidates = []
        for (pair, stream), rule in zip(numbered, rules, strict=True):
            if rule and self.confounded and self.inquiry.may_generalise(pair):
                rule = SteadyRule(rule.variables, rule.name, rule.contexts, rule.episodes)
            candidates += [Candidate(pair, rule, stream)] if rule else []
        ranked = yield from self.pilots.race(candidates, self.promising, rounds)
        return [
            e
            for e in ranked
            if not isinstance(e.candidate.reading, SteadyRule) or e.clearly_above(0)
        ]

    def explore(
        self, propose: Callable[[int], list[Arms]], settings: int, first: Sequence[list[Arms]] = ()
    ) -> Plan[list[Estimate]]:
        """Race the groups `first` and those of `settings` settings. Unless one is plainly good, go
        on to as many more as the budget allows: many, if the rule is the same in every run."""
        seen: set[tuple[str, str]] = set()

        def fresh(group: Sequence[Arms]) -> list[Arms]:
            new = {(a.key, b.key): (a, b) for a, b in group if a.key != b.key}
            kept = [pair for key, pair in new.items() if key not in seen]
            seen.update(new)
            return kept

        inquiry = self.inquiry
        ranked = yield from self.race(map(fresh, [*first, *map(propose, range(settings))]))
        if ranked and not ranked[0].clearly_above(2 * inquiry.tester.margin):
            runs = RUNS_A_SETTING * inquiry.budget.blind_settings * self.share
            numbers = range(settings, int(settings * runs / self.pilots.spent))
            ranked += yield from self.race(map(fresh, map(propose, numbers)))
        return sorted(ranked, key=lambda estimate: estimate.rank(self.promising))

    def test(
        self, response: Response, estimates: Sequence[Estimate], patient: bool, lasting: bool
    ) -> Plan[Response]:
        inquiry = self.inquiry
        response.explored += self.explored
        comparisons = map(self.comparison, leads(estimates, self.promising))
        return look_for(response, inquiry.tester, comparisons, patient=patient, lasting=lasting)


def pairs(base: Arm, source: str, changes: Iterable[Mechanism | None]) -> list[Arms]:
    """Each change against the base and the first few others. None is the source's own mechanism."""
    distinct = dict.fromkeys(m for m in changes if m != base.mechanisms.get(source))
    arms = [base, *(base.but({source: m}) for m in distinct)]
    return [(left, right) for i, left in enumerate(arms[:ANCHORS]) for right in arms[i + 1 :]]
