"""A first look at the environment, under random actions: what is there, and what takes effect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from agentlab.auditing.arena import Arena, Step, episodes
from agentlab.auditing.policies import seeded
from agentlab.errors import InputError
from agentlab.gym.declaration import Echo
from agentlab.protocol import Setting
from agentlab.runs.seeds import derive, series

STEPS, FEWEST_EPISODES, MOST_EPISODES = 4096, 8, 512
THOROUGH = 16


def wander(arena: Arena, setting: Setting, seed: int, times: int = 1) -> Iterator[list[Step]]:
    """Random episodes. With the same seed, the same actions are tried in any setting."""
    with arena.make(setting, seed) as env:
        lived = 0
        for count, start in enumerate(series(MOST_EPISODES * times, seed, "wander"), 1):
            with seeded(start):  # some environments draw from the global generators
                (episode,) = episodes(env, None, [start])
            yield episode
            lived += len(episode)
            if lived >= STEPS * times and count >= FEWEST_EPISODES:
                return


def takes_effect(arena: Arena, left: Setting, right: Setting, seed: int, times: int = 1) -> bool:
    """Whether the same actions and noise lead to anything different."""
    walks = (wander(arena, setting, derive(seed, "effect"), times) for setting in (left, right))
    for pair in zip(*walks, strict=False):
        seen = [
            [(s.after, s.reward, [s.info.get(v) for v in arena.declared.variables]) for s in steps]
            for steps in pair
        ]
        if not data_equivalence(*seen, exact=True):
            return True
    return False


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
        if not takes_effect(arena, left, right, seed, THOROUGH):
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
    reward = [i for i in places([step.reward for step in steps]) if i not in action]
    # Of several equal entries, the others are outcomes that the reward happens to follow.
    return Echo(tuple(action), tuple(reward[-1:]))
