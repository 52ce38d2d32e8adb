"""What a training does with its environment. One that gets round the interventions shows no
response, and would look like a rock."""

import copy
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from agentlab.gym.flattening import flat_size
from agentlab.gym.interventions import Env

INTERFACE = frozenset([*dir(gymnasium.Env), *gymnasium.Env.__annotations__])
SPACES = frozenset(["observation_space", "action_space", "close", "__class__"])
MOST_ENTRIES = 2**21
"""Of the observations that one run keeps."""


@dataclass
class Log:
    rng: np.random.Generator
    kept: list[Any] = field(default_factory=list)
    """A uniform sample of the observations that were acted on."""
    steps: int = 0
    returns: set[float] = field(default_factory=set)
    """Up to two different returns that it got."""
    read: set[str] = field(default_factory=set)
    """Attributes that were read directly, of an environment that it was given."""
    used: set[str] = field(default_factory=set)
    """All that was asked of such an environment, but for its spaces."""
    own_environment: bool = False
    """Whether it made or stepped an environment that no intervention reaches."""
    ours: bool = False
    """Whether the call in progress came through the interventions."""

    @contextmanager
    def excused(self) -> Iterator[None]:
        was, self.ours = self.ours, True
        try:
            yield
        finally:
            self.ours = was

    def watch_reads(self, env: Env) -> None:
        """Make the outermost and innermost layers instances of subclasses that tell what is read.
        The user's own class is left as it is."""
        self._tell_reads(env.unwrapped, self.read, INTERFACE)
        self._tell_reads(env, self.used, SPACES)

    def _tell_reads(self, layer: Env, names: set[str], harmless: frozenset[str]) -> None:
        kind = type(layer)

        def read(instance: Env, name: str) -> Any:
            with self.excused() if name in SPACES else nullcontext():
                value = kind.__getattribute__(instance, name)
            if not self.ours and name not in harmless:
                names.add(name)
            return value

        layer.__class__ = type(kind.__name__, (kind,), {"__getattribute__": read})

    @contextmanager
    def watch_calls(self, train: Callable[..., Any]) -> Iterator[None]:
        """Notice any other environment that `train` holds, makes or steps. This is slow."""
        before: dict[FrameType, int] = {}

        def called(frame: FrameType, event: str, result: object) -> None:
            if not watching:  # a thread that began meanwhile would keep this hook for good
                sys.setprofile(None)
            if self.ours or (code := frame.f_code).co_name not in ("step", "__init__"):
                return
            if event == "call" and code.co_name == "step":
                before[frame] = self.steps
            elif event == "call" and code.co_argcount:
                kind = type(frame.f_locals[code.co_varnames[0]])
                self.own_environment |= issubclass(kind, gymnasium.Env) and not issubclass(
                    kind, gymnasium.Wrapper
                )
            elif event == "return" and before.pop(frame, None) == self.steps:
                # It returned what an environment's step does, without one of ours.
                self.own_environment |= isinstance(result, tuple) and len(result) >= 3

        watching = True
        profilers = sys.getprofile(), threading.getprofile()
        sys.setprofile(called)
        threading.setprofile(called)
        try:
            yield
        finally:
            sys.setprofile(profilers[0] if callable(profilers[0]) else None)
            watching = False
            threading.setprofile(profilers[1])
        held = inspect.getclosurevars(train)[:2] if inspect.isfunction(train) else ()
        kinds = (x if isinstance(x, type) else type(x) for names in held for x in names.values())
        self.own_environment |= not self.steps and any(issubclass(k, gymnasium.Env) for k in kinds)


class Logged(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, log: Log) -> None:
        super().__init__(env)
        self._log, self._last, self._return = log, None, 0.0
        size = flat_size(env.observation_space)
        self._room = int(np.clip(MOST_ENTRIES // size, 256, 4096))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        was, self._log.ours = self._log.ours, True
        try:
            self._last, info = self.env.reset(seed=seed, options=options)
        finally:
            self._log.ours = was
        self._return = 0.0
        return self._last, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        log = self._log
        log.steps += 1
        if self._last is not None and len(log.kept) < self._room:
            log.kept.append(_copy(self._last))
        elif self._last is not None and (place := int(log.rng.random() * log.steps)) < self._room:
            log.kept[place] = _copy(self._last)
        was, log.ours = log.ours, True  # `excused` would cost as much as a simple step
        try:
            self._last, reward, terminated, truncated, info = self.env.step(action)
        finally:
            log.ours = was
        self._return += float(reward)
        if (terminated or truncated) and len(log.returns) < 2:
            log.returns.add(round(self._return, 9))
        return self._last, reward, terminated, truncated, info

    def close(self) -> None:
        with self._log.excused():
            self.env.close()


def _copy(observation: Any) -> Any:
    if type(observation) is int:
        return observation
    return observation.copy() if type(observation) is np.ndarray else copy.deepcopy(observation)
