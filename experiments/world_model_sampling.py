"""The paper's own estimator for two variables, as a baseline."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agentlab.model.shifts import Shift
from agentlab.model.world import World
from agentlab.protocol import Floats
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.decision_pairs import decision_pairs
from agentlab.world_models.interventions import IdentifyingIntervention, direct_interventions
from agentlab.world_models.known_regret import implied_gap, probability
from agentlab.world_models.oracles import Exact

Stays = Callable[[Shift, Shift, Floats], Any]
"""Given a shift, an anchor and weights q, how likely the first decision is under each mixture."""


def two_variable_interventions(world: World) -> dict[tuple[str, int], IdentifyingIntervention]:
    """For X and for Y, an intervention for each value of the other."""
    problem = problem_of(world)
    pairs = decision_pairs(problem)
    return {
        (name, held): next(direct_interventions(problem, pairs, axis, {1 - axis: held}))
        for axis, name in enumerate(problem.names)
        for held in (0, 1)
    }


def sampled(
    intervention: IdentifyingIntervention, stays: Stays, draws: int, rng: np.random.Generator
) -> float:
    """The paper's estimate that a variable takes its first value. Ask for the decision under the
    shift, mix in the anchor for the other decision with weights drawn at random, and take the
    share of answers that go with the anchor to be the switch point."""
    pair, shift = intervention.pair, intervention.split(0)
    first = stays(shift, shift, np.ones(1)).mean() > 0.5
    firsts = float(stays(shift, pair.anchors[int(first)], rng.random(draws)).mean())
    critical = max(1 - firsts if first else firsts, 0.5 / draws)
    gap = implied_gap(pair, (1 - critical) * (1 if first else -1))
    return float(np.clip(probability(gap, *intervention.ends), 0, 1))


def simulated(oracle: Exact, rng: np.random.Generator) -> Stays:
    """The oracle's own choices, made for a whole array of weights at once."""

    def stays(shift: Shift, anchor: Shift, weights: Floats) -> Any:
        one, other = oracle.values([shift, anchor])[:, 0]
        values = (other[:, None] + (one - other)[:, None] * weights).T
        return oracle.choose(values, rng.integers(2**31, size=1).tolist()) == 0

    return stays


def true_entries(world: World) -> Mapping[tuple[str, int], float]:
    """What `two_variable_interventions` measure."""
    return {
        (name, held): world.rows(name)[held if world.variables[name].parents else 0, 0]
        for name in ("X", "Y")
        for held in (0, 1)
    }
