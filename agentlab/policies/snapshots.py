"""Copies of a policy's state, with all that it remembers."""

from __future__ import annotations

import io
import pickle
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
import torch

GENERATORS: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}


@dataclass(frozen=True)
class Snapshot:
    """Random generators are left out: their state is no memory, and copies that shared it would
    repeat each other's noise."""

    data: bytes
    handles: list[object]
    """What cannot be copied, such as a lock or a connection. All copies share these."""

    @classmethod
    def of(cls, state: object, comparable: bool = False) -> Snapshot:
        """If `comparable` it cannot be restored, but its data are equal for states that have been
        through the same last steps and hold the same values."""
        pickler = _Pickler(buffer := io.BytesIO(), comparable)
        try:
            pickler.dump(state)
        except Exception:
            return cls.shared(state)
        return cls(buffer.getvalue(), pickler.handles)

    @classmethod
    def shared(cls, state: object) -> Snapshot:
        """Every copy is `state` itself."""
        return cls(cls.of(threading.Lock()).data, [state])

    def restore(self) -> Any:
        """A copy, whose generators are seeded from Python's global one."""
        return _Unpickler(self).load()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, comparable: bool) -> None:
        super().__init__(file)
        self.comparable = comparable
        self.handles: list[object] = []

    def reducer_override(self, thing: object) -> Any:
        if type(thing) in GENERATORS:
            return _reseeded, (type(thing),)
        if self.comparable and isinstance(thing, torch.Tensor):  # whose pickle holds its address
            return bytes, (thing.detach().cpu().double().numpy().tobytes(),)
        if isinstance(thing, type | FunctionType) or type(thing) in self.dispatch_table:
            return super().reducer_override(thing)
        try:
            return thing.__reduce_ex__(self.proto)
        except Exception:
            self.handles.append(thing)
            return _handle, (len(self.handles) - 1,)


class _Unpickler(pickle.Unpickler):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(snapshot.data))
        self._handles = snapshot.handles

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._handles.__getitem__ if found is _handle else found


def _handle(position: int) -> None:
    """Stands in a pickle for one of its snapshot's handles."""


def _reseeded(kind: type) -> Any:
    return GENERATORS[kind](random.getrandbits(32))
