"""How the output of a policy network becomes an action, for a population of learners.

Arrays have axes (learner, sample, entry). A discrete action has one entry, its index.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from agentlab.learners.loss import Loss
from agentlab.protocol import Floats


@dataclass(frozen=True)
class Categorical:
    space: spaces.Discrete[Any]

    hold = 1

    @property
    def width(self) -> int:
        return int(self.space.n)

    def std_rows(self, features: int) -> int:
        return 0

    def noise(self, rng: np.random.Generator, shape: Sequence[int], rows: int) -> Floats:
        return rng.gumbel(size=(*shape, self.width)).astype(np.float32)

    def sample(self, output: Tensor, features: Tensor, log_std: Tensor, noise: Floats) -> Any:
        return (output.numpy() + noise).argmax(axis=2, keepdims=True)

    def mode(self, output: Tensor) -> Any:
        return output.numpy().argmax(axis=2, keepdims=True)

    def for_environment(self, actions: Any) -> Sequence[Any]:
        return list(actions.ravel() + self.space.start)

    def at(self, output: Tensor, features: Tensor, log_std: Tensor, actions: Tensor) -> _Discrete:
        # Torch vectorises over the axes after the normalised one, and actions are few.
        log_policy = output.mT.log_softmax(1).mT
        return _Discrete(log_policy.gather(2, actions)[..., 0], log_policy, actions)


@dataclass(frozen=True)
class _Discrete:
    log_probability: Tensor
    log_policy: Tensor
    actions: Tensor

    def backward(self, loss: Loss, of_taken: Tensor, share: float, of_log_std: Tensor) -> Tensor:
        spread = torch.zeros_like(self.log_policy).scatter_(2, self.actions, of_taken[..., None])
        return loss.of_logits(self.log_policy, spread, share)


@dataclass(frozen=True)
class Gaussian:
    """The noise is a random linear function of some features. With state-dependent exploration
    (gSDE), they are the policy's last hidden layer. Without it, there is one, which is always 1."""

    space: spaces.Box
    state_dependent: bool = False
    hold: int = 1
    """For how many steps that function is kept."""

    @property
    def width(self) -> int:
        return int(self.space.low.size)

    def std_rows(self, features: int) -> int:
        return features if self.state_dependent else 1

    def noise(self, rng: np.random.Generator, shape: Sequence[int], rows: int) -> Floats:
        return rng.standard_normal((*shape, rows, self.width), np.float32)

    def sample(self, output: Tensor, features: Tensor, log_std: Tensor, noise: Floats) -> Any:
        weights = noise * np.exp(log_std.numpy())[:, None]
        if self.state_dependent:
            weights = features.numpy()[:, :, None] @ weights
        return output.numpy() + weights[:, :, 0]

    def mode(self, output: Tensor) -> Any:
        return output.numpy()

    def for_environment(self, actions: Any) -> Sequence[Any]:
        shaped = actions.reshape(-1, *self.space.shape)
        return list(np.minimum(np.maximum(shaped, self.space.low), self.space.high))

    def at(self, output: Tensor, features: Tensor, log_std: Tensor, actions: Tensor) -> _Normal:
        squares = features.square() if self.state_dependent else torch.ones(*actions.shape[:2], 1)
        parts, deviation = (2 * log_std).exp(), actions - output
        variance = torch.bmm(squares, parts) + 1e-6 * self.state_dependent
        log_probability = (deviation.square() / variance + variance.log()).sum(2) / -2
        return _Normal(log_probability, deviation, variance, squares, parts)


@dataclass(frozen=True)
class _Normal:
    log_probability: Tensor
    """Up to a constant."""
    deviation: Tensor
    variance: Tensor
    squares: Tensor
    parts: Tensor

    def backward(self, loss: Loss, of_taken: Tensor, share: float, of_log_std: Tensor) -> Tensor:
        of_mean, of_variance = loss.of_gaussian(self.deviation, self.variance, of_taken, share)
        of_log_std.copy_(torch.bmm(of_variance.mT, self.squares).mT * (2 * self.parts))
        return of_mean
