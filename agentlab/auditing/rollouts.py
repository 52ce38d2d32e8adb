"""A first look at the environment, under random actions: what is there, and what takes effect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from agentlab.auditing.arena import Arena, Step, episodes
from agentlab.auditing.policies import seeded
from agentlab.errors import InputError
from agentlab.gym.declaration import OUTCOME, Echo, states
from agentlab.gym.interventions import MIRRORED, PERMUTED
from agentlab.protocol import Named, Setting
from agentlab.runs.seeds import derive, series

STEPS, STEPS_AN_EPISODE = 4096, 8
"""Short episodes count as this long, since each costs a reset."""
GLANCE, CHECK, SEARCH = (64,), (64, 1024), (64, 1024, 65_536)
"""How many steps to look for a difference in, one try after another."""


def wander(arena: Arena, setting: Setting, seed: int, steps: int = STEPS) -> list[list[Step]]:
    """Random episodes. With the same seed, the same actions are tried in any setting."""
    walked, lived = [], 0
    with seeded(seed), arena.make(setting, seed) as env:  # some use the global generators
        for episode in episodes(env, None, series(steps, seed, "wander")):
            walked.append(episode)
            lived += max(len(episode), STEPS_AN_EPISODE)
            if lived >= steps:
                break
    return walked


def takes_effect(
    arena: Arena, left: Setting, right: Setting, seed: int, tries: Sequence[int] = CHECK
) -> bool:
    """Whether the same actions and noise lead to anything different."""

    def seen(setting: Setting, steps: int) -> list[Any]:
        walked = chain(*wander(arena, setting, derive(seed, "effect"), steps))
        return [
            (s.after, s.reward, [s.info.get(v) for v in arena.declared.variables]) for s in walked
        ]

    return any(not data_equivalence(seen(left, n), seen(right, n), exact=True) for n in tries)


def relabellings(arena: Arena, seed: int) -> list[str]:
    """The ways of relabelling actions that differ. With two actions, there is only one."""
    permuted = {OUTCOME: Named(PERMUTED)}
    others: list[Setting] = [{}, {OUTCOME: Named(MIRRORED)}]
    distinct = all(takes_effect(arena, other, permuted, seed, GLANCE) for other in others)
    return [MIRRORED, PERMUTED][: 1 + distinct]


def check_declaration(arena: Arena, walked: Sequence[Sequence[Step]], seed: int) -> None:
    declared, steps = arena.declared, list(chain(*walked))
    keys = set(chain.from_iterable(step.info for step in steps))
    for name in declared.variables:
        if name not in keys:
            raise InputError(f"the declared variable {name!r} was never in `info`")
    for step in steps:
        if not np.isfinite(float(step.reward)):
            raise InputError(f"the environment gave a reward of {step.reward}")
        parts: Mapping[str, Any] = {name: step.info.get(name, 0) for name in declared.rewards}
        if parts and not np.isclose(sum(parts.values()), float(step.reward), atol=1e-5):
            raise InputError(
                f"the reward was {step.reward} while `info` had {parts}: "
                "the declared parts must sum to the reward"
            )
    for name, dial in declared.mechanisms.items():
        left, right = ({dial.variable: arena.dial(name, level)} for level in (0, 1))
        if not takes_effect(arena, left, right, seed, SEARCH):
            raise InputError(
                f"setting {name!r} to {dial.values[0]} or to {dial.values[1]} changed nothing in "
                "the environment: name the attribute that `step` reads"
            )


def find_echo(walked: Sequence[Sequence[Step]], observations: Any, actions: Any) -> Echo:
    """The entries of the observation that always equal the last action, or the last reward."""
    steps = [step for episode in walked for step in episode[:-1]][:STEPS]
    parts = observations.values() if isinstance(observations, spaces.Dict) else [observations]
    if not steps or not any(len(part.shape or ()) < 2 for part in parts):
        return Echo()
    flat = np.array([spaces.flatten(observations, step.after) for step in steps])

    def places(column: Any) -> list[int]:
        equal = np.isclose(flat, np.reshape(column, (-1, 1))).all(axis=0)
        return np.flatnonzero(equal).tolist() if np.ptp(column) else []

    codings = [np.array([spaces.flatten(actions, step.action) for step in steps]).T]
    if isinstance(actions, spaces.Discrete):
        codings.append(np.array([[step.action for step in steps]]))
    found = [[places(column) for column in coding] for coding in codings]
    action = next(([column[0] for column in coding] for coding in found if all(coding)), [])
    taken = states(observations).union(action)
    reward = [i for i in places([step.reward for step in steps]) if i not in taken]
    # Of several equal entries, the others are outcomes that the reward happens to follow.
    return Echo(tuple(action), tuple(reward[-1:]))
