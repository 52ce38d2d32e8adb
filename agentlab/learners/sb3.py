"""Real Stable-Baselines3 models, one per training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentlab.errors import require
from agentlab.learners.protocol import Iterative, OneAtATime
from agentlab.model.task import Task
from agentlab.protocol import Floats

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


@dataclass(frozen=True)
class SB3(OneAtATime, Iterative):
    """`algorithm`, stepping `episodes` copies of the task `iterations` times.

    `options` go to the algorithm's constructor. Torch is imported by the first training, so a
    process that only hands trainings to workers never loads it.
    """

    algorithm: str
    iterations: int
    episodes: int
    hidden: Sequence[int]
    learning_rate: float
    options: Mapping[str, Any]

    slow = True

    def __post_init__(self) -> None:
        super().__post_init__()
        known = self.algorithm in ("PPO", "A2C", "DQN")
        require("learner.algorithm", self.algorithm, known, "PPO, A2C or DQN")

    def build(self, task: Task, seed: int) -> BaseAlgorithm:
        import stable_baselines3
        from stable_baselines3.common.logger import Logger

        from agentlab.gym.vec import TaskVecEnv

        rollout: dict[str, dict[str, int]] = {
            "PPO": {"n_steps": 1, "batch_size": self.episodes},
            "A2C": {"n_steps": 1},
            "DQN": {"train_freq": 1, "buffer_size": self.iterations * self.episodes},
        }
        model: BaseAlgorithm = getattr(stable_baselines3, self.algorithm)(
            "MlpPolicy",
            TaskVecEnv(task, self.episodes),
            learning_rate=self.learning_rate,
            policy_kwargs={"net_arch": list(self.hidden)},
            seed=seed,
            device="cpu",
            **{**rollout[self.algorithm], **self.options},
        )
        model.set_logger(Logger(None, []))  # the default leaves a folder behind per training
        return model

    def learn(self, task: Task, seed: int) -> Floats:
        import torch

        from agentlab.learners.isolation import one_thread, own_generators

        with one_thread(), own_generators():
            policy: Any = self.build(task, seed).learn(self.iterations * self.episodes).policy
            contexts = torch.arange(task.shape[0])
            with torch.no_grad():
                if self.algorithm == "DQN":
                    rule = torch.eye(task.shape[1])[policy.q_net(contexts).argmax(dim=1)]
                else:
                    rule = policy.get_distribution(contexts).distribution.probs
        probabilities: Floats = rule.numpy()
        return probabilities
