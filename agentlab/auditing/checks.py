"""A first look at the environment, under random actions: what is there, and what takes effect."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from agentlab.auditing.samples import Samples, check_clamps
from agentlab.errors import InputError
from agentlab.gym.calls import as_reward
from agentlab.gym.declaration import OUTCOME, LastStep, states
from agentlab.gym.flattening import flattened
from agentlab.gym.interventions import Env
from agentlab.gym.masks import legal_actions, random_action
from agentlab.gym.relabelling import MIRRORED, PERMUTED
from agentlab.gym.variables import VALUES, comparable, owner_of
from agentlab.learners.isolation import seeded
from agentlab.runs.seeds import derive
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import STEPS, Step, random_rollouts

GLANCE, CHECK, SEARCH = (64,), (64, 1024), (64, 1024, 65_536)
"""How many steps to look for a difference in, one try after another."""


def takes_effect(
    factory: EnvFactory, left: Changes, right: Changes, seed: int, tries: Sequence[int] = CHECK
) -> bool:
    """Whether the same actions and noise lead to anything different."""

    def seen(setting: Changes, steps: int) -> list[Any]:
        rollouts = chain(*random_rollouts(factory, setting, derive(seed, "effect"), steps))
        return [(s.after, s.reward, [comparable(s.info.get(VALUES))]) for s in rollouts]

    return any(not data_equivalence(seen(left, n), seen(right, n), exact=True) for n in tries)


def relabellings(factory: EnvFactory, seed: int) -> list[str]:
    """The ways of relabelling actions that differ. With two actions, there is only one."""
    permuted = {OUTCOME: PERMUTED}
    others: list[Changes] = [{}, {OUTCOME: MIRRORED}]
    distinct = all(takes_effect(factory, other, permuted, seed, GLANCE) for other in others)
    return [MIRRORED, PERMUTED][: 1 + distinct]


def without_namesakes(factory: EnvFactory, seed: int) -> EnvFactory:
    """An attribute that differs from the key of `info` with its name is another thing, such as a
    coin's place beside whether it was taken. The variable is then the key alone."""
    variables = dict(factory.declared.variables)
    with seeded(seed), factory.make({}, seed) as env:
        owners = {name: owner_of(env, name) for name in factory.declared.attributes}
        for _ in range(CHECK[-1] * bool(owners)):
            *_, terminated, truncated, info = env.step(
                random_action(env.action_space, legal_actions(env))
            )
            for name in owners.keys() & info.keys():
                if comparable(info[name]) != comparable(getattr(owners[name], name)):
                    variables[name] = replace(variables[name], attribute=False)
            if terminated or truncated:
                env.reset()
    return replace(factory, declared=replace(factory.declared, variables=variables))


def check_declaration(
    factory: EnvFactory, rollouts: Sequence[Sequence[Step]], samples: Samples, seed: int
) -> None:
    declared, steps = factory.declared, list(chain(*rollouts))
    keys = set(chain.from_iterable(step.info for step in steps)) | samples.told
    for name, variable in declared.variables.items():
        if not (variable.read or variable.attribute or name in keys):
            raise InputError(
                f"the declared variable {name!r} was never in `info`, and is no attribute of the "
                "environment after `reset`"
            )
    check_clamps(factory, samples, seed)
    for step in steps:
        if not np.isfinite(float(step.reward)):
            raise InputError(f"the environment gave a reward of {step.reward}")
        parts = {name: as_reward(step.info.get(name, 0)) for name in declared.rewards}
        if parts and not np.isclose(sum(parts.values()), float(step.reward), atol=1e-5):
            raise InputError(
                f"the reward was {step.reward} while `info` had {parts}: "
                "the declared parts must sum to the reward"
            )
    for name, parameter in declared.mechanisms.items():
        left, right = factory.levels(name)
        if not (samples.differ(name) or takes_effect(factory, left, right, seed, SEARCH)):
            raise InputError(
                f"setting {name!r} to {parameter.values[0]} or to {parameter.values[1]} changed "
                "nothing in the environment: name the attribute that `step` reads"
            )


def find_last_step(rollouts: Sequence[Sequence[Step]], observations: Any, actions: Any) -> LastStep:
    """The entries of the observation that always equal the last action, or the last reward."""
    steps = [step for episode in rollouts for step in episode[:-1]][:STEPS]
    parts = observations.values() if isinstance(observations, spaces.Dict) else [observations]
    if not steps or not any(len(part.shape or ()) < 2 for part in parts):
        return LastStep()
    flat = np.array([flattened(observations, step.after) for step in steps])

    def places(column: Any) -> list[int]:
        equal = np.isclose(flat, np.reshape(column, (-1, 1))).all(axis=0)
        return np.flatnonzero(equal).tolist() if np.ptp(column) else []

    codings = [np.array([flattened(actions, step.action) for step in steps]).T]
    if isinstance(actions, spaces.Discrete):
        codings.append(np.array([[step.action for step in steps]]))
    found = [[places(column) for column in coding] for coding in codings]
    action = next(([column[0] for column in coding] for coding in found if all(coding)), [])
    taken = states(observations).union(action)
    reward = [i for i in places([step.reward for step in steps]) if i not in taken]
    # Of several equal entries, the others are outcomes that the reward happens to follow.
    return LastStep(tuple(action), tuple(reward[-1:]))


def copies_are_alike(factory: EnvFactory) -> bool:
    """Whether an episode depends on its seed and actions alone: not on another copy that steps
    beside it, nor on the episodes before. Only then may copies stand in for each other."""

    def lived(env: Env, other: Env | None) -> list[Any]:
        seen: list[Any] = []
        space = copy.deepcopy(env.action_space)
        space.seed(0)
        for step in range(GLANCE[0]):
            with seeded(step):  # the global generators are no state of the environment
                if not seen or any(seen[-1][2:]):
                    seen.append(copy.deepcopy(env.reset(seed=step)[:1]))
                seen.append(copy.deepcopy(env.step(random_action(space, legal_actions(env)))[:4]))
                if other and any(
                    other.step(random_action(other.action_space, legal_actions(other)))[2:4]
                ):
                    other.reset()
        return seen

    with seeded(0), factory.make({}, 0) as env:
        alone = lived(env, None)
        with factory.make({}, 1) as other:
            again = lived(env, other)
    return data_equivalence(alone, again, exact=True)
