"""Write a table as a rule."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from agentlab.errors import require
from agentlab.protocol import Value


def probability(name: str, value: float) -> float:
    require(name, value, 0 <= value <= 1, "a probability, from 0 to 1")
    return value


def coin(second: float) -> list[list[float]]:
    """A root of two values, which takes the second with this probability."""
    return [[1 - second, second]]


def noisy_copy(error: float) -> list[list[float]]:
    return [[1 - error, error], [error, 1 - error]]


def chance_of_second(chance: Callable[..., float], *parents: Sequence[Any]) -> list[list[float]]:
    """A variable of two values, given the chance of the second as a function of its parents."""
    return [coin(float(chance(*row)))[0] for row in product(*parents)]


def function(
    values: Sequence[Value], rule: Callable[..., Value], *parents: Sequence[Any]
) -> list[list[float]]:
    """A variable that its parents determine."""
    return [[float(value == rule(*row)) for value in values] for row in product(*parents)]
