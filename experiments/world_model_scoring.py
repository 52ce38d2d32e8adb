"""Score recovered models against the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agentlab.engine.runner import Runner
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.protocol import Floats
from agentlab.settings.composing import compose
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.protocol import Oracle
from agentlab.world_models.queries import OracleSystem
from agentlab.world_models.recovery import Recovered, estimator_for, recover

SOURCE = "Richens and Everitt, Robust agents learn causal world models (arXiv 2402.10877)"


def scored(world: World, oracle: Oracle, config: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Recover as `world_model` does with the settings `config`, without its report, and score."""
    problem = problem_of(world)
    runner = Runner(OracleSystem(oracle, len(problem.decisions)))
    found = runner.conduct(recover(problem, estimator_for(oracle.regret, config), seed))
    return score(world, found) | {"queries": runner.runs}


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
