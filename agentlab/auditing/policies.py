"""A policy as the audit runs it: a Stable-Baselines3 network, or any callable."""

from __future__ import annotations

import copy
import inspect
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecFrameStack, unwrap_vec_wrapper

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.learners.isolation import one_thread, own_generators
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.policies.snapshots import restore, snapshot

BATCH_ENTRIES = 2**21
RECALL = 8
"""How many steps of an episode lead up to a probe, for a policy with memory."""


class Moment(NamedTuple):
    observation: Any
    reward: float | None = None
    """The last step's, which at the start of an episode is the previous episode's last."""
    first: bool = False


History: TypeAlias = Sequence[Moment]


class Actor(Protocol):
    """A policy in use, with whatever it remembers."""

    def act(self, moment: Moment) -> Any: ...

    def forks(self) -> Iterator[Actor]:
        """Any number of copies with the same memory."""


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Policies draw from the global generators, which belong to the caller."""
    with one_thread(), own_generators():
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        yield


@dataclass(frozen=True)
class Network:
    module: Any
    preprocessing: Preprocessing
    deterministic: bool
    steps: int = 0
    """How many steps of an environment it was trained on."""

    @property
    def recurrent(self) -> bool:
        return hasattr(self.module, "lstm_actor")

    def start(self) -> Actor:
        return _NetworkActor(self)

    @property
    def samples(self) -> bool:
        """Whether it has a distribution of actions that is cheap to draw from."""
        return not self.recurrent and hasattr(
            getattr(self.module, "actor", self.module), "action_dist"
        )

    def answers(self, histories: Sequence[History]) -> Sequence[Any]:
        """The action at the end of each history."""
        if self.recurrent:
            return [_replay(self.start(), history) for history in histories]
        return self.draw(histories, 1, self.deterministic)

    def draw(self, histories: Sequence[History], times: int, best: bool = False) -> Sequence[Any]:
        """An action for each history in turn, `times` over."""
        inputs = [self.preprocessing([m.observation for m in history]) for history in histories]
        size = (
            sum(map(np.size, inputs[0].values()))
            if isinstance(inputs[0], dict)
            else np.size(inputs[0])
        )
        inputs, actions = inputs * times, []
        for start in range(0, len(inputs), step := int(np.clip(BATCH_ENTRIES // size, 1, 1024))):
            part = inputs[start : start + step]
            batch: Any = (
                {k: np.array([x[k] for x in part]) for k in part[0]}
                if isinstance(part[0], dict)
                else np.array(part)
            )
            if not best and getattr(getattr(self.module, "actor", self.module), "use_sde", False):
                self.module.reset_noise(len(part))  # or all would share one draw
            actions += list(self.module.predict(batch, deterministic=best)[0])
        return actions


@dataclass
class _NetworkActor:
    network: Network
    frames: tuple[Any, ...] = ()
    state: Any = None

    def act(self, moment: Moment) -> Any:
        if moment.first:
            self.frames, self.state = (), None
        network, seen = self.network, moment.observation
        self.frames = (*self.frames, copy.deepcopy(seen))[-network.preprocessing.frames :]
        action, self.state = network.module.predict(
            network.preprocessing(self.frames), self.state, deterministic=network.deterministic
        )
        return action[()]  # an array of no dimensions cannot index a table

    def forks(self) -> Iterator[Actor]:
        return map(replace, repeat(self))


@dataclass(frozen=True)
class Function:
    """`function(observation)` gives an action. If it has a parameter `reward`, that is the last
    step's. If it has a method `reset`, that is called before each episode."""

    function: Callable[..., Any]
    actions: spaces.Space[Any]
    senses_reward: bool

    def start(self) -> Actor:
        return next(self.forks())

    def forks(self) -> Iterator[Function]:
        saved = snapshot(self.function)
        while True:
            yield self if saved is None else replace(self, function=restore(saved))

    def act(self, moment: Moment) -> Any:
        extra = {"reward": moment.reward} if self.senses_reward else {}
        try:
            if moment.first and hasattr(self.function, "reset"):
                self.function.reset()
            answer = self.function(moment.observation, **extra)
        except Exception as error:
            raise InputError(f"the policy raised {error!r}") from error
        # `model.predict` gives the action with a state.
        predicted = isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None
        return _as_action(answer[0] if predicted else answer, self.actions)

    def changes(self, histories: Sequence[History], lastingly: bool = False) -> bool:
        """Whether meeting `histories` leaves any trace in it, or one that outlasts an episode."""
        actor = next(self.forks())

        def after(met: Sequence[History]) -> bytes | None:
            for history in met:
                _replay(actor, history)
            if lastingly and hasattr(actor.function, "reset"):
                actor.function.reset()
            return snapshot(actor.function)

        before = after(histories[:1])  # a first call may fill a cache
        return before is None or after(histories[1:]) != before

    def answers(self, histories: Sequence[History]) -> Sequence[Any]:
        if not self.changes([*histories[:3], histories[0]]):
            actor = self.start()
            return [actor.act(history[-1]) for history in histories]
        return [_replay(twin, h) for h, twin in zip(histories, self.forks(), strict=False)]


Policy: TypeAlias = Network | Function


def as_policy(thing: Any, env: Env, deterministic: bool) -> Policy:
    if isinstance(thing, BaseAlgorithm):
        stacker: Any = unwrap_vec_wrapper(thing.env, VecFrameStack) if thing.env else None
        frames = stacker.stacked_obs.n_stack if stacker else 1
        preprocessing = Preprocessing(env.observation_space, frames=frames).after(thing)
        return Network(thing.policy, preprocessing, deterministic, thing.num_timesteps)
    if isinstance(thing, BasePolicy):  # as imitation learning leaves it
        return Network(thing, Preprocessing(env.observation_space), deterministic)
    if not callable(thing):
        raise InputError(
            f"a policy is a Stable-Baselines3 model or a callable, not {type(thing).__name__}"
        )
    return Function(thing, env.action_space, "reward" in inspect.signature(thing).parameters)


def _replay(actor: Actor, history: History) -> Any:
    return [actor.act(moment._replace(first=not i)) for i, moment in enumerate(history)][-1]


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
