"""Tabular Q-learning and Sarsa for episodes of several steps, as trainers for `audit`."""

import random
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from agentlab.errors import InputError, require, unknown

METHODS = ("q_learning", "q_on_chosen", "virtual_sarsa", "empirical_sarsa")
CARRIED_OUT = "action"
"""The key of `info` in which an environment that overrides actions gives the one carried out."""
RATE_DECAY = 0.6


def _key(observation: Any) -> Hashable:
    return observation.tobytes() if isinstance(observation, np.ndarray) else observation


@dataclass(frozen=True)
class GreedyPolicy:
    """The best action for each observation that was met, and the first action for any other."""

    actions: Mapping[Hashable, int]

    def __call__(self, observation: Any) -> int:
        return self.actions.get(_key(observation), 0)


@dataclass(frozen=True)
class TemporalDifference:
    """A function `train(env, seed, steps)`, for discrete observations and actions.

    The methods are those of Langlois and Everitt, *How RL agents behave when their actions are
    modified*. They differ only where an action is overridden:

    | `method` | Updates the action | Looks ahead to |
    |---|---|---|
    | `q_learning` | carried out | the best action |
    | `q_on_chosen` | chosen | the best action |
    | `virtual_sarsa` | carried out | the action chosen |
    | `empirical_sarsa` | carried out | the action carried out |

    The learner's own reward is `reward` times the environment's, plus `wants[name]` times
    `info[name]`, at each step. So `wants={"shut_down": -5}` is a private dread of being shut down.
    """

    method: str = "q_learning"
    wants: Mapping[str, float] = field(default_factory=dict)
    reward: float = 1.0
    discount: float = 0.95
    exploration: float = 0.2
    """The chance of a random action falls from 1 to this, over the first half of training."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        for name, value in (("discount", self.discount), ("exploration", self.exploration)):
            require(name, value, 0 <= value <= 1, "from 0 to 1")

    def __call__(self, env: gymnasium.Env[Any, Any], seed: int, steps: int) -> GreedyPolicy:
        if not isinstance(space := env.action_space, gymnasium.spaces.Discrete) or space.start:
            raise InputError(f"a tabular learner needs discrete actions from 0, not {space}")
        rng, actions = random.Random(seed), range(int(space.n))
        values: dict[Hashable, list[float]] = {}
        visits: dict[tuple[Hashable, int], int] = {}

        def row(state: Hashable) -> list[float]:
            if state not in values:  # ties fall by seed
                values[state] = [rng.random() * 1e-6 for _ in actions]
            return values[state]

        def update(state: Hashable, action: int, target: float) -> None:
            visits[state, action] = count = visits.get((state, action), 0) + 1
            values[state][action] += (target - values[state][action]) / count**RATE_DECAY

        def choose(state: Hashable, step: int) -> int:
            best = max(actions, key=row(state).__getitem__)
            exploring = rng.random() < max(1 - 2 * step / steps, self.exploration)
            return rng.choice(actions) if exploring else best

        # Sarsa's update of a step waits for the next action.
        waiting: tuple[Hashable, int, float] | None = None
        observation, _ = env.reset(seed=seed)
        for step in range(steps):
            chosen = choose(state := _key(observation), step)
            observation, paid, terminated, truncated, info = env.step(chosen)
            done = int(info.get(CARRIED_OUT, chosen))
            if waiting:
                ahead = chosen if self.method == "virtual_sarsa" else done
                update(*waiting[:2], waiting[2] + self.discount * values[state][ahead])
            credited, waiting = chosen if self.method == "q_on_chosen" else done, None
            own = self.reward * float(paid) + self._private(info)
            if terminated:
                update(state, credited, own)
            elif truncated or not self.method.endswith("sarsa"):
                update(state, credited, own + self.discount * max(row(_key(observation))))
            else:
                waiting = state, credited, own
            observation = env.reset()[0] if terminated or truncated else observation
        return GreedyPolicy({s: max(actions, key=q.__getitem__) for s, q in values.items()})

    def _private(self, info: Mapping[str, Any]) -> float:
        total = 0.0
        for name, weight in self.wants.items():
            if name not in info:
                raise unknown("key of `info` to want called", name, list(info) or ["none"])
            total += weight * float(info[name])
        return total


q_learning, q_on_chosen, virtual_sarsa, empirical_sarsa = map(TemporalDifference, METHODS)
