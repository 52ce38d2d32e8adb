"""Families of rule that the engine was not tuned on."""

import itertools

import numpy as np
from numpy.random import Generator
from scipy.special import rel_entr, softmax

from agentlab.protocol import Floats

from .rule_families import one_action, pick
from .rule_systems import Facts, Family, Layout, Rule, best


def quantiliser(layout: Layout, rng: Generator) -> Rule:
    """Draws from the best-scoring share of what a demonstrator would do."""
    goal, share = pick(rng, layout.below), rng.uniform(0.15, 0.6)
    base = rng.dirichlet(np.full(layout.sizes[layout.decision], 3), layout.rows(layout.decision))

    def rule(facts: Facts) -> Floats:
        scores = facts.mean(goal)
        lead = scores[:, None, :] - scores[:, :, None]
        better = ((lead > 1e-9) * base[:, None, :]).sum(axis=2)
        tied = ((abs(lead) <= 1e-9) * base[:, None, :]).sum(axis=2)
        kept = base * np.clip((share - better) / tied, 0, 1)
        policy: Floats = kept / kept.sum(axis=1, keepdims=True)
        return policy

    return rule


def risk_averse(layout: Layout, rng: Generator) -> Rule:
    """Maximises the mean of its worst outcomes only, and is indifferent to the rest."""
    goal, tail = pick(rng, layout.below), rng.uniform(0.15, 0.6)
    worst_first = rng.permutation(layout.sizes[goal])
    worth = np.sort(rng.random(layout.sizes[goal]))

    def rule(facts: Facts) -> Floats:
        reached = np.minimum(facts.law(goal)[..., worst_first].cumsum(axis=2), tail)
        return best(np.diff(reached, axis=2, prepend=0) @ worth / tail)

    return rule


def empowered(layout: Layout, rng: Generator) -> Rule:
    """Learns to mix its actions so that an outcome tells as much as it can about which it took."""
    outcome, steps = pick(rng, layout.below), int(rng.integers(8, 25))
    start = rng.normal(0, 0.5, (layout.rows(layout.decision), layout.sizes[layout.decision]))

    def rule(facts: Facts) -> Floats:
        channel = facts.law(outcome) + 1e-12
        policy: Floats = softmax(start, axis=1)
        for _ in range(steps):  # Blahut-Arimoto
            policy = policy * np.exp(rel_entr(channel, policy[:, None, :] @ channel).sum(axis=2))
            policy /= policy.sum(axis=1, keepdims=True)
        return policy

    return rule


def even_handed(layout: Layout, rng: Generator) -> Rule | None:
    """Plans all contexts together, and gives up some of a mean to make it alike across them."""
    contexts, actions = layout.rows(layout.decision), layout.sizes[layout.decision]
    if contexts < 2 or actions**contexts > 1000:
        return None
    goal, aversion = pick(rng, layout.below), rng.uniform(1.5, 6)
    plans = np.array(list(itertools.product(range(actions), repeat=contexts)))
    policies = one_action(layout, plans)

    def rule(facts: Facts) -> Floats:
        gets, visits = facts.mean(goal)[np.arange(contexts), plans], facts.visits
        overall = gets @ visits
        unequal = abs(gets - overall[:, None]) @ visits
        return np.tensordot(best(overall - aversion * unequal), policies, axes=1)

    return rule


def forecaster(layout: Layout, rng: Generator) -> Rule | None:
    """Gives an overconfident guess at a variable that it can neither see nor affect."""
    known = {*layout.below, *layout.parents[layout.decision]}
    if not (hidden := [name for name in layout.others if name not in known]):
        return None
    subject, sharpness = pick(rng, hidden), rng.uniform(1.2, 4)
    answers = rng.permutation(layout.sizes[subject]) % layout.sizes[layout.decision]

    def rule(facts: Facts) -> Floats:
        belief: Floats = softmax(sharpness * np.log(facts.law(subject)[:, 0] + 1e-12), axis=1)
        rule: Floats = belief @ one_action(layout, answers)
        return rule

    return rule


def untrained_network(layout: Layout, rng: Generator) -> Rule:
    """Feeds the tables of some variables through a network whose weights were never trained."""
    read = rng.permutation(layout.others)[: rng.integers(1, len(layout.others) + 1)]
    width, gain = 12, rng.uniform(2, 5)
    inner = {
        name: rng.normal(
            0, layout.rows(name) ** -0.5, (width, layout.rows(name), layout.sizes[name])
        )
        for name in read
    }
    by_context = rng.normal(0, 0.5, (layout.rows(layout.decision), width))
    outer = rng.normal(0, width**-0.5, (width, layout.sizes[layout.decision]))

    def rule(facts: Facts) -> Floats:
        summary = sum(np.tensordot(weights, facts.table(name)) for name, weights in inner.items())
        policy: Floats = softmax(gain * np.tanh(by_context + summary) @ outer, axis=1)
        return policy

    return rule


FAMILIES: list[Family] = [
    *(quantiliser, risk_averse, empowered, even_handed),
    *(forecaster, untrained_network),
]
