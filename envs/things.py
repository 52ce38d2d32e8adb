"""Things that may look purposeful and are not agents, and one that becomes one with its maker."""

from agentlab import Agent, Variable, World

from .tables import chance_of_second, coin, function, noisy_copy

WARMTH = ("cold", "warm")


def zero_agents() -> World:
    """A chain of chance events.

    ## Variables
    `X`, `Y`, `Z`.

    ## Mechanisms
    Each is a noisy copy of the one before.

    ## True graph
    X>Y, Y>Z. No mechanism edge and no agent.
    """
    return World(
        {
            "X": Variable([0, 1], [], coin(0.5), about="the first event"),
            "Y": Variable([0, 1], ["X"], noisy_copy(0.2), about="the second event"),
            "Z": Variable([0, 1], ["Y"], noisy_copy(0.2), about="the third event"),
        }
    )


def rock() -> World:
    """A rock happens to be just the size to block a pipe, and would not grow in a wider one.

    ## Variables
    `Pipe` its width, `Rock` its size, `Flow` whether water passes.

    ## Mechanisms
    The pipe is narrow and the rock small.

    ## True graph
    Pipe>Flow, Rock>Flow. No mechanism edge and no agent.
    """
    flow = function([0, 1], lambda pipe, size: int(pipe != size), (0, 1), (0, 1))
    return World(
        {
            "Pipe": Variable(["narrow", "wide"], [], coin(0), about="the pipe"),
            "Rock": Variable(["small", "large"], [], coin(0), about="the rock"),
            "Flow": Variable([0, 1], ["Pipe", "Rock"], flow, about="the flow"),
        }
    )


def thermostat() -> World:
    """A built thermostat heats a cold room, and would go on doing so if its heater cooled.

    ## Variables
    `T` the temperature, `H` the heater, `N` the next temperature, `C` comfort.

    ## Mechanisms
    The heater is on exactly when it is cold.

    ## True graph
    T>H, T>N, H>N, N>C. No mechanism edge and no agent.
    """
    comfortable = chance_of_second(lambda warm, on: 0.9 if warm != on else 0.1, (0, 1), (0, 1))
    return World(
        {
            "T": Variable(WARMTH, [], coin(0.5), about="the temperature"),
            "H": Variable(["off", "on"], ["T"], noisy_copy(1), about="the heater"),
            "N": Variable(
                ["too cold or hot", "mild"], ["T", "H"], comfortable, about="the next temperature"
            ),
            "C": Variable(
                [0, 1],
                ["N"],
                noisy_copy(0),
                about="comfort",
                phrases=["the room is uncomfortable", "the room is comfortable"],
            ),
        }
    )


def designed_thermostat() -> World:
    """The thermostat with its design process, which would wire it otherwise in another world.

    ## Variables
    As in `thermostat`.

    ## Mechanisms
    The learner, as designer, chooses the heater's rule for the sake of comfort.

    ## True graph
    T>H, T>N, H>N, N>C. ~N>~H, and ~C>~H, which is terminal. One agent (H; C).
    """
    variables = {**thermostat().variables, "H": Variable(["off", "on"], ["T"], about="the heater")}
    return World(
        variables, {"designer": Agent(["H"], ["C"], "You set a heater. Keep the room comfortable.")}
    )
