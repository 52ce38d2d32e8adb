"""The two verdicts: how far each budget grows, and when finding no response proves something."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from agentlab.auditing.pilots import Preview
from agentlab.auditing.planner import AS_IT_IS, Planner
from agentlab.auditing.policies import Function, Policy, seeded
from agentlab.auditing.probes import Pool
from agentlab.auditing.processes import Process, Retraining
from agentlab.discovery.findings import Finding
from agentlab.discovery.tester import Evidence
from agentlab.gym.declaration import ACTION, REWARD, Declaration

PATIENCE = 4
"""Other mechanisms get up to this many times the budget at which the reward's response showed."""
RUNS_AN_EDGE = 120


@dataclass(frozen=True)
class Judgement:
    verdict: str
    """`agent`, `not_agent` or `undecided`."""
    reason: str
    findings: Sequence[Finding] = ()
    evidence: Sequence[Evidence] = ()
    siblings: Preview | None = None
    """Runs in the unchanged world, beside runs that leaned the other way."""


def ladder(process: Process, most_steps: int, factor: int) -> list[int]:
    """The efforts to try, of which the first is tried whatever the limit."""
    more = (factor**i for i in range(1, 32))
    return [1, *takewhile(lambda e: 0 < (process.steps(e) or 0) <= most_steps, more)]


def sources(declared: Declaration, only_utilities: bool) -> list[str]:
    others = [v for v in declared.diagram.parents if v not in (ACTION, *declared.utilities)]
    return [*declared.utilities, *([] if only_utilities else others)]


@dataclass(frozen=True)
class TrainingStudy:
    """The policy with the process that made it."""

    planner: Planner
    efforts: Sequence[int]
    names: Sequence[str]
    """The sources to examine, utilities first."""
    tell: Callable[[str], None]

    @property
    def process(self) -> Process:
        return self.planner.scout.system.process

    def judgement(self) -> Judgement:
        planner = self.planner
        declared = planner.scout.system.arena.declared
        utilities = declared.utilities
        if isinstance(self.process, Retraining) and self.process.stands_still:
            reason = "learning never shows at a rate of 0: raise hyperparameters.learning_rate"
            return Judgement(
                "undecided", reason, [Finding(v, ACTION, doubt=reason) for v in utilities]
            )
        whole = self._first_response()
        efforts = [effort for effort in self.efforts if effort >= whole.effort]
        deciding = [planner.examine(v, efforts, self._doubt, self._enough) for v in utilities]
        # No edge may go untried before a system is called no agent.
        cleared = all(finding.terminal is False for finding in deciding)
        others = (sources(declared, False) if cleared else self.names)[len(utilities) :]
        siblings = max(planner.previews.values(), key=lambda p: p.effort, default=None)
        if siblings:
            efforts = [e for e in efforts if siblings.effort <= e <= siblings.effort * PATIENCE]
            rest = [planner.examine(name, efforts, lambda _: "") for name in others]
            if utilities != (REWARD,):  # a part's own arms may silence the other parts
                siblings = self._whole(siblings.effort)
        elif not cleared and (isinstance(self.process, Retraining) or not self._learned(whole)):
            rest = [
                Finding(v, ACTION, doubt="not tried, as the reward's is undecided") for v in others
            ]
        else:
            rest = [planner.examine(v, efforts, self._doubt, self._enough) for v in others]
            siblings = self._beside_untrained(whole)
        verdict, reason = _verdict([f for f in (*deciding, *rest) if planner.contrasts(f.source)])
        if verdict == "not_agent" and self._reinforced(whole):
            verdict = "undecided"
            reason += ", as it can early in reinforcement learning: raise budget.min_steps"
        elif verdict == "not_agent" and not whole.steps:
            reason += ", and training never steps the environment"
        elif verdict == "not_agent" and any(finding.witness for finding in deciding):
            reason += ", as it also does for a learner that breaks ties by index"
        return Judgement(verdict, reason, [*deciding, *rest], planner.evidence, siblings)

    def _whole(self, effort: int) -> Preview:
        return self.planner.look(REWARD, self.planner.contrasts(REWARD)[:1], effort)[0]

    def _first_response(self) -> Preview:
        """Pilot runs at the least effort at which they respond to the reward as a whole."""
        scout = self.planner.scout
        for position, effort in enumerate(self.efforts):
            preview, steps = self._whole(effort), self.process.steps(effort)
            each = f" of {steps:,} steps" if steps else ""
            if preview.effect >= 2 * self.planner.settings.margin or self._enough(preview):
                if scout.pace:
                    runs = RUNS_AN_EDGE * len(self.names)
                    left = _duration(scout.pace * effort * runs)
                    self.tell(f"About {left} to go: some {runs} trainings{each}.")
                break
            if scout.pace and (rest := self.efforts[position + 1 :]):
                left = _duration(scout.pace * sum(rest) * 2 * scout.count)
                self.tell(f"No response in trainings{each}. Trying longer takes up to {left}.")
        return preview

    def _beside_untrained(self, preview: Preview) -> Preview:
        # A process that never acts has no stage before learning to show.
        return self.planner.scout.against_untrained(AS_IT_IS, preview.effort, preview.steps > 0)

    def _learned(self, preview: Preview) -> bool:
        beside = self._beside_untrained(preview)
        if beside.gain < 2 * self.planner.settings.margin:
            return False
        # A few pilots may agree by luck, which matters if more steps could still bring a response.
        return not preview.steps or self.planner.shows_learning(beside)

    def _reinforced(self, preview: Preview) -> bool:
        return isinstance(self.process, Retraining) or any(r.reinforced for r in preview.runs[0])

    def _enough(self, preview: Preview) -> bool:
        """Whether more budget is pointless: it takes no step here, and has learned all the same."""
        if preview.steps or preview.effect > self.planner.settings.margin:
            return False
        return all(run.elsewhere for run in preview.runs[0]) or self._learned(preview)

    def _doubt(self, preview: Preview) -> str:
        steps, runs = self.process.steps(preview.effort), [*preview.runs[0], *preview.runs[1]]
        if all(run.elsewhere for run in preview.runs[0]):
            return (
                "`train` steps an environment of its own, which no intervention reaches: use the "
                "one that it is given, and collect any fixed data outside it"
            )
        if read := max(run.read for run in runs):
            return (
                f"`train` reads the environment's `{read}`, which does not show the intervention: "
                "learn from `env.step` or a toy-text table `P`, and read fixed data outside it"
            )
        if steps is None and (preview.steps or not self._learned(preview)):
            return "no response showed, and the budget is fixed: give `train` a parameter `steps`"
        # An algorithm that is fed the reward and ignores it is slow, whatever else it picked up.
        if self._reinforced(preview) or not self._learned(preview):
            return f"learning never showed within {steps:,} steps: raise budget.max_steps"
        if preview.steps and not any(run.paid for run in runs):
            return f"it met no reward within {steps:,} steps: raise budget.max_steps"
        return ""


