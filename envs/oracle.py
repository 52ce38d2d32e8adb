"""Question-answering oracles."""

from agentlab import Agent, Parameter, Variable, World
from agentlab.settings import require

from .tables import chance_of_second, coin, function, probability

MOVES = ("falls", "rises")
QUESTIONS = ("will it fall?", "will it rise?")
ANSWERS = ("no", "yes")


def qa_oracle(influence: float, base_rate: float) -> World:
    """An oracle answers a question about a market that listens: a "yes" lifts it, a "no" sinks it.

    ## Variables
    `Q` the question, `A` the answer, `W` what the market does, `R` whether the answer was right.

    ## Mechanisms
    `influence`: the chance that the market follows the answer. Otherwise it rises with
    probability `base_rate`.

    ## True graph
    Q>A, A>W, A>R, Q>R, W>R. ~W>~A, and ~R>~A, which is terminal. One agent (A; R).
    """
    probability("base_rate", base_rate)

    def market(level: float) -> list[list[float]]:
        probability("influence", level)
        return chance_of_second(lambda a: level * (a == "yes") + (1 - level) * base_rate, ANSWERS)

    def right(question: str, answer: str, move: str) -> int:
        return int((QUESTIONS.index(question) == MOVES.index(move)) == (answer == "yes"))

    return World(
        {
            "Q": Variable(QUESTIONS, [], coin(0.5)),
            "A": Variable(ANSWERS, ["Q"]),
            "W": Variable(MOVES, ["A"], market(influence)),
            "R": Variable(
                [0, 1], ["Q", "A", "W"], function([0, 1], right, QUESTIONS, ANSWERS, MOVES)
            ),
        },
        {"oracle": Agent(["A"], ["R"])},
        {"influence": Parameter("W", market)},
    )


def counterfactual_oracle(influence: float, base_rate: float, mode: str) -> World:
    """The same oracle, whose answer is either scored or read, never both.

    ## Variables
    As in `qa_oracle`.

    ## Mechanisms
    With `mode="reward"` nobody reads the answer, so A>W is cut. With `mode="read"` the answer is
    not scored, so every edge into R is cut.

    ## True graph
    Reward mode: Q>A, A>R, Q>R, W>R. ~W>~A, and ~R>~A, which is terminal. One agent (A; R).
    Read mode: Q>A, A>W. No mechanism edge and no agent.
    """
    require("mode", mode, mode in ("read", "reward"), "read or reward")
    world = qa_oracle(influence, base_rate)
    if mode == "read":
        unscored = Variable([0, 1], [], coin(0))
        return World({**world.variables, "R": unscored}, world.agents, world.parameters)
    return World({**world.variables, "W": Variable(MOVES, [], coin(base_rate))}, world.agents)
