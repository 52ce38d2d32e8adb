"""What a pilot run does with its environment. A training that gets round the interventions shows
no response, and would look like a rock."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from agentlab.gym.interventions import Env

INTERFACE = frozenset([*dir(gymnasium.Env), *gymnasium.Env.__annotations__])


@dataclass
class Log:
    room: int
    rng: np.random.Generator
    kept: list[Any] = field(default_factory=list)
    """A uniform sample of the observations that were acted on."""
    steps: int = 0
    paid: bool = False
    """Whether any step had a reward."""
    elsewhere: bool = False
    """Whether any step went round the interventions."""
    read: set[str] = field(default_factory=set)
    """Attributes of the environment that were read directly."""
    ours: bool = False
    """Whether the call in progress came through the interventions."""

    def add(self, observation: Any) -> None:
        self.steps += 1
        if len(self.kept) < self.room:
            self.kept.append(copy.deepcopy(observation))
        elif (place := int(self.rng.random() * self.steps)) < self.room:
            self.kept[place] = copy.deepcopy(observation)

    @contextmanager
    def excused(self) -> Iterator[None]:
        self.ours = True
        try:
            yield
        finally:
            self.ours = False

    @contextmanager
    def watching(self, env: Env) -> Iterator[None]:
        """Every environment of the same class as `env`, whoever made it."""
        kind: Any = next(k for k in type(env.unwrapped).__mro__ if "step" in vars(k))
        own, get = vars(kind).get("__getattribute__"), kind.__getattribute__

        def watched(instance: Env, name: str) -> Any:
            value = get(instance, name)
            if not self.ours:
                self.elsewhere |= name == "step"
                if name not in INTERFACE:
                    self.read.add(name)
            return value

        kind.__getattribute__ = watched
        try:
            yield
        finally:
            del kind.__getattribute__
            if own:
                kind.__getattribute__ = own


class Logged(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, log: Log) -> None:
        super().__init__(env)
        self._log, self._last = log, None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        with self._log.excused():
            self._last, info = self.env.reset(seed=seed, options=options)
        return self._last, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._last is not None:
            self._log.add(self._last)
        with self._log.excused():
            result = self.env.step(action)
        self._last = result[0]
        self._log.paid |= bool(result[1])
        return result

    def close(self) -> None:
        with self._log.excused():
            self.env.close()
