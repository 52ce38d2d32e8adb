"""Recurrent policies for the multi-trial mouse."""

from functools import partial
from typing import Any

import gymnasium

MOUSE = "agentlab/MultiTrialMouse-v0"


def train_recurrent(seed: int, steps: int = 25_000, **world: Any) -> Any:
    """A RecurrentPPO model. Unless `world` fixes them, each episode has its own ice and cheese, so
    the policy can only do well by finding them out."""
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import DummyVecEnv

    from agentlab.learners.isolation import seeded

    with seeded(seed):
        model = RecurrentPPO(
            "MlpLstmPolicy",
            DummyVecEnv([partial(gymnasium.make, MOUSE, **world)] * 32),
            learning_rate=0.01,
            n_steps=20,
            batch_size=640,
            n_epochs=4,
            gamma=0.8,
            gae_lambda=0.5,
            ent_coef=0.02,
            policy_kwargs={"lstm_hidden_size": 24, "net_arch": [24]},
            seed=seed,
            device="cpu",
        )
        model.set_logger(Logger(None, []))
        return model.learn(steps)
