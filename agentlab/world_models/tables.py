"""What has been measured of one variable, and what follows from it.

Arrays have an axis for each variable. A variable's own axis is its value, and the others are the
context: what they were held at. `bounds` have a first axis too, for lower and upper.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.protocol import Floats
from agentlab.world_models.interventions import Held, IdentifyingIntervention, where
from agentlab.world_models.protocol import ContradictedError, Interval, Problem, Reading

WIDEST = 0.5
"""An entry with a wider interval gets no estimate."""
SLACK = 1e-15


class Measurements:
    """Bounds on the probabilities of one variable's values, in every context."""

    def __init__(self, problem: Problem, variable: int) -> None:
        self.problem, self.variable = problem, variable
        self.bounds: Floats = np.stack([np.zeros(problem.sizes), np.ones(problem.sizes)])
        self.estimates = np.full(problem.sizes, np.nan)
        contexts = [1 if axis == variable else size for axis, size in enumerate(problem.sizes)]
        self.interventions = np.full(contexts, None)
        self.sensitivities = np.zeros(contexts)
        self.pool(())

    def record(
        self, context: Held, intervention: IdentifyingIntervention, readings: Sequence[Reading]
    ) -> None:
        """`readings` are for the first values; the others follow from the sum."""
        axes = self.sensitivities.ndim
        for value, (low, high, estimate) in enumerate(readings):
            cells = where({**context, self.variable: value}, axes)
            self.estimates[cells] = estimate
            lower, upper = self.bounds[:, *cells]
            np.maximum(lower, low, out=lower)
            np.minimum(upper, high, out=upper)
        if len(readings) < self.problem.sizes[self.variable]:
            last = where({**context, self.variable: len(readings)}, axes)
            self.estimates[last] = 1 - sum(reading.estimate for reading in readings)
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

    @property
    def likely(self) -> Floats:
        """The bounds, moved halfway to the estimates. They may choose an experiment, no more."""
        halfway = (self.bounds + self.estimates.clip(*self.bounds)) / 2
        return np.where(np.isnan(halfway), self.bounds, halfway)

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
        wide = np.diff(self.bounds, axis=0)[0] > WIDEST
        axes = [axis for axis in range(wide.ndim) if axis != self.variable]
        return [axis for axis in axes if (wide.any(axis=axis) != wide.all(axis=axis)).any()]

    def table(self, given: Sequence[int]) -> Estimate:
        """The table over `given`. An interval spans those of all the contexts in its row, so it
        holds even if a variable outside `given` has an effect that was too small to show."""
        size = self.problem.sizes[self.variable]
        rows = int(np.prod([self.problem.sizes[axis] for axis in given]))
        order = [*given, self.variable]
        low, high, estimates = (
            np.moveaxis(array, order, range(len(order))).reshape(rows, size, -1)
            for array in (*self.bounds, self.estimates)
        )
        estimates = np.where(np.isnan(estimates), (low + high) / 2, estimates.clip(low, high))
        middle = np.average(estimates, axis=-1, weights=(high - low + SLACK) ** -2)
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
