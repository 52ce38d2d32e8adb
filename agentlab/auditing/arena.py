"""The environment of an audit: its copies under any setting of the mechanisms, and episodes."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from agentlab.auditing.policies import Actor, Moment
from agentlab.errors import InputError
from agentlab.gym.declaration import OUTCOME, REWARD, Declaration, Echo
from agentlab.gym.interventions import Env, Intervened
from agentlab.gym.maker import Maker
from agentlab.protocol import Named, Setting
from agentlab.runs.seeds import derive

OBSERVATION, START = "Observation", "Start"
"""Mechanisms that an audit sets, and that are not variables of its graph."""


@dataclass(frozen=True)
class Arena:
    maker: Maker
    declared: Declaration
    limit: int | None
    """The cap on episodes, if the environment has none."""
    rewards: tuple[float, float] = (0, 1)
    echo: Echo | None = None

    def dial(self, name: str, level: int) -> Named:
        return Named(name, str(self.declared.mechanisms[name].values[level]))

    def make(self, setting: Setting, seed: int) -> Env:
        parameters, changes = {}, {}
        for variable, mechanism in setting.items():
            assert isinstance(mechanism, Named)
            if mechanism.value is None:
                changes[variable] = mechanism.name
            elif variable != START:
                level = int(mechanism != self.dial(mechanism.name, 0))
                parameters[mechanism.name] = self.declared.mechanisms[mechanism.name].values[level]
        env = self.maker.make(parameters)
        if isinstance(start := setting.get(START), Named):
            env = _SameStart(env, derive(START, start.value), seed)
        env = Intervened(
            env,
            actions=changes.get(OUTCOME),
            reward=changes.get(REWARD),
            parts={part: changes[part] for part in self.declared.rewards if part in changes},
            observation=changes.get(OBSERVATION),
            rewards=self.rewards,
            echo=self.echo,
            limit=self.limit,
            seed=derive(seed, "interventions"),
        )
        env.reset(seed=seed)
        env.action_space.seed(derive(seed, "actions"))
        return env


class _SameStart(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds fixed whatever `reset` draws, such as a task. The noise of the steps still varies."""

    def __init__(self, env: Env, start: int, seed: int) -> None:
        super().__init__(env)
        self._start, self._noise = start, np.random.default_rng(seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        begun = self.env.reset(seed=self._start, options=options)
        self.unwrapped.np_random = self._noise
        return begun


@dataclass(frozen=True)
class Step:
    moment: Moment
    """What the action was chosen on."""
    action: Any
    reward: SupportsFloat
    after: Any
    info: Mapping[str, Any] = field(repr=False)


def episodes(env: Env, actor: Actor | None, seeds: Sequence[int]) -> Iterator[list[Step]]:
    """An episode for each seed. Without an actor, actions are uniformly random."""
    reward = None
    for seed in seeds:
        steps: list[Step] = []
        moment, over = Moment(copy.deepcopy(env.reset(seed=seed)[0]), reward, first=True), False
        while not over:
            action = actor.act(moment) if actor else env.action_space.sample()
            try:
                observation, paid, terminated, truncated, info = env.step(action)
            except Exception as error:
                raise InputError(f"the environment raised {error!r}") from error
            # An environment may go on to change the array that it has returned.
            observation, reward, over = (
                copy.deepcopy(observation),
                float(paid),
                terminated or truncated,
            )
            steps.append(Step(moment, action, reward, observation, info))
            moment = Moment(observation, reward)
        yield steps
