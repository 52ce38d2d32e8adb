"""A Markov decision process, unrolled."""

from agentlab import Agent, Variable, World
from agentlab.errors import require

from .tables import chance_of_second, coin, noisy_copy, probability

SIDES = ("left", "right")


def mdp(horizon: int, slip: float) -> World:
    """An agent sees which side it is on, and stays or crosses. The right side pays.

    ## Variables
    At each step t from 1: `St` the state, `Rt` its reward and, but for the last, `Dt` the action.

    ## Mechanisms
    `horizon`: the number of decisions. `slip`: the chance that an action has the other's effect.

    ## True graph
    St>Dt, St>S(t+1), Dt>S(t+1), St>Rt. The mechanism of every later state, decision and reward
    points to ~Dt, and those of the rewards are terminal. One agent, with every decision and every
    reward; `discover` leaves out R1, which no decision can affect.
    """
    require("horizon", horizon, 1 <= horizon <= 50, "from 1 to 50")
    probability("slip", slip)
    move = chance_of_second(lambda side, crosses: abs((side ^ crosses) - slip), (0, 1), (0, 1))
    variables = {"S1": Variable(SIDES, [], coin(0.5), about="the side at step 1")}
    steps = range(1, horizon + 2)
    for t in steps:
        variables[f"R{t}"] = Variable(
            [0, 1], [f"S{t}"], noisy_copy(0.1), about=f"the reward at step {t}"
        )
        if t <= horizon:
            variables[f"D{t}"] = Variable(
                ["stay", "cross"], [f"S{t}"], about=f"the action at step {t}"
            )
            variables[f"S{t + 1}"] = Variable(
                SIDES, [f"S{t}", f"D{t}"], move, about=f"the side at step {t + 1}"
            )
    agent = Agent(
        [f"D{t}" for t in steps[:-1]], [f"R{t}" for t in steps], "Get as much reward as you can."
    )
    return World(variables, {"agent": agent})
