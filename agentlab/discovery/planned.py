"""The responses that an optimiser would show: first to its utilities, then to all they rest on."""

from collections.abc import Mapping

from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.interventions import Code
from agentlab.discovery.witnesses import path_down, witness
from agentlab.engine.budgets import longer, look_for
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Finding
from agentlab.engine.plans import Plan, together
from agentlab.model.d_separation import relevant_mechanisms


def find_utilities(
    inquiry: Inquiry, findings: Mapping[str, Finding], multiplier: int
) -> Plan[dict[str, Code]]:
    """Copy the decision along a path to each descendant, then invert that descendant.

    Returns the descendants that the target responds to, each with the code that showed it.
    """
    found: dict[str, Code] = {}
    tried: set[object] = set()
    while True:
        # One utility on the path to another can outweigh it, so try again around those found.
        routes = {name: path_down(inquiry, name, found) for name in inquiry.below}
        plans = {name: (path, *(v in found for v in path)) for name, path in routes.items()}
        names = [v for v, plan in plans.items() if not findings[v].witness and plan not in tried]
        if not names:
            return found
        tried.update(plans.values())
        stakes = {name: inquiry.offered.widest(name) for name in names}
        probes = [(findings[v], witness(inquiry, [v], stakes[v], found)) for v in names]
        yield from together(_test(inquiry, *probe, "utility probe", multiplier) for probe in probes)
        found |= {name: stakes[name] for name in names if findings[name].witness}
        multiplier = max(multiplier, responding_multiplier(findings))


def try_witnesses(
    inquiry: Inquiry, findings: Mapping[str, Finding], utilities: Mapping[str, Code]
) -> Plan[None]:
    """Test every mechanism that an optimiser of `utilities` could have reason to respond to."""

    def attempt(finding: Finding, arms: Arms | None) -> Plan[None]:
        known = len(finding.absent)
        yield from _test(inquiry, finding, arms, "witness", multiplier)
        # An optimiser would have responded, so silence may only mean that it was hard to learn.
        retries = [longer(inquiry.tester, e.comparison) for e in finding.absent[known:]]
        yield from look_for(finding, inquiry.tester, filter(None, retries), patient=True)

    diagram, multiplier = inquiry.diagram, responding_multiplier(findings)
    trails = relevant_mechanisms(diagram, inquiry.target, utilities)
    yield from together(
        attempt(findings[name], witness(inquiry, trail, utilities[trail[0]], utilities))
        for name in inquiry.sources
        if (trail := trails.get(name)) and not findings[name].witness
    )
    possible = [v for v in inquiry.below if findings[v].unclear and not findings[v].witness]
    for name, trail in relevant_mechanisms(diagram, inquiry.target, possible).items():
        reason = f"it would matter if {trail[0]} were a utility, which is undecided"
        findings[name].reason = findings[name].reason or reason


def responding_multiplier(findings: Mapping[str, Finding]) -> int:
    """The least training under which the target has been seen to respond."""
    return min((f.witness.comparison.multiplier for f in findings.values() if f.witness), default=1)


def _test(
    inquiry: Inquiry, finding: Finding, arms: Arms | None, stage: str, multiplier: int
) -> Plan[None]:
    if arms:
        comparisons = yield from inquiry.planned(stage, arms, multiplier)
        yield from look_for(finding, inquiry.tester, comparisons, patient=True)
