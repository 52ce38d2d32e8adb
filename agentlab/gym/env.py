"""A world as a Gymnasium environment, seen from one of its decisions."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.model.world import World
from agentlab.protocol import Constant, Indices, Mechanism, Named, Random, Table, Value


class WorldEnv(gymnasium.Env[np.int64, np.int64]):
    """One episode is one decision.

    ## Observation
    The configuration of the decision's parents, last parent fastest; 0 if it has none.

    ## Action
    The index of one of the decision's values.

    ## Reward
    The sum of the deciding agent's utilities. `info` then holds every variable's value.

    ## Other decisions
    They act uniformly at random until `intervene` gives them a rule.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012 (Gymnasium's own form)

    def __init__(
        self, world: World, decision: str | None = None, render_mode: str | None = None
    ) -> None:
        decisions = world.decisions
        self.decision = decision or next(iter(decisions), "")
        if self.decision not in decisions:
            raise InputError(f"{decision!r} is not a decision; the world has {decisions}")
        self.render_mode = render_mode
        self.world = world
        self._task = task_of(world, self.decision)
        contexts, actions = self._task.shape
        self.observation_space = Discrete(contexts)
        self.action_space = Discrete(actions)
        self._drawn: dict[str, Indices] = {}

    def intervene(self, **changes: Mechanism | ArrayLike) -> None:
        """Replace mechanisms from the next episode on.

        A keyword is a named parameter with its level (`iciness=0.5`), or a variable with a
        mechanism or with the rows of a table over its usual parents (`X=[[0, 1], [1, 0]]`).
        """
        mechanisms: dict[str, Mechanism] = {}
        for name, change in changes.items():
            if name == self.decision:
                raise InputError(f"{name!r} is the learner's decision: it cannot be replaced")
            if name not in self.world.variables:
                level: Any = change
                mechanisms[self.world.parameter(name).variable] = Named(name, level)
            elif isinstance(change, Constant | Table | Random | Named):
                mechanisms[name] = change
            else:
                parents = self.world.variables[name].parents
                mechanisms[name] = Table(parents, self.world.checked_rows(name, parents, change))
        self.world = self.world.intervene(mechanisms)
        self._task = task_of(self.world, self.decision)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.int64, dict[str, Any]]:
        super().reset(seed=seed)
        self._drawn = sample(self._task.world, self._task.observed, {}, (), self._stream)
        return np.int64(int(self._task.context(self._drawn))), {}

    def step(self, action: np.int64) -> tuple[np.int64, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        task = self._task
        do = {**self._drawn, self.decision: np.asarray(action)}
        self._drawn = sample(task.world, task.world.order, do, (), self._stream)
        context, reward = np.int64(int(task.context(self._drawn))), float(task.reward(self._drawn))
        return context, reward, True, False, self.values

    @property
    def values(self) -> dict[str, Value]:
        """What has happened so far in this episode."""
        variables = self.world.variables
        return {name: variables[name].values[int(i)] for name, i in self._drawn.items()}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return "  ".join(f"{name} = {self.values.get(name, '?')}" for name in self.world.order)

    def _stream(self, _: str) -> np.random.Generator:
        return self.np_random


def task_of(world: World, decision: str) -> Task:
    """The task of `decision` while other decisions are uniform, and reactions follow suit."""
    uniform = world.with_uniform_rules()
    rules = {
        name: reaction(uniform)
        if (reaction := world.variables[name].reaction)
        else uniform.rows(name)
        for name in world.free
        if name != decision
    }
    return Task(world.with_rules(rules), decision)
