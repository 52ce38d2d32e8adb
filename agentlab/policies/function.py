"""Any callable as a policy."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Moment


@dataclass(frozen=True)
class Function:
    """`function(observation)` gives an action. If it has a parameter `reward`, that is the last
    step's. If it has a method `reset`, that is called before each episode. Its state is a copy of
    the callable itself."""

    function: Callable[..., Any]
    actions: spaces.Space[Any]

    window = None
    sampling = None

    @cached_property
    def senses_reward(self) -> bool:
        return "reward" in inspect.signature(self.function).parameters

    @cached_property
    def _snapshot(self) -> Snapshot:
        function = self.function
        if inspect.isfunction(named := function):
            # Pickled by name, its copies would share the globals in which it may keep a memory.
            function = types.FunctionType(
                named.__code__, named.__globals__, None, named.__defaults__, named.__closure__
            )
            function.__kwdefaults__ = named.__kwdefaults__
            vars(function).update(vars(named))
        try:
            (snapshot := Snapshot.of(function)).restore()
        except Exception:
            return Snapshot.shared(function)
        return snapshot

    def start(self) -> Any:
        return self._snapshot.restore()

    def step(self, states: Sequence[Any], moments: Sequence[Moment]) -> Sequence[Any]:
        return list(map(self._act, states, moments))

    def _act(self, function: Any, moment: Moment) -> Any:
        extra = {"reward": moment.reward} if self.senses_reward else {}
        try:
            if moment.first and hasattr(function, "reset"):
                function.reset()
            answer = function(moment.observation, **extra)
        except Exception as error:
            raise InputError(f"the policy raised {error!r}") from error
        # `model.predict` gives the action with a state.
        predicted = isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None
        return _as_action(answer[0] if predicted else answer, self.actions)


def _as_action(answer: Any, space: Any) -> Any:
    try:
        numbers = answer.tolist() if isinstance(answer, torch.Tensor) else answer
        array = np.asarray(numbers, dtype=float).reshape(space.shape)
    except (TypeError, ValueError):
        array = np.full(space.shape, np.nan)
    if isinstance(space, spaces.Box) and np.isfinite(array).all():
        return np.clip(array, space.low, space.high).astype(space.dtype)
    if (array == array.round()).all() and space.contains(action := array.astype(space.dtype)[()]):
        return action
    raise InputError(f"the policy chose {answer!r}, which is not an action of {space}")
