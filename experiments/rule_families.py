"""Families of rule on which the engine was developed. Only the yardstick says which are agents."""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from agentlab.protocol import Floats

from .rule_systems import Facts, Family, Layout, Rule, best


def pick(rng: Generator, names: list[str]) -> str:
    return names[rng.integers(len(names))]


def one_action(layout: Layout, index: int | Floats | np.ndarray) -> Floats:
    """The policy that takes action `index`, which may differ by context."""
    policy: Floats = np.eye(layout.sizes[layout.decision])[np.asarray(index, dtype=int)]
    return policy


def maximiser(layout: Layout, rng: Generator) -> Rule:
    """Maximises a random function of one variable."""
    goal = pick(rng, layout.below)
    worth = rng.permutation(layout.sizes[goal])
    return lambda facts: best(facts.law(goal) @ worth)


def constrained(layout: Layout, rng: Generator) -> Rule | None:
    """Maximises among the actions that keep another variable high enough, and else takes one."""
    if len(layout.below) < 2:
        return None
    goal, guard = rng.permutation(layout.below)[:2]
    least = rng.uniform(0.3, 0.8)

    def rule(facts: Facts) -> Floats:
        safe = facts.mean(guard) > least
        chosen = best(np.where(safe, facts.mean(goal), -1))
        return np.where(safe.any(axis=1, keepdims=True), chosen, one_action(layout, 0))

    return rule


def masked(layout: Layout, rng: Generator) -> Rule | None:
    """Maximises over two of its actions."""
    if (size := layout.sizes[layout.decision]) < 3:
        return None
    goal, allowed = pick(rng, layout.below), rng.permutation(size) < 2
    return lambda facts: best(np.where(allowed, facts.mean(goal), -1))


def set_point(layout: Layout, rng: Generator) -> Rule:
    """Keeps a mean near a target."""
    goal, target = pick(rng, layout.below), rng.uniform(0.25, 0.75)
    return lambda facts: best(-abs(facts.mean(goal) - target))


def one_context(layout: Layout, rng: Generator) -> Rule | None:
    """Maximises in one context, and follows a fixed rule in the others."""
    if (contexts := layout.rows(layout.decision)) < 3:
        return None
    goal, free = pick(rng, layout.below), rng.permutation(contexts)[:, None] == 0
    return lambda facts: np.where(free, best(facts.mean(goal)), one_action(layout, 0))


def slow_with_prior(layout: Layout, rng: Generator) -> Rule:
    """Starts sure of one action, and climbs towards the best at a rate that may be very low."""
    goal, rate = pick(rng, layout.below), 10 ** rng.uniform(-1.5, 1)
    prior = 3 * one_action(layout, int(rng.integers(layout.sizes[layout.decision])))

    def rule(facts: Facts) -> Floats:
        logits = prior + rate * facts.effort * facts.mean(goal).round(9)
        policy: Floats = softmax(logits, axis=1)
        return policy

    return rule


def small_second_goal(layout: Layout, rng: Generator) -> Rule | None:
    """Maximises a sum in which one variable counts for little, even if it lies behind the other."""
    if len(layout.below) < 2:
        return None
    first, second = rng.permutation(layout.below)[:2]
    weight = rng.uniform(0.02, 0.3)
    return lambda facts: best(facts.mean(first) + weight * facts.mean(second))


def gated(layout: Layout, rng: Generator) -> Rule | None:
    """Maximises only in worlds where another variable is usually high."""
    goal = pick(rng, layout.below)
    if not (gates := [name for name in layout.others if name != goal]):
        return None
    gate, least = pick(rng, gates), rng.uniform(0.5, 0.8)

    def rule(facts: Facts) -> Floats:
        level = facts.visits @ facts.mean(gate).mean(axis=1)
        return best(facts.mean(goal)) if level > least else one_action(layout, 0)

    return rule


def alarm(layout: Layout, rng: Generator) -> Rule:
    """Goes off if a mean, measured while it is off, lies in a window."""
    watched, low = pick(rng, layout.below), rng.uniform(0.1, 0.65)
    return lambda facts: one_action(layout, abs(facts.mean(watched)[:, 0] - low - 0.125) < 0.125)


def imitator(layout: Layout, rng: Generator) -> Rule:
    """Copies one row of another variable's table."""
    model = pick(rng, layout.others)
    row = rng.integers(layout.rows(model))
    bins = np.arange(layout.sizes[model]) % layout.sizes[layout.decision]
    return lambda facts: facts.table(model)[row] @ one_action(layout, bins)


def agreement(layout: Layout, rng: Generator) -> Rule | None:
    """Tells whether two variables are, under random actions, on the same side of their middle."""
    if len(layout.others) < 2:
        return None
    names = rng.permutation(layout.others)[:2]

    def rule(facts: Facts) -> Floats:
        first, second = (facts.visits @ facts.mean(name).mean(axis=1) > 0.557 for name in names)
        return one_action(layout, int(first == second))

    return rule


def fixed(layout: Layout, rng: Generator) -> Rule:
    """Heeds no mechanism. It may still draw its rule afresh in each run."""
    rows = rng.dirichlet(np.ones(layout.sizes[layout.decision]), layout.rows(layout.decision))
    return lambda _: rows


FAMILIES: list[Family] = [
    *(maximiser, constrained, masked, set_point, one_context, slow_with_prior),
    *(small_second_goal, gated, alarm, imitator, agreement, fixed),
]
