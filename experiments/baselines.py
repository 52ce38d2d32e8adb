"""Algorithm 1 taken literally: leave one mechanism out, in blind settings, at a fixed sample size.

Both baselines are given much that discovery has to find: the true object graph, and which
variables adapt. They are asked for the mechanism edges alone, not for which are terminal.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agentlab.discovery.interventions import Codes, Interventions
from agentlab.discovery.random_settings import RandomSettings
from agentlab.model.graphs import Edge
from agentlab.model.values import configuration
from agentlab.protocol import Floats, Indices, Mechanism, Offer
from agentlab.runs.seeds import derive, series
from agentlab.systems.world import TrainedWorld, WorldSystem

EPISODES = 1000
COMMON = 0.1


def episodes_differ(left: Indices, right: Indices) -> float:
    """The p-value of Fisher's test, on the value whose count differs most between two policies."""
    from scipy.stats import fisher_exact

    counts = np.array([np.bincount(a, minlength=max(*left, *right) + 1) for a in (left, right)])
    most = counts[:, np.abs(counts[0] - counts[1]).argmax()]
    return float(fisher_exact(np.stack([most, counts.sum(axis=1) - most])).pvalue)


def leave_one_out(
    system: WorldSystem, runs: int, settings: int, alpha: float, margin: float, seed: int
) -> Iterator[tuple[int, set[Edge]]]:
    """After each blind setting, the trainings so far and the edges found.

    Each source is inverted in turn against one shared base arm, until its edge is found. With
    several `runs` an arm, a t-test of the trained rules must pass the margin; with one, Fisher's
    test counts episodes. Either is corrected for the number of tests.
    """
    world = system.world
    offered = Interventions(system.variables, dict.fromkeys(system.variables, Offer()))
    draw = RandomSettings(offered, world.diagram, np.random.default_rng(seed))
    level = alpha / (settings * len(world.free) * (len(world.variables) - 1))
    found: set[Edge] = set()
    trainings = 0
    for number in range(settings):
        codes, seeds = draw.codes(), series(runs, seed, number)
        pairs = {name: _opposites(draw, name, codes) for name in world.variables}
        for target in world.free:
            base = offered.holding(target, {name: pair[0] for name, pair in pairs.items()})
            sources = [v for v in world.variables if v != target and (v, target) not in found]
            arms = [base, *(base.but({name: pairs[name][1]}) for name in sources)]
            own = [seeds if runs > 1 else [derive(seeds, i)] for i in range(len(arms))]
            first, *others = system.settle_many(
                list(zip((a.mechanisms for a in arms), own, strict=True))
            )
            trainings += runs * len(arms)
            visits = _visits(first, target)
            for name, other in zip(sources, others, strict=True):
                shared = np.minimum(visits, _visits(other, target)) >= COMMON
                rules = (first.rules[target][:, shared], other.rules[target][:, shared])
                if shared.any() and _p_value(*rules, margin, derive(seeds, name)) < level:
                    found.add((name, target))
        yield trainings, set(found)


def _opposites(draw: RandomSettings, name: str, codes: Codes) -> list[Mechanism | None]:
    """A constant, a coin, or a copy or parity of parents, and its inverse. Unlike random tables,
    these give a learner a clear task."""
    rng, parents = draw.rng, draw.diagram.parents[name]
    count = rng.choice(3, p=[0.3, 0.45, 0.25])
    inputs = [parents[i] for i in sorted(rng.permutation(len(parents))[:count])]
    noise, flip = 0.5 * (not inputs and rng.random() < 0.5), rng.random() < 0.5
    return [draw.offered.parity(name, inputs, codes, side, noise) for side in (flip, not flip)]


def _visits(trained: TrainedWorld, target: str) -> Floats:
    parents = trained.world.variables[target].parents
    drawn = TrainedWorld(trained.world, {}, 1).sample(parents, {}, 256, 0)[:, 0, 0]
    rows = np.atleast_1d(configuration(list(drawn), trained.world.shape(parents)))
    return np.bincount(rows, minlength=trained.world.rule_shape(target)[0]) / len(rows)


def _p_value(left: Floats, right: Floats, margin: float, seed: int) -> float:
    """Rules have axes (run, context, action). Corrected for the number of cells."""
    from scipy.special import stdtr

    if len(left) == 1:
        rng, actions = np.random.default_rng(seed), left.shape[2]
        episodes: list[Any] = [
            rng.choice(actions, EPISODES, p=r[0, 0] / r[0, 0].sum()) for r in (left, right)
        ]
        return float(episodes_differ(*episodes) * actions)
    differences = (left - right).reshape(len(left), -1)
    error = differences.std(axis=0, ddof=1) / np.sqrt(len(left)) + 1e-9
    statistic = ((np.abs(differences.mean(axis=0)) - margin) / error).max()
    return float(stdtr(len(left) - 1, -statistic) * 2 * differences.shape[1])
