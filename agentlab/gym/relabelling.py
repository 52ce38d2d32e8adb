"""One-to-one maps of an action space onto itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.protocol import Array

PERMUTED, MIRRORED = "permuted", "mirrored"

type Relabelling = Callable[[Any], Any]


def relabelling(space: spaces.Space[Any], how: str) -> Relabelling:
    """From an action to the one that it stands for. All that depends only on the space is worked
    out here, since the result is called at every step."""
    if isinstance(space, spaces.Dict):
        named = {key: relabelling(part, how) for key, part in space.items()}
        return lambda action: {key: part(action[key]) for key, part in named.items()}
    if isinstance(space, spaces.Tuple):
        parts = [relabelling(part, how) for part in space]
        return lambda action: tuple(part(a) for part, a in zip(parts, action, strict=True))
    if isinstance(space, spaces.Box):
        return _within_box(space, how)
    if isinstance(space, spaces.MultiBinary):
        return lambda action: 1 - np.asarray(action, space.dtype)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise InputError(f"actions must be discrete, continuous, or a Dict or Tuple, not {space}")
    size, start = space.n if isinstance(space, spaces.Discrete) else space.nvec, space.start
    if how == PERMUTED:
        return lambda action: start + (action - start + 1) % size
    ends = 2 * start + size - 1
    return lambda action: ends - action


def _within_box(box: spaces.Box, how: str) -> Relabelling:
    exact = np.float64 if np.issubdtype(box.dtype, np.floating) else np.int64
    low, high = box.low.ravel().astype(exact), box.high.ravel().astype(exact)
    move = (_permuting if how == PERMUTED else _mirroring)(
        low, high, box.bounded_below.ravel(), box.bounded_above.ravel()
    )
    dtype, shape = box.dtype, box.shape

    def relabelled(action: Any) -> Any:
        moved = move(np.asarray(action, exact).ravel())
        return np.minimum(np.maximum(moved, low), high).astype(dtype).reshape(shape)

    return relabelled


def _mirroring(low: Array, high: Array, below: Array, above: Array) -> Relabelling:
    """A range is reversed about its middle, and a line about 0. A half-line has no such reversal,
    so there the unit intervals from its end change places in pairs."""
    ends = np.where(below & above, low, 0) + np.where(below & above, high, 0)
    if not (half := below != above).any():
        return lambda action: ends - action
    end, inwards = _ends(low, high, below, above)

    def mirrored(action: Array) -> Any:
        odd = (action - end) * inwards // 1 % 2
        return np.where(half, action + inwards * (1 - 2 * odd), ends - action)

    return mirrored


def _permuting(low: Array, high: Array, below: Array, above: Array) -> Relabelling:
    """Each dimension drives the next whose range has the same form: an interval, a half-line, a
    line, or as many whole numbers. One that has no such other is left exactly as it is, or
    rounding would pass for an effect."""
    end, inwards = _ends(low, high, below, above)
    width = np.where(below & above, high, 0) - np.where(below & above, low, 0)
    whole = np.issubdtype(low.dtype, np.integer)
    forms = np.stack([below.astype(int) + above, width if whole else width > 0], axis=1)
    source = np.arange(len(low))
    for form in np.unique(forms, axis=0):
        alike = np.flatnonzero((forms == form).all(axis=1))
        source[alike] = np.roll(alike, 1)
    scale = inwards * inwards[source]
    if not whole:
        scale = scale * np.divide(width, width[source], out=np.ones(len(low)), where=width > 0)
    shift = end - scale * end[source]
    return lambda action: scale * action[source] + shift


def _ends(low: Array, high: Array, below: Array, above: Array) -> tuple[Array, Array]:
    """Where each range starts, and the direction in which it runs from there."""
    return np.where(below, low, np.where(above, high, 0)), np.where(above & ~below, -1, 1)
