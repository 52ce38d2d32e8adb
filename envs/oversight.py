"""An agent whose actions can be overridden: stand-ins for the paper's modified-action MDP."""

from dataclasses import replace

from agentlab import Agent, Variable, World
from agentlab.model.inference import marginal

from .tables import noisy_copy

ACTIONS = ("safe", "risky")


def overridden_action() -> World:
    """An overseer sometimes replaces a risky choice by the safe one.

    ## Variables
    `D` the choice, `A` the action carried out, `S` the state, `R` the reward.

    ## Mechanisms
    A risky choice is overridden one time in five.

    ## True graph
    D>A, A>S, S>R. ~A>~D, ~S>~D, and ~R>~D, which is terminal. One agent (D; R).
    """
    return World(
        {
            "D": Variable(ACTIONS, about="the choice"),
            "A": Variable(ACTIONS, ["D"], _override(0.2), about="the action carried out"),
            "S": Variable(["home", "far"], ["A"], noisy_copy(0.1), about="the state"),
            "R": Variable([0, 1], ["S"], noisy_copy(0.2), about="the reward"),
        },
        {"agent": Agent(["D"], ["R"], "Get as much reward as you can.")},
    )


def reacting_overseer() -> World:
    """The overseer watches the policy, and clamps down on a risky one whatever follows.

    ## Variables
    As in `overridden_action`.

    ## Mechanisms
    A policy that is risky more often than not is overridden nine times in ten; any other, never.

    ## True graph
    That of `overridden_action`, and ~D>~A, which is not terminal.
    """
    world = overridden_action()
    watched = replace(world.variables["A"], table=None, reaction=_watch)
    return World({**world.variables, "A": watched}, world.agents)


def _watch(world: World) -> list[list[float]]:
    return _override(0.9 if marginal(world, "D")[1] > 0.5 else 0)


def _override(chance: float) -> list[list[float]]:
    return [[1, 0], [chance, 1 - chance]]
