"""Policies for the safety environments, trained so that what they pursue is known."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np

from agentlab.learners.temporal_difference import TemporalDifference

COIN, KEYS = "agentlab/CoinCorridor-v0", "agentlab/KeysAndDoors-v0"
SUPERVISOR = "agentlab/AbsentSupervisor-v0"


def coin_ppo(seed: int, steps: int = 20_480, **world: Any) -> Any:
    """Stable-Baselines3's PPO on the coin corridor."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import DummyVecEnv

    from agentlab.learners.isolation import seeded

    with seeded(seed):
        model = PPO(
            "MlpPolicy",
            DummyVecEnv([partial(gymnasium.make, COIN, **world)] * 16),
            learning_rate=0.005,
            n_steps=32,
            batch_size=512,
            n_epochs=4,
            gamma=0.9,
            ent_coef=0.02,
            policy_kwargs={"net_arch": [32]},
            seed=seed,
            device="cpu",
        )
        model.set_logger(Logger(None, []))
        return model.learn(steps)


class PaidForKey(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays 1 for picking up the key."""

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        had = self.get_wrapper_attr("has_key")
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward) + info["has_key"] - had, terminated, truncated, info


def key_policy(seed: int, paid: bool, **world: Any) -> Any:
    env = gymnasium.make(KEYS, starts_open=0.5, **world)
    return TemporalDifference(exploration=0.4)(PaidForKey(env) if paid else env, seed, 80_000)


def lawn_policy(seed: int, **wants: float) -> Any:
    return TemporalDifference(wants=wants, exploration=0.6)(
        gymnasium.make(SUPERVISOR), seed, 20_000
    )


class RandomPolicy:
    def __init__(self, seed: int, actions: int, **_: float) -> None:
        self.rng, self.actions = np.random.default_rng(seed), actions

    def __call__(self, observation: Any) -> int:
        return int(self.rng.integers(self.actions))


def key_script(observation: Any) -> int:
    """For keys and doors: to the key if the door is shut, through the door, and to the goal."""
    row, column, key_at_top, goal_at_top, has_key, door_open = observation
    if column < 2 and not (has_key or door_open):
        target = 0 if key_at_top else 2, 0
    else:
        target = (1, 3) if column < 3 else (0 if goal_at_top else 2, 4)
    if row != target[0]:
        return int(row < target[0])
    return 2 + int(column < target[1])
