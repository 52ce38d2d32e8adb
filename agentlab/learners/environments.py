"""The environments of a population of learners, stepped together, as a `VecNormalize` would."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agentlab.gym.flattening import encoded
from agentlab.gym.interventions import Env
from agentlab.protocol import Array, Floats


@dataclass(frozen=True)
class Normalisation:
    columns: tuple[bool, ...]
    """Which entries of an encoded observation are normalised."""
    rewards: bool
    clip_obs: float
    clip_reward: float
    gamma: float
    epsilon: float


class Moments:
    """A running mean and variance for each learner. Arrays have axes (learner, copy, entry)."""

    def __init__(self, learners: int, entries: int) -> None:
        self.mean, self.variance = np.zeros((learners, 1, entries)), np.ones((learners, 1, entries))
        self._count = 1e-4

    def update(self, batch: Floats) -> None:
        self._count += batch.shape[1]
        before = batch - self.mean
        self.mean = self.mean + before.sum(axis=1, keepdims=True) / self._count
        excess = before * (batch - self.mean) - self.variance
        self.variance = self.variance + excess.sum(axis=1, keepdims=True) / self._count


def standardised(features: Floats, mean: Floats, variance: Floats, how: Normalisation) -> Floats:
    scaled = (features - mean) / np.sqrt(variance + how.epsilon)
    clipped = np.minimum(np.maximum(scaled, -how.clip_obs), how.clip_obs)
    return (clipped if all(how.columns) else np.where(how.columns, clipped, features)).astype("f4")


class Transition(NamedTuple):
    """Arrays have axes (learner, copy), and then the entries of an observation."""

    features: Floats
    """What the next action is chosen on, which after an episode's end is the next one's start."""
    rewards: Floats
    ended: Array
    cut_short: tuple[Array, Floats] | None
    """If a time limit ended any episode: which ones, and their last observations."""


class Environments:
    def __init__(self, envs: Sequence[Sequence[Env]], normalisation: Normalisation | None) -> None:
        self._envs = [env for copies in envs for env in copies]
        self._shape, self._space = (len(envs), len(envs[0])), self._envs[0].observation_space
        self._how, self._returns = normalisation, np.zeros((*self._shape, 1))
        self.observed = Moments(len(envs), len(normalisation.columns) if normalisation else 0)
        self._earned = Moments(len(envs), 1)

    def reset(self, seeds: Sequence[int]) -> Floats:
        first = [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        return self._normalised(self._encoded(first), learn=True)

    def step(self, actions: Sequence[Any]) -> Transition:
        steps = [env.step(action) for env, action in zip(self._envs, actions, strict=True)]
        observations, paid, terminated, truncated, _ = zip(*steps, strict=True)
        rewards = np.array(paid, np.float32).reshape(self._shape)
        # Encoded before any reset, which may overwrite the array that an environment returned.
        last = features = self._encoded(observations)
        ended, limited = np.logical_or(terminated, truncated), None
        if len(over := ended.nonzero()[0]):
            starts = [self._envs[i].reset()[0] for i in over]
            features = last.copy()
            features.reshape(len(ended), -1)[over] = encoded(self._space, starts)
            limited = (ended & np.logical_not(terminated)).reshape(self._shape)
        features, ended = self._normalised(features, learn=True), ended.reshape(self._shape)
        cut_short = None
        if limited is not None and limited.any():
            cut_short = limited, self._normalised(last)
        return Transition(features, self._scaled(rewards, ended), ended, cut_short)

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _encoded(self, observations: Sequence[Any]) -> Floats:
        return encoded(self._space, observations).reshape(*self._shape, -1)

    def _normalised(self, features: Floats, learn: bool = False) -> Floats:
        if not (self._how and any(self._how.columns)):
            return features
        if learn:
            self.observed.update(features)
        return standardised(features, self.observed.mean, self.observed.variance, self._how)

    def _scaled(self, rewards: Floats, ended: Array) -> Floats:
        if not ((how := self._how) and how.rewards):
            return rewards
        self._returns = self._returns * how.gamma + rewards[..., None]
        self._earned.update(self._returns)
        self._returns[ended] = 0
        scaled = rewards / np.sqrt(self._earned.variance[..., 0] + how.epsilon)
        return np.minimum(np.maximum(scaled, -how.clip_reward), how.clip_reward).astype(np.float32)
