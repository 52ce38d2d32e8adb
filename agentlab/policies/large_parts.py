"""The large parts of a policy's state, such as a network. They seldom change, so its copies can
share them, and be checked afterwards."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from agentlab.policies.snapshots import Pickler, Snapshot
from agentlab.protocol import Moment, Policy
from agentlab.runs.sources import is_users

LARGE_BYTES, LARGE_LENGTH = 2**14, 2**10


class LargeParts:
    """All that such a part holds is shared with it. Were an optimiser to get its own copy of a
    shared network's weights, it would change those unseen."""

    def __init__(self, state: object) -> None:
        finder = _Finder(io.BytesIO(), comparable=True)
        pickler = Pickler(buffer := io.BytesIO(), comparable=True)
        try:
            finder.dump(state)
            self._parts = list(finder.found.values())
            pickler.dump(self._parts)
        except Exception:  # it cannot be copied at all, which its snapshots show by a handle
            pickler, self._parts = Pickler(buffer := io.BytesIO(), comparable=True), []
            pickler.dump(self._parts)
        self._before = buffer.getvalue()
        self._shared = {key: thing for key, (_, thing) in pickler.memo.copy().items()}

    def rest(self, state: object, comparable: bool = False) -> Snapshot:
        """A snapshot of `state` whose copies share these parts."""
        return Snapshot.of(state, comparable, self._shared)

    def changed(self) -> bool:
        return Snapshot.of(self._parts, comparable=True).data != self._before


def step_copies(policy: Policy, state: Snapshot, moments: Sequence[Moment]) -> Sequence[Any]:
    """The action of a new copy of `state` at each moment."""
    if len(state.data) > LARGE_BYTES:
        large = LargeParts(original := state.restore())
        rest = large.rest(original)
        actions = policy.step([rest.restore() for _ in moments], moments)
        if not large.changed():
            return actions
    return [policy.step([state.restore()], [moment])[0] for moment in moments]


class _Finder(Pickler):
    def __init__(self, file: io.BytesIO, comparable: bool) -> None:
        super().__init__(file, comparable)
        self.found: dict[int, object] = {}

    def persistent_id(self, thing: object) -> int | None:
        if not _is_large(thing):
            return None
        self.found[id(thing)] = thing
        return id(thing)


def _is_large(thing: object) -> bool:
    if isinstance(thing, torch.nn.Module):  # a user's own may keep a memory beside its layers
        return not is_users(type(thing).__module__)
    if isinstance(thing, np.ndarray | torch.Tensor):
        return thing.nbytes >= LARGE_BYTES
    if isinstance(thing, dict | list | set):
        return len(thing) >= LARGE_LENGTH
    return isinstance(thing, BaseAlgorithm)
