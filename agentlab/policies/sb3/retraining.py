"""Train a checkpoint's algorithm again, from scratch."""

from __future__ import annotations

import copy
import inspect
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from agentlab.gym.interventions import MakeEnv
from agentlab.learners.isolation import seeded
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.preprocessing import Preprocessing

ALGORITHMS = dict.fromkeys(["PPO", "A2C", "DQN", "SAC", "TD3", "DDPG"], "stable_baselines3") | {
    "RecurrentPPO": "sb3_contrib"
}
NOT_SETTINGS = {
    *("policy", "env", "seed", "device", "verbose", "tensorboard_log", "stats_window_size"),
    *("_init_setup_model", "replay_buffer_class", "rollout_buffer_class"),
}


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

    def steps(self, multiplier: int) -> int:
        if "learning_starts" in self.options:
            return int(self.options["learning_starts"] + self.least * multiplier)
        rollout = int(self.options["n_steps"]) * self.copies
        return math.ceil(self.least / rollout) * rollout * multiplier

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

    def train(self, make_env: MakeEnv, multiplier: int, seed: int) -> Network:
        steps = self.steps(multiplier)
        model = self.build(make_env, seed, steps)
        if multiplier:
            model.learn(steps, log_interval=None)
        model.env.close()
        return Network(model.policy, self.preprocessing.after(model), self.deterministic)
