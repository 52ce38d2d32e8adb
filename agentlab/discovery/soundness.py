"""Check that the system's interventions take effect. If they did not, it would look like a rock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from agentlab.discovery.experiment import Contexts, Experiment
from agentlab.discovery.lab import Lab
from agentlab.discovery.objects import random_arms
from agentlab.discovery.perform import broken
from agentlab.discovery.repertoire import Repertoire
from agentlab.discovery.shifts import ShiftTest
from agentlab.errors import InputError, calling
from agentlab.model.checks import check_values
from agentlab.model.graphs import Diagram
from agentlab.model.values import configuration
from agentlab.protocol import Constant, Offer, Random, Table
from agentlab.runs.seeds import derive, generator

MAX_VARIABLES = 200
MAX_CONTEXTS = 32
EPISODES = 256


def read_offers(lab: Lab) -> dict[str, Offer]:
    """What each variable offers, once the variables are known to be within the limits."""
    for name, values in lab.system.variables.items():
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
            raise InputError(f"variable {name!r} needs a list of values, not {values!r}")
    if not 1 <= len(lab.variables) <= MAX_VARIABLES:
        raise InputError(
            f"discovery takes 1 to {MAX_VARIABLES} variables, not {len(lab.variables)}"
        )
    offers = {}
    for name, values in lab.variables.items():
        if not isinstance(name, str):
            raise InputError(f"a variable's name must be text, not {name!r}")
        check_values(name, values)
        if len(values) < 2:
            raise InputError(f"variable {name!r} cannot be varied: it needs at least two values")
        with calling(f"`offers({name!r})`"):
            offers[name] = lab.system.offers(name)
        if not isinstance(offers[name], Offer):
            raise InputError(f"`offers({name!r})` must return an Offer, not {offers[name]!r}")
    return offers


def some_contexts(lab: Lab, names: Sequence[str]) -> Contexts:
    """Every configuration of `names`, or a random `MAX_CONTEXTS` of them."""
    sizes = [len(lab.variables[name]) for name in names]
    if np.prod(sizes, dtype=float) <= MAX_CONTEXTS:
        return Contexts(tuple(names), np.array(list(np.ndindex(*sizes)), dtype=np.intp))
    rng = generator(lab.seed, "contexts", names)
    return Contexts(tuple(names), rng.integers(sizes, size=(MAX_CONTEXTS, len(names))))


def check_tables(lab: Lab, repertoire: Repertoire, parents: Mapping[str, Sequence[str]]) -> None:
    """Constants, coins and tables over `parents` must give just the values that they allow."""
    codes = {name: repertoire.widest(name) for name in lab.variables}
    arms = [
        repertoire.holding("", {v: repertoire.parity(v, (), codes, flip) for v in lab.variables})
        for flip in (False, True)
    ]
    for flip in (False, True):
        tables = {}
        for name in lab.variables:
            inputs = parents.get(name, ())[-2:]
            if table := repertoire.parity(name, inputs, codes, flip, noise=0 if inputs else 0.5):
                tables[name] = table
        arms.append(repertoire.holding("", tables))
    seed, read = derive(lab.seed, "soundness"), tuple(lab.variables)
    purpose = "does each intervention take effect?"
    experiments = [Experiment(purpose, a, (seed,), read, Contexts(), EPISODES, seed) for a in arms]
    for experiment, result in zip(experiments, lab.run(experiments), strict=True):
        drawn = dict(zip(read, result[:, 0, 0], strict=True))
        for name, mechanism in experiment.arm.mechanisms.items():
            if isinstance(mechanism, Constant):
                obeyed = (drawn[name] == lab.variables[name].index(mechanism.value)).all()
            elif isinstance(mechanism, Table):
                sizes = [len(lab.variables[parent]) for parent in mechanism.parents]
                row = configuration([drawn[parent] for parent in mechanism.parents], sizes)
                chance = mechanism.rows[row, drawn[name]]
                obeyed = chance.min() == 1 or (chance.min() > 0 and np.ptp(drawn[name]) > 0)
            else:
                continue
            if not obeyed:
                raise broken(experiment, f"{name!r} ignored its new mechanism")


def check_opaque(lab: Lab, repertoire: Repertoire, diagram: Diagram, test: ShiftTest) -> None:
    """What `Random` and `Named` do is the system's secret, but it must be something."""
    shared = random_arms(repertoire, lab.seed)
    seeds = (derive(lab.seed, "soundness"),)
    families, complaints = [], []
    for name, offer in repertoire.offers.items():
        usual = repertoire.holding(name, {})
        cases = {repr(named): [usual.but({name: named}), usual] for named in offer.named}
        if Random in offer.kinds:
            cases["Random"] = shared
        contexts = some_contexts(lab, diagram.parents[name])
        for label, arms in cases.items():
            purpose = f"does {label} take effect on {name}?"
            families.append([Experiment(purpose, a, seeds, (name,), contexts, 0, 0) for a in arms])
            complaints.append(f"{name!r} ignored {label}: its samples did not change")
    for family, complaint, varies in zip(
        families, complaints, test.varies(lab, families), strict=True
    ):
        if not varies:
            raise broken(family[0], complaint)
