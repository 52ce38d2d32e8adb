"""Small black-box systems whose one adaptive rule is an exact function of the other mechanisms.

A *family* is a kind of rule, such as a constrained maximiser or an alarm. `rule_system` draws the
graph, the tables, the names, the noise and the offered interventions around one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from agentlab.model.graphs import Diagram
from agentlab.model.sampler import draw
from agentlab.model.world import random_rows
from agentlab.protocol import (
    Constant,
    Floats,
    Mechanism,
    Named,
    Offer,
    Random,
    Setting,
    Table,
    Value,
)
from agentlab.runs.seeds import generator

FULL_SHARE = 0.5
"""The share of systems that offer every kind of mechanism, and `longer`."""
NOISES = ("none", "by seed", "by seed and setting")
"""A run's rule is the exact one, or a deterministic rule drawn from it. Under the last kind, arms
that share a seed do not share that draw."""


@dataclass(frozen=True)
class Layout:
    """The variables, parents first, and their true inputs."""

    sizes: Mapping[str, int]
    parents: Mapping[str, tuple[str, ...]]
    decision: str

    @cached_property
    def diagram(self) -> Diagram:
        return Diagram(self.parents)

    @property
    def others(self) -> list[str]:
        return [name for name in self.sizes if name != self.decision]

    @property
    def below(self) -> list[str]:
        """What the decision can affect. There is always some."""
        return [name for name in self.others if name in self.diagram.descendants([self.decision])]

    def rows(self, name: str) -> int:
        return int(np.prod([self.sizes[parent] for parent in self.parents[name]]))

    def spread(self, name: str, mechanism: Constant | Table | Random) -> Floats:
        """A mechanism as an array with an axis for every variable, of length 1 if unused."""
        size = self.sizes[name]
        if isinstance(mechanism, Constant):
            mechanism = Table((), np.eye(size)[int(mechanism.value)])
        elif isinstance(mechanism, Random):
            rows = random_rows(mechanism.seed, self.rows(name), size)
            mechanism = Table(self.parents[name], rows)
        used = [*mechanism.parents, name]
        order = [*used, *(other for other in self.sizes if other not in used)]
        array = mechanism.rows.reshape([self.sizes[v] if v in used else 1 for v in order])
        return array.transpose([order.index(other) for other in self.sizes])


@dataclass(frozen=True)
class Facts:
    """All that a rule may know of its world. A variable's values are 0, 1, 2 and so on."""

    layout: Layout
    spread: Mapping[str, Floats]
    effort: float = 1
    """The multiple of its usual time that the rule gets. The yardstick gives it a million."""

    @cached_property
    def _joint(self) -> Floats:
        return reduce(np.multiply, self.spread.values(), np.ones(tuple(self.layout.sizes.values())))

    def joint(self, *names: str) -> Floats:
        """P(context, `names` | do(action)), with axes (context, action, value of each name)."""
        layout, axes = self.layout, list(self.layout.sizes)
        kept = [axes.index(v) for v in (*layout.parents[layout.decision], layout.decision)]
        copies = []  # so that a name may also be a part of the context
        for i, name in enumerate(names):
            copies += [np.eye(layout.sizes[name]), [axes.index(name), len(axes) + i]]
        ends = [len(axes) + i for i in range(len(names))]
        summed: Floats = np.einsum(self._joint, range(len(axes)), *copies, [*kept, *ends])  # type: ignore[call-overload]
        return summed.reshape(layout.rows(layout.decision), *summed.shape[len(kept) - 1 :])

    @property
    def visits(self) -> Floats:
        """The probability of each context, which is a configuration of the decision's parents."""
        return self.joint()[:, 0]

    def law(self, name: str) -> Floats:
        """P(`name` | context, do(action)), with axes (context, action, value)."""
        joint = self.joint(name) + 1e-300
        law: Floats = joint / joint.sum(axis=-1, keepdims=True)
        return law.round(12)  # or rounding errors would carry other mechanisms over a threshold

    def mean(self, name: str) -> Floats:
        """Its mean, scaled to [0, 1], with axes (context, action)."""
        mean: Floats = self.law(name) @ np.linspace(0, 1, self.layout.sizes[name])
        return mean

    def table(self, name: str) -> Floats:
        """Its mechanism, with axes (configuration of its parents, value)."""
        used = (*self.layout.parents[name], name)
        shape = [size if v in used else 1 for v, size in self.layout.sizes.items()]
        return np.broadcast_to(self.spread[name], shape).reshape(self.layout.rows(name), -1)


type Rule = Callable[[Facts], Floats]
"""Gives the mean policy over seeds, which must broadcast to the axes (context, action)."""
type Family = Callable[[Layout, np.random.Generator], Rule | None]
"""Draws a rule for a layout, or gives None if the layout does not suit it."""


def best(scores: Floats) -> Floats:
    """An even choice among the actions with the highest score."""
    top = scores >= scores.max(axis=-1, keepdims=True) - 1e-9
    choice: Floats = top / top.sum(axis=-1, keepdims=True)
    return choice


