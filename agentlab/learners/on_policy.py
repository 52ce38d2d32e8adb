"""PPO and A2C for a population of independent learners, on any Gymnasium environment.

The procedure and the names of its settings are Stable-Baselines3's. Learners share no parameter,
statistic or random stream.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agentlab.gym.interventions import Env
from agentlab.learners.distributions import Categorical, Gaussian
from agentlab.learners.environments import Environments, Moments, Normalisation
from agentlab.learners.isolation import one_thread
from agentlab.learners.loss import Loss, normalised
from agentlab.learners.networks import Activation, Layer, Parameters, backward, forward
from agentlab.learners.optimisers import Adam, Networks, RMSprop
from agentlab.protocol import Floats

type Schedule = Callable[[float], float]
"""A value for each share of the training that remains."""
type Generators = Sequence[np.random.Generator]
"""One for each learner."""


class Rollout(NamedTuple):
    """Arrays have axes (learner, sample), and then any entries."""

    features: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor


@dataclass(frozen=True)
class OnPolicy:
    policy_widths: tuple[int, ...]
    value_widths: tuple[int, ...]
    """Of the two networks, from input to output."""
    activation: Activation
    distribution: Categorical | Gaussian
    ortho_init: bool
    log_std_init: float
    normalisation: Normalisation | None
    n_steps: int
    batch_size: int
    n_epochs: int
    gamma: float
    gae_lambda: float
    normalize_advantage: bool
    ent_coef: float
    vf_coef: float
    max_grad_norm: float
    optimiser: Adam | RMSprop
    learning_rate: Schedule
    clip_range: Schedule | None
    """None for A2C."""
    clip_range_vf: Schedule | None

    def train(
        self, envs: Sequence[Sequence[Env]], steps: int, seeds: Sequence[int]
    ) -> tuple[Parameters, Moments]:
        """Each learner has a seed and its own copies of an environment, and gets `steps` steps in
        all. Returns the weights, and the statistics of the observations."""
        rngs, copies = [np.random.default_rng(seed) for seed in seeds], len(envs[0])
        environments, size = Environments(envs, self.normalisation), self.n_steps * copies
        with one_thread(), torch.inference_mode():
            networks = self.networks(rngs)
            starts = [int(seed) for rng in rngs for seed in rng.integers(2**31, size=copies)]
            features = environments.reset(starts) if steps else np.empty(0)
            for done in range(size, steps + size, size):
                rollout, features = self.collect(networks.weights, environments, features, rngs)
                self.update(networks, rollout, 1 - done / steps, rngs)
        environments.close()
        return networks.weights, environments.observed

    def networks(self, rngs: Generators) -> Networks:
        """Untrained ones."""
        rows = self.distribution.std_rows(self.policy_widths[-2])
        networks = Networks(len(rngs), self.policy_widths, self.value_widths, self.optimiser, rows)
        weights = networks.weights
        weights.log_std.fill_(self.log_std_init)
        for learner, rng in enumerate(rngs):
            generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
            for layers, head in ((weights.policy, 0.01), (weights.value, 1.0)):
                for layer in layers:
                    gain = head if layer is layers[-1] else math.sqrt(2)
                    self._initialise(layer, learner, gain, generator)
        return networks

    def _initialise(self, layer: Layer, learner: int, gain: float, rng: torch.Generator) -> None:
        if self.ortho_init:
            torch.nn.init.orthogonal_(layer.weight[learner], gain, rng)
        else:
            bound = layer.weight.shape[1] ** -0.5
            for part in layer:
                part[learner].uniform_(-bound, bound, generator=rng)

    def collect(
        self, weights: Parameters, environments: Environments, features: Floats, rngs: Generators
    ) -> tuple[Rollout, Floats]:
        """`n_steps` steps of every environment, from `features`; and where they stop."""
        distribution, (learners, copies, _) = self.distribution, features.shape
        shape = math.ceil(self.n_steps / distribution.hold), copies
        noise = np.stack([distribution.noise(r, shape, weights.log_std.shape[1]) for r in rngs], 1)
        seen, chosen, rewards, ended = [features], [], [], []
        for step in range(self.n_steps):
            *_, below, output = self.outputs(weights.policy, torch.from_numpy(features))
            draw = noise[step // distribution.hold]
            chosen.append(distribution.sample(output, below, weights.log_std, draw))
            features, reward, over, cut_short = environments.step(
                distribution.for_environment(chosen[-1])
            )
            if cut_short:  # the rest of the episode is worth what the critic says
                which, last = cut_short
                worth = self.outputs(weights.value, torch.from_numpy(last))[-1][..., 0].numpy()
                reward = reward + self.gamma * which * worth
            seen.append(features)
            rewards.append(reward)
            ended.append(over)
        inputs, actions = (torch.from_numpy(np.concatenate(x, axis=1)) for x in (seen, chosen))
        values = self.outputs(weights.value, inputs)[-1][..., 0]
        advantages = self._advantages(
            np.array(rewards), values.numpy().reshape(learners, -1, copies).swapaxes(0, 1), ended
        )
        inputs, values = inputs[:, :-copies], values[:, :-copies]
        *_, below, output = self.outputs(weights.policy, inputs)
        before = distribution.at(output, below, weights.log_std, actions).log_probability
        return Rollout(inputs, actions, before, values, advantages, advantages + values), features

    def outputs(self, layers: Sequence[Layer], inputs: Tensor) -> list[Tensor]:
        """The inputs, and then each layer's output."""
        return [inputs, *forward(layers, inputs, self.activation)]

    def _advantages(self, rewards: Floats, values: Floats, ended: Sequence[Floats]) -> Tensor:
        """Generalised advantage estimates. Arguments have axes (step, learner, copy)."""
        discount = self.gamma * np.logical_not(np.asarray(ended))
        advantages = rewards + discount * values[1:] - values[:-1]
        decay = self.gae_lambda * discount
        for step in reversed(range(len(rewards) - 1)):
            advantages[step] += decay[step] * advantages[step + 1]
        return torch.from_numpy(advantages.astype(np.float32)).transpose(0, 1).flatten(1)

    def update(
        self, networks: Networks, rollout: Rollout, remaining: float, rngs: Generators
    ) -> None:
        clips = (clip and clip(remaining) for clip in (self.clip_range, self.clip_range_vf))
        loss, rate = Loss(self.ent_coef, self.vf_coef, *clips), self.learning_rate(remaining)
        weights, gradient, activation = networks.weights, networks.gradient, self.activation
        for inputs, actions, before, guessed, advantages, returns in self._batches(rollout, rngs):
            share = 1 / inputs.shape[1]
            policy = self.outputs(weights.policy, inputs)
            now = self.distribution.at(policy[-1], policy[-2], weights.log_std, actions)
            of_taken = loss.of_log_probability(now.log_probability, before, advantages, share)
            of_output = now.backward(loss, of_taken, share, gradient.log_std)
            backward(weights.policy, policy[1:], of_output, gradient.policy, inputs, activation)

            value = forward(weights.value, inputs, activation)
            of_value = loss.of_value(value[-1][..., 0], returns, share, guessed)
            backward(weights.value, value, of_value[..., None], gradient.value, inputs, activation)
            networks.step(rate, self.max_grad_norm)

    def _batches(self, rollout: Rollout, rngs: Generators) -> Iterator[Rollout]:
        """The minibatches of every epoch."""
        if (size := rollout.values.shape[1]) <= self.batch_size:  # so the order does not matter
            yield from [self._with_normalised_advantages(rollout)] * self.n_epochs
            return
        learners = torch.arange(len(rngs))[:, None]
        for _ in range(self.n_epochs):
            order = torch.from_numpy(np.stack([rng.permutation(size) for rng in rngs]))
            parts = (torch.split(part[learners, order], self.batch_size, 1) for part in rollout)
            for batch in zip(*parts, strict=True):
                yield self._with_normalised_advantages(Rollout(*batch))

    def _with_normalised_advantages(self, batch: Rollout) -> Rollout:
        if not self.normalize_advantage or (size := batch.values.shape[1]) == 1:
            return batch
        return batch._replace(advantages=normalised(batch.advantages, 1 / size, size))
