"""What the planners share while they study one adaptive mechanism."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from agentlab.discovery.given import GivenWorld
from agentlab.discovery.interventions import Code, Interventions, cuts
from agentlab.discovery.measurements import MOST_CELLS, Contexts, Episodes, Events, Rule
from agentlab.discovery.settings import Budget
from agentlab.engine.experiments import Arms, Experiment
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison, Tester
from agentlab.model.graphs import Diagram
from agentlab.protocol import Table
from agentlab.runs.seeds import derive

SMALL = 4
VISIT_EPISODES = 512
FEWEST_VISITS = 6
MOST_CONTEXTS = 32
ALIKE = 0.1
"""Two arms mix the contexts alike if no more than this share of their episodes differ."""


@dataclass(frozen=True)
class Inquiry:
    target: str
    diagram: Diagram
    """The discovered object graph."""
    offered: Interventions
    given: GivenWorld
    tester: Tester
    budget: Budget
    _visits: dict[object, Counter[bytes]] = field(default_factory=dict, init=False)
    _rules: dict[object, Rule] = field(default_factory=dict, init=False)

    @cached_property
    def sources(self) -> list[str]:
        return [name for name in self.diagram.parents if name != self.target]

    @cached_property
    def below(self) -> list[str]:
        """The sources that the target can affect: its utilities, if it has any, are among them."""
        descendants = self.diagram.descendants([self.target])
        return [name for name in self.sources if name in descendants]

    @property
    def share(self) -> float:
        """Of its budget, what one search gets. A large system has many, and dearer ones."""
        return min(1, SMALL / len(self.diagram.parents))

    @property
    def observed(self) -> tuple[str, ...]:
        return self.diagram.parents[self.target]

    @property
    def split(self) -> Code:
        """The two halves of the target's values that planned settings tell apart."""
        return self.offered.halves(self.target)

    def planned(self, stage: str, arms: Arms, multiplier: int) -> Plan[list[Comparison]]:
        """The comparison of a planned setting, if its arms share a context."""
        (rule,) = yield from self.rules([arms])
        if rule is None:
            return []
        rule = Rule(rule.variables, rule.name, rule.contexts[:MOST_CELLS], rule.episodes)
        contrast = Events(rule, [self.split.ones] * len(rule.contexts))
        return [Comparison(stage, self.target, arms, contrast).trained(multiplier)]

    def rules(self, pairs: Sequence[Arms]) -> Plan[list[Rule | None]]:
        """For each pair, the target's rule in the contexts that both arms visit often, if any.
        What a learner does in a context that it never saw is generalisation, not a response."""
        arms, above = dict.fromkeys(arm for pair in pairs for arm in pair), self._above
        keys = {arm: tuple(map(arm.mechanisms.get, above)) for arm in arms}
        if self.observed and (
            new := [k for k in dict.fromkeys(keys.values()) if k not in self._visits]
        ):
            variables, seed = self.offered.variables, derive(self.tester.seed, "visits")
            episodes = Episodes(variables, self.observed, Contexts(), VISIT_EPISODES)
            stage = f"which contexts does {self.target} meet?"
            # Only what lies above the target matters, so nothing needs to train.
            settings = (self.offered.holding("", dict(zip(above, k, strict=True))) for k in new)
            results = yield [Experiment(stage, arm, (seed,), episodes, seed) for arm in settings]
            for key, drawn in zip(new, results, strict=True):
                self._visits[key] = Counter(map(bytes, np.ascontiguousarray(drawn[0, :, 0].T)))
        return [self._shared(keys[left], keys[right]) for left, right in pairs]

    def may_generalise(self, arms: Arms) -> bool:
        """Whether the arms, whose `rules` have been asked for, mix the contexts differently while
        the best action may depend on the context. Where little is at stake in one context, a
        network does there what pays in the commoner ones, and so differs between such arms."""
        if not self.observed:
            return False
        left, right = (self._visits[tuple(map(a.mechanisms.get, self._above))] for a in arms)
        inside = {self.target, *self.below}
        heeded = (arms[0].mechanisms.get(name) for name in self.below)
        same_everywhere = all(
            m and (cuts(m) or (isinstance(m, Table) and {*m.parents} <= inside)) for m in heeded
        )
        return (left - right).total() > ALIKE * VISIT_EPISODES and not same_everywhere

    @cached_property
    def _above(self) -> list[str]:
        return sorted(self.diagram.ancestors(self.observed))

    def _shared(self, left: object, right: object) -> Rule | None:
        contexts: tuple[bytes, ...] = (b"",)
        if self.observed:
            most = MOST_CELLS if self.target in self.offered.metered else MOST_CONTEXTS
            common = (self._visits[left] & self._visits[right]).most_common(most)
            floor = max([FEWEST_VISITS, *(count / 3 for _, count in common)])
            contexts = tuple(context for context, count in common if count >= floor)
        if contexts and contexts not in self._rules:
            rows = Contexts(self.observed, np.array([list(c) for c in contexts], dtype=np.intp))
            variables, episodes = self.offered.variables, self.budget.episodes
            self._rules[contexts] = Rule(variables, self.target, rows, episodes)
        return self._rules.get(contexts)