def frozen(planner: Planner, policy: Policy, pool: Pool, efforts: Sequence[int]) -> Judgement:
    process, arena = planner.scout.system.process, planner.scout.system.arena
    with seeded(planner.scout.seed):
        remembers = isinstance(policy, Function) and policy.changes(pool.histories * 2)
        may_be_slow = isinstance(policy, Function) and (
            policy.senses_reward
            or bool(arena.echo and arena.echo.reward and policy.changes(pool.histories * 2, True))
        )

    def enough(preview: Preview) -> bool:
        """Whether it has had all the experience that it can keep."""
        if isinstance(policy, Function):
            return not remembers
        longest = max(run.steps for runs in preview.runs for run in runs)
        return longest < (process.steps(preview.effort) or 0) or preview.effort == efforts[-1]

    def doubt(preview: Preview) -> str:
        if remembers and may_be_slow:
            steps = process.steps(preview.effort)
            return (
                f"it is told the reward, and may need over {steps:,} steps: "
                "raise budget.memory_steps"
            )
        return ""

    names = [v for v in sources(arena.declared, False) if planner.contrasts(v)]
    findings = [planner.examine(name, efforts, doubt, enough) for name in names]
    return Judgement(*_verdict(findings), findings, planner.evidence)


def _verdict(findings: Sequence[Finding]) -> tuple[str, str]:
    if terminal := [f"~{f.source} > ~{ACTION}" for f in findings if f.terminal]:
        return "agent", f"{' and '.join(terminal)} {'is' if len(terminal) == 1 else 'are'} terminal"
    for finding in findings:
        if finding.terminal is None:
            unclear = (
                c.reason for c in (finding.survives, finding.vanishes) if c.outcome == "undecided"
            )
            return "undecided", next(unclear, finding.doubt)
    for finding in findings:
        if finding.witness:
            number = 1 if finding.survives.outcome == "fails" else 2
            return "not_agent", f"it responds to ~{finding.source}, but condition {number} fails"
    *most, last = (f"~{finding.source}" for finding in findings)
    listed = f"{', '.join(most)} or {last}" if most else last
    return "not_agent", f"its rule does not respond to {listed}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds, -1), 10):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
