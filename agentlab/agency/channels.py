"""Mutual information and capacity of channels, which have the axes (channel, input, output)."""

import numpy as np

from agentlab.protocol import Floats

TOLERANCE = 1e-10
"""A capacity is at most this many nats below the truth, and never above it."""
_BLAHUT_ARIMOTO_STEPS = 8
_NEWTON_STEPS = 200
_FIRST_INPUTS = 32
_TINY = 1e-300


class _Channels:
    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self.entropies: Floats = -(rows * np.log(np.maximum(rows, _TINY))).sum(axis=2)

    def outputs(self, inputs: Floats) -> Floats:
        outputs: Floats = np.maximum(inputs[:, None] @ self.rows, _TINY)
        return outputs

    def divergences(self, inputs: Floats) -> Floats:
        """From each input's row to the outputs' distribution. The capacity lies between their
        mean, which is the mutual information, and their maximum."""
        surprise: Floats = -(self.rows @ np.log(self.outputs(inputs)).mT)[..., 0]
        return surprise - self.entropies


def information(channels: Floats, inputs: Floats) -> Floats:
    """I(input; output) in nats, with `inputs` the distribution for each channel."""
    nats: Floats = np.vecdot(inputs, _Channels(channels).divergences(inputs))
    return np.maximum(nats, 0)


def capacity(channels: Floats) -> Floats:
    """The greatest mutual information of each channel, to within `TOLERANCE`.

    Blahut-Arimoto settles symmetric channels at once, but needs millions of steps where rows are
    nearly equal. So Newton's method finishes, on a growing set of the most promising inputs, until
    Blahut-Arimoto's own upper bound meets the lower.
    """
    whole = _Channels(channels)
    inputs = np.full(channels.shape[:2], 1 / channels.shape[1])
    for _ in range(_BLAHUT_ARIMOTO_STEPS):
        promise = whole.divergences(inputs)
        if (_gap(inputs, promise) <= TOLERANCE).all():
            return information(channels, inputs)
        inputs = inputs * np.exp(promise)
        inputs /= inputs.sum(axis=1, keepdims=True)
    size, tried = _FIRST_INPUTS, np.zeros(inputs.shape, dtype=bool)
    while len(left := np.flatnonzero(_gap(inputs, whole.divergences(inputs)) > TOLERANCE)):
        if tried[left].all():
            raise ArithmeticError(f"a channel's capacity did not converge to {TOLERANCE} nats")
        promise = np.where(tried, np.inf, whole.divergences(inputs))[left]
        chosen = left[:, None], np.argsort(-promise)[:, :size]
        inputs[left] = 0
        inputs[chosen], tried[chosen] = _newton(_Channels(channels[chosen])), True
        size += size // 2
    return information(channels, inputs)


def _gap(inputs: Floats, divergences: Floats) -> Floats:
    gap: Floats = divergences.max(axis=1) - np.vecdot(inputs, divergences)
    return gap


def _newton(channels: _Channels) -> Floats:
    """The best input distributions, by a primal-dual interior-point method."""
    count, size = channels.rows.shape[:2]
    slack: Floats = np.ones((count, size))
    inputs: Floats = slack / size
    for _ in range(_NEWTON_STEPS):
        divergences = channels.divergences(inputs)
        gap = _gap(inputs, divergences)[:, None]
        if not (moving := gap > TOLERANCE / 2).any():
            break
        barrier = 0.1 * np.maximum(gap, TOLERANCE) / size
        curvature = (channels.rows / channels.outputs(inputs)) @ channels.rows.mT
        curvature += np.eye(size) * (slack / inputs)[:, None]
        pull = divergences - np.vecdot(inputs, divergences)[:, None] + barrier / inputs
        free, level = np.linalg.solve(curvature, np.stack([pull, np.ones_like(pull)], 2)).T
        step = (free - level * free.sum(axis=0) / level.sum(axis=0)).T * moving
        slack = _advance(slack, (barrier / inputs - slack - slack * step / inputs) * moving)
        inputs = _advance(inputs, step)
        inputs /= inputs.sum(axis=1, keepdims=True)
    return inputs


def _advance(point: Floats, step: Floats) -> Floats:
    """As much of `step` as keeps `point` well above zero."""
    moved: Floats = point + step / np.maximum((-step / point).max(axis=1, keepdims=True) / 0.95, 1)
    return moved
