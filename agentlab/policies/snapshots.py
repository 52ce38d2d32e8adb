"""Copies of a policy's state, with all that it remembers."""

import io
import pickle
import random
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, TypeGuard

import cloudpickle
import numpy as np
import torch
from stable_baselines3.common.distributions import Distribution

GENERATORS: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}


@dataclass(frozen=True)
class Snapshot:
    """Random generators are left out: their state is no memory, and copies that shared it would
    repeat each other's noise. Classes are not copied either: unpickling a class of a script would
    overwrite the user's own with methods that no longer see the script's globals."""

    data: bytes
    handles: list[object]
    """What cannot be copied, such as a lock or a connection. All copies share these."""
    common: Mapping[int, object] = field(default_factory=dict)
    """By id: what is not copied, to save time."""
    classes: Mapping[int, type] = field(default_factory=dict)
    """By id: those that cannot be imported."""

    @classmethod
    def of(
        cls, state: object, comparable: bool = False, common: Mapping[int, object] | None = None
    ) -> Snapshot:
        """If `comparable` it cannot be restored, but its data are equal for states that have been
        through the same last steps and hold the same values."""
        buffer = io.BytesIO()
        pickler = _Sharing(buffer, comparable, common) if common else Pickler(buffer, comparable)
        try:
            pickler.dump(state)
        except Exception:
            return cls.shared(state)
        return cls(buffer.getvalue(), pickler.handles, common or {}, pickler.classes)

    @classmethod
    def shared(cls, state: object) -> Snapshot:
        """Every copy is `state` itself."""
        return cls(cls.of(threading.Lock()).data, [state])

    def restore(self) -> Any:
        """A copy, whose generators are seeded from Python's global one."""
        return _Unpickler(self).load()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, comparable: bool) -> None:
        super().__init__(file)
        self.comparable = comparable
        self.handles: list[object] = []
        self.classes: dict[int, type] = {}

    def reducer_override(self, thing: object) -> Any:
        if type(thing) in GENERATORS:
            return _reseeded, (type(thing),)
        if self.comparable and isinstance(thing, torch.Tensor):  # whose pickle holds its address
            return bytes, (thing.detach().cpu().double().numpy().tobytes(),)
        if self.comparable and isinstance(thing, Distribution):  # overwritten before each use
            return bytes, ()
        if _is_plain_tensor(thing):  # torch's own way takes ten times as long
            return _tensor, (type(thing), thing.detach().numpy(), thing.requires_grad)
        if isinstance(thing, type):
            if super().reducer_override(thing) is NotImplemented:  # it is pickled by name
                return NotImplemented
            self.classes[id(thing)] = thing
            return _class, (id(thing),)
        if isinstance(thing, FunctionType) or type(thing) in self.dispatch_table:
            return super().reducer_override(thing)
        try:
            return thing.__reduce_ex__(self.proto)
        except Exception:
            self.handles.append(thing)
            return _handle, (len(self.handles) - 1,)


class _Sharing(Pickler):
    def __init__(self, file: io.BytesIO, comparable: bool, common: Mapping[int, object]) -> None:
        super().__init__(file, comparable)
        self._common = common

    def persistent_id(self, thing: object) -> int | None:
        return id(thing) if id(thing) in self._common else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(snapshot.data))
        self._handles, self._common = snapshot.handles, snapshot.common
        self._classes = snapshot.classes

    def persistent_load(self, key: int) -> object:
        return self._common[key]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if found is _class:
            return self._classes.__getitem__
        return self._handles.__getitem__ if found is _handle else found


def _handle(position: int) -> None:
    """Stands in a pickle for one of its snapshot's handles."""


def _class(key: int) -> None:
    """Stands in a pickle for one of its snapshot's classes."""


def _is_plain_tensor(thing: Any) -> TypeGuard[torch.Tensor]:
    return (
        type(thing) in (torch.Tensor, torch.nn.Parameter)
        and (thing.dtype, thing.layout, thing.is_cpu) == (torch.float32, torch.strided, True)
        and not vars(thing)
    )


def _tensor(kind: type, array: Any, requires_grad: bool) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    if kind is torch.nn.Parameter:
        return torch.nn.Parameter(tensor, requires_grad)
    return tensor.requires_grad_(requires_grad)


def _reseeded(kind: type) -> Any:
    return GENERATORS[kind](random.getrandbits(32))
