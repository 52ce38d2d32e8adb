"""Gauges: interventions under which one row of one table, and nothing else, decides the gap.

To measure P(C = a | context), a gauge holds every variable but C and a path from C to the
utility, and maps a to one value of C and the rest to another. The gap is then

    P(C = a | context) * gap(do(C = high)) + (1 - P(C = a | context)) * gap(do(C = low)),

whatever the tables along the path are. They serve only to choose a path that makes the two differ.
Variables and their values are given by index.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from typing import Any, TypeAlias

import numpy as np

from agentlab.model.shifts import Local, Shift
from agentlab.protocol import Floats, Value
from agentlab.world_models.balances import Balance
from agentlab.world_models.protocol import Problem

Held: TypeAlias = Mapping[int, int]
Path: TypeAlias = Mapping[int, Sequence[int]]
"""The variables that pass an effect on to the utility, each with the map that sharpens it."""


def where(held: Held, axes: int) -> tuple[slice, ...]:
    """The index of the cells that agree with `held`. It keeps every axis."""
    return tuple(slice(held[a], held[a] + 1) if a in held else slice(None) for a in range(axes))


@dataclass(frozen=True, eq=False)
class Gauge:
    problem: Problem
    balance: Balance
    variable: int
    held: Held
    path: Path
    high: int
    low: int
    ends: tuple[float, float]
    """The gaps with the variable held at `high` and at `low`: known without a path, and otherwise
    only expected."""

    @cached_property
    def _reached(self) -> tuple[Any, ...]:
        cells: list[Any] = list(where(self.held, len(self.problem.sizes)))
        cells[self.variable] = [self.high, self.low]
        return tuple(cells)

    @cached_property
    def span(self) -> tuple[float, float]:
        """Bounds on the gap under this gauge, from the utility alone."""
        gaps = self.balance.gaps[self._reached]
        return float(gaps.min()), float(gaps.max())

    @cached_property
    def share(self) -> float:
        """How much of a shift this gauge makes up. The rest is ballast."""
        return float(self.balance.room[self._reached].min())

    @cached_property
    def strength(self) -> float:
        """About how much utility a unit of probability is worth at the switch point."""
        gap = self.share * sum(self.ends) / 2
        pull = abs(self.balance.pulls[gap > 0])
        return self.share * (self.ends[0] - self.ends[1]) * pull / (pull + abs(gap))

    def split(self, value: int) -> Shift:
        """The shift under which the variable is `high` just when it would have been `value`."""
        size = self.problem.sizes[self.variable]
        return self._shift(self._map(self.variable, self.targets(np.arange(size) == value)))

    @cached_property
    def extremes(self) -> tuple[Shift, Shift]:
        """What `split` comes to if the probability is 1, and if it is 0."""
        high, low = (self.problem.value(self.variable, v) for v in (self.high, self.low))
        return self._shift(high), self._shift(low)

    def targets(self, raised: Any) -> list[int]:
        """The map that sends the `raised` values to `high`, and the others to `low`."""
        return [self.high if up else self.low for up in raised]

    def _map(self, variable: int, targets: Sequence[int]) -> dict[Value, Value]:
        value = self.problem.value
        return {value(variable, old): value(variable, new) for old, new in enumerate(targets)}

    def _shift(self, change: Value | Mapping[Value, Value]) -> Shift:
        problem = self.problem
        changes: dict[int, Value | Mapping[Value, Value]] = {self.variable: change}
        changes |= {v: problem.value(v, index) for v, index in self.held.items()}
        changes |= {v: self._map(v, targets) for v, targets in self.path.items()}
        local = Local({problem.names[v]: changes[v] for v in sorted(changes)})
        return Shift(((1.0, local),), problem.names).mixed(self.balance.ballast, 1 - self.share)


def direct_gauges(
    problem: Problem, balances: Sequence[Balance], variable: int, context: Held
) -> Iterator[Gauge]:
    """Gauges for a parent of the utility. Variables outside `context` may be held anywhere."""
    axes = len(problem.sizes)
    loose = [v for v in range(axes) if v != variable and v not in context]
    for values in product(*(range(problem.payoffs.shape[v]) for v in loose)):
        held = {**context, **dict(zip(loose, values, strict=True))}
        for balance in balances:
            gaps = balance.gaps[where(held, axes)].ravel().tolist()
            ends = max(gaps), min(gaps)
            high, low = map(gaps.index, ends)
            yield Gauge(problem, balance, variable, held, {}, high, low, ends)


@dataclass(frozen=True, eq=False)
class Relay:
    """Gauges for `variable` that work through a child which has been measured."""

    variable: int
    child: int
    bounds: Floats
    """The child's: axes (lower or upper, then one for each variable)."""
    gauges: Any
    """The gauges that measured the child, with an axis for each variable."""
    strengths: Floats
    tables: Mapping[int, Floats]
    """Estimates for every variable that a path may cross."""

    @cached_property
    def _promises(self) -> dict[tuple[int, int], Floats]:
        """For two values of the variable, the strength of the child's gauge in each context, times
        the probability that going from one to the other is sure to move."""
        low, high = self.bounds
        promises = {}
        for one, other in permutations(range(low.shape[self.variable]), 2):
            moved = low.take([one], self.variable) - high.take([other], self.variable)
            sure = moved.clip(min=0).sum(axis=self.child, keepdims=True)
            promises[one, other] = sure * self.strengths.take([one], self.variable)
        return promises

    def gauges_for(self, context: Held) -> Iterator[Gauge]:
        cells = where(context, self.strengths.ndim)
        pair, promise = max(
            ((pair, promise[cells]) for pair, promise in self._promises.items()),
            key=lambda item: item[1].max(),
        )
        if promise.max() <= 0:
            return
        best = np.unravel_index(promise.argmax(), promise.shape)
        cell = {**dict(enumerate(map(int, best))), **context, self.variable: pair[0]}
        below: Gauge = self.gauges[tuple(cell.values())]
        held = {v: index for v, index in below.held.items() if v != self.variable}
        if self.variable in below.held and context.items() <= held.items():
            yield self._through(below, held, pair)

    def _through(self, below: Gauge, held: Held, pair: tuple[int, int]) -> Gauge:
        """Extend the child's gauge: the child's values that the first of `pair` favours go high."""
        axes = self.strengths.ndim
        cells = [where({**held, self.variable: value}, axes) for value in pair]
        # The child's table does not vary along its descendants, which are the other free axes.
        table, size = self.tables[self.child], below.problem.sizes[self.child]
        one, other = (table[c].swapaxes(self.child, -1).reshape(-1, size)[0] for c in cells)
        path = {**below.path, self.child: below.targets(one > other)}
        ends = [self._expected(below.balance, path, c) for c in cells]
        (top, high), (bottom, low) = sorted(zip(ends, pair, strict=True), reverse=True)
        return Gauge(
            below.problem, below.balance, self.variable, held, path, high, low, (top, bottom)
        )

    def _expected(self, balance: Balance, path: Path, cells: tuple[slice, ...]) -> float:
        weighted = balance.gaps[cells]
        for variable, targets in path.items():
            table = self.tables[variable][cells].swapaxes(variable, -1)
            weighted = weighted * (table @ np.eye(len(targets))[targets]).swapaxes(variable, -1)
        return float(weighted.sum())
