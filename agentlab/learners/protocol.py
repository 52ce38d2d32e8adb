"""What a learner is, and the parts that ours share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from agentlab.errors import require
from agentlab.model.task import Task
from agentlab.protocol import Floats

type Jobs = Sequence[tuple[Task, Sequence[int]]]


@runtime_checkable
class Learner(Protocol):
    """It may also have `longer(factor)`; and `task_only = True`, a promise to heed nothing that
    reaches neither its context nor its reward, so that equal tasks need only one training."""

    @property
    def slow(self) -> bool:
        """Whether one training takes long enough to be worth a worker process."""

    def train(self, jobs: Jobs) -> list[Floats]:
        """For each task, a rule trained from scratch per seed: axes (seed, context, action)."""


class OneAtATime(ABC):
    """A learner that is looped over tasks and seeds."""

    slow = False

    @abstractmethod
    def learn(self, task: Task, seed: int) -> Floats:
        """A rule with axes (context, action)."""

    def train(self, jobs: Jobs) -> list[Floats]:
        return [np.stack([self.learn(task, seed) for seed in seeds]) for task, seeds in jobs]


class Instant:
    """A learner that more time would not change."""

    task_only = True

    def longer(self, factor: int) -> Self:
        return self


class Iterative:
    """A dataclass learner that can train for longer."""

    iterations: int
    task_only = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            key = f"learner.{name}"
            if name in ("iterations", "episodes", "epochs"):
                require(key, value, value >= 1, "at least 1")
            elif name == "hidden":
                widths = all(isinstance(width, int) and width >= 1 for width in value)
                require(key, value, widths, "a list of positive widths")
            elif name == "epsilon":
                require(key, value, 0 <= value <= 1, "from 0 to 1")
            elif isinstance(value, float):
                require(key, value, value >= 0, "at least 0")

    def longer(self, factor: int) -> Self:
        learner: Any = self
        longer: Self = replace(learner, iterations=self.iterations * factor)
        return longer
