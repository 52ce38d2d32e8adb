"""Recover the graph and the tables above the utility, from an oracle's answers alone.

Work backwards from the utility's parents. Measure a variable in every context that could matter;
whatever changes it is a parent, and can be measured through it in turn.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from agentlab.engine.plans import Plan
from agentlab.model.graphs import Edge, reach
from agentlab.protocol import BudgetSpentError
from agentlab.runs.seeds import generator
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.checks import check_monotone, check_regret
from agentlab.world_models.decision_pairs import TIE, DecisionPair, decision_pairs
from agentlab.world_models.interventions import (
    Held,
    IdentifyingIntervention,
    ThroughChild,
    direct_interventions,
    where,
)
from agentlab.world_models.known_regret import KnownRegret
from agentlab.world_models.protocol import (
    ContradictedError,
    Interval,
    Problem,
    Reading,
    UndecidedError,
)
from agentlab.world_models.tables import Estimate, Measurements
from agentlab.world_models.unknown_regret import UnknownRegret

EXPECTED_TESTS = 256
SPREAD = 0.4
"""For a user's oracle, which unlike a learner may see more of a shift than its episodes."""
IN_STEP = 128
"""With a quick oracle, more searches at once lose more to garbage collection than they save."""

type IntervalEstimator = KnownRegret | UnknownRegret
"""A way to turn answers into intervals."""
type Chosen = list[tuple[Held, IdentifyingIntervention]]
"""For each context to measure, how."""


def estimator_for(
    regret: float | None, config: Mapping[str, Any], slow: bool = False, extendable: bool = False
) -> IntervalEstimator:
    """The estimator for an oracle with this regret bound, under the settings of `world-model`."""
    tolerance = config["tolerance"]
    if regret is not None:
        return KnownRegret(regret, tolerance["known_regret"], None if slow else IN_STEP)
    keys = ("slow_queries", "slow_reserve") if slow else ("queries", "reserve")
    queries, reserve = [config["budget"][key] for key in keys]
    spending = AlphaSpending(config["alpha"], EXPECTED_TESTS)
    return UnknownRegret(
        spending, tolerance["unknown_regret"], config["margin"], queries, reserve, extendable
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
    undecided: str = ""
    """Why nothing could be measured, if that is not shown to be the agent's fault."""
    stopped: str = ""
    """Why the recovery ended early, if it did, with the remedy."""
    regret: float | None = None
    """The bound that the intervals rest on, if any."""

    @property
    def edges(self) -> list[Edge]:
        return [(parent, name) for name, found in self.tables.items() for parent in found.parents]


def recover(
    problem: Problem,
    estimator: IntervalEstimator,
    seed: int = 0,
    on_variable: Callable[[str, float], None] = lambda name, done: None,
    trusted: bool = True,
) -> Plan[Recovered]:
    """Unless the oracle is `trusted`, what `estimator` assumes of it is put to the test."""
    rng, recovery = generator(seed, "world model"), Recovery(problem, [])
    try:
        pairs = yield from estimator.usable(decision_pairs(problem), rng)
        if not trusted and isinstance(estimator, KnownRegret):
            largest = float(abs(problem.payoffs).max())
            estimator = yield from check_regret(estimator, pairs, largest, rng)
        elif not trusted and isinstance(estimator, UnknownRegret):
            yield from check_monotone(estimator, pairs[0], rng)
            estimator = replace(estimator, spread=SPREAD)
        # One of two values implies the other. But a bias that breaks a stated regret inflates
        # both, so measuring both exposes it.
        cross_check = not trusted and isinstance(estimator, KnownRegret)
        recovery = Recovery(problem, pairs)
        while work := recovery.next_work(estimator.tolerance):
            variable, chosen = work
            on_variable(problem.names[variable], recovery.done)
            size = problem.sizes[variable]
            values = range(1 if size == 2 and not cross_check else size)
            interventions = [intervention for _, intervention in chosen]
            readings = yield from estimator.measure(interventions, values, rng)
            recovery.record(variable, chosen, readings)
    except ContradictedError as error:
        return Recovered(failure=str(error), regret=estimator.regret)
    except UndecidedError as error:
        return replace(Recovery(problem, []).result(), undecided=str(error))
    except BudgetSpentError as spent:
        return replace(recovery.result(), stopped=spent.advice)
    return replace(recovery.result(), regret=estimator.regret)


def nothing_known(problem: Problem, reason: str) -> Recovered:
    return replace(Recovery(problem, []).result(), stopped=reason)


def expected_queries(problem: Problem, budget: Mapping[str, int]) -> int:
    """About what a slow oracle of unknown regret is asked, if every variable is recovered."""
    states = math.prod(problem.sizes)
    entries = sum(states // size * (1 if size == 2 else size) for size in problem.sizes)
    return entries * budget["slow_queries"] + len(problem.sizes) * budget["slow_reserve"]


class Recovery:
    """What is known so far, and what to measure next. Variables are given by index."""

    def __init__(self, problem: Problem, pairs: Sequence[DecisionPair]) -> None:
        self.problem, self.pairs = problem, pairs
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

    def next_work(self, tolerance: float) -> tuple[int, Chosen] | None:
        while self.waiting:
            # Children first: a parent is measured through them, and need not vary them.
            variable = min(self.waiting, key=lambda v: len(self.descendants(v)))
            self.waiting.remove(variable)
            if chosen := list(self._choose(variable, tolerance)):
                return variable, chosen
        return None

    def _choose(
        self, variable: int, tolerance: float
    ) -> Iterator[tuple[Held, IdentifyingIntervention]]:
        """For each context with a wide interval, the best intervention, if it is far better
        than the last."""
        own, below = self.measured[variable], self.descendants(variable)
        tables = {v: self.measured[v].bounds.mean(axis=0) for v in below}
        known = {child: self.measured[child] for child in self.children[variable]}
        routes = [
            ThroughChild(variable, child, m.likely, m.interventions, m.sensitivities, tables)
            for child, m in known.items()
        ]
        floor = TIE * max(pair.anchor_gaps[0] - pair.anchor_gaps[1] for pair in self.pairs)
        widths = own.bounds[1] - own.bounds[0]
        above = [axis for axis in self.axes if axis != variable and axis not in below]
        for values in product(*(range(self.problem.sizes[axis]) for axis in above)):
            context = dict(zip(above, values, strict=True))
            cells = where(context, len(self.axes))
            if widths[cells].max() <= 2 * tolerance:
                continue
            options = [option for route in routes for option in route.interventions_for(context)]
            if variable in self.direct:
                options += direct_interventions(self.problem, self.pairs, variable, context)
            best = max(options, key=lambda option: option.sensitivity, default=None)
            if best and best.sensitivity > max(floor, 2 * own.sensitivities[cells].max()):
                yield context, best

    def record(self, variable: int, chosen: Chosen, found: Sequence[list[Reading]]) -> None:
        own = self.measured[variable]
        for (context, intervention), readings in zip(chosen, found, strict=True):
            own.record(context, intervention, readings)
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
            if (finer := sorted({*parents, *own.unidentified_along()})) != parents:
                partial[names[variable]] = own.table(finer)
            ruled_out = (variable, *self.descendants(variable))
            for source in (axis for axis in self.axes if axis not in ruled_out):
                effects[names[source], names[variable]] = own.effect(source)
        return Recovered(tables, partial, effects)