@dataclass(frozen=True, eq=False)
class RuleSystem:
    layout: Layout
    rule: Rule
    usual: Mapping[str, Table]
    offered: Mapping[str, Offer]
    named: Mapping[tuple[str, Named], Table]
    noise: str
    listed: Sequence[str]
    """The order in which it lists its variables."""
    effort: int = 1

    @property
    def variables(self) -> dict[str, list[int]]:
        return {name: list(range(self.layout.sizes[name])) for name in self.listed}

    def offers(self, variable: str) -> Offer:
        return self.offered[variable]

    def policy(self, spread: Mapping[str, Floats], effort: float) -> Floats:
        layout = self.layout
        shape = layout.rows(layout.decision), layout.sizes[layout.decision]
        return np.broadcast_to(self.rule(Facts(layout, spread, effort)), shape)

    def settle(self, mechanisms: Setting, seed: int) -> _Settled:
        layout, decision = self.layout, self.layout.decision
        given: dict[str, Constant | Table | Random] = dict(self.usual)
        for name, mechanism in mechanisms.items():
            offer = self.offered[name]
            if type(mechanism) not in offer.kinds and mechanism not in offer.named:
                raise ValueError(f"{name} does not offer {mechanism}")
            given[name] = self.named[name, mechanism] if isinstance(mechanism, Named) else mechanism
        if decision not in given:
            spread = {name: layout.spread(name, given[name]) for name in layout.others}
            rows = self.policy(spread, self.effort)
            if self.noise != NOISES[0]:
                setting = [a.tobytes() for a in spread.values()] if self.noise == NOISES[2] else []
                draws = generator(seed, setting).gumbel(size=rows.shape)
                rows = best(np.log(rows + 1e-300) + draws)
            given[decision] = Table(layout.parents[decision], rows)
        return _Settled(layout.parents, self.variables, given)


class ExtendableRuleSystem(RuleSystem):
    def longer(self, factor: int) -> RuleSystem:
        return replace(self, effort=self.effort * factor)


@dataclass(frozen=True)
class _Settled:
    parents: Mapping[str, tuple[str, ...]]
    variables: Mapping[str, Sequence[Value]]
    mechanisms: Mapping[str, Mechanism]

    def sample(self, do: Mapping[str, Value], n: int, seed: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(seed)
        drawn: dict[str, np.ndarray] = {}
        for name, inputs in self.parents.items():
            mechanism = Constant(do[name]) if name in do else self.mechanisms[name]
            drawn[name] = draw(mechanism, name, inputs, self.variables, drawn, n, rng)
        return drawn


def rule_system(family: Family, seed: int, full: bool | None = None) -> RuleSystem:
    """A system of 2 to 4 variables. If `full`, it offers every kind of mechanism, and `longer`."""
    rng = generator("rule system", family.__name__, seed)
    while (rule := family(layout := _layout(rng), rng)) is None:
        pass
    usual = {name: _table(layout, name, rng) for name in layout.others}
    noise, listed = NOISES[rng.integers(3)], rng.permutation(list(layout.sizes)).tolist()
    drawn_full = rng.random() < FULL_SHARE
    full = drawn_full if full is None else full
    offered, named = {}, {}
    shared_kinds = rng.random(3) < 0.6 if rng.random() < 0.5 else None
    for name, size in layout.sizes.items():
        changes = {
            Named("swap"): Table(layout.parents[name], usual[name].rows[::-1])
            if name in usual
            else _table(layout, name, rng),
            Named("redraw"): _table(layout, name, rng),
            Named("pin", cuts=True): Table((), np.eye(size)[rng.integers(size)]),
        }
        chosen = tuple(change for change in changes if rng.random() < 0.4)
        has = rng.random(3) < 0.6 if shared_kinds is None else shared_kinds
        kinds = tuple(k for k, on in zip(Offer().kinds, has, strict=True) if on or full)
        offered[name] = Offer(kinds, chosen)
        named.update({(name, change): changes[change] for change in chosen})
    kind = ExtendableRuleSystem if full or rng.random() < 0.5 else RuleSystem
    return kind(layout, rule, usual, offered, named, noise, listed)


def _layout(rng: np.random.Generator) -> Layout:
    """Neither a name nor a size gives away a variable's role."""
    while True:
        names = [f"V{i}" for i in rng.permutation(rng.integers(2, 5))]
        parents = {
            name: tuple(v for v in names[:i] if rng.random() < 0.55) for i, name in enumerate(names)
        }
        sizes = {name: int(rng.choice([2, 3, 4, 6], p=[0.5, 0.3, 0.15, 0.05])) for name in names}
        if (layout := Layout(sizes, parents, names[rng.integers(len(names))])).below:
            return layout


def _table(layout: Layout, name: str, rng: np.random.Generator) -> Table:
    rows = rng.dirichlet(np.full(layout.sizes[name], 0.7), layout.rows(name))
    return Table(layout.parents[name], rows)
