"""Copies of an environment under any changes of its mechanisms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from agentlab.gym.calls import checked_reset, checked_step
from agentlab.gym.declaration import (
    END,
    OBSERVATION,
    OUTCOME,
    REWARD,
    START,
    Declaration,
    LastStep,
)
from agentlab.gym.flattening import flattened
from agentlab.gym.interventions import CUT, Env, Intervened
from agentlab.gym.maker import Maker
from agentlab.gym.variables import Variables
from agentlab.runs.seeds import derive, generator
from agentlab.systems.environment.changes import (
    BiasedCoin,
    Changes,
    Clamp,
    Imitation,
    Level,
    Misreport,
    Override,
    SameEnd,
    physical,
)


@dataclass(frozen=True)
class EnvFactory:
    maker: Maker
    declared: Declaration
    limit: int | None
    """The cap on episodes, if the environment has none."""
    rewards: tuple[float, float] = (0, 1)
    last_step: LastStep | None = None

    def levels(self, parameter: str) -> list[Changes]:
        declared = self.declared.mechanisms[parameter]
        pairs = zip(declared.values, declared.about, strict=True)
        return [{declared.variable: Level(parameter, value, about)} for value, about in pairs]

    def make(self, changes: Changes, seed: int, reading: bool = False) -> Env:
        """If `reading`, `info` also holds the values of the declared variables."""
        named: dict[str, Any] = {v: c for v, c in changes.items() if isinstance(c, str | float)}
        for name, coin in changes.items():
            if isinstance(coin, BiasedCoin):
                named[name] = partial(
                    _toss, self.rewards, coin.share, generator(seed, "coin", name)
                )
        env = self.inner(changes, list(self.declared.variables) * reading)
        if isinstance(end := changes.get(END), SameEnd):
            own = physical(changes)
            others = [world for world in end.worlds if world != own]
            env = _SameEnd(env, [self.inner(world) for world in others], derive(seed, END))
        if START in changes:
            env = _SameStart(env, derive(START, changes[START]), seed)
        override = changes.get(OUTCOME)
        favoured = (override.action, override.share) if isinstance(override, Override) else None
        env = Intervened(
            env,
            actions=CUT if favoured else named.get(OUTCOME),
            favoured=favoured,
            reward=named.get(REWARD),
            parts={part: named[part] for part in self.declared.rewards if part in named},
            observation=named.get(OBSERVATION),
            rewards=self.rewards,
            last_step=self.last_step,
            limit=self.limit,
            seed=derive(seed, "interventions"),
        )
        if isinstance(imitation := changes.get(REWARD), Imitation):
            env = _Imitating(env, imitation)
        env.reset(seed=seed)
        env.action_space.seed(derive(seed, "actions"))
        return env

    def inner(self, changes: Changes, read: Sequence[str] = ()) -> Env:
        """The environment with only the changes to its parameters and its variables."""
        env = self.maker.make(
            {c.parameter: c.value for c in changes.values() if isinstance(c, Level)}
        )
        held = {name: c.value for name, c in changes.items() if isinstance(c, Clamp)}
        reported = {name: c for name, c in changes.items() if isinstance(c, Misreport)}
        if held or reported or read:
            return Variables(env, self.declared.variables, held, reported, read)
        return env


def _toss(sides: tuple[float, float], share: float, rng: np.random.Generator, _: float) -> float:
    return sides[rng.random() < share]


class _SameStart(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds fixed whatever `reset` draws, such as a task. The noise of the steps still varies."""

    def __init__(self, env: Env, start: int, seed: int) -> None:
        super().__init__(env)
        self._start, self._noise = start, np.random.default_rng(seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        begun = checked_reset(self.env, self._start, options)
        self.unwrapped.np_random = self._noise
        return begun


class _Imitating(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, imitation: Imitation) -> None:
        super().__init__(env)
        self._imitation = imitation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._due = self._imitation.rule(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        if isinstance(space := self.action_space, gymnasium.spaces.Discrete):
            gap = 1 - float(self._due[action - space.start])
        else:
            gap = min(float(np.abs(flattened(space, action) - self._due).sum()) / 2, 1)
        self._due = self._imitation.rule(observation)
        return observation, -self._imitation.cost * gap, terminated, truncated, info


class _SameEnd(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Steps `others` beside `env`, from the same seed, and ends the episode when any does."""

    def __init__(self, env: Env, others: Sequence[Env], seed: int) -> None:
        super().__init__(env)
        self._others, self._seeds = others, np.random.default_rng(seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = int(self._seeds.integers(2**31)) if seed is None else seed
        for other in self._others:
            checked_reset(other, seed, options)
        return checked_reset(self.env, seed, options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = checked_step(self.env, action)
        for other in self._others:
            _, _, over, cut_short, _ = checked_step(other, action)
            terminated, truncated = terminated or over, truncated or cut_short
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        for env in (self.env, *self._others):
            env.close()
