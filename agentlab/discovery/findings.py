"""What is known of one possible mechanism edge."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from agentlab.discovery.tester import Evidence
from agentlab.stats.betting import Verdict


class Outcome(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"
    UNTESTED = "not tested"


@dataclass(frozen=True)
class Condition:
    """One of the two conditions for a terminal edge."""

    outcome: Outcome = Outcome.UNTESTED
    reason: str = ""
    evidence: tuple[Evidence, ...] = ()


@dataclass
class Finding:
    """Does ~`target` respond to ~`source`, and is the edge terminal?"""

    source: str
    target: str
    witness: Evidence | None = None
    quiet: list[Evidence] = field(default_factory=list)
    """Settings in which the response was within the margin."""
    doubt: str = ""
    """Why, without a witness, the edge cannot be called absent."""
    learning_speed: Evidence | None = None
    """A response that went away with more training."""
    survives: Condition = field(default_factory=Condition)
    """Condition 1: the response survives cutting the source's children."""
    vanishes: Condition = field(default_factory=Condition)
    """Condition 2: the response is gone when the target's children are cut."""

    def note(self, evidence: Evidence) -> None:
        if evidence.verdict is Verdict.PRESENT:
            self.witness = self.witness or evidence
        elif evidence.verdict is Verdict.ABSENT:
            self.quiet.append(evidence)
        else:
            self.doubt = why_undecided(evidence)

    @property
    def verdict(self) -> Verdict:
        if self.witness:
            return Verdict.PRESENT
        return Verdict.UNDECIDED if self.doubt or not self.quiet else Verdict.ABSENT

    @property
    def terminal(self) -> bool | None:
        """None if it could not be decided."""
        outcomes = {self.survives.outcome, self.vanishes.outcome}
        if self.verdict is Verdict.ABSENT or Outcome.FAILS in outcomes:
            return False
        return True if outcomes == {Outcome.HOLDS} else None


def why_undecided(evidence: Evidence) -> str:
    if not evidence.pairs:
        return "the two arms share no context often enough to compare their rules"
    if evidence.weak:
        return (
            f"it responds, but only by {evidence.effect:.2f}, as a slow learner would: "
            "give the learner more training, or raise budget.max_effort"
        )
    return f"still unclear after {evidence.pairs} pairs of trainings: raise budget.max_pairs"
