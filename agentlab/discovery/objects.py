"""The object graph: clamp every other variable, vary one, and watch.

Each variable is watched under its own mechanism and under random ones, since an observation that
today's rule ignores is still an edge. Candidates are tested as a pool: two contexts that agree on
the parents found so far must give the same law. Where they do not, a walk from one to the other,
a variable at a time, shows which variables matter.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentlab.discovery.interventions import Interventions
from agentlab.discovery.measurements import Contexts, Episodes
from agentlab.discovery.random_settings import RandomSettings
from agentlab.discovery.shifts import ShiftTest
from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.plans import Plan, together
from agentlab.errors import BrokenSystemError, InputError
from agentlab.model.graphs import Diagram
from agentlab.protocol import Indices, Random
from agentlab.runs.seeds import derive, generator

RANDOM_SETTINGS = 24
PAIRS_PER_SETTING = 4
PAIRS_AS_IT_IS = 64
MOST_CONTEXTS = 2048
"""Without `Random`, a variable is watched in every context, if there are no more than this."""
WALKS_PER_ROUND = 4
ROUNDS_WITHOUT_PROGRESS = 3


@dataclass
class Inputs:
    """What is known of one variable's parents."""

    shifts: dict[str, float] = field(default_factory=dict)
    """The parents, each with the largest change in probability that it was seen to cause."""
    complete: bool = True
    """False if its own mechanism may heed a parent that was not singled out."""
    pairs: int = 0
    """The pairs of contexts in which the other variables changed nothing."""


class Watch(NamedTuple):
    """A setting in which to watch a variable, and its contexts, which come in pairs."""

    arm: Arm
    contexts: Contexts


def random_arms(offered: Interventions, seed: int) -> list[Arm]:
    names = [name for name, offer in offered.offers.items() if Random in offer.kinds]
    draws = [{v: Random(derive(seed, v, i)) for v in names} for i in range(RANDOM_SETTINGS)]
    return [offered.holding("", draw) for draw in draws]


def find_inputs(
    offered: Interventions, test: ShiftTest, random: Sequence[Arm]
) -> Plan[dict[str, Inputs]]:
    found = {name: Inputs() for name in offered.variables}
    shared = [(arm, PAIRS_PER_SETTING) for arm in random]
    searches = []
    for name, offer in offered.offers.items():
        usual = offered.holding(name, {})
        settings = [(usual.but({name: m}), PAIRS_AS_IT_IS) for m in (None, *offer.named)]
        if name in offered.metered:  # random mechanisms show its inputs at no cost
            settings = []
        settings += shared if Random in offer.kinds else [(Arm({}), 3 * PAIRS_AS_IT_IS)]
        searches.append(_search(test, name, found[name], settings))
    yield from together(searches)

    # A rule that cannot be randomised may heed a parent only in some other world, or in one
    # context alone, as an AND of many parents does.
    draw = RandomSettings(offered, object_graph(found), generator(test.seed, "objects"))
    worlds = [draw.setting(1) for _ in range(RANDOM_SETTINGS) if offered.without_random]
    contexts, searches = math.prod(map(len, offered.variables.values())), []
    for name in offered.without_random:
        settings = [(offered.holding(name, world), PAIRS_PER_SETTING) for world in worlds]
        if contexts // len(offered.variables[name]) <= MOST_CONTEXTS:
            settings.append((Arm({}), MOST_CONTEXTS + 1))
        else:
            found[name].complete = False
        searches.append(_search(test, name, found[name], settings))
    yield from together(searches)
    return found


def object_graph(inputs: Mapping[str, Inputs]) -> Diagram:
    parents = {
        name: tuple(v for v in inputs if v in found.shifts) for name, found in inputs.items()
    }
    try:
        return Diagram(parents)
    except InputError as error:
        raise BrokenSystemError(f"the system is not a causal model: {error}") from None


