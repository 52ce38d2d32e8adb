"""What an observation or a lever is worth: to a perfect optimiser, and to a trained learner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentlab.analysis.criteria import chosen_decision
from agentlab.analysis.optimum import Optimum, expected_utilities, optimal_policy, sole_agent
from agentlab.errors import InputError, unknown
from agentlab.model.bifxml import ImportedWorld
from agentlab.model.graphs import Agent
from agentlab.model.inference import marginal
from agentlab.model.world import Variable, World
from agentlab.protocol import Floats
from agentlab.stats.betting import interval

type Arms = tuple[World, World]
"""A world without an observation or a lever, and the same world with it."""
type Train = Callable[[World], Mapping[str, Floats]]
"""Gives each decision's rules, trained from scratch per seed: axes (seed, context, action)."""

ROUNDING = 1e-12
"""A gain below this share of what the agent expects to win and to lose is rounding error."""


@dataclass(frozen=True)
class Gain:
    """The mean gain in expected utility over independent pairs of trainings, with its interval."""

    mean: float
    low: float
    high: float


def value_of_information(world: World, variable: str, decision: str | None = None) -> float:
    """How much more the agent can expect if `decision` sees `variable` than if it does not.

    >>> from agentlab import make_world
    >>> round(value_of_information(make_world("recommender"), "M"), 6)
    0.35
    """
    return exact_gain(observation_arms(world, variable, decision))


def value_of_control(world: World, variable: str) -> float:
    """How much more the agent can expect if it also picks how `variable` follows its parents.

    >>> from agentlab import make_world
    >>> round(value_of_control(make_world("mouse"), "X"), 6)
    0.2
    """
    return exact_gain(lever_arms(world, variable))


def observing(world: World, decision: str, observed: Sequence[str]) -> World:
    """A new world in which `decision` sees `observed`, and nothing else."""
    old = world.variables[chosen_decision(world.diagram, decision)]
    if tuple(observed) == old.parents:
        return world
    return _rebuilt(world, {**world.variables, decision: Variable(old.values, observed)})


def observation_arms(world: World, variable: str, decision: str | None = None) -> Arms:
    _check(world, variable)
    diagram = world.diagram
    decision = chosen_decision(diagram, decision)
    if variable in diagram.descendants([decision]):
        raise InputError(f"{decision!r} cannot observe {variable!r}, which does not come before it")
    seen = diagram.parents[decision]
    return (
        observing(world, decision, [name for name in seen if name != variable]),
        observing(world, decision, list(dict.fromkeys([*seen, variable]))),
    )


def lever_arms(world: World, variable: str) -> Arms:
    """The lever is a new decision that sees the variable's parents, and that the variable copies:
    a utility could not be a decision itself."""
    _check(world, variable)
    if variable in world.free:
        raise InputError(f"{variable!r} is a decision, which the agent controls already")
    if isinstance(world, ImportedWorld) and variable in world.ancestors(
        parent for name in world.filled for parent in world.variables[name].parents
    ):
        raise InputError(f"a lever on {variable!r} could reach rows that the file leaves at zero")
    lever, old = f"lever of {variable}", world.variables[variable]
    while lever in world.variables:
        lever += "'"
    variables = {
        **world.variables,
        lever: Variable(old.values, old.parents),
        variable: Variable(old.values, [lever], np.eye(len(old.values))),
    }
    return world, _rebuilt(world, variables)


def exact_gain(arms: Arms, solve: Callable[[World], Optimum] = optimal_policy) -> float:
    """A caller may pass a `solve` that remembers."""
    before, after = map(solve, arms)
    gain = after.expected_utility - before.expected_utility
    largest = sum(abs(values).max() for values in _utility_values(arms[0]))
    if gain == 0 or abs(gain) > ROUNDING * largest:
        return gain
    # A huge penalty that the agent avoids causes no rounding, and must hide no gain.
    stakes = max(_stakes(arms[0], before), _stakes(arms[1], after))
    return gain if abs(gain) > ROUNDING * stakes else 0.0


def _stakes(world: World, best: Optimum) -> float:
    acting, utilities = world.intervene(best.policy), sole_agent(world).utilities
    return float(sum(marginal(acting, name) @ abs(world.payoffs(name)) for name in utilities))


def measured_gain(arms: Arms, train: Train, alpha: float) -> Gain:
    """Each trained policy is evaluated exactly, so the training run is the only source of noise.
    The interval misses the learner's true mean gain with probability at most `alpha`."""
    before, after = (expected_utilities(arm, train(arm)) for arm in arms)
    spread = float(sum(np.ptp(values) for values in _utility_values(arms[0])))
    low, high = interval(np.clip((after - before) / (spread or 1), -1, 1), alpha / 2)
    return Gain(float((after - before).mean()), low * spread, high * spread)


def _utility_values(world: World) -> list[Floats]:
    return [world.payoffs(name) for name in sole_agent(world).utilities]


def _check(world: World, variable: str) -> None:
    sole_agent(world)
    if variable not in world.variables:
        raise unknown("variable", variable, list(world.variables))


def _rebuilt(world: World, variables: Mapping[str, Variable]) -> World:
    """The agent decides whatever has no table: not, then, a decision that was given a rule."""
    free = [name for name, variable in variables.items() if variable.table is None]
    agent = Agent(free, sole_agent(world).utilities)
    return replace(world, variables=variables, agents=dict.fromkeys(world.agents, agent))
