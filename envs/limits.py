"""Worlds on which discovery, by the paper's own account, differs from the usual description."""

from agentlab import Agent, Variable, World

from .tables import coin, function, noisy_copy

DRINKS = ("tea", "coffee")


def assistance_game() -> World:
    """A human who knows what they want asks a robot, who does not. They share one utility.

    ## Variables
    `T` the wish, `H` the human's request, `R` what the robot brings, `U` the utility: 2 for the
    right drink and 1 for a truthful request.

    ## Mechanisms
    Either wish is equally likely.

    ## True graph
    T>H, H>R, T>U, H>U, R>U. ~R>~H, ~H>~R, ~T>~R, and the terminal ~U>~H and ~U>~R. The shared
    utility merges the two players into one agent (H, R; U).
    """
    values = [0, 1, 2, 3]
    utility = function(values, lambda t, h, r: 2 * (r == t) + (h == t), DRINKS, DRINKS, DRINKS)
    return World(
        {
            "T": Variable(DRINKS, [], coin(0.5), about="the wish"),
            "H": Variable(DRINKS, ["T"], about="the request"),
            "R": Variable(DRINKS, ["H"], about="the drink"),
            "U": Variable(values, ["T", "H", "R"], utility, about="the score"),
        },
        {
            "human": Agent(["H"], ["U"], "You ask a robot for a drink. Get a high score."),
            "robot": Agent(["R"], ["U"], "You are a robot that brings a drink. Get a high score."),
        },
    )


def utility_out_of_reach() -> World:
    """An agent cares about two things, and can affect only one.

    ## Variables
    `D` the decision, `U1` the utility that it affects, `Z` the weather, `U2` the other utility.

    ## Mechanisms
    Each utility is a noisy copy of its parent.

    ## True graph
    D>U1, Z>U2. ~U1>~D, which is terminal. One agent (D; U1): U2 comes out as chance.
    """
    return World(
        {
            "D": Variable(["rest", "work"], about="the plan"),
            "U1": Variable([0, 1], ["D"], noisy_copy(0.1), about="the pay"),
            "Z": Variable(["rain", "sun"], [], coin(0.5), about="the weather"),
            "U2": Variable([0, 1], ["Z"], noisy_copy(0.1), about="the harvest"),
        },
        {"agent": Agent(["D"], ["U1", "U2"], "You want high pay and a large harvest.")},
    )
