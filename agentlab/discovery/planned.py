"""The responses that an optimiser would show: first to its utilities, then to all they rest on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from agentlab.discovery.findings import Finding
from agentlab.discovery.inquiry import Arms, Inquiry
from agentlab.discovery.repertoire import Code
from agentlab.discovery.tester import EFFORT_STEP, Evidence
from agentlab.discovery.witnesses import path_down, witness
from agentlab.model.d_separation import relevant_mechanisms
from agentlab.stats.betting import Verdict

NOT_OFFERED = "the system does not offer the tables that a witness needs"
UTILITY_PROBE = "utility probe"


def find_utilities(inquiry: Inquiry, findings: Mapping[str, Finding]) -> dict[str, Code]:
    """Copy the decision along a path to each descendant, then invert that descendant.

    Returns the descendants that the target responds to, each with the code that showed it.
    """
    repertoire = inquiry.repertoire
    below = inquiry.diagram.descendants([inquiry.target])
    widest = [(name, repertoire.widest(name)) for name in inquiry.sources if name in below]
    found: dict[str, Code] = {}

    def probe(stakes: Sequence[tuple[str, Code]], effort: int = 1) -> None:
        plans = [(name, witness(inquiry, [name], stake, found)) for name, stake in stakes]
        results = _test(inquiry, findings, UTILITY_PROBE, plans, effort)
        for (name, stake), evidence in zip(stakes, results, strict=True):
            if evidence and evidence.verdict is Verdict.PRESENT:
                found.setdefault(name, stake)

    tried = {name: {path_down(inquiry, name, ())} for name, _ in widest}
    probe(widest)
    if not found:
        # What it wants may not follow the order of the values; or it may be a slow learner.
        probe(
            [
                (name, Code(stake.zeros, (other,)))
                for name, stake in widest
                for other in repertoire.ranked(name)[1:-1]
            ]
        )
    if not found and inquiry.tester.lab.extendable and inquiry.tester.budget.max_effort > 1:
        probe(widest, min(EFFORT_STEP, inquiry.tester.budget.max_effort))
    # One utility on the path to another can outweigh it, so try again around those found.
    while again := [
        (name, stake)
        for name, stake in widest
        if name not in found and path_down(inquiry, name, found) not in tried[name]
    ]:
        for name, _ in again:
            tried[name].add(path_down(inquiry, name, found))
        probe(again, known_effort(findings))
    return found


def try_witnesses(
    inquiry: Inquiry, findings: Mapping[str, Finding], utilities: Mapping[str, Code]
) -> None:
    """Test every mechanism that an optimiser of `utilities` could have reason to respond to."""
    trails = relevant_mechanisms(inquiry.diagram, inquiry.target, utilities)
    plans = [
        (name, witness(inquiry, trail, utilities[trail[0]], utilities))
        for name in inquiry.sources
        if (trail := trails.get(name)) and not findings[name].witness
    ]
    results = _test(inquiry, findings, "witness", plans, known_effort(findings))
    # An optimiser would have responded, so silence may only mean that the task was hard to learn.
    tester = inquiry.tester
    silent = [e.comparison for e in results if e and e.verdict is Verdict.ABSENT]
    for evidence in tester.judge_patiently([c for c in map(tester.longer, silent) if c]):
        findings[evidence.comparison.sources[0]].note(evidence)

    below = inquiry.diagram.descendants([inquiry.target])
    possible = [
        v for v in inquiry.sources if v in below and v not in utilities and findings[v].doubt
    ]
    for name, trail in relevant_mechanisms(inquiry.diagram, inquiry.target, possible).items():
        if name not in trails:
            doubt = f"it would matter if {trail[0]} were a utility, which is undecided"
            findings[name].doubt = findings[name].doubt or doubt


def known_effort(findings: Mapping[str, Finding]) -> int:
    """The least training under which the target has been seen to respond."""
    return min((f.witness.comparison.effort for f in findings.values() if f.witness), default=1)


def _test(
    inquiry: Inquiry,
    findings: Mapping[str, Finding],
    stage: str,
    plans: Sequence[tuple[str, Arms | None]],
    effort: int,
) -> list[Evidence | None]:
    comparisons = inquiry.comparisons(stage, [arms for _, arms in plans if arms], effort=effort)
    judged = iter(inquiry.tester.judge_patiently(comparisons))
    results = [next(judged) if arms else None for _, arms in plans]
    for (name, _), evidence in zip(plans, results, strict=True):
        if evidence:
            findings[name].note(evidence)
        else:
            findings[name].doubt = NOT_OFFERED
    return results
