"""Responses that no plan foresaw, since not all that adapts is an optimiser.

In a small system each source is searched alone. In a large one they are searched in pools.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from agentlab.discovery.inquiry import SMALL, Inquiry
from agentlab.discovery.search import Search
from agentlab.engine.experiments import Arms, changed
from agentlab.engine.findings import Finding
from agentlab.engine.pilots import Estimate, leads
from agentlab.engine.plans import Plan, together
from agentlab.model.d_separation import relevant_mechanisms
from agentlab.stats.betting import Verdict

SUSPECT = 4
"""A source that a goal may be, or rest on, gets so many times the pilot runs of another."""


def search_for_responses(
    inquiry: Inquiry, findings: Mapping[str, Finding], multiplier: int
) -> Plan[None]:
    """Search for a witness of every edge that has none."""
    diagram, target = inquiry.diagram, inquiry.target
    # What it can affect comes first: the rest matters through that.
    for below in (True, False):
        witnesses = {name: f.witness for name, f in findings.items() if f.witness}
        known = [arm for witness in witnesses.values() for arm in witness.comparison.arms]
        relevant = relevant_mechanisms(diagram, target, witnesses)
        # What bears on the target's task is kept apart from what should change nothing at all.
        bearing = diagram.ancestors([target, *witnesses])
        pools: dict[tuple[object, float], list[str]] = {}
        for name in inquiry.sources:
            if name not in witnesses and (name in inquiry.below) is below:
                kind = name if inquiry.share == 1 else below or name in bearing
                weight = SUSPECT if below or name in relevant else 1
                pools.setdefault((kind, weight * inquiry.share**2), []).append(name)
        yield from together(
            _search_pool(Search(inquiry, "blind", pool, multiplier, (), known, share), findings)
            for (_, share), pool in pools.items()
        )


def search_each_goal(inquiry: Inquiry, findings: Mapping[str, Finding]) -> Plan[None]:
    """Search all that the target can affect again, one source at a time, as in a small system."""
    known = [arm for f in findings.values() if f.witness for arm in f.witness.comparison.arms]
    names = [name for name in inquiry.below if not findings[name].witness]
    share = SUSPECT * min(1, SMALL / len(inquiry.below))
    searches = (Search(inquiry, "blind", [name], 1, (), known, share) for name in names)
    yield from together(_search_pool(search, findings) for search in searches)


def _search_pool(search: Search, findings: Mapping[str, Finding]) -> Plan[None]:
    """A change of several sources that moves the rule is traced to one, which is tested alone and
    leaves the pool. What a learner can affect may be its goal, so there a faint response counts."""
    settings, patient = search.inquiry.budget.blind_settings, not search.confounded
    false_leads: list[str] = []
    while len(search.sources) > 1:
        ranked = yield from search.explore(search.halves_changed, 2 * settings)
        moving = [e for e in leads(ranked, search.promising) if e.clearly_above(search.promising)]
        if not (moving := moving or (yield from _clear(search, ranked, findings, patient))):
            break
        walks = (search.race([_walk(estimate.candidate.arms)]) for estimate in moving)
        steps = [walk[0] for walk in (yield from together(walks)) if walk]
        if not (suspects := {changed(step.candidate.arms)[0]: step for step in reversed(steps)}):
            break
        yield from together(
            search.test(findings[v], [e], patient, True) for v, e in suspects.items()
        )
        false_leads += [name for name in suspects if not findings[name].witness]
        search.sources = [name for name in search.sources if name not in suspects]
        search.known = [*search.known, *(arm for step in steps for arm in step.candidate.arms)]

    def alone(name: str) -> Plan[None]:
        single = replace(search, sources=[name])
        ranked = yield from single.explore(single.one_changed, settings)
        yield from single.test(findings[name], ranked, patient, True)

    yield from together(map(alone, [*search.sources, *false_leads]))


def _clear(
    search: Search, ranked: Sequence[Estimate], findings: Mapping[str, Finding], patient: bool
) -> Plan[list[Estimate]]:
    """Test, for each source, the most promising change that includes it. If all are within the
    margin, those sources leave the pool. Otherwise, returns the changes that were not."""
    left, chosen, inquiry = set(search.sources), [], search.inquiry
    for estimate in ranked:
        if left & (sources := set(changed(estimate.candidate.arms))):
            left -= sources
            chosen.append(estimate)
    tests = yield from together(inquiry.tester.judge(search.comparison(e)) for e in chosen)
    moving = [
        estimate
        for estimate, test in zip(chosen, tests, strict=True)
        if test.verdict is not Verdict.ABSENT or (patient and test.faint)
    ]
    if not moving:
        for name in set(search.sources) - left:
            findings[name].explored += search.explored
            findings[name].absent += [test for test in tests if name in test.comparison.sources]
        search.sources = [name for name in search.sources if name in left]
    return moving


def _walk(arms: Arms) -> list[Arms]:
    """From one arm to the other, a mechanism at a time."""
    steps = [arms[0]]
    for name in changed(arms):
        steps.append(steps[-1].but({name: arms[1].mechanisms.get(name)}))
    return list(pairwise(steps))
