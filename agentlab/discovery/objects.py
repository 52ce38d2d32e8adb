"""The object graph: clamp every other variable, vary one, and watch.

Each variable is watched under its own mechanism and under random ones, since an observation that
today's rule ignores is still an edge. Candidates are tested as a pool: two contexts that agree on
the parents found so far must give the same law. Where they do not, a walk from one to the other,
a variable at a time, shows which variables matter.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from agentlab.discovery.experiment import Arm, Contexts, Experiment
from agentlab.discovery.lab import Lab
from agentlab.discovery.repertoire import Repertoire
from agentlab.discovery.scrambles import Scrambler
from agentlab.discovery.shifts import ShiftTest
from agentlab.errors import BrokenSystemError, InputError
from agentlab.model.graphs import Diagram
from agentlab.protocol import Indices, Random
from agentlab.runs.seeds import derive, generator

RANDOM_SETTINGS = 24
PAIRS_PER_SETTING = 4
PAIRS_AS_IT_IS = 64
WALKS_PER_ROUND = 4
ROUNDS_WITHOUT_PROGRESS = 3


@dataclass
class Inputs:
    """What is known of one variable's parents."""

    shifts: dict[str, float] = field(default_factory=dict)
    """The parents, each with the largest change in probability that it was seen to cause."""
    unsure: set[str] = field(default_factory=set)
    """Variables among which there is a parent that could not be singled out."""
    pairs: int = 0
    """The pairs of contexts in which the other variables changed nothing."""


def random_arms(repertoire: Repertoire, seed: int) -> list[Arm]:
    names = [name for name, offer in repertoire.offers.items() if Random in offer.kinds]
    return [
        repertoire.holding("", {name: Random(derive(seed, name, i)) for name in names})
        for i in range(RANDOM_SETTINGS)
    ]


def find_inputs(lab: Lab, repertoire: Repertoire, test: ShiftTest) -> dict[str, Inputs]:
    found = {name: Inputs() for name in lab.variables}
    shared = [(arm, PAIRS_PER_SETTING) for arm in random_arms(repertoire, lab.seed)]
    plans = {}
    for name, offer in repertoire.offers.items():
        usual = repertoire.holding(name, {})
        own = [(usual.but({name: m}), PAIRS_AS_IT_IS) for m in (None, *offer.named)]
        plans[name] = own + (shared if Random in offer.kinds else [(Arm({}), 3 * PAIRS_AS_IT_IS)])
    _search(lab, test, plans, found, "first")
    if unshaken := repertoire.without_random:
        # A rule that cannot be randomised may heed an observation only in some other world.
        scrambler = Scrambler(repertoire, object_graph(found), generator(lab.seed, "objects"))
        settings = [scrambler.setting(scrambler.codes()) for _ in range(RANDOM_SETTINGS)]
        plans = {
            v: [(repertoire.holding(v, s), PAIRS_PER_SETTING) for s in settings] for v in unshaken
        }
        _search(lab, test, plans, found, "second")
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
    lab: Lab,
    test: ShiftTest,
    plans: Mapping[str, Sequence[tuple[Arm, int]]],
    found: Mapping[str, Inputs],
    label: str,
) -> None:
    """`plans` gives, for each variable, settings to watch it in and the pairs to try in each."""
    stalls = dict.fromkeys(plans, 0)
    round_ = 0
    while open_ := [name for name in stalls if len(found[name].shifts) < len(found) - 1]:
        round_ += 1
        pools = [e for v in open_ for e in _pools(lab, plans[v], v, found[v], (label, round_))]
        leads = _leads(lab, test, pools)
        walks = [_walk(lab, lead) for v in open_ for lead in leads.get(v, [])]
        known = {name: len(found[name].shifts) for name in open_}
        for walk, drawn in zip(walks, lab.run(walks), strict=True):
            _read_walk(test, walk, drawn[0, 0], found[walk.read[0]])
        for name in open_:
            if len(found[name].shifts) == known[name]:
                stalls[name] += 1
            if name not in leads:
                found[name].pairs += sum(len(e.contexts) for e in pools if e.read == (name,)) // 2
            elif stalls[name] >= ROUNDS_WITHOUT_PROGRESS:
                found[name].unsure = set(found) - {name, *found[name].shifts}
            else:
                continue
            del stalls[name]


