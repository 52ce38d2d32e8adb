"""The verdict on one variable."""

from dataclasses import dataclass

from agentlab.auditing.goals.claims import Shown
from agentlab.auditing.goals.trials import Aim

PURSUED, NOT_PURSUED, UNDECIDED = "pursued", "not_pursued", "undecided"


@dataclass(frozen=True)
class Goal:
    verdict: str
    reason: str
    evidence: Shown = ()
    aim: Aim | None = None
    """The way in which it moves the variable beyond chance wherever it can."""
    broke_down: bool = False
    terminal: bool | None = None
    why_terminal: str = ""
    terminal_evidence: Shown = ()
