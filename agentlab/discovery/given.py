"""The world as it is given: how each rule settles there, and how strong each object edge is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.discovery.interventions import Interventions, cuts
from agentlab.discovery.measurements import Contexts, Episodes, Rule
from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.plans import Plan, together
from agentlab.model.graphs import Diagram, Edge
from agentlab.protocol import BudgetSpentError, Floats, Mechanism, Table
from agentlab.runs.seeds import derive, generator, series

SEEDS = 8
MOST_CONTEXTS, METERED_CONTEXTS = 256, 4
EPISODES = 256
EFFECT_CONTEXTS = 16
EFFECT_EPISODES, ALL_EFFECT_EPISODES = 2**16, 2**21
"""For one object edge, and for all of them together."""


@dataclass(frozen=True)
class GivenRule:
    contexts: Contexts
    probabilities: Floats
    """With axes (seed, context, value). NaN where a run gave no answer."""

    @property
    def mean(self) -> Floats:
        """Over the seeds that gave an answer, and NaN if none did."""
        mean: Floats = np.ma.masked_invalid(self.probabilities).mean(0, float).filled(np.nan)
        return mean


@dataclass(frozen=True)
class Effect:
    """The most that changing a parent moves a probability of its child, with bounds."""

    size: float
    low: float
    high: float


@dataclass(frozen=True)
class GivenWorld:
    rules: Mapping[str, GivenRule]
    """Of the adaptive mechanisms."""
    usual: Arm
    """Those frozen as they settle, and nothing else changed."""
    measured: Mapping[str, Mechanism]
    """Tables over their known parents, for variables that may have others."""
    coins: Mapping[str, Table]
    """Each variable as often at each value as it usually is, whatever its parents do."""
    effects: Mapping[Edge, Effect]


def observe(
    offered: Interventions, diagram: Diagram, unsure: Sequence[str], seed: int, alpha: float
) -> Plan[GivenWorld]:
    """All the effects' bounds hold together, but for `alpha`."""
    tabled = [name for name in unsure if name not in offered.without_table]
    rules = yield from _settle(
        offered, diagram, [*dict.fromkeys([*offered.adaptive, *tabled])], seed
    )
    frozen = {name: m for name, rule in rules.items() if (m := _frozen(offered, name, rule))}
    usual = Arm({name: m for name, m in frozen.items() if name in offered.adaptive})
    effects = yield from together(
        _effect(offered, diagram, edge, usual, seed, alpha) for edge in diagram.edges
    )
    return GivenWorld(
        {name: rules[name] for name in offered.adaptive},
        usual,
        {name: frozen[name] for name in tabled},
        (yield from _coins(offered, usual, seed)),
        dict(zip(diagram.edges, effects, strict=True)),
    )


def _settle(
    offered: Interventions, diagram: Diagram, names: Sequence[str], seed: int
) -> Plan[dict[str, GivenRule]]:
    """The rules of `names`, with nothing replaced and every mechanism free to adapt."""
    rng, variables = generator(seed, "given"), offered.variables
    most = {v: METERED_CONTEXTS if v in offered.metered else MOST_CONTEXTS for v in names}
    contexts = [Contexts.some(variables, diagram.parents[v], most[v], rng) for v in names]
    arm, seeds = Arm({}), series(SEEDS, seed, "given")
    rules = [Rule(variables, v, some, EPISODES) for v, some in zip(names, contexts, strict=True)]
    try:
        results = yield [Experiment("the world as it is", arm, seeds, r, seeds[0]) for r in rules]
    except BudgetSpentError:
        results = [np.full((1, len(r.contexts), len(variables[r.name])), np.nan) for r in rules]
    return dict(zip(names, map(GivenRule, contexts, results, strict=True), strict=True))


def _coins(offered: Interventions, usual: Arm, seed: int) -> Plan[dict[str, Table]]:
    variables, count = offered.variables, SEEDS * EPISODES
    episodes = Episodes(variables, tuple(variables), Contexts(), count)
    (drawn,) = yield [Experiment("usual frequencies", usual, (seed,), episodes, seed)]
    return {
        name: Table(
            (),
            np.bincount(row, minlength=len(variables[name])) / count,
            "a coin with its usual frequencies",
        )
        for name, row in zip(variables, drawn[0, :, 0], strict=True)
    }


def _frozen(offered: Interventions, name: str, rule: GivenRule) -> Mechanism | None:
    """The nearest thing on offer to `name` kept as it settles, on average over the seeds."""
    rows = np.nan_to_num(rule.mean, nan=1)
    parents = rule.contexts.names
    if Table not in offered.offers[name].kinds:
        return offered.constant(name, int(rows.sum(axis=0).argmax())) or offered.fixed(name)
    if len(rows) < math.prod(len(offered.variables[parent]) for parent in parents):
        parents, rows = (), rows.mean(axis=0, keepdims=True)
    return Table(parents, rows / rows.sum(axis=1, keepdims=True), "frozen as it settles")


def _effect(
    offered: Interventions,
    diagram: Diagram,
    edge: Edge,
    usual: Arm,
    seed: int,
    alpha: float,
) -> Plan[Effect]:
    """An object edge's effect under the child's own mechanism. A first look picks the two contexts
    that differ most, and fresh episodes measure them."""
    (parent, name), variables = edge, offered.variables
    others = [other for other in diagram.parents[name] if other != parent]
    rest = Contexts.some(variables, others, EFFECT_CONTEXTS, generator(seed, edge)).indices
    size = len(variables[parent])
    grid = np.column_stack([rest.repeat(size, axis=0), np.tile(np.arange(size), len(rest))])
    contexts = Contexts((*others, parent), grid)
    # A rule that could not be frozen whole settles again.
    frozen = usual.mechanisms.get(name)
    whole = frozen is None or not cuts(frozen) or name in offered.metered
    arm, seeds = usual if whole else usual.but({name: None}), (derive(seed, "effects"),)

    def read(contexts: Contexts, episodes: int) -> Plan[Floats]:
        rule, noise = Rule(variables, name, contexts, episodes), derive(seed, edge, episodes)
        (result,) = yield [Experiment("object edges as they are", arm, seeds, rule, noise)]
        first: Floats = result[0]
        return first

    table = (yield from read(contexts, EPISODES)).reshape(len(rest), size, -1)
    row, value = np.unravel_index(np.ptp(table, axis=1).argmax(), (len(rest), table.shape[2]))
    order = np.argsort(table[row, :, value], kind="stable")
    episodes = min(EFFECT_EPISODES, ALL_EFFECT_EPISODES // len(diagram.edges))
    low, high = (yield from read(contexts[row * size + order[[0, -1]]], episodes))[:, value]
    effect = abs(float(high - low))
    radius = math.sqrt(2 * math.log(2 * len(diagram.edges) / alpha) / episodes)  # Hoeffding
    return Effect(effect, max(effect - radius, 0), min(effect + radius, 1))
