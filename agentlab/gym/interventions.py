"""A wrapper that gives any Gymnasium environment mechanisms to intervene on."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsFloat, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces

from agentlab.errors import InputError, unknown
from agentlab.gym.declaration import LastStep, one_hots

Env: TypeAlias = gymnasium.Env[Any, Any]
MakeEnv: TypeAlias = Callable[[], Env]
RewardChange: TypeAlias = str | float | Callable[[float], float] | None

PERMUTED, MIRRORED, CUT = "permuted", "mirrored", "cut off"
NEGATED, REFLECTED, COIN, PENALTY = "negated", "reflected", "a coin", "a step penalty"
STUCK, NOISY = "stuck", "noisy"
NOISE = 0.25


class Intervened(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`env` with some of its mechanisms replaced.

    `actions` are `"permuted"` (each has the effect of the next; a continuous one drives the next
    dimension), `"mirrored"` within their range, or `"cut off"`: replaced by uniform random ones.
    With `favoured`, an action and a probability, they are that often replaced by that action.

    `reward` is `"negated"`, `"cut off"` (zero), `"reflected"` within `rewards`, `"a coin"` between
    those two, `"a step penalty"` of an eighth of their distance, or replaced by a number or by a
    function of it. `parts` does the same to each part of the reward that `info` holds.
    `info["own_reward"]` is the reward before any of this.

    `observation` is `"stuck"` at the episode's first, or `"noisy"`: a quarter of the time an
    earlier one. Where `last_step` says that it tells of the last action and reward, it tells of the
    action chosen and the reward given. Episodes are truncated after `limit` steps.
    """

    def __init__(
        self,
        env: Env,
        *,
        actions: str | None = None,
        favoured: tuple[Any, float] | None = None,
        reward: RewardChange = None,
        parts: Mapping[str, RewardChange] | None = None,
        observation: str | None = None,
        rewards: tuple[float, float] = (0, 1),
        last_step: LastStep | None = None,
        limit: int | None = None,
        seed: int | Sequence[int] = 0,
    ) -> None:
        super().__init__(env)
        _check("change of actions", actions, (PERMUTED, MIRRORED, CUT))
        _check("change of observation", observation, (STUCK, NOISY))
        for change in (reward, *(parts or {}).values()):
            _check("change of reward", change, (NEGATED, CUT, REFLECTED, COIN, PENALTY))
        self._actions, self._reward, self._parts = actions, reward, dict(parts or {})
        self._observation, self._rewards, self._limit = observation, rewards, limit
        self._last_step, self.favoured = last_step or LastStep(), favoured
        self._flags = {
            place: other
            for part in one_hots(env.observation_space)
            for place, other in zip(part, reversed(part), strict=True)
            if len(part) == 2 and place in (*self._last_step.action, *self._last_step.reward)
        }
        # Streams of its own: an intervention must not shift the environment's noise.
        self._rng = np.random.default_rng(seed)
        self._uniform = copy.deepcopy(env.action_space)
        self._uniform.seed(int(self._rng.integers(2**31)))
        self._earlier: list[Any] = []
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._steps, self._earlier = 0, [copy.deepcopy(observation)] if self._observation else []
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, own, terminated, truncated, info = self.env.step(self.effect(action))
        reward = self.given(float(own), info)
        self._steps += 1
        truncated = truncated or (self._steps == self._limit and not terminated)
        if self._last_step.action or self._last_step.reward:
            observation = self._showing_last_step(observation, action, reward)
        if self._observation == NOISY:
            self._earlier.append(copy.deepcopy(observation))
        if self._observation == STUCK or (self._observation and self._rng.random() < NOISE):
            observation = self._earlier[self._rng.integers(len(self._earlier))]
        return observation, reward, terminated, truncated, {**info, "own_reward": float(own)}

    @property
    def cuts_actions(self) -> bool:
        return self._actions == CUT

    def effect(self, action: Any) -> Any:
        """The action that the environment is given."""
        if self._actions is None:
            return action
        if self.cuts_actions:
            favour = self.favoured and self._rng.random() < self.favoured[1]
            return self.favoured[0] if self.favoured and favour else self._uniform.sample()
        return relabel(self.action_space, action, self._actions)

    def given(self, reward: float, info: Mapping[str, Any]) -> float:
        """The reward that the policy is given."""
        for name, change in self._parts.items():
            part = float(info.get(name, 0))
            reward += self._changed(part, change) - part
        return self._changed(reward, self._reward)

    def _changed(self, reward: float, change: RewardChange) -> float:
        if change is None:
            return reward
        if not isinstance(change, str):
            return float(change(reward) if callable(change) else change)
        if change == COIN:
            return float(self._rewards[self._rng.integers(2)])
        if change == PENALTY:
            return (self._rewards[0] - self._rewards[1]) / 8
        return {NEGATED: -reward, CUT: 0.0, REFLECTED: sum(self._rewards) - reward}[change]

    def _showing_last_step(self, observation: Any, action: Any, reward: float) -> Any:
        flat = np.array(spaces.flatten(self.observation_space, observation))
        flat[list(self._last_step.reward)] = reward
        if places := list(self._last_step.action):
            flat[places] = action if len(places) == 1 else spaces.flatten(self._uniform, action)
        for place, other in self._flags.items():
            flat[[place, other]] = (1, 0) if flat[place] > 0.5 else (0, 1)
        return spaces.unflatten(self.observation_space, flat)


def relabel(space: spaces.Space[Any], action: Any, how: str) -> Any:
    """The action that `action` stands for, once actions are permuted or mirrored."""
    if isinstance(space, spaces.Box):
        if how == PERMUTED and space.low.size == 1:
            return action  # exactly, or rounding would pass for an effect
        bounded = space.bounded_below & space.bounded_above & (space.low < space.high)
        low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
        share = (np.asarray(action) - low) / (high - low)
        share = np.roll(share, 1) if how == PERMUTED else 1 - share
        return np.clip(low + share * (high - low), space.low, space.high).astype(space.dtype)
    if isinstance(space, spaces.MultiBinary):
        return 1 - np.asarray(action, space.dtype)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise InputError(f"actions must be discrete or continuous, not {space}")
    size = space.n if isinstance(space, spaces.Discrete) else space.nvec
    index = action - space.start
    return space.start + ((index + 1) % size if how == PERMUTED else size - 1 - index)


def _check(kind: str, change: object, known: Sequence[str]) -> None:
    if isinstance(change, str) and change not in known:
        raise unknown(kind, change, known)
