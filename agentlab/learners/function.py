"""A user's own learner: a function that trains on a Gymnasium environment."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from agentlab.errors import BrokenSystemError
from agentlab.gym.env import WorldEnv
from agentlab.learners.protocol import OneAtATime
from agentlab.model.checks import check_rows
from agentlab.model.task import Task
from agentlab.protocol import Floats
from agentlab.runs.seeds import derive


class _TrainingEnv(WorldEnv):
    """Its noise is independent of the learner's, whatever seed the learner gives it.

    With `default_rng(seed)` on both sides, a coin that should cut an action off would mirror it.
    """

    def __init__(self, task: Task, seed: int) -> None:
        super().__init__(task.world, task.decision)
        self._training = seed
        self.reset(seed=seed)
        self.action_space.seed(derive(seed, "actions"))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.int64, dict[str, Any]]:
        own = None if seed is None else derive(self._training, "world", int(seed))
        return super().reset(seed=own, options=options)


@dataclass(frozen=True)
class FunctionLearner(OneAtATime):
    """`function(env, seed)` returns a table of action probabilities, or a policy: a function from
    an observation to an action or to action probabilities."""

    function: Callable[..., Any]

    batch_size = 8  # it may be slow, and an interruption loses the batch in progress

    def call(self, env: WorldEnv, seed: int) -> Any:
        return self.function(env, seed)

    def learn(self, task: Task, seed: int) -> Floats:
        env = _TrainingEnv(task, seed)
        rule = self.call(env, seed)
        contexts, actions = task.shape
        if callable(rule):
            rule = [_probabilities(rule(np.int64(c)), actions) for c in range(contexts)]
        return check_rows(f"{task.decision}, as the learner left it", [contexts], actions, rule)


@dataclass(frozen=True)
class PatientFunctionLearner(FunctionLearner):
    """A function with a parameter `effort`, by which it multiplies its training."""

    effort: int = 1

    def call(self, env: WorldEnv, seed: int) -> Any:
        return self.function(env, seed, effort=self.effort)

    def longer(self, factor: int) -> PatientFunctionLearner:
        return replace(self, effort=self.effort * factor)


def from_function(function: Callable[..., Any]) -> FunctionLearner:
    patient = "effort" in signature(function).parameters
    return PatientFunctionLearner(function) if patient else FunctionLearner(function)


def _probabilities(answer: Any, actions: int) -> Any:
    array = np.asarray(answer)
    if array.ndim:
        return array
    if array.item() not in range(actions):
        raise BrokenSystemError(f"the policy chose {answer!r}; actions are 0 to {actions - 1}")
    return np.eye(actions)[int(array)]