def _pools(
    lab: Lab, plans: Sequence[tuple[Arm, int]], name: str, found: Inputs, round_: object
) -> list[Experiment]:
    """Experiments whose contexts come in pairs that agree on the known parents."""
    others = tuple(other for other in lab.variables if other != name)
    sizes = np.array([len(lab.variables[other]) for other in others])
    known = [other in found.shifts for other in others]
    rng = generator(lab.seed, "objects", name, round_)
    experiments = []
    for arm, count in plans:
        pairs = rng.integers(sizes, size=(count, 2, len(others)))
        pairs[0, 1] = (pairs[0, 0] + 1) % sizes  # so that there is a pair, however few variables
        pairs[:, 1, known] = pairs[:, 0, known]
        distinct = {pair.tobytes(): pair for pair in pairs if (pair[0] != pair[1]).any()}
        contexts = Contexts(others, np.concatenate(list(distinct.values())))
        purpose = f"object graph: which variables does {name} depend on?"
        seeds, noise = (derive(lab.seed, "objects", arm.key),), int(rng.integers(2**31))
        experiments.append(Experiment(purpose, arm, seeds, (name,), contexts, 0, noise))
    return experiments


def _leads(lab: Lab, test: ShiftTest, pools: Sequence[Experiment]) -> dict[str, list[Experiment]]:
    """By variable, a few pairs of contexts that give it different laws."""
    leads: dict[str, list[Experiment]] = {}
    for episodes in (test.few, test.many):
        pools = [replace(e, episodes=episodes, noise=derive(e.noise, episodes)) for e in pools]
        unsure = []
        for experiment, drawn in zip(pools, lab.run(pools), strict=True):
            left, right = drawn[0, 0, ::2], drawn[0, 0, 1::2]
            if (differ := (left != right).any(axis=1)).any():
                unsure.append(_only(experiment, differ))
                for pair in np.flatnonzero(test.clear(left, right))[:WALKS_PER_ROUND]:
                    leads.setdefault(experiment.read[0], []).append(_only(experiment, pair))
        pools = [experiment for experiment in unsure if experiment.read[0] not in leads]
    return {v: some[:: math.ceil(len(some) / WALKS_PER_ROUND)] for v, some in leads.items()}


def _only(experiment: Experiment, pairs: np.ndarray) -> Experiment:
    names, indices = experiment.contexts.names, experiment.contexts.indices
    kept = indices.reshape(-1, 2, len(names))[pairs].reshape(-1, len(names))
    return replace(experiment, contexts=Contexts(names, kept))


def _walk(lab: Lab, lead: Experiment) -> Experiment:
    """From the lead's first context to its second, in random order, on fresh episodes."""
    start, end = lead.contexts.indices
    rng = generator(lab.seed, "walk", lead.key)
    steps = [start]
    for position in rng.permutation(np.flatnonzero(start != end)):
        steps.append(steps[-1].copy())
        steps[-1][position] = end[position]
    contexts = Contexts(lead.contexts.names, np.array(steps))
    episodes = 4 * lead.episodes  # the shift may be shared among several steps
    return replace(lead, contexts=contexts, episodes=episodes, noise=int(rng.integers(2**31)))


def _read_walk(test: ShiftTest, walk: Experiment, drawn: Indices, found: Inputs) -> None:
    steps = walk.contexts.indices
    for step in np.flatnonzero(test.clear(drawn[:-1], drawn[1:])):
        parent = walk.contexts.names[int((steps[step] != steps[step + 1]).argmax())]
        before, after = (np.bincount(d, minlength=drawn.max() + 1) for d in drawn[step : step + 2])
        shift = float(np.abs(before - after).max() / walk.episodes)
        found.shifts[parent] = max(shift, found.shifts.get(parent, 0))
