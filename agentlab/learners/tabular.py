"""Learners that keep a table. Both break ties by seed: one that always took the first of equal
actions would respond to rewards that it cannot affect, and so fail the second terminal condition.
"""

from dataclasses import dataclass

import numpy as np

from agentlab.learners.protocol import Instant, Iterative, Jobs, OneAtATime
from agentlab.model.task import Task
from agentlab.protocol import Floats

TIE = 1e-9


@dataclass(frozen=True)
class BestResponse(Instant):
    """The paper's perfect optimiser: the exact best action in every context."""

    slow = False

    def train(self, jobs: Jobs) -> list[Floats]:
        rules = []
        for task, seeds in jobs:
            context, action, reward, probability = task.outcomes
            gain, visits = np.zeros((2, *task.shape))
            np.add.at(gain, (context, action), probability * task.rescale(reward))
            np.add.at(visits, (context, action), probability)
            ranks = np.stack([np.random.default_rng(seed).random(task.shape) for seed in seeds])
            rules.append(_greedy(gain / np.where(visits > 0, visits, 1), ranks))
        return rules


@dataclass(frozen=True)
class QLearning(OneAtATime, Iterative):
    """Epsilon-greedy Q-learning with a step size of 1 / visits, updated after each iteration."""

    iterations: int
    episodes: int
    epsilon: float

    def learn(self, task: Task, seed: int) -> Floats:
        rng = np.random.default_rng(seed)
        context, action, reward, probability = task.outcomes
        reward = task.rescale(reward)
        ranks = rng.random(task.shape)
        gain, visits, values = np.zeros((3, *task.shape))
        for _ in range(self.iterations):
            policy = (1 - self.epsilon) * _greedy(values, ranks) + self.epsilon / task.shape[1]
            chance = probability * policy[context, action]
            counts = rng.multinomial(self.episodes, chance / chance.sum())
            np.add.at(gain, (context, action), counts * reward)
            np.add.at(visits, (context, action), counts)
            values = gain / np.maximum(visits, 1)
        return _greedy(values, ranks)


def _greedy(values: Floats, ranks: Floats) -> Floats:
    best = values >= values.max(axis=-1, keepdims=True) - TIE
    choice = np.where(best, ranks, -1).argmax(axis=-1)
    rule: Floats = np.eye(values.shape[-1], dtype=np.float32)[choice]
    return rule
