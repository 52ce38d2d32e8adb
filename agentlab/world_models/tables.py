"""What has been measured of one variable, and what follows from it.

Arrays have an axis for each variable. A variable's own axis is its value, and the others are the
context: what they were held at. `bounds` have a first axis too, for lower and upper.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.protocol import Floats
from agentlab.world_models.interventions import Held, IdentifyingIntervention, where
from agentlab.world_models.known_regret import Interval
from agentlab.world_models.protocol import ContradictedError, Problem

WIDEST = 0.5
"""An entry with a wider interval gets no estimate."""
SLACK = 1e-15


class Measurements:
    """Bounds on the probabilities of one variable's values, in every context."""

    def __init__(self, problem: Problem, variable: int) -> None:
        self.problem, self.variable = problem, variable
        self.bounds: Floats = np.stack([np.zeros(problem.sizes), np.ones(problem.sizes)])
        contexts = [1 if axis == variable else size for axis, size in enumerate(problem.sizes)]
        self.interventions = np.full(contexts, None)
        self.sensitivities = np.zeros(contexts)
        self.pool(())

    def record(
        self, context: Held, intervention: IdentifyingIntervention, intervals: Sequence[Interval]
    ) -> None:
        """`intervals` are for the first values; the others follow from the sum."""
        axes = self.sensitivities.ndim
        for value, (low, high) in enumerate(intervals):
            lower, upper = self.bounds[:, *where({**context, self.variable: value}, axes)]
            np.maximum(lower, low, out=lower)
            np.minimum(upper, high, out=upper)
        self.interventions[where(context, axes)] = intervention
        self.sensitivities[where(context, axes)] = intervention.sensitivity

    def pool(self, descendants: Collection[int]) -> None:
        """Narrow the bounds by what must hold: descendants do not matter, and rows sum to 1."""
        low, high = self.bounds
        low[...] = low.max(axis=tuple(descendants), keepdims=True)
        high[...] = high.min(axis=tuple(descendants), keepdims=True)
        rest_low, rest_high = (b.sum(axis=self.variable, keepdims=True) - b for b in (low, high))
        np.maximum(low, 1 - rest_high - SLACK, out=low)
        np.minimum(high, 1 - rest_low + SLACK, out=high)
        if (low > high).any():
            name = self.problem.names[self.variable]
            raise ContradictedError(f"no probabilities of {name} fit all of the oracle's answers")

    def effect(self, source: int) -> Interval:
        """Bounds on the most that changing only `source` changes any probability."""
        low, high = self.bounds
        least = low.max(axis=source) - high.min(axis=source)
        most = high.max(axis=source) - low.min(axis=source)
        if low.shape[source] == 1:
            return 0.0, 0.0
        return max(float(least.max()), 0.0), float(most.max())

    def unidentified_along(self) -> list[int]:
        """The variables whose values decide whether a probability could be measured."""
        unidentified = np.diff(self.bounds, axis=0)[0] > WIDEST
        axes = [axis for axis in range(unidentified.ndim) if axis != self.variable]
        return [
            axis
            for axis in axes
            if (unidentified.any(axis=axis) != unidentified.all(axis=axis)).any()
        ]

    def table(self, given: Sequence[int]) -> Estimate:
        """The table over `given`. An interval spans those of all the contexts in its row, so it
        holds even if a variable outside `given` has an effect that was too small to show."""
        size = self.problem.sizes[self.variable]
        rows = int(np.prod([self.problem.sizes[axis] for axis in given]))
        order = [*given, self.variable]
        low, high = (
            np.moveaxis(b, order, range(len(order))).reshape(rows, size, -1) for b in self.bounds
        )
        middle = np.average((low + high) / 2, axis=-1, weights=(high - low + SLACK) ** -2)
        low, high = low.min(axis=-1), high.max(axis=-1)
        short = 1 - middle.sum(axis=1, keepdims=True)
        room = np.where(short > 0, high - middle, middle - low).clip(min=SLACK)
        middle = (middle + short * room / room.sum(axis=1, keepdims=True)).clip(low, high)
        names = tuple(self.problem.names[axis] for axis in given)
        return Estimate(names, np.where(high - low > WIDEST, np.nan, middle), low, high)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A table with its intervals: a row per configuration of `parents`, and a column per value.
    An entry that the choices do not identify is NaN."""

    parents: tuple[str, ...]
    table: Floats
    low: Floats
    high: Floats
