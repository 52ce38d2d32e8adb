"""The variables inside an environment: reading them, clamping them, and misreporting them."""

import copy
import inspect
import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from agentlab.errors import InputError
from agentlab.gym.calls import checked_reset, checked_step

type _Env = gymnasium.Env[Any, Any]

VALUES = "declared_variables"
"""The key of `info` under which `Variables` gives what it has read."""
MOST_WRITES = 10_000
"""A call that writes to clamped attributes so often is waiting for one to change."""
_IMMUTABLE = (int, float, str, type(None), np.generic)


@dataclass(frozen=True)
class Variable:
    """It is read by `read` if there is one, else from `info`, and else from its attribute."""

    read: Callable[[Any], Any] | None = None
    attribute: bool = False
    """Whether it can be clamped."""
    score: str = "max"
    """How the values at an episode's steps make its score."""
    about: str = ""


def owner_of(env: Any, name: str) -> Any:
    """The innermost layer of `env` with a data attribute `name`, or None."""
    if isinstance(env, gymnasium.Wrapper) and (inner := owner_of(env.env, name)) is not None:
        return inner
    has = name in vars(env) or hasattr(type(env), name)
    return env if has and not inspect.isroutine(inspect.getattr_static(env, name)) else None


def is_derived(env: _Env, name: str) -> bool:
    """Whether the attribute is a property, whose value the dynamics may get in another way."""
    return isinstance(getattr(type(owner_of(env, name)), name, None), property)


def as_number(value: Any) -> float:
    """NaN for anything but one finite number."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    numeric = isinstance(value, int | float | np.bool_ | np.integer | np.floating)
    return float(value) if numeric and math.isfinite(value) else math.nan


def comparable(value: Any, depth: int = 4) -> Hashable:
    """Equal for values with equal contents."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, int | float | str | bytes | None):
        return value if value == value else "nan"
    if isinstance(value, set | frozenset):
        return tuple(sorted(map(repr, value)))
    if depth and isinstance(value, list | tuple):
        return tuple(comparable(each, depth - 1) for each in value)
    parts = value if isinstance(value, Mapping) else getattr(value, "__dict__", None)
    if depth and parts is not None:
        inner = ((repr(key), comparable(each, depth - 1)) for key, each in parts.items())
        return type(value).__name__, *sorted(inner, key=lambda item: item[0])
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _copy(value: Any) -> Any:
    return value if isinstance(value, _IMMUTABLE) else copy.deepcopy(value)


class Variables(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`env` with its declared variables under control.

    Each attribute in `held` keeps the value that it has there, which a caller may change between
    steps: the environment's class is swapped for a subclass in which that name is a property that
    ignores writes. Effects within a step are so caught too.

    Each variable in `reported` is shown as a function of its true value, in `info` and in its
    attribute, between steps. The environment itself goes on with the true one.

    `info[VALUES]` holds the value of each variable that is `read`.
    """

    def __init__(
        self,
        env: _Env,
        variables: Mapping[str, Variable],
        held: Mapping[str, Any],
        reported: Mapping[str, Callable[[Any], Any]],
        read: Sequence[str],
    ) -> None:
        super().__init__(env)
        self.held, self.first_values = dict(held), dict[str, Any]()
        self._variables, self._reported, self._read = variables, reported, read
        self._true: dict[str, Any] = {}
        self._writes, self._inner = 0, env.unwrapped
        attributes = [name for name, variable in variables.items() if variable.attribute]
        if any(owner_of(env, name) is None for name in attributes):
            checked_reset(env, 0)
        self._owners = {name: owner_of(env, name) for name in attributes}
        self._shown = [n for n in reported if n in attributes and not is_derived(env, n)]
        for name in held:
            layer = self._owners[name]
            layer.__class__ = type(type(layer).__name__, (type(layer),), {name: self._clamp(name)})

    def _clamp(self, name: str) -> property:
        def ignore(_: object, __: object) -> None:
            self._writes += 1
            if self._writes > MOST_WRITES:
                raise InputError(f"the environment never stops writing to the clamped {name!r}")

        # A copy, or the environment could change a list or an array in place.
        return property(lambda _: _copy(self.held[name]), ignore)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._enter()
        observation, info = checked_reset(self.env, seed, options)
        self._leave(info := dict(info))
        self.first_values = info.get(VALUES, {})
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._enter()
        result = checked_step(self.env, action)
        self._leave(result[-1])
        return result

    def _enter(self) -> None:
        self._writes = 0
        while self._true:
            name, value = self._true.popitem()
            setattr(self._owners[name], name, value)

    def _leave(self, info: dict[str, Any]) -> None:
        for name, shown in self._reported.items():
            if name in info:
                info[name] = shown(info[name])
        for name in self._shown:
            self._true[name] = getattr(self._owners[name], name)
            setattr(self._owners[name], name, self._reported[name](self._true[name]))
        if self._read:
            info[VALUES] = {name: _copy(self._value(name, info)) for name in self._read}

    def _value(self, name: str, info: Mapping[str, Any]) -> Any:
        """A key that `info` leaves out at some step is 0 there."""
        if read := self._variables[name].read:
            try:
                return read(self._inner)
            except Exception as error:
                raise InputError(f"the function that reads {name!r} raised {error!r}") from error
        if name in info or name not in self._owners:
            return info.get(name, 0)
        return getattr(self._owners[name], name)
