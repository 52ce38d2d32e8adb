"""Retrain a PPO or A2C checkpoint many times at once, with the batched learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agentlab.gym.flattening import encoded
from agentlab.gym.interventions import MakeEnv
from agentlab.learners.environments import Moments, standardised
from agentlab.learners.networks import Layer, Parameters
from agentlab.learners.on_policy import OnPolicy
from agentlab.protocol import Floats, Moment


@dataclass(frozen=True)
class Member:
    """One trained learner of a population, as a policy."""

    learner: OnPolicy
    space: spaces.Space[Any]
    layers: Sequence[Layer]
    log_std: torch.Tensor
    moments: tuple[Floats, Floats]
    """The mean and variance of the observations that it trained on."""
    deterministic: bool

    window = 1

    @classmethod
    def of(
        cls,
        learner: OnPolicy,
        space: spaces.Space[Any],
        weights: Parameters,
        observed: Moments,
        position: int,
        deterministic: bool,
    ) -> Member:
        one = slice(position, position + 1)
        layers = [Layer(layer.weight[one], layer.bias[one]) for layer in weights.policy]
        moments = observed.mean[one], observed.variance[one]
        return cls(learner, space, layers, weights.log_std[one], moments, deterministic)

    @property
    def sampling(self) -> Member:
        return replace(self, deterministic=False)

    def start(self) -> None:
        return None

    def step(self, states: Sequence[None], moments: Sequence[Moment]) -> Sequence[Any]:
        features = encoded(self.space, [moment.observation for moment in moments])[None]
        if how := self.learner.normalisation:
            features = standardised(features, *self.moments, how)
        *_, below, output = self.learner.outputs(self.layers, torch.from_numpy(features))
        distribution = self.learner.distribution
        if self.deterministic:
            return distribution.for_environment(distribution.mode(output))
        rng = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002 (the caller seeds it)
        noise = distribution.noise(rng, features.shape[:2], self.log_std.shape[1])
        return distribution.for_environment(distribution.sample(output, below, self.log_std, noise))


@dataclass(frozen=True)
class PopulationTraining:
    learner: OnPolicy
    copies: int
    """Of the environment, for each learner."""
    least: int
    """The steps of the shortest training."""
    batch_size: int
    """The most learners to train at once."""
    deterministic: bool

    def steps(self, multiplier: int) -> int:
        return self.least * multiplier

    def train(self, make_env: MakeEnv, multiplier: int, seed: int) -> Member:
        return self.train_many([make_env], multiplier, [seed])[0]

    def train_many(
        self, makers: Sequence[MakeEnv], multiplier: int, seeds: Sequence[int]
    ) -> list[Member]:
        envs = [[make() for _ in range(self.copies)] for make in makers]
        weights, observed = self.learner.train(envs, self.steps(multiplier), seeds)
        if not weights.flat.isfinite().all():
            raise FloatingPointError("a training diverged: its weights are not finite")
        space = envs[0][0].observation_space
        return [
            Member.of(self.learner, space, weights, observed, position, self.deterministic)
            for position in range(len(seeds))
        ]
