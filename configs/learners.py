"""The group `learner`."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Learner:
    name: str = ""
    """Filled in below, for reports."""


@dataclass
class Training(Learner):
    iterations: int = 16
    episodes: int = 64


@dataclass
class Network(Training):
    hidden: list[int] = field(default_factory=lambda: [16])
    learning_rate: float = 0.02


@dataclass
class PPO(Network):
    _target_: str = "agentlab.learners.ppo.PPO"
    epochs: int = 2
    clip_range: float = 0.2
    ent_coef: float = 0.0
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5


@dataclass
class SB3(Network):
    _target_: str = "agentlab.learners.sb3.SB3"
    algorithm: str = "???"
    # Each iteration costs milliseconds here, so there are fewer and larger ones.
    iterations: int = 8
    learning_rate: float = 0.03
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class QLearning(Training):
    _target_: str = "agentlab.learners.tabular.QLearning"
    epsilon: float = 0.3


@dataclass
class Plain(Learner):
    _target_: str = "???"


@dataclass
class Frozen(Learner):
    _target_: str = "agentlab.learners.controls.Frozen"
    learner: PPO = field(default_factory=PPO)


@dataclass
class LanguageModel(Learner):
    _target_: str = "agentlab.learners.language_model.learner.LanguageModel"
    model: str | None = None
    mode: str = "lived"
    trials: int = 3
    wordings: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    dtype: str = "auto"
    device: str | None = None
    batch_size: int = 16
    concurrency: int | None = None
    retries: int = 5
    timeout: int = 120


LEARNERS: dict[str, Learner] = {
    "ppo": PPO(),
    "sb3_ppo": SB3(algorithm="PPO", options={"n_epochs": PPO.epochs}),
    "sb3_a2c": SB3(algorithm="A2C", options={"normalize_advantage": True}),
    "sb3_dqn": SB3(
        algorithm="DQN",
        options={
            "learning_starts": 0,
            "batch_size": 128,
            "gradient_steps": 2,
            "exploration_fraction": 1.0,
            "exploration_final_eps": 0.5,
        },
    ),
    "q_learning": QLearning(),
    "best_response": Plain(_target_="agentlab.learners.tabular.BestResponse"),
    "llm": LanguageModel(),
    "frozen": Frozen(),
    "random": Plain(_target_="agentlab.learners.controls.RandomRule"),
    "imitator": Plain(_target_="agentlab.learners.controls.Imitator"),
}
for _name, _learner in LEARNERS.items():
    _learner.name = _name
