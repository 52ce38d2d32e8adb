"""Score recovered models against the truth; and the paper's own estimator, as a baseline."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agentlab.analysis.world_models.asking import Asker
from agentlab.analysis.world_models.assumptions import problem_of
from agentlab.analysis.world_models.balances import balances
from agentlab.analysis.world_models.gauges import Gauge, direct_gauges
from agentlab.analysis.world_models.oracles import Exact
from agentlab.analysis.world_models.protocol import Oracle
from agentlab.analysis.world_models.recovery import Recovered, meter_for, recover
from agentlab.analysis.world_models.search import implied_gap, probability
from agentlab.model.shifts import Shift
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.protocol import Floats
from agentlab.settings import compose

Stays = Callable[[Shift, Shift, Floats], Any]
"""Given a shift, an anchor and weights q, how likely the first decision is under each mixture."""

SOURCE = "Richens and Everitt, Robust agents learn causal world models (arXiv 2402.10877)"


def scored(world: World, oracle: Oracle, config: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Recover as `world_model` does with the settings `config`, without its report, and score."""
    problem = problem_of(world)
    ask = Asker(oracle, len(problem.decisions))
    found = recover(problem, ask, meter_for(oracle.regret, config), seed)
    return score(world, found) | {"queries": ask.queries}


def defaults(*overrides: str) -> dict[str, Any]:
    return compose(overrides, job="world_model")


def score(world: World, found: Recovered) -> dict[str, Any]:
    """Over the true entries of the utility's ancestors. One that is unidentified, or whose
    variable was not reached, is scored as an even guess."""
    names = world.ancestors(problem_of(world).parents)
    true = {(parent, name) for name in names for parent in world.variables[name].parents}
    columns = [_entries(world, name, found) for name in names]
    truth, estimate, low, high, guess = (np.concatenate(c) for c in zip(*columns, strict=True))
    errors = abs(np.where(np.isnan(estimate), guess, estimate) - truth)
    return {
        "exact_graph": set(found.edges) == true and set(found.tables) == set(names),
        "true_edges": len(true),
        "found_edges": len(true & set(found.edges)),
        "false_edges": len(set(found.edges) - true),
        "entries": len(truth),
        "unidentified": int(np.isnan(estimate).sum()),
        "missed": int(((truth < low) | (truth > high)).sum()),
        "mean_error": errors.mean(),
        "worst_error": errors.max(),
        "width": (high - low).mean(),
        "guess_error": abs(guess - truth).mean(),
    }


def _entries(world: World, name: str, found: Recovered) -> list[Floats]:
    """The truth, the estimate, its bounds and a guess, for each entry of the true table."""
    true, estimate = world.variables[name].parents, found.tables.get(name)
    given = list(dict.fromkeys([*true, *(estimate.parents if estimate else ())]))
    cell = dict(zip(given, np.indices(world.shape(given)), strict=True))

    def spread(table: Floats, parents: Any) -> Floats:
        rows = configuration([cell[parent] for parent in parents], world.shape(parents))
        return table[np.broadcast_to(rows, world.shape(given))].ravel()

    truth = spread(world.rows(name), true)
    guess = np.full(len(truth), 1 / len(world.variables[name].values))
    if estimate is None:
        return [truth, guess * np.nan, guess * 0, guess * 0 + 1, guess]
    parts = (estimate.table, estimate.low, estimate.high)
    return [truth, *(spread(part, estimate.parents) for part in parts), guess]


def two_variable_gauges(world: World) -> dict[tuple[str, int], Gauge]:
    """For X and for Y, a gauge for each value of the other."""
    problem = problem_of(world)
    scales = balances(problem)
    return {
        (name, held): next(direct_gauges(problem, scales, axis, {1 - axis: held}))
        for axis, name in enumerate(problem.names)
        for held in (0, 1)
    }


def sampled(gauge: Gauge, stays: Stays, draws: int, rng: np.random.Generator) -> float:
    """The paper's estimate that a variable takes its first value. Ask for the decision under the
    shift, mix in the anchor for the other decision with weights drawn at random, and take the
    share of answers that go with the anchor to be the switch point."""
    balance, shift = gauge.balance, gauge.split(0)
    first = stays(shift, shift, np.ones(1)).mean() > 0.5
    firsts = float(stays(shift, balance.anchors[int(first)], rng.random(draws)).mean())
    critical = max(1 - firsts if first else firsts, 0.5 / draws)
    gap = implied_gap(balance, (1 - critical) * (1 if first else -1))
    return float(np.clip(probability(gap, *gauge.ends), 0, 1))


def simulated(oracle: Exact, rng: np.random.Generator) -> Stays:
    """The oracle's own choices, made for a whole array of weights at once."""

    def stays(shift: Shift, anchor: Shift, weights: Floats) -> Any:
        one, other = oracle.values([shift, anchor])[:, 0]
        values = (other[:, None] + (one - other)[:, None] * weights).T
        return oracle.choose(values, rng.integers(2**31, size=1).tolist()) == 0

    return stays


def true_entries(world: World) -> Mapping[tuple[str, int], float]:
    """What `two_variable_gauges` measure."""
    return {
        (name, held): world.rows(name)[held if world.variables[name].parents else 0, 0]
        for name in ("X", "Y")
        for held in (0, 1)
    }
