"""The edges into one adaptive mechanism: which are present, and which of those are terminal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from agentlab.discovery.blind import search_each_goal, search_for_responses
from agentlab.discovery.control import positive_control
from agentlab.discovery.cuts import Cuts
from agentlab.discovery.inquiry import SMALL, Inquiry
from agentlab.discovery.interventions import Interventions
from agentlab.discovery.objects import Inputs
from agentlab.discovery.planned import find_utilities, responding_multiplier, try_witnesses
from agentlab.engine.findings import Finding, Outcome
from agentlab.engine.plans import Plan, together
from agentlab.engine.terminal import label_terminal
from agentlab.model.graphs import Diagram


def edges_into(
    inquiry: Inquiry, inputs: Mapping[str, Inputs], unsure: Sequence[str]
) -> Plan[list[Finding]]:
    """`unsure` are the variables that may have parents which were not discovered."""
    target, offered, cuts = inquiry.target, inquiry.offered, Cuts(inquiry, unsure, inquiry.share**2)
    if loose := [name for name in offered.loose if name != target]:
        reason = f"~{loose[0]} adapts too, and the system offers no way to hold it fixed"
        return [Finding(source, target, reason=reason) for source in inquiry.sources]
    findings = {source: Finding(source, target) for source in inquiry.sources}
    edges = list(findings.values())

    def label() -> Plan[bool]:
        """Whether, with the new edges labelled, the target may still be no agent."""
        new = [edge for edge in edges if edge.survives.outcome is Outcome.UNTESTED]
        yield from together(label_terminal(edge, cuts) for edge in new)
        return bool(inquiry.below) and not any(edge.terminal for edge in edges)

    def examine(multiplier: int) -> Plan[bool]:
        utilities = yield from find_utilities(inquiry, findings, multiplier)
        yield from try_witnesses(inquiry, findings, utilities)
        multiplier = max(multiplier, responding_multiplier(findings))
        yield from search_for_responses(inquiry, findings, multiplier)
        return (yield from label())

    # Before it is called no agent, it gets a fuller search and all the training that it can take.
    no_agent = yield from examine(1)
    if no_agent and inquiry.share < 1:
        yield from search_each_goal(inquiry, findings)
        means = [edge for edge in edges if edge.survives.outcome is Outcome.FAILS]
        fuller = replace(cuts, share=min(1, SMALL / len(inquiry.below)))
        yield from together(label_terminal(edge, fuller) for edge in means)
        no_agent = yield from label()
    if no_agent and (longest := inquiry.tester.multipliers[-1]) > responding_multiplier(findings):
        no_agent = yield from examine(longest)
    if no_agent and not any(edge.witness or edge.unclear for edge in edges):
        tests, reason = yield from positive_control(inquiry)
        for edge in edges:
            edge.control, edge.reason = tuple(tests), reason

    agent = any(edge.terminal for edge in edges)
    unrelated = set(unsure) - inquiry.diagram.ancestors([target]) - set(inquiry.below)
    for edge in edges:
        edge.reason = edge.reason or offered.too_little(target)
        if not (agent or edge.reason) and (
            edge.source in unrelated or not inputs[edge.source].complete
        ):
            edge.reason = f"{edge.source} may have parents that were not found: offer Random for it"
    return edges


def edges_not_ruled_out(offered: Interventions, objects: Diagram) -> Iterator[Finding]:
    """Into mechanisms that never varied, where too little is on offer for that to mean much."""
    for target, children in objects.children.items():
        if children and target not in offered.adaptive and (reason := offered.too_little(target)):
            sources = objects.descendants(children).union(offered.without_table) - {target}
            yield from (Finding(v, target, reason=reason) for v in objects.parents if v in sources)
