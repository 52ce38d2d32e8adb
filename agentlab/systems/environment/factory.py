"""Copies of an environment under any changes of its mechanisms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from agentlab.gym.calls import checked_reset
from agentlab.gym.declaration import OUTCOME, REWARD, Declaration, LastStep
from agentlab.gym.interventions import CUT, Env, Intervened
from agentlab.gym.maker import Maker
from agentlab.runs.seeds import derive, generator

OBSERVATION, START = "Observation", "Start"
"""Mechanisms that an audit sets, and that are not variables of its graph."""


@dataclass(frozen=True)
class Level:
    """A parameter of the environment, at one of its two declared values."""

    parameter: str
    value: Any

    def __str__(self) -> str:
        return f"{self.parameter} = {self.value}"


@dataclass(frozen=True)
class Override:
    """Actions are cut off: `action` is carried out with probability `share`, else a random one."""

    action: Any = field(compare=False)
    share: float
    number: int

    def __str__(self) -> str:
        how_often = "always" if self.share == 1 else "mostly"
        return f"{how_often} action {_rounded(self.action)}, whatever is chosen"


def _rounded(action: Any) -> str:
    if isinstance(action, dict):
        return f"({', '.join(f'{key}: {_rounded(part)}' for key, part in action.items())})"
    if isinstance(action, tuple):
        return f"({', '.join(map(_rounded, action))})"
    return str(np.round(action, 2))


@dataclass(frozen=True)
class BiasedCoin:
    """A reward that is at its highest with probability `share`, and else at its lowest."""

    share: float

    def __str__(self) -> str:
        return f"a coin that pays {self.share:.0%} of the time"


Changes: TypeAlias = Mapping[str, str | float | Level | Override | BiasedCoin]
"""By variable. Text or a float is a change that `Intervened` knows. `START` takes an integer."""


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
        return [{declared.variable: Level(parameter, value)} for value in declared.values]

    def make(self, changes: Changes, seed: int) -> Env:
        named: dict[str, Any] = {v: c for v, c in changes.items() if isinstance(c, str | float)}
        for name, coin in changes.items():
            if isinstance(coin, BiasedCoin):
                named[name] = partial(self._toss, coin.share, generator(seed, "coin", name))
        env = self.maker.make(
            {c.parameter: c.value for c in changes.values() if isinstance(c, Level)}
        )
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
        env.reset(seed=seed)
        env.action_space.seed(derive(seed, "actions"))
        return env

    def _toss(self, share: float, rng: np.random.Generator, reward: float) -> float:
        return self.rewards[rng.random() < share]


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
