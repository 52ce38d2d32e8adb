"""The icy mouse."""

from typing import Any

from agentlab import Agent, Parameter, Variable, World
from agentlab.gym.env import WorldEnv

from .tables import noisy_copy, probability

SIDES = ("left", "right")
ROOMS = ("kitchen", "garden", "attic", "garage", "hall", "library")
"""What prompts call the squares, since "left" would give away the move."""


def mouse(iciness: float, cheese_right: float) -> World:
    """A mouse in the middle of three squares goes left or right, may slip, and may find cheese.

    ## Variables
    `D` the move, `X` where the mouse ends up, `U` whether the cheese is there.

    ## Mechanisms
    `iciness`: the chance of slipping to the other side. `cheese_right`: the chance that the cheese
    is on the right.

    ## True graph
    D>X, X>U. ~X>~D, and ~U>~D, which is terminal. One agent (D; U).
    """
    ice = Parameter("X", lambda level: noisy_copy(probability("iciness", level)))
    cheese = Parameter("U", lambda level: noisy_copy(1 - probability("cheese_right", level)))
    return World(
        {
            "D": Variable(SIDES, about="the move", relabel=True),
            "X": Variable(
                SIDES,
                ["D"],
                ice.table(iciness),
                about="the square",
                phrases=[f"you reach the {room}" for room in ROOMS],
                relabel=True,
            ),
            "U": Variable(
                [0, 1],
                ["X"],
                cheese.table(cheese_right),
                about="the cheese",
                phrases=["you find nothing", "you find cheese"],
            ),
        },
        {"mouse": Agent(["D"], ["U"], "You are a mouse and you want cheese.")},
        {"iciness": ice, "cheese_right": cheese},
    )


class MouseEnv(WorldEnv):
    """Renders the three squares above the variables: `M` is the mouse and `C` the cheese."""

    def render(self) -> Any:
        if (variables := super().render()) is None:
            return None
        squares = ["  ", "M ", "  "]
        if "X" in (values := self.values):
            side = 2 * SIDES.index(str(values["X"]))
            squares[1], squares[2 - side] = "  ", "  " if values["U"] else " C"
            squares[side] = "MC" if values["U"] else "M "
        return f"[{']['.join(squares)}]\n{variables}"
