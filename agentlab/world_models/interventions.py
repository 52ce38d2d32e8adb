"""Identifying interventions: under each, one row of one table alone decides the gap.

To measure P(C = a | context), hold every variable but C and a path from C to the utility, and map
a to one value of C and the rest to another. The gap is then

    P(C = a | context) * gap(do(C = high)) + (1 - P(C = a | context)) * gap(do(C = low)),

whatever the tables along the path are. They serve only to choose a path that makes the two differ.
Variables and their values are given by index.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np

from agentlab.model.shifts import Local, Shift
from agentlab.protocol import Floats, Value
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.protocol import Problem

type Held = Mapping[int, int]
type Path = Mapping[int, Sequence[int]]
"""The variables that pass an effect on to the utility, each with the map that sharpens it."""


def where(held: Held, axes: int) -> tuple[slice, ...]:
    """The index of the cells that agree with `held`. It keeps every axis."""
    return tuple(slice(held[a], held[a] + 1) if a in held else slice(None) for a in range(axes))


@dataclass(frozen=True, eq=False)
class IdentifyingIntervention:
    problem: Problem
    pair: DecisionPair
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
        """Bounds on the gap under this intervention, from the utility alone."""
        gaps = self.pair.gaps[self._reached]
        return float(gaps.min()), float(gaps.max())

    @cached_property
    def share(self) -> float:
        """Its weight in a shift. The rest is the indifference mixture."""
        return float(self.pair.max_share[self._reached].min())

    @cached_property
    def sensitivity(self) -> float:
        """About how much utility a unit of probability is worth at the switch point."""
        gap = self.share * sum(self.ends) / 2
        anchor_gap = abs(self.pair.anchor_gaps[gap > 0])
        return self.share * (self.ends[0] - self.ends[1]) * anchor_gap / (anchor_gap + abs(gap))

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
        return Shift(((1.0, local),), problem.names).mixed(self.pair.indifference, 1 - self.share)


def direct_interventions(
    problem: Problem, pairs: Sequence[DecisionPair], variable: int, context: Held
) -> Iterator[IdentifyingIntervention]:
    """For a parent of the utility. Variables outside `context` may be held anywhere."""
    axes = len(problem.sizes)
    loose = [v for v in range(axes) if v != variable and v not in context]
    for values in product(*(range(problem.payoffs.shape[v]) for v in loose)):
        held = {**context, **dict(zip(loose, values, strict=True))}
        for pair in pairs:
            gaps = pair.gaps[where(held, axes)].ravel().tolist()
            ends = max(gaps), min(gaps)
            high, low = map(gaps.index, ends)
            yield IdentifyingIntervention(problem, pair, variable, held, {}, high, low, ends)


@dataclass(frozen=True, eq=False)
class ThroughChild:
    """Interventions for `variable` that work through a child which has been measured."""

    variable: int
    child: int
    bounds: Floats
    """The child's likely ones: axes (lower or upper, then one for each variable)."""
    interventions: Any
    """The interventions that measured the child, with an axis for each variable."""
    sensitivities: Floats
    tables: Mapping[int, Floats]
    """Estimates for every variable that a path may cross."""

    @cached_property
    def _extended(self) -> dict[tuple[int, int], Floats]:
        """For two values of the variable, the sensitivity of the child's intervention in each
        context, times the probability that going from one to the other is likely to move."""
        low, high = self.bounds
        found = {}
        for one, other in permutations(range(low.shape[self.variable]), 2):
            moved = low.take([one], self.variable) - high.take([other], self.variable)
            least = moved.clip(min=0).sum(axis=self.child, keepdims=True)
            found[one, other] = least * self.sensitivities.take([one], self.variable)
        return found

    def interventions_for(self, context: Held) -> Iterator[IdentifyingIntervention]:
        cells = where(context, self.sensitivities.ndim)
        change, sensitivity = max(
            ((change, found[cells]) for change, found in self._extended.items()),
            key=lambda item: item[1].max(),
        )
        if sensitivity.max() <= 0:
            return
        best = np.unravel_index(sensitivity.argmax(), sensitivity.shape)
        cell = {**dict(enumerate(map(int, best))), **context, self.variable: change[0]}
        below: IdentifyingIntervention = self.interventions[tuple(cell.values())]
        held = {v: index for v, index in below.held.items() if v != self.variable}
        if self.variable in below.held and context.items() <= held.items():
            yield self._through(below, held, change)

    def _through(
        self, below: IdentifyingIntervention, held: Held, change: tuple[int, int]
    ) -> IdentifyingIntervention:
        """Extend `below`: the child's values that the first of `change` favours go high."""
        axes = self.sensitivities.ndim
        cells = [where({**held, self.variable: value}, axes) for value in change]
        # The child's table does not vary along its descendants, which are the other free axes.
        table, size = self.tables[self.child], below.problem.sizes[self.child]
        one, other = (table[c].swapaxes(self.child, -1).reshape(-1, size)[0] for c in cells)
        path = {**below.path, self.child: below.targets(one > other)}
        ends = [self._expected(below.pair, path, c) for c in cells]
        (top, high), (bottom, low) = sorted(zip(ends, change, strict=True), reverse=True)
        return IdentifyingIntervention(
            below.problem, below.pair, self.variable, held, path, high, low, (top, bottom)
        )

    def _expected(self, pair: DecisionPair, path: Path, cells: tuple[slice, ...]) -> float:
        weighted = pair.gaps[cells]
        for variable, targets in path.items():
            table = self.tables[variable][cells].swapaxes(variable, -1)
            weighted = weighted * (table @ np.eye(len(targets))[targets]).swapaxes(variable, -1)
        return float(weighted.sum())
