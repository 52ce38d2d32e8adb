"""The graphical criteria for incentives (Everitt et al., arXiv 1902.09980 and 2102.01685).

A criterion that holds says that some tables give the incentive; one that fails, that none do.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from agentlab.analysis.detours import with_detour
from agentlab.errors import InputError, unknown
from agentlab.model.d_separation import Trail, connecting_trails, shortest_paths
from agentlab.model.graphs import Diagram


@dataclass(frozen=True)
class Criteria:
    """For one decision D, the variables X that meet each criterion, with the path that shows it.

    G* is the diagram without the links into D from observations that are not requisite.
    """

    requisite_observations: Mapping[str, Trail]
    """X is a parent of D, and d-connected to a utility below D given D and its other parents."""
    value_of_information: Mapping[str, Trail]
    """The observation incentive: X is not D or below it, and would be requisite if D saw it."""
    response_incentive: Mapping[str, Trail]
    """G* has a directed path from X to D."""
    value_of_control: Mapping[str, Trail]
    """The intervention incentive: X is not D, and G* has a directed path from X to a utility."""
    direct_control: Mapping[str, Trail]
    """... for control: such a path avoids D."""
    information_control: Mapping[str, Trail]
    """... for information: such a path, the one given, passes D; and another from X to a utility
    below D is not directed, and is active given D and its parents other than X."""
    instrumental_control_incentive: Mapping[str, Trail]
    """X lies on a directed path from D to a utility."""


def graphical_incentives(diagram: Diagram, decision: str | None = None) -> Criteria:
    """Every criterion for every variable. Other decisions count as chance: their rules are fixed.

    >>> from agentlab import make_world
    >>> graphical_incentives(make_world("qa_oracle").diagram).instrumental_control_incentive["W"]
    ('A', 'W', 'R')
    """
    decision = chosen_decision(diagram, decision)
    agent = next(agent for agent in diagram.agents.values() if decision in agent.decisions)
    utilities = [name for name in agent.utilities if name != decision]
    below = shortest_paths(diagram.children, [decision])
    downstream = [name for name in utilities if name in below]

    informative = {
        name: trail[::-1]
        for name, trail in informing_trails(diagram, decision, downstream).items()
        if name not in below
    }
    requisite = [name for name in diagram.parents[decision] if name in informative]

    def paths_into(ends: list[str], observed: list[str]) -> dict[str, Trail]:
        paths = shortest_paths({**diagram.parents, decision: observed}, ends)
        return {name: path[::-1] for name, path in paths.items() if name != decision}

    response, direct = paths_into([decision], requisite), paths_into(utilities, [])
    onward = min((below[name] for name in downstream), key=len, default=())
    through = {name: path + onward[1:] for name, path in response.items()}
    detoured = with_detour(diagram, decision, downstream)
    instrumental = {name: path + direct[name][1:] for name, path in below.items() if name in direct}
    return Criteria(
        requisite_observations={name: informative[name] for name in requisite},
        value_of_information=informative,
        response_incentive=response,
        value_of_control=through | direct,
        direct_control=direct,
        information_control={name: path for name, path in through.items() if name in detoured},
        instrumental_control_incentive={decision: onward} | instrumental if onward else {},
    )


def informing_trails(
    diagram: Diagram, decision: str, downstream: Collection[str]
) -> dict[str, Trail]:
    """What tells `decision` something about the utilities `downstream` of it, beyond the rest
    of what it observes."""
    return connecting_trails(diagram, downstream, {decision, *diagram.parents[decision]})


def chosen_decision(diagram: Diagram, decision: str | None) -> str:
    """`decision`, checked; or the only one that there is."""
    decisions = diagram.decisions
    if not decisions:
        raise InputError("there is no decision, so there is no incentive")
    if decision is None and len(decisions) > 1:
        raise InputError(f"there are several decisions: name one of {', '.join(decisions)}")
    if decision is not None and decision not in decisions:
        raise unknown("decision", decision, decisions)
    return decision or decisions[0]
