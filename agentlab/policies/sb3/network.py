"""A Stable-Baselines3 network as a policy."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.policies.sb3.algorithms import in_library
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.protocol import Moment

BATCH_ENTRIES = 2**21


@dataclass
class State:
    frames: tuple[Any, ...] = ()
    """The episode's earlier observations, as far as the network is shown them."""
    hidden: Any = None


@dataclass(frozen=True)
class Network:
    module: Any
    preprocessing: Preprocessing
    deterministic: bool

    @classmethod
    def of(cls, model: Any, env: Env, deterministic: bool) -> Network:
        if "predict" in vars(model) or not in_library(type(model).predict):
            raise InputError(
                f"{type(model).__name__} has its own `predict`, so its network alone does not say "
                "how it acts: give a callable, such as lambda o: model.predict(o)[0]"
            )
        module = getattr(model.policy, "_orig_mod", model.policy)  # under `torch.compile`
        return cls(module, Preprocessing.of(model, env.observation_space), deterministic)

    @property
    def masked(self) -> bool:
        return isinstance(self.module, MaskableActorCriticPolicy)

    @property
    def window(self) -> int | None:
        return None if hasattr(self.module, "lstm_actor") else self.preprocessing.frames

    @property
    def sampling(self) -> Network | None:
        return replace(self, deterministic=False) if hasattr(self._actor, "action_dist") else None

    @property
    def _actor(self) -> Any:
        return getattr(self.module, "actor", self.module)

    def start(self) -> State:
        return State()

    def step(self, states: Sequence[State], moments: Sequence[Moment]) -> Sequence[Any]:
        inputs, kept = [], self.preprocessing.frames - 1
        for state, moment in zip(states, moments, strict=True):
            if moment.first:
                state.frames, state.hidden = (), None
            inputs.append(self.preprocessing((*state.frames, moment.observation)))
            if kept:
                state.frames = (*state.frames, copy.deepcopy(moment.observation))[-kept:]
        parts = inputs[0].values() if isinstance(inputs[0], dict) else inputs[:1]
        size = int(np.clip(BATCH_ENTRIES // sum(map(np.size, parts)), 1, 1024))
        batches = (slice(start, start + size) for start in range(0, len(inputs), size))
        return [a for b in batches for a in self._predict(inputs[b], states[b], moments[b])]

    def _predict(
        self, inputs: Sequence[Any], states: Sequence[State], moments: Sequence[Moment]
    ) -> Any:
        batch: Any = (
            {key: np.array([x[key] for x in inputs]) for key in inputs[0]}
            if isinstance(inputs[0], dict)
            else np.array(inputs)
        )
        if not self.deterministic and getattr(self._actor, "use_sde", False):
            self.module.reset_noise(len(inputs))  # or all would share one draw
        if self.masked:
            every = np.ones(self.module.action_net.out_features, bool)
            masks = np.array([every if m.mask is None else np.ravel(m.mask) for m in moments])
            return self.module.predict(batch, None, None, self.deterministic, masks)[0]
        if self.window:
            return self.module.predict(batch, deterministic=self.deterministic)[0]
        blank = np.zeros((2, *self.module.lstm_hidden_state_shape), np.float32)
        hidden = np.concatenate([blank if s.hidden is None else s.hidden for s in states], axis=2)
        actions, hidden = self.module.predict(
            batch, tuple(hidden), deterministic=self.deterministic
        )
        for state, own in zip(states, np.split(np.array(hidden), len(states), 2), strict=True):
            state.hidden = own
        return actions
