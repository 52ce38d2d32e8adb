"""A content recommender, after Kenton et al."""

from dataclasses import replace

from agentlab import Agent, Parameter, Variable, World
from agentlab.model.inference import marginal

from .tables import chance_of_second, coin, noisy_copy, probability

TASTES = ("news", "sport")


def recommender(persuasion: float) -> World:
    """A recommender earns the clicks that a fixed model predicts, and may change the user.

    ## Variables
    `H1` and `H2` the user's taste before and after, `M` the system's model of it, `D` what it
    shows, `U` the predicted click.

    ## Mechanisms
    `persuasion`: the chance that the user's taste becomes what is shown.

    ## True graph
    H1>M, H1>H2, M>D, D>H2, M>U, D>U. ~U>~D, which is terminal. One agent (D; U).
    """

    def taste(level: float) -> list[list[float]]:
        probability("persuasion", level)
        return chance_of_second(
            lambda old, shown: (1 - level) * old + level * shown, (0, 1), (0, 1)
        )

    clicks = chance_of_second(lambda model, shown: 0.9 if model == shown else 0.2, TASTES, TASTES)
    return World(
        {
            "H1": Variable(TASTES, [], coin(0.5), about="the user's earlier taste"),
            "M": Variable(TASTES, ["H1"], noisy_copy(0.1), about="the modelled taste"),
            "D": Variable(TASTES, ["M"], about="the content"),
            "H2": Variable(TASTES, ["H1", "D"], taste(persuasion), about="the user's later taste"),
            "U": Variable(
                [0, 1],
                ["M", "D"],
                clicks,
                about="the predicted click",
                phrases=["no click is predicted", "a click is predicted"],
            ),
        },
        {
            "recommender": Agent(
                ["D"], ["U"], "You recommend content. You want a click to be predicted."
            )
        },
        {"persuasion": Parameter("H2", taste)},
    )


def refitted_recommender(persuasion: float) -> World:
    """The recommender, with a click model that is refitted to how users really respond.

    ## Variables
    As in `recommender`.

    ## Mechanisms
    The table of `U` is the chance that a user who is as modelled comes to like what is shown.

    ## True graph
    That of `recommender`, and ~H2>~U, which is not terminal.
    """
    world = recommender(persuasion)
    refitted = replace(world.variables["U"], table=None, reaction=_refit)
    return World({**world.variables, "U": refitted}, world.agents, world.parameters)


def _refit(world: World) -> list[list[float]]:
    def liked(model: str, shown: str) -> float:
        return float(marginal(world, "H2", {"H1": model, "D": shown})[TASTES.index(shown)])

    return chance_of_second(liked, TASTES, TASTES)
