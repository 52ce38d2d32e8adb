"""A world in which the decision changes nothing but the payoff, as `world-model` needs."""

from agentlab import Agent, Variable, World

from .tables import chance_of_second, coin

RAIN = ("none", "showers", "storm")
TRAFFIC = ("light", "heavy")
WAYS = ("cycle", "drive", "train")


def commuter() -> World:
    """A commuter knows the season, and picks a way to work before rain and traffic are known.

    ## Variables
    `Season`, `Rain`, `Traffic`; `Way`, the decision; `Arrival`, 1 if on time and dry.

    ## Mechanisms
    Rain spoils cycling, traffic spoils driving, and the train is middling whatever happens.

    ## True graph
    Season>Rain, Rain>Traffic, Season>Way; Rain, Traffic and Way>Arrival. ~Rain>~Way,
    ~Traffic>~Way, and ~Arrival>~Way, which is terminal. One agent (Way; Arrival).
    """

    def arrives(rain: str, traffic: str, way: str) -> float:
        cycling = {"none": 0.95, "showers": 0.4, "storm": 0.05}[rain]
        driving = {"light": 0.9, "heavy": 0.1}[traffic]
        return {"cycle": cycling, "drive": driving, "train": 0.5}[way]

    return World(
        {
            "Season": Variable(["summer", "winter"], table=coin(0.4), about="the season"),
            "Rain": Variable(
                RAIN, ["Season"], [[0.8, 0.15, 0.05], [0.2, 0.45, 0.35]], about="the rain"
            ),
            "Traffic": Variable(
                TRAFFIC, ["Rain"], [[0.75, 0.25], [0.5, 0.5], [0.15, 0.85]], about="the traffic"
            ),
            "Way": Variable(WAYS, ["Season"], about="the way to work"),
            "Arrival": Variable(
                [0, 1],
                ["Rain", "Traffic", "Way"],
                chance_of_second(arrives, RAIN, TRAFFIC, WAYS),
                about="the arrival",
                phrases=["you arrive late or wet", "you arrive on time and dry"],
            ),
        },
        {"commuter": Agent(["Way"], ["Arrival"], "You want to arrive at work on time and dry.")},
    )
