"""Random (PO)MDPs."""

import numpy as np

from agentlab import POMDP


def random_rows(rng, *shape):
    """Distributions along the last axis, with some zeros."""
    rows = rng.dirichlet(np.full(shape[-1], 0.7), shape[:-1])
    rows *= (rng.random(shape) < 0.7) | (rows == rows.max(axis=-1, keepdims=True))
    return rows / rows.sum(axis=-1, keepdims=True)


def random_mdp(rng, horizon=3):
    n, actions = rng.integers(2, 7), rng.integers(2, 4)
    transitions = random_rows(rng, n, actions, n)
    rewards = rng.normal(size=transitions.shape)
    return POMDP(transitions, random_rows(rng, n), rewards=rewards, horizon=horizon)


def random_pomdp(rng, horizon=2):
    n = rng.integers(2, 5)
    transitions, emissions = random_rows(rng, n, 2, n), random_rows(rng, n, 2)
    return POMDP(transitions, random_rows(rng, n), emissions=emissions, horizon=horizon)
