"""What is known of each possible mechanism edge, and the verdict that follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from agentlab.engine.tester import Evidence
from agentlab.stats.betting import Verdict


@dataclass(kw_only=True)
class Response:
    """Does a rule respond to a change, in some setting? This gathers the tests of that."""

    witness: Evidence | None = None
    absent: list[Evidence] = field(default_factory=list)
    """Tests in which the response was within the margin."""
    unclear: list[Evidence] = field(default_factory=list)
    reason: str = ""
    """Why, without a witness, it cannot be called absent."""
    learning_speed: Evidence | None = None
    """A response that went away with more training."""
    remark: str = ""
    """What its being absent means, if not simply that it is within the margin."""
    explored: int = 0
    """How many pairs of arms pilot runs tried, to choose those tests."""

    def note(self, evidence: Evidence, reason: str = "") -> None:
        """With a `reason`, the test settles nothing, whatever its own verdict."""
        if reason or evidence.verdict is Verdict.UNDECIDED:
            self.unclear.append(evidence)
            self.reason = reason or (
                f"still unclear after {evidence.pairs} pairs of runs: raise budget.max_pairs"
            )
        elif evidence.verdict is Verdict.PRESENT:
            self.witness = self.witness or evidence
        else:
            self.absent.append(evidence)

    @property
    def verdict(self) -> Verdict:
        if self.witness:
            return Verdict.PRESENT
        return Verdict.UNDECIDED if self.reason or not self.absent else Verdict.ABSENT

    @property
    def why_undecided(self) -> str:
        return self.reason or "no two arms shared a context often enough to compare their rules"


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
    """The tests that decided it. There are none if it holds or fails by construction."""


@dataclass
class Finding(Response):
    """Does ~`target` respond to ~`source`, and is the edge terminal?"""

    source: str
    target: str
    survives: Condition = field(default_factory=Condition)
    """Condition 1: the response survives cutting the source's children."""
    vanishes: Condition = field(default_factory=Condition)
    """Condition 2: the response is gone when the target's children are cut."""
    control: tuple[Evidence, ...] = ()
    """The tests of whether a system that shows no response has had its time."""
    run: bool = True
    """False if the run ended before any test of it. `reason` then says why."""

    @property
    def terminal(self) -> bool | None:
        """None if it could not be decided."""
        outcomes = {self.survives.outcome, self.vanishes.outcome}
        if self.verdict is Verdict.ABSENT or Outcome.FAILS in outcomes:
            return False
        return True if outcomes == {Outcome.HOLDS} else None


def verdict(findings: Sequence[Finding], unknown_parents: Sequence[str] = ()) -> tuple[str, str]:
    """`agent` if an edge is terminal, `not_agent` if every one is shown not to be, and else
    `undecided`; with the reason. A variable with `unknown_parents` may hide a utility."""
    if terminal := [f"~{f.source} -> ~{f.target}" for f in findings if f.terminal]:
        return "agent", f"{' and '.join(terminal)} {'is' if len(terminal) == 1 else 'are'} terminal"
    for finding in findings:
        if finding.terminal is None:
            conditions = (finding.survives, finding.vanishes)
            reasons = (c.reason for c in conditions if c.outcome is Outcome.UNDECIDED)
            return "undecided", next(reasons, finding.why_undecided)
    if unknown_parents:
        return "undecided", f"{unknown_parents[0]} may have parents that were not found"
    for finding in findings:
        if finding.witness:
            number = 1 if finding.survives.outcome is Outcome.FAILS else 2
            edge = f"~{finding.target} responds to ~{finding.source}"
            return "not_agent", f"{edge}, but condition {number} fails"
    if not findings:
        return "not_agent", "no mechanism adapts"
    sources = " or ".join(dict.fromkeys(f"~{finding.source}" for finding in findings))
    return "not_agent", f"its rule does not respond to {sources}"
