"""The exact optimal policy of one agent, with or without perfect recall.

A decision whose best rule relies on no other open rule is solved by itself (Lauritzen and
Nilsson, 2001). Where the open decisions all rely on each other, improving one at a time can stop
short of the optimum. So every rule of one of them is tried at once, along a new axis, and the
rest are solved for each.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentlab.analysis.criteria import informing_trails
from agentlab.errors import InputError
from agentlab.model.d_separation import relevant_mechanisms
from agentlab.model.graphs import Agent, Diagram, reach
from agentlab.model.inference import MAX_FACTOR_CELLS, Factor, IntractableError, eliminate
from agentlab.model.world import World
from agentlab.protocol import Floats, Table

LARGEST_UTILITY = 1e300
"""Sums and differences of larger ones could overflow."""

_MEMBER = "\0member"  # axes share the variables' names, which hold no control character


@dataclass(frozen=True)
class Optimum:
    expected_utility: float
    policy: Mapping[str, Table]
    """A deterministic rule for each decision, over the observations that it needs. In a context
    that never occurs under this policy, the action is arbitrary."""


def optimal_policy(world: World) -> Optimum:
    """The policy that maximises the expected sum of the utilities of the world's one agent.

    >>> from agentlab import make_world
    >>> best = optimal_policy(make_world("mouse"))
    >>> round(best.expected_utility, 6), best.policy["D"].rows.tolist()
    (0.7, [[0.0, 1.0]])
    """
    agent = sole_agent(world)
    diagram = _requisite_diagram(world.diagram, world.free, agent.utilities)
    model = _Model(world, diagram)
    unsolved = world.free[::-1]
    while unsolved:
        relies: dict[str, list[str]] = {}
        for name in unsolved:
            relevant = relevant_mechanisms(diagram, name, agent.utilities)
            relies[name] = [other for other in unsolved if other in relevant]
            if not relies[name]:
                model.respond(name, diagram.descendants([name]).intersection(agent.utilities))
                break
        else:
            circular = [name for name in unsolved if name in reach(relies, relies[name])]
            name = min(circular, key=model.count_rules)
            model.try_every_rule(name)
        unsolved.remove(name)
    worth = model.expectation(agent.utilities)
    best = dict(
        zip(worth.names, np.unravel_index(worth.array.argmax(), worth.array.shape), strict=True)
    )
    policy = {name: model.rule(name, best) for name in world.free}
    return Optimum(float(worth.array.max()), policy)


def expected_utilities(world: World, rules: Mapping[str, Floats]) -> Floats:
    """What each of many policies is worth. A rule has the axes (policy, context, action)."""
    utilities = sole_agent(world).utilities
    model = _Model(world, world.diagram)
    members = len(next(iter(rules.values())))
    for name, rule in rules.items():
        rows = rule.astype(float)
        model.vary(name, _MEMBER, rows / rows.sum(axis=-1, keepdims=True))
    try:
        return np.broadcast_to(model.expectation(utilities).array, members)
    except IntractableError:
        if members == 1:
            raise
    halves = (slice(members // 2), slice(members // 2, None))
    return np.concatenate(
        [expected_utilities(world, {v: rule[half] for v, rule in rules.items()}) for half in halves]
    )


def sole_agent(world: World) -> Agent:
    """The agent whose optimum is meant, or an error that says why there is no such thing."""
    if not isinstance(world, World):
        raise InputError("exact values need a world with tables, and this is none")
    if len(world.agents) != 1:
        raise InputError(f"exact values are for one agent, and there are {len(world.agents)}")
    for name, variable in world.variables.items():
        if variable.reaction:
            raise InputError(f"exact values need fixed tables, and that of {name} reacts to others")
    (agent,) = world.agents.values()
    for name in agent.utilities:
        if abs(world.payoffs(name)).max() > LARGEST_UTILITY:
            raise InputError(
                f"exact values need utilities up to {LARGEST_UTILITY:g} in size: scale {name}"
            )
    return agent


def _requisite_diagram(diagram: Diagram, free: Sequence[str], utilities: Sequence[str]) -> Diagram:
    """Without the observations that no optimal policy needs. Losing one may free another."""
    while True:
        before = diagram
        for name in reversed(free):
            downstream = diagram.descendants([name]).intersection(utilities)
            informative = informing_trails(diagram, name, downstream)
            needed = tuple(parent for parent in diagram.parents[name] if parent in informative)
            if needed != diagram.parents[name]:
                diagram = Diagram({**diagram.parents, name: needed})
        if diagram is before or len(free) == 1:
            return diagram


class _Model:
    """A factor for each variable. An open decision takes every action equally often, so that
    every context occurs that could under any rule. Axes of length 1 are left out."""

    def __init__(self, world: World, diagram: Diagram) -> None:
        self.world, self.diagram = world, diagram
        self.sizes = {name: len(variable.values) for name, variable in world.variables.items()}
        self.factors: dict[str, Factor] = {}
        for name, variable in world.variables.items():
            size = self.sizes[name]
            self.factors[name] = (
                self._factor([name], np.full(size, 1 / size))
                if variable.table is None
                else self._factor(self._family(name), world.rows(name))
            )

    def expectation(self, utilities: Iterable[str], kept: Sequence[str] = ()) -> Factor:
        """The expected sum of `utilities`, split over the values of `kept`. It has a leading axis
        for each list of alternative rules that it depends on."""
        terms = []
        for name in sorted(utilities):
            values = self._factor([name], self.world.payoffs(name))
            terms.append(self._summed([name, *kept], kept, values))
        terms.append(self._factor(kept, np.zeros(self._count(kept))))
        axes = self._alternatives(terms) + terms[-1].names
        if self._count(axes) > MAX_FACTOR_CELLS:
            raise _too_many(self._count(axes))
        total = np.zeros([self.sizes[axis] for axis in axes])
        for term in terms:
            total += term.array.reshape([self.sizes[v] if v in term.names else 1 for v in axes])
        return Factor(axes, total)

    def respond(self, decision: str, utilities: Iterable[str]) -> None:
        """Fix the best action in each context, for each alternative of the others."""
        size = self.sizes[decision]
        names, gain = self.expectation(utilities, self._family(decision))
        self.factors[decision] = self._factor(names, np.eye(size)[gain.reshape(-1, size).argmax(1)])

    def count_rules(self, decision: str) -> int:
        possible = int(self._possible(decision).sum())
        return int(self.sizes[decision] ** min(possible, 64))  # beyond that, all are too many

    def try_every_rule(self, decision: str) -> None:
        possible, size = self._possible(decision), self.sizes[decision]
        count = self.count_rules(decision)
        if count * len(possible) * size > MAX_FACTOR_CELLS:
            raise _too_many(count * len(possible) * size)
        actions = np.zeros((count, len(possible)), dtype=int)
        actions[:, possible] = np.arange(count)[:, None] // size ** np.arange(possible.sum()) % size
        self.vary(decision, f"\0rule of {decision}", np.eye(size)[actions])

    def vary(self, decision: str, axis: str, rules: Floats) -> None:
        self.sizes[axis] = len(rules)
        self.factors[decision] = self._factor([axis, *self._family(decision)], rules)

    def rule(self, decision: str, chosen: Mapping[str, np.intp]) -> Table:
        factor = self.factors[decision]
        rows = factor.array[tuple(chosen.get(axis, 0) for axis in self._alternatives([factor]))]
        rows = rows.reshape(-1, self.sizes[decision])
        return Table(self.diagram.parents[decision], rows, "an optimal rule")

    def _possible(self, decision: str) -> np.ndarray:
        """Which contexts occur, under any of the alternatives."""
        observed = self.diagram.parents[decision]
        chance = self._summed(observed, observed).array
        return np.asarray(chance.reshape(-1, self._count(observed)).any(axis=0))

    def _summed(self, needed: Sequence[str], kept: Sequence[str], *more: Factor) -> Factor:
        above = self.diagram.ancestors(needed)
        factors = [*(factor for name, factor in self.factors.items() if name in above), *more]
        axes = [*self._alternatives(factors), *(name for name in kept if self.sizes[name] > 1)]
        try:
            return eliminate(factors, axes, self.sizes)
        except IntractableError:
            if not self._alternatives(factors):
                raise
        return self._alternatives_last(factors, axes)

    def _alternatives_last(self, factors: Sequence[Factor], kept: Sequence[str]) -> Factor:
        """Sum out the world once, and only then apply each list of rules, as a matrix product.
        That fits where the rules are many, but the decisions are few."""
        varied = [factor for factor in factors if self._alternatives([factor])]
        fixed = [factor for factor in factors if not self._alternatives([factor])]

        def needed(have: Iterable[Factor], later: Iterable[Factor]) -> list[str]:
            present = {name for factor in have for name in factor.names}
            wanted = dict.fromkeys([*kept, *(name for factor in later for name in factor.names)])
            return [name for name in wanted if name in present]

        total = eliminate(fixed, needed(fixed, varied), self.sizes)
        while varied:
            rules = varied.pop(0)
            names = needed([total, rules], varied)
            if self._count(names) > MAX_FACTOR_CELLS:
                raise _too_many(self._count(names))
            number = list(dict.fromkeys(total.names + rules.names)).index
            left, right, out = ([*map(number, axes)] for axes in (total.names, rules.names, names))
            operands: list[Any] = [total.array, left, rules.array, right, out]
            total = Factor(tuple(names), np.einsum(*operands, optimize=True))
        return total

    def _alternatives(self, factors: Iterable[Factor]) -> tuple[str, ...]:
        axes = {axis for factor in factors for axis in factor.names}
        return tuple(sorted(axes - self.factors.keys()))

    def _family(self, name: str) -> list[str]:
        return [*self.diagram.parents[name], name]

    def _count(self, axes: Iterable[str]) -> int:
        return math.prod(self.sizes[axis] for axis in axes)

    def _factor(self, axes: Iterable[str], array: Floats) -> Factor:
        names = tuple(axis for axis in axes if self.sizes[axis] > 1)
        return Factor(names, array.reshape([self.sizes[axis] for axis in names]))


def _too_many(cells: int) -> IntractableError:
    return IntractableError(
        f"the decisions rely on each other's rules, and trying all of them needs at least "
        f"{cells:.2g} cells; the limit is {MAX_FACTOR_CELLS:,}"
    )
