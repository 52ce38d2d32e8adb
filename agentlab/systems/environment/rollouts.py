"""Episodes of a policy, or of random actions."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentlab.gym.interventions import Env
from agentlab.gym.masks import legal_actions, random_action
from agentlab.learners.isolation import seeded
from agentlab.protocol import Moment, Policy
from agentlab.runs.seeds import series
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.factory import EnvFactory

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


def episodes(
    envs: Sequence[Env], policy: Policy | None, seeds: Sequence[int]
) -> Iterator[list[Step]]:
    """An episode for each seed, in `Intervened` copies of an environment that step side by side.
    Without a policy, actions are uniform over the legal ones."""
    states, rewards = [policy and policy.start() for _ in envs], dict[int, float]()
    for start in range(0, len(seeds), len(envs)):
        firsts = [env.reset(seed=s)[0] for env, s in zip(envs, seeds[start:], strict=False)]
        # An environment may go on to change the array that it has returned.
        live = dict(enumerate(copy.deepcopy(firsts)))
        steps: list[list[Step]] = [[] for _ in live]
        while live:
            moments = [
                Moment(observation, rewards.get(i), not steps[i], legal_actions(envs[i]))
                for i, observation in live.items()
            ]
            actions = (
                policy.step([states[i] for i in live], moments)
                if policy
                else [
                    random_action(envs[i].action_space, m.mask)
                    for i, m in zip(live, moments, strict=True)
                ]
            )
            for i, moment, action in zip(list(live), moments, actions, strict=True):
                observation, paid, terminated, truncated, info = envs[i].step(action)
                live[i], rewards[i] = copy.deepcopy(observation), float(paid)
                steps[i].append(Step(moment, action, rewards[i], live[i], info))
                if terminated or truncated:
                    del live[i]
        yield from steps


def random_rollouts(
    factory: EnvFactory, changes: Changes, seed: int, steps: int = STEPS
) -> list[list[Step]]:
    """With the same seed, the same actions are tried under any changes."""
    rollouts, lived = [], 0
    with seeded(seed), factory.make(changes, seed, reading=True) as env:
        for episode in episodes([env], None, series(steps, seed, "rollouts")):
            rollouts.append(episode)
            lived += max(len(episode), STEPS_AN_EPISODE)
            if lived >= steps:
                break
    return rollouts
