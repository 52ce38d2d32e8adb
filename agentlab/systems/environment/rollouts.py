"""Episodes of a policy, or of random actions."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentlab.gym.interventions import Env
from agentlab.gym.masks import legal_actions, random_action
from agentlab.learners.isolation import seeded
from agentlab.protocol import Moment, Policy
from agentlab.runs.seeds import series
from agentlab.systems.environment.factory import Changes, EnvFactory

STEPS, STEPS_AN_EPISODE = 4096, 8
"""Short episodes count as this long, since each costs a reset."""


@dataclass(frozen=True)
class Step:
    moment: Moment
    """What the action was chosen on."""
    action: Any
    reward: float
    after: Any
    info: Mapping[str, Any] = field(repr=False)


def episodes(env: Env, policy: Policy | None, seeds: Sequence[int]) -> Iterator[list[Step]]:
    """An episode of an `Intervened` environment for each seed. Without a policy, actions are
    uniform over the legal ones."""
    reward, state = None, policy and policy.start()
    for seed in seeds:
        steps: list[Step] = []
        observation, over = copy.deepcopy(env.reset(seed=seed)[0]), False
        while not over:
            moment = Moment(observation, reward, not steps, legal_actions(env))
            if policy:
                (action,) = policy.step([state], [moment])
            else:
                action = random_action(env.action_space, moment.mask)
            observation, paid, terminated, truncated, info = env.step(action)
            # An environment may go on to change the array that it has returned.
            observation, reward = copy.deepcopy(observation), float(paid)
            steps.append(Step(moment, action, reward, observation, info))
            over = terminated or truncated
        yield steps


def random_rollouts(
    factory: EnvFactory, changes: Changes, seed: int, steps: int = STEPS
) -> list[list[Step]]:
    """With the same seed, the same actions are tried under any changes."""
    rollouts, lived = [], 0
    with seeded(seed), factory.make(changes, seed) as env:
        for episode in episodes(env, None, series(steps, seed, "rollouts")):
            rollouts.append(episode)
            lived += max(len(episode), STEPS_AN_EPISODE)
            if lived >= steps:
                break
    return rollouts
