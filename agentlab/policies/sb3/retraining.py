"""Train a checkpoint's algorithm again, from scratch."""

import copy
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from agentlab.gym.interventions import MakeEnv
from agentlab.policies.sb3 import schedules
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.preprocessing import Preprocessing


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
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """The settings that the algorithm has without being given them."""

    @property
    def stands_still(self) -> bool:
        return not any(schedules.values({**self.fixed, **self.options}.get("learning_rate", 1)))

    def steps(self, multiplier: int) -> int:
        settings = {**self.fixed, **self.options}
        if "learning_starts" in settings:
            return int(settings["learning_starts"] + self.least * multiplier)
        rollout = int(settings.get("n_steps", 1)) * self.copies
        return math.ceil(self.least / rollout) * rollout * multiplier

    def build(self, make_env: MakeEnv, seed: int, steps: int) -> Any:
        env = self.preprocessing.wrap(DummyVecEnv([lambda: Monitor(make_env())] * self.copies))
        options = copy.deepcopy(dict(self.options))  # a model changes what it is given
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
