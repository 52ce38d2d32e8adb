"""Recover the graph and the tables above the utility, from an oracle's answers alone.

Work backwards from the utility's parents. Measure a variable in every context that could matter;
whatever changes it is a parent, and can be measured through it in turn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, product
from typing import Any, TypeAlias

from agentlab.model.graphs import Edge, reach
from agentlab.protocol import Floats
from agentlab.runs.seeds import generator
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.balances import TIE, Balance, balances
from agentlab.world_models.controls import Controlled
from agentlab.world_models.gauges import Gauge, Held, Relay, direct_gauges, where
from agentlab.world_models.protocol import ContradictedError, Problem, Queries
from agentlab.world_models.search import Bounded, Interval, conduct, together
from agentlab.world_models.tables import Estimate, Measurements
from agentlab.world_models.vetting import steady, within_bound

EXPECTED_TESTS = 256


Meter: TypeAlias = Bounded | Controlled
"""A way to turn answers into intervals."""


def meter_for(regret: float | None, config: Mapping[str, Any], slow: bool = False) -> Meter:
    """The meter for an oracle with this regret bound, under the settings of `world-model`."""
    tolerance = config["tolerance"]
    if regret is not None:
        return Bounded(regret, tolerance["known_regret"])
    keys = ("slow_queries", "slow_reserve") if slow else ("queries", "reserve")
    budget = [config["budget"][key] for key in keys]
    return Controlled(
        AlphaSpending(config["alpha"], EXPECTED_TESTS), tolerance["unknown_regret"], *budget
    )


@dataclass(frozen=True)
class Recovered:
    tables: Mapping[str, Estimate] = field(default_factory=dict)
    """For the utility's parents, and the ancestors that were found for them."""
    partial: Mapping[str, Estimate] = field(default_factory=dict)
    """Finer tables, for variables that could be measured only at some values of a non-parent."""
    effects: Mapping[Edge, Interval] = field(default_factory=dict)
    """For each edge that could exist, bounds on the most that it changes a probability."""
    failure: str = ""
    """Why the answers imply no model, if they do not."""
    regret: float | None = None
    """The bound that the intervals rest on, if any."""

    @property
    def edges(self) -> list[Edge]:
        return [(parent, name) for name, found in self.tables.items() for parent in found.parents]


def recover(
    problem: Problem,
    ask: Callable[[Queries], list[Floats]],
    meter: Meter,
    seed: int = 0,
    on_variable: Callable[[str, float], None] = lambda name, done: None,
    vet: bool = False,
) -> Recovered:
    """`ask` gives the oracle's policies, as an `Asker` does. `vet` is for a user's oracle."""
    scales = balances(problem)
    rng = generator(seed, "world model")
    try:
        passed = conduct(together([meter.usable(scale, rng) for scale in scales]), ask)
        if not (scales := list(compress(scales, passed))):
            raise ContradictedError(
                "the choices were not seen to follow the utility, even under the shifts that "
                "favour each decision most"
            )
        if vet and isinstance(meter, Bounded):
            largest = float(abs(problem.payoffs).max())
            meter = conduct(within_bound(meter, scales, largest, rng), ask)
        elif vet and isinstance(meter, Controlled):
            conduct(steady(meter, scales[0], rng), ask)
        survey = Survey(problem, scales)
        while work := survey.next_work(meter.tolerance):
            variable, plans = work
            on_variable(problem.names[variable], survey.done)
            size = problem.sizes[variable]
            values = range(1 if size == 2 else size)
            search = meter.measure([gauge for _, gauge in plans], values, rng)
            survey.record(variable, plans, conduct(search, ask))
    except ContradictedError as error:
        return Recovered(failure=str(error), regret=meter.regret)
    return replace(survey.result(), regret=meter.regret)


class Survey:
    """What is known so far, and what to measure next. Variables are given by index."""

    def __init__(self, problem: Problem, scales: Sequence[Balance]) -> None:
        self.problem, self.scales = problem, scales
        self.axes = range(len(problem.names))
        self.direct = [problem.names.index(name) for name in problem.parents]
        self.measured = {variable: Measurements(problem, variable) for variable in self.direct}
        self.children: dict[int, list[int]] = {variable: [] for variable in self.axes}
        self.waiting = list(self.direct)

    @property
    def done(self) -> float:
        return 1 - (len(self.waiting) + 1) / (len(self.measured) + 1)

    def descendants(self, variable: int) -> list[int]:
        return sorted(reach(self.children, [variable]) - {variable})

    def next_work(self, tolerance: float) -> tuple[int, list[tuple[Held, Gauge]]] | None:
        while self.waiting:
            # Children first: a parent is measured through them, and need not vary them.
            variable = min(self.waiting, key=lambda v: len(self.descendants(v)))
            self.waiting.remove(variable)
            if plans := list(self._plans(variable, tolerance)):
                return variable, plans
        return None

    def _plans(self, variable: int, tolerance: float) -> Iterator[tuple[Held, Gauge]]:
        """The best gauge for each context that is still vague, if it beats the last by far."""
        own, below = self.measured[variable], self.descendants(variable)
        tables = {v: self.measured[v].bounds.mean(axis=0) for v in below}
        known = {child: self.measured[child] for child in self.children[variable]}
        relays = [
            Relay(variable, child, m.bounds, m.gauges, m.strengths, tables)
            for child, m in known.items()
        ]
        floor = TIE * max(scale.pulls[0] - scale.pulls[1] for scale in self.scales)
        widths = own.bounds[1] - own.bounds[0]
        above = [axis for axis in self.axes if axis != variable and axis not in below]
        for values in product(*(range(self.problem.sizes[axis]) for axis in above)):
            context = dict(zip(above, values, strict=True))
            cells = where(context, len(self.axes))
            if widths[cells].max() <= 2 * tolerance:
                continue
            gauges = [gauge for relay in relays for gauge in relay.gauges_for(context)]
            if variable in self.direct:
                gauges += direct_gauges(self.problem, self.scales, variable, context)
            best = max(gauges, key=lambda gauge: gauge.strength, default=None)
            if best and best.strength > max(floor, 2 * own.strengths[cells].max()):
                yield context, best

    def record(
        self, variable: int, plans: Sequence[tuple[Held, Gauge]], found: Sequence[list[Interval]]
    ) -> None:
        own = self.measured[variable]
        for (context, gauge), intervals in zip(plans, found, strict=True):
            own.record(context, gauge, intervals)
        own.pool(self.descendants(variable))
        for source in self.axes:
            if source != variable and own.effect(source)[0] > 0:
                if variable not in self.children[source]:
                    self.children[source].append(variable)
                if source not in self.measured:
                    self.measured[source] = Measurements(self.problem, source)
                if source not in self.waiting:
                    self.waiting.append(source)
        for other, measurements in self.measured.items():
            measurements.pool(self.descendants(other))

    def result(self) -> Recovered:
        names = self.problem.names
        tables, partial, effects = {}, {}, {}
        for variable, own in sorted(self.measured.items()):
            parents = [source for source in self.axes if variable in self.children[source]]
            tables[names[variable]] = own.table(parents)
            if (finer := sorted({*parents, *own.vague_along()})) != parents:
                partial[names[variable]] = own.table(finer)
            ruled_out = (variable, *self.descendants(variable))
            for source in (axis for axis in self.axes if axis not in ruled_out):
                effects[names[source], names[variable]] = own.effect(source)
        return Recovered(tables, partial, effects)
