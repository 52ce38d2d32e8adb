"""A task as a native Stable-Baselines3 `VecEnv`: one call of the sampler steps every copy."""

from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.protocol import Indices


class TaskVecEnv(VecEnv):
    """`copies` of `WorldEnv`, with rewards rescaled to [0, 1]."""

    render_mode = None

    def __init__(self, task: Task, copies: int) -> None:
        self.task = task
        self._rng = np.random.default_rng()
        self._drawn: dict[str, Indices] = {}
        contexts, actions = task.shape
        super().__init__(copies, Discrete(contexts), Discrete(actions))

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._rng = np.random.default_rng(seed)
        return [seed] * self.num_envs

    def reset(self) -> np.ndarray:
        self._drawn = self._sample(self.task.observed, {})
        return np.full(self.num_envs, self.task.context(self._drawn))

    def step_async(self, actions: np.ndarray) -> None:
        self._drawn[self.task.decision] = actions

    def step_wait(self) -> VecEnvStepReturn:
        task, copies = self.task, self.num_envs
        reward = task.rescale(task.reward(self._sample(task.utilities, self._drawn)))
        last = np.full(copies, task.context(self._drawn))
        infos = [{"terminal_observation": context} for context in last]
        return self.reset(), np.full(copies, reward, np.float32), np.ones(copies, bool), infos

    def _sample(self, read: tuple[str, ...], do: dict[str, Indices]) -> dict[str, Indices]:
        return sample(self.task.world, read, do, (self.num_envs,), lambda _: self._rng)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("a task is fixed: build another from an intervened world")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise NotImplementedError("the copies are rows of arrays, not environment objects")

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