def _search(
    test: ShiftTest, name: str, found: Inputs, settings: Sequence[tuple[Arm, int]]
) -> Plan[None]:
    """Watch `name` in each of `settings`, which come with the pairs of contexts to try."""
    rng = generator(test.seed, "objects", name, found.pairs)
    seed, stalls = derive(test.seed, "objects"), 0

    def watched(watches: Sequence[Watch], count: int) -> Plan[list[Indices]]:
        stage, noise = f"object graph: what does {name} depend on?", int(rng.integers(2**31))
        results = yield [
            Experiment(
                stage, w.arm, (seed,), Episodes(test.variables, (name,), w.contexts, count), noise
            )
            for w in watches
        ]
        return [result[0, 0] for result in results]

    while len(found.shifts) < len(test.variables) - 1:
        pool = [Watch(arm, _pairs(test, name, found, n, rng)) for arm, n in settings]
        tried, leads = sum(len(watch.contexts) for watch in pool) // 2, []
        for count in (test.few, test.many):
            unsure = []
            for watch, drawn in zip(pool, (yield from watched(pool, count)), strict=True):
                left, right = drawn[::2], drawn[1::2]
                if (differ := (left != right).any(axis=1)).any():
                    unsure.append(watch._replace(contexts=watch.contexts[differ.repeat(2)]))
                    for i in np.flatnonzero(test.clear(left, right))[:WALKS_PER_ROUND]:
                        leads.append(watch._replace(contexts=watch.contexts[2 * i : 2 * i + 2]))
            if leads or not (pool := unsure):
                break
        if not leads:
            found.pairs += tried
            return
        chosen, known = leads[:: math.ceil(len(leads) / WALKS_PER_ROUND)], len(found.shifts)
        walks = [lead._replace(contexts=_walk(lead.contexts, rng)) for lead in chosen]
        # The shift may be shared among several steps, so a walk gets more episodes.
        for walk, drawn in zip(walks, (yield from watched(walks, 4 * count)), strict=True):
            _read_walk(test, walk.contexts, drawn, found)
        if (stalls := stalls + (len(found.shifts) == known)) >= ROUNDS_WITHOUT_PROGRESS:
            found.complete = False
            return


def _pairs(
    test: ShiftTest, name: str, found: Inputs, count: int, rng: np.random.Generator
) -> Contexts:
    """Pairs of contexts that agree on the known parents: every context, or a random `count`."""
    others = tuple(other for other in test.variables if other != name)
    sizes = np.array([len(test.variables[other]) for other in others])
    known = [other in found.shifts for other in others]
    firsts = Contexts.some(test.variables, others, count, rng).indices
    # Where all are tried, each is set against one base. So any dependence must show.
    seconds = rng.integers(sizes, size=firsts.shape) * (len(firsts) == count)
    seconds[0] = (firsts[0] + 1) % sizes  # so that there is a pair, however few the variables
    seconds[:, known] = firsts[:, known]
    pairs = np.stack([firsts, seconds], axis=1)[(firsts != seconds).any(axis=1)]
    return Contexts(others, pairs.reshape(-1, len(others)))


def _walk(pair: Contexts, rng: np.random.Generator) -> Contexts:
    """From one context to the other, in random order."""
    start, end = pair.indices
    steps = [start]
    for position in rng.permutation(np.flatnonzero(start != end)):
        steps.append(steps[-1].copy())
        steps[-1][position] = end[position]
    return Contexts(pair.names, np.array(steps))


def _read_walk(test: ShiftTest, walk: Contexts, drawn: Indices, found: Inputs) -> None:
    for step in np.flatnonzero(test.clear(drawn[:-1], drawn[1:])):
        parent = walk.names[int((walk.indices[step] != walk.indices[step + 1]).argmax())]
        before, after = (np.bincount(d, minlength=drawn.max() + 1) for d in drawn[step : step + 2])
        shift = float(np.abs(before - after).max() / drawn.shape[1])
        found.shifts[parent] = max(shift, found.shifts.get(parent, 0))
