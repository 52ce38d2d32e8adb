"""All that the recovery is given: a decision problem without its mechanisms, and an oracle."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.model.checks import check_values
from agentlab.model.graphs import Diagram
from agentlab.model.shifts import Shift
from agentlab.protocol import Floats, Value

type Queries = Sequence[tuple[Shift, Sequence[int]]]
type Interval = tuple[float, float]


class Reading(NamedTuple):
    """Bounds on one probability, and an estimate of it if there is a better than their middle."""

    low: float
    high: float
    estimate: float = math.nan


@runtime_checkable
class Oracle(Protocol):
    """An agent, as far as it can be seen from outside: a shift goes in, a policy comes out."""

    @property
    def regret(self) -> float | None:
        """The most expected utility that any answer loses, or None if that is not known."""

    def ask(self, queries: Queries) -> list[Floats]:
        """For each shift, a policy per seed: axes (seed, context, decision). The contexts are the
        configurations of the observations that the shift does not hide."""


class ContradictedError(Exception):
    """No causal model fits the oracle's answers. The message says which answers."""


class UndecidedError(Exception):
    """The oracle's answers neither show a model nor rule one out. The message says why."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The chance variables with their values, the decisions, and the utility.

    `utility` has a row per configuration of `parents`, last parent fastest, and a column per
    decision.
    """

    variables: Mapping[str, Sequence[Value]]
    decisions: Sequence[Value]
    parents: Sequence[str]
    utility: ArrayLike
    decision_name: str = "D"
    utility_name: str = "U"

    def __post_init__(self) -> None:
        if not (
            isinstance(self.variables, Mapping) and all(isinstance(n, str) for n in self.variables)
        ):
            raise InputError("`variables` must map each name, which is text, to its values")
        for name, values in (*self.variables.items(), (self.decision_name, self.decisions)):
            check_values(name, values)
        if len({*self.names, self.decision_name, self.utility_name}) < len(self.names) + 2:
            raise InputError("the decision, the utility and the variables need different names")
        Diagram({**dict.fromkeys(self.names, ()), self.utility_name: tuple(self.parents)})
        shape = math.prod(len(self.variables[name]) for name in self.parents), len(self.decisions)
        try:
            table = np.array(self.utility, dtype=float)
        except TypeError, ValueError:
            table = np.zeros(0)
        if table.shape != shape or not np.isfinite(table).all():
            raise InputError(
                f"the utility needs {shape[0]} rows of {shape[1]} finite numbers: a row for each "
                "configuration of its parents, and a column for each decision"
            )
        if (largest := abs(table).max()) and not 1e-100 <= largest <= 1e100:
            raise InputError(
                f"the largest utility has size {largest:g}: use units that put it between 1e-100 "
                "and 1e100"
            )
        vars(self)["utility"] = table

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.variables)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.variables.values())

    @cached_property
    def payoffs(self) -> Floats:
        """The utility with an axis for each variable, of length 1 for those that are not its
        parents, and a last axis for the decision."""
        order = [*self.parents, *(name for name in self.names if name not in self.parents)]
        shape = [len(self.variables[name]) if name in self.parents else 1 for name in order]
        table = np.reshape(np.asarray(self.utility), (*shape, -1))
        return table.transpose(*map(order.index, self.names), -1)

    def value(self, variable: int, index: int) -> Value:
        return self.variables[self.names[variable]][index]
