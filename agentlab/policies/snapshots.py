"""Copies of a user's callable, with all that it remembers."""

from __future__ import annotations

import inspect
import io
import pickle
import random
import types
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

GENERATORS: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}


def snapshot(function: Callable[..., Any]) -> bytes | None:
    """None if it cannot be copied. Its random generators are left out: their state is no memory,
    and copies that shared it would repeat each other's noise."""
    if inspect.isfunction(named := function):
        # Pickled by name, its copies would share the globals in which it may keep a memory.
        function = types.FunctionType(
            named.__code__, named.__globals__, None, named.__defaults__, named.__closure__
        )
        function.__kwdefaults__ = named.__kwdefaults__
        vars(function).update(vars(named))
    try:
        _Pickler(buffer := io.BytesIO()).dump(function)
    except Exception:
        return None
    return buffer.getvalue()


def restore(saved: bytes) -> Callable[..., Any]:
    """A copy, whose generators are seeded from Python's global one."""
    function: Callable[..., Any] = pickle.loads(saved)
    return function


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: object) -> Any:
        if type(thing) in GENERATORS:
            return _reseeded, (type(thing),)
        return super().reducer_override(thing)


def _reseeded(kind: type) -> Any:
    return GENERATORS[kind](random.getrandbits(32))
