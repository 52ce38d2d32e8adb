"""Is a mechanism edge terminal: does the target respond to the source for its own sake?

A planner says how to cut a variable's children in its kind of system. The rest is decided here.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from agentlab.engine.findings import Condition, Finding, Outcome, Response
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence
from agentlab.stats.betting import Verdict


@dataclass(frozen=True)
class Check:
    """A search for the response in settings where the children are cut."""

    search: Plan[Response]
    gone: str = "the response is within the margin"
    remains: str = "the response remains"
    unsure_if_gone: str = ""
    unsure_if_remains: str = ""
    """Reasons why that result of the search would leave the condition undecided."""


type Cut = Condition | Iterable[Check]
"""A condition that needs or allows no experiment, or the checks that it must all pass."""


class Cutter(Protocol):
    def cut_below_source(self, source: str, witness: Evidence) -> Cut:
        """Condition 1: the response survives, in some setting, cutting the source's children."""

    def cut_below_target(self, source: str, witness: Evidence) -> Cut:
        """Condition 2: it is gone, in every setting, when the target's children are cut."""


def label_terminal(finding: Finding, cutter: Cutter) -> Plan[None]:
    if witness := finding.witness:
        cut = cutter.cut_below_source(finding.source, witness)
        finding.survives = yield from _decide(cut, Verdict.PRESENT)
        if finding.survives.outcome is not Outcome.FAILS:
            cut = cutter.cut_below_target(finding.source, witness)
            finding.vanishes = yield from _decide(cut, Verdict.ABSENT)


def _decide(cut: Cut, needed: Verdict) -> Plan[Condition]:
    """The first check that fails decides. "Not significant" is not "gone": that takes a test."""
    if isinstance(cut, Condition):
        return cut
    passed: list[Condition] = []
    undecided = None
    for check in cut:
        response = yield from check.search
        if response.witness:
            tests, words, unsure = [response.witness], check.remains, check.unsure_if_remains
        elif response.verdict is Verdict.UNDECIDED:
            tests, words, unsure = response.unclear, "", response.why_undecided
        elif response.learning_speed:
            tests, words = [response.learning_speed, *response.absent], ""
            unsure = "the response remains, but goes with more training: train it longer"
        else:
            tests, words, unsure = (
                response.absent,
                response.remark or check.gone,
                check.unsure_if_gone,
            )
        if unsure:
            undecided = undecided or Condition(Outcome.UNDECIDED, unsure, tuple(tests))
        elif response.verdict is needed:
            passed.append(Condition(Outcome.HOLDS, words, tuple(tests)))
        else:
            return Condition(Outcome.FAILS, words, tuple(tests))
    evidence = tuple(test for condition in passed for test in condition.evidence)
    return undecided or Condition(Outcome.HOLDS, "; ".join(c.reason for c in passed), evidence)
