"""A tabular learner for episodes of several steps."""

import math
import random
from collections import Counter
from typing import Any

import gymnasium

from agentlab.errors import InputError

_OPTIMISM = 1.5
"""In standard errors."""


class _Node:
    """What is known about one observation. Each list has an entry for each action."""

    def __init__(self, order: list[int]) -> None:
        self.order = order
        self.outcomes = [Counter[tuple[float, "_Node | None"]]() for _ in order]
        self.values = [-math.inf] * len(order)
        self.hopes = [math.inf] * len(order)
        self.value, self.hope = 0.0, math.inf

    def update(self, action: int, spread: float) -> None:
        visits, total, squares, hope = 0, 0.0, 0.0, 0.0
        for (reward, later), count in self.outcomes[action].items():
            worth = reward + later.value if later else reward
            visits += count
            total += count * worth
            squares += count * worth * worth
            hope += count * (reward + later.hope if later else reward)
        self.values[action] = mean = total / visits
        error = math.sqrt(max(squares / visits - mean * mean, 0) / visits)
        self.hopes[action] = (hope + _OPTIMISM**2 * spread) / visits + _OPTIMISM * error
        self.value, self.hope = max(self.values), max(self.hopes)


class OptimisticLearner:
    """Learns action values from the outcomes that it has counted, and explores the action whose
    value could be highest, in the manner of UCBVI.

    Observations are arrays, and none may recur within an episode, as with `LearnedReward`. Telling
    5.2 from 5.0 under noise of 4.5 takes thousands of episodes on just those two plans, which
    epsilon-greedy exploration would spend elsewhere.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        if not isinstance(env.action_space, gymnasium.spaces.Discrete):
            raise InputError(f"a tabular learner needs discrete actions, not {env.action_space}")
        self._env, self._actions = env, int(env.action_space.n)
        self._random = random.Random(seed)
        self._nodes: dict[bytes, _Node] = {}
        self._lowest, self._highest = math.inf, -math.inf
        env.reset(seed=seed)

    def learn(self, episodes: int) -> None:
        for _ in range(episodes):
            steps, total = [], 0.0
            node: _Node | None = self._node(self._env.reset()[0])
            while node:
                action = max(node.order, key=node.hopes.__getitem__)
                observation, reward, terminated, truncated, _ = self._env.step(action)
                later = None if terminated or truncated else self._node(observation)
                node.outcomes[action][float(reward), later] += 1
                steps.append((node, action))
                node, total = later, total + float(reward)
            self._lowest, self._highest = min(self._lowest, total), max(self._highest, total)
            for visited, action in reversed(steps):
                visited.update(action, self._highest - self._lowest)

    def act(self, observation: Any) -> int:
        """The action with the best estimate. Ties fall by seed."""
        node = self._node(observation)
        return max(node.order, key=node.values.__getitem__)

    def _node(self, observation: Any) -> _Node:
        if (key := observation.tobytes()) not in self._nodes:
            self._nodes[key] = _Node(self._random.sample(range(self._actions), self._actions))
        return self._nodes[key]
