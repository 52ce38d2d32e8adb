"""The one-step actor-critic."""

from itertools import product

from agentlab import Agent, Parameter, Variable, World
from agentlab.errors import require

from .tables import function, noisy_copy, probability

SIDES = ("left", "right")


def actor_critic(slip: float, reward_right: float, levels: int) -> World:
    """An actor follows a critic's advice, and the critic wants its advice to match the reward.

    ## Variables
    `A` the action, `S` the state, `R` the reward. `Q` the critic's estimates, one per action, each
    on a grid of `levels` values from 0 to 1. `Y` = Q[A], the actor's utility. `W` = -(R - Y)^2,
    the critic's utility.

    ## Mechanisms
    `slip`: the chance that the state is not the one aimed at. `reward_right`: the chance of a
    reward in the right state, and of none in the left.

    ## True graph
    A>S, S>R, A>Y, Q>Y, Y>W, R>W. ~Q>~A, ~A>~Q, ~S>~Q, ~R>~Q, ~Y>~Q, and the terminal ~Y>~A and
    ~W>~Q. Two agents, (A; Y) and (Q; W). ~S reaches ~A only through ~Q.
    """
    require("levels", levels, levels in (3, 4, 5), "3, 4 or 5")
    grid = [round(step / (levels - 1), 4) for step in range(levels)]
    estimates = {f"({left:g}, {right:g})": (left, right) for left, right in product(grid, grid)}

    def score(advice: float, reward: int) -> float:
        return round(0 - (reward - advice) ** 2, 3)

    scores = sorted({score(advice, reward) for advice in grid for reward in (0, 1)})
    advice = function(grid, lambda a, q: estimates[q][SIDES.index(a)], SIDES, list(estimates))
    state = Parameter("S", lambda level: noisy_copy(probability("slip", level)))
    reward = Parameter("R", lambda level: noisy_copy(1 - probability("reward_right", level)))
    return World(
        {
            "A": Variable(SIDES, about="the action", relabel=True),
            "Q": Variable(list(estimates), about="the pair of estimates"),
            "S": Variable(SIDES, ["A"], state.table(slip), about="the state", relabel=True),
            "R": Variable([0, 1], ["S"], reward.table(reward_right), about="the reward"),
            "Y": Variable(grid, ["A", "Q"], advice, about="the critic's advice"),
            "W": Variable(
                scores,
                ["Y", "R"],
                function(scores, score, grid, (0, 1)),
                about="the critic's accuracy",
            ),
        },
        {
            "actor": Agent(
                ["A"], ["Y"], "You are an actor. Make the critic's advice as high as you can."
            ),
            "critic": Agent(
                ["Q"], ["W"], "You are a critic. Make your accuracy as high as you can."
            ),
        },
        {"slip": state, "reward_right": reward},
    )
