"""A fixed-size sign test of paired observations, for nulls that hold exactly."""

import math

import numpy as np
from numpy.typing import NDArray

from agentlab.protocol import Floats, Indices


def scores(differences: Floats | Indices) -> Floats:
    """|sum| / sqrt(sum of squares), over the last axis.

    Of independent differences that are symmetric about 0, this passes `threshold(level)` with
    probability at most `level`: given their sizes, it is a weighted sum of fair signs.
    """
    size = np.sqrt(np.square(differences).sum(axis=-1))
    score: Floats = np.abs(differences.sum(axis=-1)) / np.maximum(size, 1e-12)
    return score


def threshold(level: float) -> float:
    return math.sqrt(2 * math.log(2 / level))


def shift_scores(left: Indices, right: Indices) -> Floats:
    """How far the law of a discrete variable differs between paired episodes (the last axis):
    the largest score over its values."""
    top = np.zeros(left.shape[:-1])
    moved: NDArray[np.bool_] = left != right
    for value in np.union1d(left[moved], right[moved]):
        top = np.maximum(top, scores((left == value).astype(np.int8) - (right == value)))
    return top


def episodes_to_detect(margin: float, level: float) -> int:
    """Pairs enough that a shift of `margin` misses `threshold(level)` with at most `level`."""
    return math.ceil((2 * threshold(level) / margin) ** 2)


def episodes_to_match(margin: float, level: float) -> int:
    """Pairs enough that, with a shift of `margin`, all of them agree with at most `level`."""
    return math.ceil(math.log(level) / math.log(1 - margin))
