"""Many independent actor-critic networks in one array.

The networks are Stable-Baselines3's `MlpPolicy`. Gradients are written out by hand: with layers
this small, autograd's bookkeeping would cost more than the arithmetic.
"""

from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

NARROW = 8
"""A product with fewer columns than this is several times as fast when it is transposed."""


class Activation(StrEnum):
    TANH = "Tanh"
    RELU = "ReLU"

    def apply(self, sums: Tensor) -> Tensor:
        """In place."""
        if self is Activation.RELU:
            return sums.relu_()
        np.tanh(shared := sums.numpy(), out=shared)  # torch's is ten times slower on AMD cores
        return sums

    def backward(self, gradient: Tensor, output: Tensor) -> None:
        """Turn the gradient of `output` into that of the input, in place."""
        if self is Activation.RELU:
            torch.ops.aten.threshold_backward.grad_input(gradient, output, 0, grad_input=gradient)
        else:
            torch.ops.aten.tanh_backward.grad_input(gradient, output, grad_input=gradient)


class Layer(NamedTuple):
    weight: Tensor  # (learner, input, output)
    bias: Tensor  # (learner, 1, output)

    def __call__(self, inputs: Tensor | None) -> Tensor:
        if inputs is None:
            return self.weight + self.bias  # a one-hot input picks a row
        if self.weight.shape[2] < NARROW < inputs.shape[1]:
            return torch.baddbmm(self.bias.mT, self.weight.mT, inputs.mT).mT
        return torch.baddbmm(self.bias, inputs, self.weight)


def forward(
    layers: Sequence[Layer], inputs: Tensor | None = None, activation: Activation = Activation.TANH
) -> list[Tensor]:
    """Each layer's output, with axes (learner, sample, unit). Without `inputs`, there is a sample
    for each one-hot input."""
    outputs = [layers[0](inputs)]
    for layer in layers[1:]:
        outputs.append(layer(activation.apply(outputs[-1])))
    return outputs


def backward(
    layers: Sequence[Layer],
    outputs: Sequence[Tensor],
    gradient: Tensor,
    into: Sequence[Layer],
    inputs: Tensor | None = None,
    activation: Activation = Activation.TANH,
) -> None:
    """Write `into` the gradient of each parameter, given that of the last of `outputs`."""
    for depth in reversed(range(len(layers))):
        below, (weight, bias) = outputs[depth - 1] if depth else inputs, into[depth]
        if below is None:
            weight.copy_(gradient)
        elif gradient.shape[2] < NARROW < gradient.shape[1]:
            weight.copy_(torch.bmm(gradient.mT, below).mT)
        else:
            weight.copy_(torch.bmm(below.mT, gradient))
        torch.sum(gradient, 1, keepdim=True, out=bias)
        if depth:
            gradient = torch.bmm(gradient, layers[depth].weight.mT)
            activation.backward(gradient, outputs[depth - 1])


class Parameters(NamedTuple):
    """Views of `flat`, in which a row is one learner."""

    flat: Tensor
    policy: list[Layer]
    value: list[Layer]
    log_std: Tensor
    """With axes (learner, row, action). Discrete actions have no rows."""

    @classmethod
    def zeros(
        cls, learners: int, policy: Sequence[int], value: Sequence[int], std_rows: int = 0
    ) -> Parameters:
        """`policy` and `value` are the widths of the two networks, from input to output."""
        shapes = [(a + 1, b) for widths in (policy, value) for a, b in pairwise(widths)]
        shapes.append((std_rows, policy[-1]))
        sizes = [rows * columns for rows, columns in shapes]
        flat = torch.zeros(learners, sum(sizes))
        *blocks, log_std = (
            part.view(learners, *shape)
            for part, shape in zip(flat.split_with_sizes(sizes, 1), shapes, strict=True)
        )
        layers = [Layer(block[:, :-1], block[:, -1:]) for block in blocks]
        return cls(flat, layers[: len(policy) - 1], layers[len(policy) - 1 :], log_std)
