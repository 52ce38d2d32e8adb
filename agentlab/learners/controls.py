"""Controls: things that sit at a decision and are not agents."""

from dataclasses import dataclass

import numpy as np

from agentlab.errors import InputError
from agentlab.learners.protocol import Instant, Learner, OneAtATime
from agentlab.model.task import Task
from agentlab.model.world import World, random_rows
from agentlab.protocol import Floats


@dataclass(frozen=True)
class Frozen:
    """`learner`, trained once on the unchanged world and never again."""

    learner: Learner


@dataclass(frozen=True)
class RandomRule(OneAtATime, Instant):
    """A rule drawn afresh at each training, whatever the world is like."""

    def learn(self, task: Task, seed: int) -> Floats:
        return random_rows(seed, *task.shape)


@dataclass(frozen=True)
class Imitator(OneAtATime, Instant):
    """A rule copied from the table of the agent's first utility, whatever its action does.

    It has a mechanism edge, which is not terminal.
    """

    def learn(self, task: Task, seed: int) -> Floats:
        if not task.utilities:
            raise InputError(f"the imitator at {task.decision!r} has no utility to imitate")
        return imitate(task.world, task.utilities[0], task.decision)


def imitate(world: World, source: str, name: str) -> Floats:
    """A table for `name` that always takes the value at the same relative position as the
    likeliest value in the first row of the table of `source`."""
    contexts, actions = world.rule_shape(name)
    row = world.rows(source)[0]
    position = row.argmax() / max(len(row) - 1, 1)
    rule: Floats = np.tile(np.eye(actions)[round(position * (actions - 1))], (contexts, 1))
    return rule
