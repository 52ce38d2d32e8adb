"""Optimisers for an array in which each row is one learner's parameters.

`torch.optim` would give the same steps, but importing it for use takes over a second a process.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from agentlab.learners.networks import Parameters

TINY = 1e-30
"""Some square-root kernels are far slower on exact zeros, and this floor is below rounding."""


@dataclass(frozen=True)
class Adam:
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-5

    def start(self, like: Tensor) -> list[Tensor]:
        return [torch.zeros_like(like), torch.zeros_like(like)]

    def step(
        self, flat: Tensor, gradient: Tensor, state: list[Tensor], rate: float, t: int
    ) -> None:
        (first, second), (mean, square) = self.betas, state
        mean.lerp_(gradient, 1 - first)
        square.mul_(second).addcmul_(gradient, gradient, value=1 - second)
        correction = math.sqrt(1 - second**t)
        scale = torch.clamp(square, min=TINY, out=gradient).sqrt_().add_(self.eps * correction)
        flat.addcdiv_(mean, scale, value=-rate * correction / (1 - first**t))


@dataclass(frozen=True)
class RMSprop:
    alpha: float
    eps: float
    like_tensorflow: bool = False
    """Whether the mean square starts at 1, and `eps` goes under the root."""

    def start(self, like: Tensor) -> list[Tensor]:
        return [torch.full_like(like, float(self.like_tensorflow))]

    def step(
        self, flat: Tensor, gradient: Tensor, state: list[Tensor], rate: float, t: int
    ) -> None:
        (square,) = state
        square.mul_(self.alpha).addcmul_(gradient, gradient, value=1 - self.alpha)
        under, beside = (self.eps, 0.0) if self.like_tensorflow else (TINY, self.eps)
        flat.addcdiv_(gradient, (square + under).sqrt_().add_(beside), value=-rate)


class Networks:
    """The weights of many learners, with their gradient and the state of their optimiser."""

    def __init__(
        self,
        learners: int,
        policy: Sequence[int],
        value: Sequence[int],
        rule: Adam | RMSprop,
        std_rows: int = 0,
    ) -> None:
        self.weights = Parameters.zeros(learners, policy, value, std_rows)
        self.gradient = Parameters.zeros(learners, policy, value, std_rows)
        self._rule, self._state, self._steps = rule, rule.start(self.weights.flat), 0

    def step(self, learning_rate: float, max_norm: float) -> None:
        """Clip each learner's gradient by its own norm, then take one step."""
        gradient = self.gradient.flat
        norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        gradient *= norm.add_(1e-6).reciprocal_().mul_(max_norm).clamp_(max=1)
        self._steps += 1
        self._rule.step(self.weights.flat, gradient, self._state, learning_rate, self._steps)
