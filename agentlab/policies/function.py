"""Any callable as a policy."""

import inspect
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.policies.actions import as_action
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Moment
from agentlab.signatures import signature


@dataclass(frozen=True)
class Function:
    """`function(observation)` gives an action. If it has a parameter `reward`, that is the last
    step's, and a parameter `mask` gets the legal actions. If it has a method `reset`, that is
    called before each episode. Its state is a copy of the callable itself."""

    function: Callable[..., Any]
    actions: spaces.Space[Any]

    window = None
    sampling = None

    @property
    def senses_reward(self) -> bool:
        return "reward" in self._extras

    @property
    def obeys_mask(self) -> bool:
        return "mask" in self._extras

    @cached_property
    def _extras(self) -> list[str]:
        return extras(self.function)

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
        return list(map(self._act, states, moments, strict=True))

    def _act(self, function: Any, moment: Moment) -> Any:
        extra = {name: getattr(moment, name) for name in self._extras}
        try:
            if moment.first and hasattr(function, "reset"):
                function.reset()
            answer = function(moment.observation, **extra)
        except Exception as error:
            raise InputError(f"the policy raised {error!r}") from error
        # `model.predict` gives the action with a state.
        predicted = isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None
        return as_action(answer[0] if predicted else answer, self.actions)


def extras(function: Callable[..., Any]) -> list[str]:
    """The parts of a moment that `function` asks for, besides the observation."""
    try:
        parameters = list(signature(function).parameters)[1:]
    except ValueError:  # compiled code may have no signature
        return []
    return [name for name in ("reward", "mask") if name in parameters]
