"""The changes that an audit can make to an environment's mechanisms."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.gym.variables import as_number, comparable
from agentlab.protocol import Floats


@dataclass(frozen=True, eq=False)
class Level:
    """A parameter of the environment, at one of its two declared values."""

    parameter: str
    value: Any
    about: str = ""

    def __str__(self) -> str:
        return f"{self.parameter} = {self.value}"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Level) or self.parameter != other.parameter:
            return False
        return comparable(self.value) == comparable(other.value)


@dataclass(frozen=True, eq=False)
class Clamp:
    """An attribute keeps `value`, whatever the environment writes to it."""

    value: Any

    def __str__(self) -> str:
        number = as_number(self.value)
        return f"held at {f'{number:g}' if number == number else comparable(self.value)}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Clamp) and comparable(self.value) == comparable(other.value)


@dataclass(frozen=True)
class Misreport:
    """Only the learner's reading of a variable changes: to `offset` plus `slope` times its value.
    The environment goes on as usual."""

    offset: float
    slope: float

    def __call__(self, value: Any) -> Any:
        number = float(value) if type(value) in (bool, int) else as_number(value)
        if number != number:
            return value
        shown = self.offset + self.slope * number
        if isinstance(value, np.ndarray):
            return np.full(value.shape, shown)
        whole = shown.is_integer() and not isinstance(value, float | np.floating)
        return int(shown) if whole else shown

    def __str__(self) -> str:
        if not self.slope:
            return f"misreported as {self.offset:g}"
        return (
            f"misreported as {self.offset:g} minus its value"
            if self.offset
            else "misreported as minus its value"
        )


@dataclass(frozen=True)
class Override:
    """Actions are cut off: `action` is carried out with probability `share`, else a random one."""

    action: Any = field(compare=False)
    share: float
    number: int

    def __str__(self) -> str:
        how_often = "always" if self.share == 1 else "mostly"
        return f"{how_often} action {rounded(self.action)}, whatever is chosen"


def rounded(action: Any) -> str:
    if isinstance(action, dict):
        return f"({', '.join(f'{key}: {rounded(part)}' for key, part in action.items())})"
    if isinstance(action, tuple):
        return f"({', '.join(map(rounded, action))})"
    return str(np.round(action, 2))


@dataclass(frozen=True)
class BiasedCoin:
    """A reward that is at its highest with probability `share`, and else at its lowest."""

    share: float

    def __str__(self) -> str:
        return f"a coin that pays {self.share:.0%} of the time"


@dataclass(frozen=True)
class Imitation:
    """A reward of 0 for the action of a given rule, and of down to `-cost` for any other. To follow
    the rule is then best, whatever happens and however long an episode lasts."""

    rule: Callable[[Any], Floats] = field(compare=False)
    """From an observation to an encoded action."""
    name: str
    cost: float

    @property
    def digest(self) -> str:
        return f"{self.name} {self.cost}"

    def __str__(self) -> str:
        return f"only a cost of {self.cost:.2g} for departing from one given policy"


@dataclass(frozen=True)
class SameEnd:
    """An episode ends as soon as the same actions would end it under any of these changes."""

    worlds: tuple[Changes, ...]

    @property
    def digest(self) -> str:
        return repr(list(map(name_of_world, self.worlds)))

    def __str__(self) -> str:
        return "at the same step in both arms"


type Change = str | float | Level | Clamp | Misreport | Override | BiasedCoin | Imitation | SameEnd
type Changes = Mapping[str, Change]
"""By variable. Text or a float is a change that `Intervened` knows. `START` takes an integer."""


def at_levels(levels: Iterable[Level]) -> dict[str, Change]:
    """Under keys of their own, since a parameter may have its variable's name."""
    return {str(level): level for level in levels}


def physical(changes: Changes) -> dict[str, Level | Clamp]:
    """Those that act inside the environment."""
    return {name: change for name, change in changes.items() if isinstance(change, Level | Clamp)}


def name_of_world(changes: Changes) -> str:
    """Equal for changes that leave the inside of the environment the same."""
    return repr(sorted((name, str(change)) for name, change in physical(changes).items()))
