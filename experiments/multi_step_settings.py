"""Settings of PPO and A2C, for comparing the batched learner with Stable-Baselines3.

Those called rl-zoo3's are the tuned ones of DLR-RM/rl-baselines3-zoo.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium


@dataclass(frozen=True)
class Settings:
    env: str
    algorithm: str
    copies: int = 1
    options: Mapping[str, Any] = field(default_factory=dict)
    falling: Mapping[str, float] = field(default_factory=dict)
    """Options that fall linearly from this value to 0."""
    normalise: bool = False

    def make_env(self) -> gymnasium.Env[Any, Any]:
        return gymnasium.make(self.env, disable_env_checker=True)

    def model(self, seed: int, make_env: Any = None) -> Any:
        """An untrained one, by Stable-Baselines3 alone."""
        import stable_baselines3
        from stable_baselines3.common.logger import Logger
        from stable_baselines3.common.utils import LinearSchedule
        from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

        env: Any = DummyVecEnv([make_env or self.make_env] * self.copies)
        schedules = {name: LinearSchedule(start, 0, 1) for name, start in self.falling.items()}
        model = getattr(stable_baselines3, self.algorithm)(
            "MlpPolicy",
            VecNormalize(env) if self.normalise else env,
            seed=seed,
            device="cpu",
            **copy.deepcopy(self.options),
            **schedules,
        )
        model.set_logger(Logger(None, []))
        return model


DEFAULT_CARTPOLE = Settings("CartPole-v1", "PPO")
ZOO_CARTPOLE = Settings(
    "CartPole-v1",
    "PPO",
    8,
    {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8},
    {"learning_rate": 0.001, "clip_range": 0.2},
)
ZOO_ACROBOT = Settings(
    "Acrobot-v1", "PPO", 16, {"n_steps": 256, "n_epochs": 4, "gae_lambda": 0.94}, normalise=True
)
ZOO_PENDULUM = Settings(
    "Pendulum-v1",
    "A2C",
    8,
    {"n_steps": 8, "gae_lambda": 0.9, "vf_coef": 0.4, "use_sde": True}
    | {"policy_kwargs": {"log_std_init": -2, "ortho_init": False}},
    {"learning_rate": 7e-4},
    normalise=True,
)
PPO_PENDULUM = Settings(
    "Pendulum-v1",
    "PPO",
    4,
    {"n_steps": 1024, "gamma": 0.9, "learning_rate": 0.001, "use_sde": True, "sde_sample_freq": 4},
)
