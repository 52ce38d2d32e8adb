"""Who retrains a checkpoint: the batched learner where it can, and else Stable-Baselines3."""

from __future__ import annotations

import copy
from contextlib import ExitStack
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from agentlab.learners.isolation import seeded
from agentlab.policies.batching import NotCoveredError, batched
from agentlab.policies.sb3.retraining import Retraining
from agentlab.protocol import Trainer
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.system import EnvironmentSystem, PopulationSystem

STEPS = 64


def training_system(
    factory: EnvFactory, trainer: Trainer, allowed: bool
) -> tuple[EnvironmentSystem, str | None]:
    """The system, and why it is not batched: empty if it is, and None for a user's training."""
    if not isinstance(trainer, Retraining):
        return EnvironmentSystem(factory, trainer), None
    if not allowed:
        return EnvironmentSystem(factory, trainer), "`batched` is false"
    try:
        population = batched(trainer, factory.maker.make)
    except NotCoveredError as part:
        return EnvironmentSystem(factory, trainer), f"the batched learner does not cover {part}"
    if not data_equivalence(_first_copy(factory, 1), _first_copy(factory, 2), exact=True):
        reason = "copies of the environment may share a state, as its seed does not fix its steps"
        return EnvironmentSystem(factory, trainer), reason
    return PopulationSystem(factory, population), ""


def _first_copy(factory: EnvFactory, copies: int) -> list[Any]:
    """What the first of some copies does, when they take random steps in turn. A population steps
    the arms of an experiment side by side, so one copy must not affect another."""
    seen = []
    with seeded(0), ExitStack() as stack:
        envs = [stack.enter_context(factory.make({}, seed)) for seed in range(copies)]
        for _ in range(STEPS):
            for env in envs:
                observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
                if env is envs[0]:
                    seen.append((copy.deepcopy(observation), reward))
                if terminated or truncated:
                    env.reset()
    return seen
