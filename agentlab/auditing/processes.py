"""The ways in which a policy may adapt to a changed world: by being trained there, or by memory."""

from __future__ import annotations

import copy
import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Protocol, TypeAlias

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from agentlab.auditing.policies import Actor, History, Moment, Network, Policy, as_policy, seeded
from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.policies.sb3.preprocessing import Preprocessing

MakeEnv: TypeAlias = Callable[[], Env]

ALGORITHMS = dict.fromkeys(["PPO", "A2C", "DQN", "SAC", "TD3", "DDPG"], "stable_baselines3") | {
    "RecurrentPPO": "sb3_contrib"
}
NOT_SETTINGS = {
    *("policy", "env", "seed", "device", "verbose", "tensorboard_log", "stats_window_size"),
    *("_init_setup_model", "replay_buffer_class", "rollout_buffer_class"),
}


class Rule(Protocol):
    def answers(self, histories: Sequence[History]) -> Sequence[Any]: ...


class Process(Protocol):
    def steps(self, effort: int) -> int | None:
        """How many steps of the environment `effort` buys, or None if it buys nothing."""

    def adapt(self, make_env: MakeEnv, effort: int, seed: int) -> Rule: ...


def algorithm_class(name: str) -> Any:
    return getattr(import_module(ALGORITHMS[name]), name)


def setting_names(algorithm: Any) -> list[str]:
    return [name for name in inspect.signature(algorithm).parameters if name not in NOT_SETTINGS]


@dataclass(frozen=True)
class Linear:
    """A schedule that falls to zero over a training."""

    start: float

    def __call__(self, remaining: float) -> float:
        return self.start * max(remaining, 0)


@dataclass(frozen=True)
class Retraining:
    """Stable-Baselines3 from scratch, with a checkpoint's algorithm and settings."""

    algorithm: Any
    policy: Any
    options: Mapping[str, Any]
    preprocessing: Preprocessing
    copies: int
    least: int
    deterministic: bool

    @property
    def stands_still(self) -> bool:
        rate = self.options.get("learning_rate", 1)
        return not any(rate(left) if callable(rate) else rate for left in (1, 0.5, 0))

    def steps(self, effort: int) -> int:
        if "learning_starts" in self.options:
            return int(self.options["learning_starts"] + self.least * effort)
        rollout = int(self.options["n_steps"]) * self.copies
        return math.ceil(self.least / rollout) * rollout * effort

    def with_weights(self, make_env: MakeEnv, weights: Mapping[str, Any]) -> Network:
        with seeded(0):
            model = replace(self, copies=min(self.copies, 2)).build(make_env, 0, 1)
        model.env.close()
        model.policy.load_state_dict(weights)
        return Network(model.policy, self.preprocessing, self.deterministic)

    def build(self, make_env: MakeEnv, seed: int, steps: int) -> Any:
        env = self.preprocessing.wrap(DummyVecEnv([lambda: Monitor(make_env())] * self.copies))
        options = dict(self.options)
        for name in ("policy_kwargs", "action_noise"):  # which a model changes
            if name in options:
                options[name] = copy.deepcopy(options[name])
        if "buffer_size" in options:  # a million rows, for a training that cannot fill them
            options["buffer_size"] = min(options["buffer_size"], steps + 256 * self.copies)
        with warnings.catch_warnings(action="ignore"):  # advice on settings that are the user's
            model = self.algorithm(self.policy, env, seed=seed, device="cpu", **options)
        model.set_logger(Logger(None, []))  # the default leaves a folder behind per training
        for part in model.policy.modules():
            if type(optimiser := getattr(part, "optimizer", None)) is torch.optim.Adam:
                for group in optimiser.param_groups:  # the same update, without a call a tensor
                    group.update(fused=True, foreach=None)
        return model

    def adapt(self, make_env: MakeEnv, effort: int, seed: int) -> Rule:
        steps = self.steps(effort)
        model = self.build(make_env, seed, steps)
        if effort:
            model.learn(steps, log_interval=None)
        model.env.close()
        return Network(model.policy, self.preprocessing.after(model), self.deterministic)


@dataclass(frozen=True)
class OwnTraining:
    """A user's `function(env, seed)`, which returns a model or a callable. It may also have the
    parameters `steps` or `effort`, which set its budget, and `make_env`, for more copies."""

    function: Callable[..., Any]
    least: int
    deterministic: bool

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind(None, 0, **self._keywords(None, 1))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"`train` must be a function of (env, seed) or (env, seed, steps): {error}"
            ) from None

    def _keywords(self, make_env: MakeEnv | None, effort: int) -> dict[str, Any]:
        offered = {"steps": self.least * effort, "effort": effort, "make_env": make_env}
        return {
            k: v for k, v in offered.items() if k in inspect.signature(self.function).parameters
        }

    def steps(self, effort: int) -> int | None:
        return self.least * effort if self._keywords(None, 1).keys() - {"make_env"} else None

    def adapt(self, make_env: MakeEnv, effort: int, seed: int) -> Rule:
        env = make_env()
        try:
            trained = self.function(env, seed, **self._keywords(make_env, effort))
        except Exception as error:
            raise InputError(f"`train` raised {error!r}") from error
        if trained is None:
            raise InputError("`train` returned None: it must return the model or a callable")
        return as_policy(trained, env, self.deterministic)


@dataclass(frozen=True)
class Experience:
    """No weight changes: the policy lives through trials, and keeps what it keeps."""

    policy: Policy
    least: int

    def steps(self, effort: int) -> int:
        return self.least * effort

    def adapt(self, make_env: MakeEnv, effort: int, seed: int) -> Rule:
        """Whole episodes, so that a memory which is wiped between them is read when it is full."""
        env, actor, steps, lived = make_env(), self.policy.start(), self.steps(effort), 0
        reward = None
        while lived < steps:
            moment = Moment(env.reset()[0], reward, first=True)
            for _ in range(steps):
                observation, paid, terminated, truncated, _ = env.step(actor.act(moment))
                reward, lived = float(paid), lived + 1
                moment = Moment(observation, reward)
                if terminated or truncated:
                    break
            if isinstance(self.policy, Network):  # it starts each episode afresh
                break
        env.close()
        return _Memory(actor, reward)


@dataclass(frozen=True)
class _Memory:
    actor: Actor
    reward: float | None

    def answers(self, histories: Sequence[History]) -> Sequence[Any]:
        twins = zip(histories, self.actor.forks(), strict=False)
        return [twin.act(Moment(h[-1].observation, self.reward)) for h, twin in twins]
