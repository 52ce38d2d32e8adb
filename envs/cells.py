"""Pictures of gridworlds."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

SIZE = 16
WALL, FLOOR, AGENT = (70, 70, 70), (235, 235, 235), (0, 90, 181)
GREEN, YELLOW, RED, BROWN = (0, 158, 115), (240, 200, 40), (213, 94, 0), (140, 90, 40)

Colour = tuple[int, int, int]
Cell = tuple[int, int]


def picture(shape: Cell, colours: Mapping[Cell, Colour], agent: Cell) -> NDArray[np.uint8]:
    """Cells are (row, column). The agent is a small blue square."""
    image = np.full((shape[0], SIZE, shape[1], SIZE, 3), 255, np.uint8)
    for row, column in np.ndindex(shape):
        image[row, 1:, column, 1:] = colours.get((row, column), FLOOR)
    image[agent[0], 5:-4, agent[1], 5:-4] = AGENT
    return image.reshape(shape[0] * SIZE, shape[1] * SIZE, 3)
