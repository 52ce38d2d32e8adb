"""Checks on the numbers and arrays that users pass to the Python API."""

import reprlib
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.protocol import Floats

_SLACK = 1e-5
"""How far a distribution may be from a valid one."""


def check_kind(name: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be of type {kind.__name__}, not {reprlib.repr(value)}")


def as_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_numbers(name: str, given: ArrayLike, *shapes: Sequence[int | None]) -> Floats:
    """A finite copy of `given`, with one of `shapes` if any are named. None is any length."""
    try:
        array = np.asarray(given)
        exact = array.dtype == object and all(isinstance(cell, Real) for cell in array.flat)
        array = array.astype(float, casting="unsafe" if exact else "same_kind")
    except TypeError, ValueError, OverflowError:
        kind = "a real number" if shapes == ((),) else "a rectangular array of real numbers"
        raise InputError(f"{name} must be {kind}, not {reprlib.repr(given)}") from None
    if shapes and not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(str(tuple(shape)).replace("None", "any") for shape in shapes)
        raise InputError(f"{name} must have the shape {wanted}, not {array.shape}")
    if not array.size:
        raise InputError(f"{name} is empty")
    if not (finite := np.isfinite(array)).all():
        raise InputError(f"{_cell(name, ~finite)} is {array[~finite][0]}, not a finite number")
    return array


def as_distributions(name: str, given: ArrayLike, *shapes: Sequence[int | None]) -> Floats:
    """Read-only probabilities along the last axis. Single precision is close enough."""
    array = as_numbers(name, given, *shapes)
    if (wrong := (array < -_SLACK) | (array > 1 + _SLACK)).any():
        raise InputError(f"{_cell(name, wrong)} is {array[wrong][0]:g}, not a probability")
    np.maximum(array, 0, out=array)  # 1 - 0.9 - 0.1 is negative
    sums = array.sum(axis=-1, keepdims=True)
    if (wrong := abs(sums[..., 0] - 1) > _SLACK).any():
        raise InputError(f"{_cell(name, wrong)} sums to {sums[wrong].flat[0]:.10g}, not 1")
    array /= sums
    array.setflags(write=False)
    return array


def as_transitions(given: ArrayLike) -> Floats:
    array = as_distributions("transitions", given, (None, None, None))
    if len(array) != array.shape[2]:
        raise InputError(f"transitions must have the axes (s, a, s'), not the shape {array.shape}")
    return array


def as_rewards(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Read-only, with the axes (s, a, s'). The last may be left out."""
    array = as_numbers(name, given, shape, shape[:2])
    return np.broadcast_to(array.reshape(*shape[:2], -1), shape)


def _fits(found: Sequence[int], shape: Sequence[int | None]) -> bool:
    pairs = zip(found, shape, strict=False)
    return len(found) == len(shape) and all(wanted in (None, n) for n, wanted in pairs)


def _cell(name: str, wrong: Any) -> str:
    return f"{name}{np.argwhere(wrong)[0].tolist() if np.ndim(wrong) else ''}"
