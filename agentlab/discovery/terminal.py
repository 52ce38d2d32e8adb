"""Is a mechanism edge terminal: does the target respond to the source for its own sake?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from agentlab.discovery.findings import Condition, Finding, Outcome, why_undecided
from agentlab.discovery.inquiry import Arms, Inquiry
from agentlab.discovery.repertoire import cuts_all
from agentlab.discovery.tester import Comparison, Evidence
from agentlab.stats.betting import Verdict

MOST_CONSTANT_PAIRS = 4

Plan = Condition | list[Comparison]
"""A condition that needs no experiment, or the comparisons that will decide it."""


def label_terminal(inquiry: Inquiry, findings: Sequence[Finding]) -> None:
    """Test both conditions for each of `findings`, which must have a witness."""
    first = _decide(inquiry, findings, _plan_survival, if_responds=Outcome.HOLDS)
    for finding, condition in zip(findings, first, strict=True):
        finding.survives = condition
        if condition.outcome is Outcome.FAILS and condition.evidence and finding.doubt:
            # The setting most likely to show it, the utility probe, was not decided.
            finding.survives = replace(condition, outcome=Outcome.UNDECIDED, reason=finding.doubt)
    standing = [finding for finding in findings if finding.survives.outcome is not Outcome.FAILS]
    second = _decide(inquiry, standing, _plan_vanishing, if_responds=Outcome.FAILS)
    for finding, condition in zip(standing, second, strict=True):
        finding.vanishes = condition


def _plan_survival(inquiry: Inquiry, source: str, witness: Evidence) -> Plan:
    """Condition 1: the response survives cutting the source's children."""
    children, seen = inquiry.diagram.children[source], witness.comparison
    if inquiry.target in children:
        return Condition(Outcome.FAILS, f"{inquiry.target} observes {source}, a mere signal")
    if cuts_all(seen.arms, children):
        reason = "the witness cuts them already" if children else f"{source} has no children"
        return Condition(Outcome.HOLDS, reason, (witness,))
    changes = {child: inquiry.repertoire.cut(child) for child in children}
    if None in changes.values():
        return Condition(Outcome.UNDECIDED, f"the system offers no cut of the children of {source}")
    arms = (seen.arms[0].but(changes), seen.arms[1].but(changes))
    return inquiry.comparisons("condition 1", [arms], seen.contrasts, seen.effort)


def _plan_vanishing(inquiry: Inquiry, source: str, witness: Evidence) -> Plan:
    """Condition 2: the response is gone when the target's children are cut.

    They are cut to fair coins, since a policy with memory can react to a constant. A source that
    is such a child must itself stay cut, so it varies among constants only.
    """
    repertoire, target, seen = inquiry.repertoire, inquiry.target, witness.comparison
    children = inquiry.diagram.children[target]
    if cuts_all(seen.arms, children):
        reason = "the witness cuts them already" if children else f"{target} has no children"
        return Condition(Outcome.FAILS, reason, (witness,))
    changes = {child: repertoire.cut(child, to_coin=True) for child in children if child != source}
    left, right = (arm.but(changes) for arm in seen.arms)
    lowest, *others = (repertoire.constant(source, i) for i in repertoire.ranked(source))
    if None in changes.values() or (source in children and lowest is None):
        return Condition(Outcome.UNDECIDED, f"the system offers no cut of the children of {target}")
    count = MOST_CONSTANT_PAIRS if source in children else 1
    highest = others[::-1][:count] if lowest else []
    constants: list[Arms] = [(left.but({source: lowest}), left.but({source: m})) for m in highest]
    plans = constants if source in children else [(left, right), *constants]
    contrasts = tuple(dict.fromkeys([*seen.contrasts, *inquiry.every_contrast(inquiry.split)]))
    comparisons = inquiry.comparisons("condition 2", plans, contrasts, seen.effort)
    if source not in children:
        # Opposite rewards for the same noise push a learner opposite ways: sharing adds variance.
        comparisons[0] = replace(comparisons[0], shared_seeds=False)
    return comparisons


def _decide(
    inquiry: Inquiry,
    findings: Sequence[Finding],
    planner: Callable[[Inquiry, str, Evidence], Plan],
    if_responds: Outcome,
) -> list[Condition]:
    """ "Not significant" is not "gone": the other outcome needs every response shown absent."""
    plans = [planner(inquiry, f.source, f.witness) for f in findings if f.witness]
    comparisons = [c for plan in plans if isinstance(plan, list) for c in plan]
    judged = iter(inquiry.tester.judge(comparisons))
    conditions = []
    for plan in plans:
        if isinstance(plan, Condition):
            conditions.append(plan)
            continue
        evidence = tuple(next(judged) for _ in plan)
        deciding = max(evidence, key=_weight)
        if deciding.verdict is Verdict.UNDECIDED:
            conditions.append(Condition(Outcome.UNDECIDED, why_undecided(deciding), (deciding,)))
        elif deciding.verdict is Verdict.PRESENT:
            reason = "the response remains"
            if if_responds is Outcome.FAILS and np.ptp(deciding.rules, axis=1).max() == 0:
                reason += ", the same in every seed (a learner must use its seed, for ties too)"
            conditions.append(Condition(if_responds, reason, (deciding,)))
        else:
            opposite = Outcome.FAILS if if_responds is Outcome.HOLDS else Outcome.HOLDS
            conditions.append(Condition(opposite, "the response is gone", evidence))
    return conditions


def _weight(evidence: Evidence) -> int:
    return [Verdict.ABSENT, Verdict.UNDECIDED, Verdict.PRESENT].index(evidence.verdict)
