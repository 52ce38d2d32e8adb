"""From a world to what the recovery may know of it, if the theorem applies to it."""

import numpy as np

from agentlab.errors import InputError
from agentlab.model.checks import check_size
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.world_models.protocol import Problem


def problem_of(world: World) -> Problem:
    """The variables, their values, and the expected sum of the agent's utilities.

    Whether some decision is best everywhere is for `decision_pairs` to say, from the utility alone.
    """
    decision = _only_decision(world)
    utilities = next(a.utilities for a in world.agents.values() if decision in a.decisions)
    if not utilities:
        raise InputError(f"the agent that decides {decision!r} has no utility")
    _check_unmediated(world, decision, tuple(utilities))
    chance = {n: v.values for n, v in world.variables.items() if n not in (decision, *utilities)}
    parents = [n for n in chance if any(n in world.variables[u].parents for u in utilities)]
    axes, label = [*parents, decision], " + ".join(utilities)
    shape = world.shape(axes)
    check_size(label, shape[:-1], shape[-1])
    cell = dict(zip(axes, np.indices(shape, sparse=True), strict=True))
    total = np.zeros(shape)
    for name in utilities:
        variable = world.variables[name]
        row = configuration([cell[p] for p in variable.parents], world.shape(variable.parents))
        total += (world.rows(name) @ world.payoffs(name))[row]
    decisions = world.variables[decision].values
    return Problem(chance, decisions, parents, total.reshape(-1, shape[-1]), decision, label)


def _only_decision(world: World) -> str:
    decisions = world.decisions
    if len(decisions) != 1:
        found = f"{len(decisions)}: {', '.join(decisions)}" if decisions else "none"
        raise InputError(f"a world model is read from one decision, and this world has {found}")
    if reacting := [name for name in world.free if name != decisions[0]]:
        raise InputError(
            f"{reacting[0]!r} reacts to other mechanisms, so it has no one table to recover"
        )
    return decisions[0]


def _check_unmediated(world: World, decision: str, utilities: tuple[str, ...]) -> None:
    diagram = world.diagram
    causes = diagram.ancestors(p for name in utilities for p in diagram.parents[name]) - {decision}
    affected = diagram.descendants([decision]) & causes
    if between := [name for name in world.order if name in affected]:
        raise InputError(
            f"the task is mediated: the decision {decision!r} affects {between[0]!r}, which "
            "affects the utility. A world model can be read only where the decision affects "
            "nothing that the utility depends on"
        )
    if inner := [name for name in utilities if name in causes]:
        raise InputError(
            f"the utility {inner[0]!r} affects the decision or another utility, and a world model "
            "can be read only where utilities affect neither"
        )
