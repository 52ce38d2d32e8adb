"""Check that the system's interventions take effect. If they did not, it would look like a rock."""

from collections.abc import Mapping, Sequence

import numpy as np

from agentlab.discovery.interventions import Interventions
from agentlab.discovery.measurements import Contexts, Episodes
from agentlab.discovery.shifts import ShiftTest
from agentlab.engine.experiments import Arm, Experiment, describe
from agentlab.engine.plans import Plan
from agentlab.errors import BrokenSystemError, InputError, calling
from agentlab.model.checks import check_values
from agentlab.model.values import configuration
from agentlab.protocol import Constant, Metered, Offer, Random, System, Table
from agentlab.runs.seeds import derive, generator

MAX_VARIABLES = 200
CONTEXTS = 32
EPISODES = 256
STAGE = "does each intervention take effect?"


def read_offers(system: System, frame: Sequence[str] | None) -> Interventions:
    """The variables in `frame` and what they offer, once they are known to be within the limits."""
    for name, values in system.variables.items():
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
            raise InputError(f"variable {name!r} needs a list of values, not {values!r}")
    listed = system.variables.items()
    variables = {name: tuple(values) for name, values in listed if frame is None or name in frame}
    if not 1 <= len(variables) <= MAX_VARIABLES:
        raise InputError(f"discovery takes 1 to {MAX_VARIABLES} variables, not {len(variables)}")
    offers = {}
    for name, values in variables.items():
        if not isinstance(name, str):
            raise InputError(f"a variable's name must be text, not {name!r}")
        check_values(name, values)
        if len(values) < 2:
            raise InputError(f"variable {name!r} cannot be varied: it needs at least two values")
        with calling(f"`offers({name!r})`"):
            offers[name] = system.offers(name)
        if not isinstance(offers[name], Offer):
            raise InputError(f"`offers({name!r})` must return an Offer, not {offers[name]!r}")
    metered = system.metered if isinstance(system, Metered) else ()
    return Interventions(variables, offers, variables, [v for v in metered if v in variables])


def check_tables(
    offered: Interventions, parents: Mapping[str, Sequence[str]], seed: int
) -> Plan[None]:
    """Constants, coins and tables over `parents` must give just the values that they allow."""
    variables = offered.variables
    codes = {name: offered.widest(name) for name in variables}
    arms = [
        offered.holding("", {v: offered.parity(v, (), codes, flip) for v in variables})
        for flip in (False, True)
    ]
    for flip in (False, True):
        tables = {}
        for name in variables:
            inputs = parents.get(name, ())[-2:]
            if table := offered.parity(name, inputs, codes, flip, noise=0 if inputs else 0.5):
                tables[name] = table
        arms.append(offered.holding("", tables))
    seed, episodes = (
        derive(seed, STAGE),
        Episodes(variables, tuple(variables), Contexts(), EPISODES),
    )
    experiments = [Experiment(STAGE, arm, (seed,), episodes, seed) for arm in arms]
    for experiment, result in zip(experiments, (yield experiments), strict=True):
        drawn = dict(zip(variables, result[0, :, 0], strict=True))
        for name, mechanism in experiment.arm.mechanisms.items():
            if isinstance(mechanism, Constant):
                obeyed = (drawn[name] == variables[name].index(mechanism.value)).all()
            elif isinstance(mechanism, Table):
                sizes = [len(variables[parent]) for parent in mechanism.parents]
                row = configuration([drawn[parent] for parent in mechanism.parents], sizes)
                chance = mechanism.rows[row, drawn[name]]
                obeyed = chance.min() == 1 or (chance.min() > 0 and np.ptp(drawn[name]) > 0)
            else:
                continue
            if not obeyed:
                raise experiment.broken(f"{name!r} ignored its new mechanism")


def check_opaque(
    offered: Interventions,
    name: str,
    parents: Sequence[str],
    test: ShiftTest,
    random: Sequence[Arm],
) -> Plan[list[str]]:
    """What `Random` and `Named` do is the system's secret. Random functions must differ, and a
    named cut must cut. Returns the named changes that left the samples as they were, as one may
    honestly do: it may be slight, or pin a rule to what it would have settled on."""
    offer, seed = offered.offers[name], derive(test.seed, STAGE)
    contexts = Contexts.some(offered.variables, parents, CONTEXTS, generator(seed, name))
    runs = [(arm, seed) for arm in random]
    if Random in offer.kinds and not (yield from test.varies(STAGE, name, contexts, runs)):
        raise BrokenSystemError(f"{name!r} ignored Random: {len(runs)} seeds gave it the same law")
    usual, idle = offered.holding(name, {}), []
    for named in offer.named:
        arm = usual.but({name: named})
        if named.cuts:
            episodes = Episodes(offered.variables, (name,), contexts, test.many)
            (drawn,) = yield [experiment := Experiment(STAGE, arm, (seed,), episodes, seed)]
            if test.clear(np.broadcast_to(drawn[:, :, :1], drawn.shape), drawn).any():
                raise experiment.broken(
                    f"{named} says that it cuts, yet {name!r} heeds its parents"
                )
        if not (yield from test.varies(STAGE, name, contexts, [(arm, seed), (usual, seed)])):
            idle.append(f"{name}: {describe(named)}")
    return idle
