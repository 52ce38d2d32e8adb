"""Many independent actor-critic networks, with their optimiser, in one array.

The networks are Stable-Baselines3's `MlpPolicy` on a one-hot observation. They are evaluated once
per distinct observation. Gradients are written out by hand: with layers this small, autograd's
bookkeeping would cost more than the arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-5


class Layer(NamedTuple):
    weight: Tensor  # (learner, input, output)
    bias: Tensor  # (learner, 1, output)


def forward(layers: Sequence[Layer]) -> list[Tensor]:
    """Each layer's output for every context, with axes (learner, context, unit)."""
    outputs = [layers[0].weight + layers[0].bias]  # a one-hot input picks a row
    for layer in layers[1:]:
        outputs.append(torch.baddbmm(layer.bias, outputs[-1].tanh_(), layer.weight))
    return outputs


def backward(
    layers: Sequence[Layer], outputs: Sequence[Tensor], gradient: Tensor, into: Sequence[Layer]
) -> None:
    """Write `into` the gradient of each parameter, given that of the last of `outputs`."""
    for depth in range(len(layers) - 1, 0, -1):
        below = outputs[depth - 1]
        into[depth].weight.copy_(torch.bmm(below.mT, gradient))
        into[depth].bias.copy_(gradient.sum(1, keepdim=True))
        gradient = torch.bmm(gradient, layers[depth].weight.mT)
        gradient.addcmul_(gradient * below, below, value=-1)
    into[0].weight.copy_(gradient)
    into[0].bias.copy_(gradient.sum(1, keepdim=True))


class Networks:
    """A policy and a value network for each of `learners`. A row of `parameters` is one learner."""

    def __init__(self, learners: int, contexts: int, hidden: Sequence[int], actions: int) -> None:
        self._widths = [(contexts, *hidden, actions), (contexts, *hidden, 1)]
        size = sum((a + 1) * b for widths in self._widths for a, b in pairwise(widths))
        self.parameters, self._gradient, self._mean, self._square = torch.zeros(4, learners, size)
        self.policy, self.value = self._layers(self.parameters)
        self.policy_gradient, self.value_gradient = self._layers(self._gradient)
        self._steps = 0

    def _layers(self, flat: Tensor) -> list[list[Layer]]:
        networks: list[list[Layer]] = []
        for widths in self._widths:
            networks.append([])
            for inputs, outputs in pairwise(widths):
                block = flat[:, : (inputs + 1) * outputs].view(-1, inputs + 1, outputs)
                networks[-1].append(Layer(block[:, :inputs], block[:, inputs:]))
                flat = flat[:, (inputs + 1) * outputs :]
        return networks

    def step(self, learning_rate: float, max_norm: float) -> None:
        """Clip each learner's gradient by its own norm, then take one step of Adam."""
        gradient = self._gradient
        norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        gradient *= (max_norm / (norm + 1e-6)).clamp_(max=1)
        first, second = ADAM_BETAS
        self._steps += 1
        self._mean.lerp_(gradient, 1 - first)
        self._square.mul_(second).addcmul_(gradient, gradient, value=1 - second)
        correction = math.sqrt(1 - second**self._steps)
        # Some square-root kernels are far slower on exact zeros, and the floor is below rounding.
        scale = torch.clamp(self._square, min=1e-30, out=gradient).sqrt_()
        scale.add_(ADAM_EPSILON * correction)
        rate = learning_rate * correction / (1 - first**self._steps)
        self.parameters.addcdiv_(self._mean, scale, value=-rate)
