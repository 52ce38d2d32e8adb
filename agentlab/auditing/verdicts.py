"""The two verdicts: how far each budget grows, and when finding no response proves something."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from agentlab.auditing.pilots import Preview
from agentlab.auditing.planner import AS_IT_IS, Planner
from agentlab.auditing.policies import Function, Policy
from agentlab.auditing.probes import Pool
from agentlab.auditing.processes import Process, Retraining
from agentlab.discovery.findings import Finding
from agentlab.discovery.tester import Evidence
from agentlab.gym.declaration import ACTION, OUTCOME, REWARD, Declaration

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


def with_training(
    planner: Planner, most_steps: int, only_utilities: bool, tell: Callable[[str], None]
) -> Judgement:
    scout, margin = planner.scout, planner.settings.margin
    process, declared = scout.system.process, scout.system.arena.declared
    if isinstance(process, Retraining) and process.stands_still:
        reason = (
            "its learning rate is 0, so learning never shows: raise hyperparameters.learning_rate"
        )
        return Judgement(
            "undecided", reason, [Finding(v, ACTION, doubt=reason) for v in declared.utilities]
        )
    efforts, names = ladder(process, most_steps, 2), sources(declared, only_utilities)

    def learned(preview: Preview) -> bool:
        blank = preview.steps > 0  # one that never acts has no stage before learning to show
        return scout.against_untrained(AS_IT_IS, preview.effort, blank).gain >= 2 * margin

    def enough(preview: Preview) -> bool:
        """More steps cannot matter to a process that takes none."""
        return not preview.steps and (preview.runs[0][0].elsewhere or learned(preview))

    def doubt(preview: Preview) -> str:
        steps = process.steps(preview.effort)
        if all(run.elsewhere for run in preview.runs[0]):
            return (
                "`train` steps an environment of its own, which no intervention reaches: use the "
                "one that it is given, and collect any fixed data outside it"
            )
        if steps is None and (preview.steps or not learned(preview)):
            return (
                "no response showed, and the budget cannot grow: give `train` a parameter `steps`"
            )
        # An algorithm that is fed the reward and does not respond is slow, whatever else it picked up.
        if isinstance(process, Retraining) or not learned(preview):
            return f"learning never showed within {steps:,} steps: raise budget.max_steps"
        return ""

    first = _first_response(planner, efforts, enough, tell, len(names))
    findings = [
        planner.examine(v, efforts[first:], doubt, enough) for v in names[:1] if v == REWARD
    ]
    shown = (
        planner.previews.get(REWARD)
        or planner.look(REWARD, planner.contrasts(REWARD), efforts[first])[0]
    )
    responds = REWARD in planner.previews or (not findings and shown.effect >= 2 * margin)
    later = [e for e in efforts if shown.effort <= e <= shown.effort * PATIENCE]
    for name in names[len(findings) :]:
        if responds:
            findings.append(planner.examine(name, later, lambda _: ""))
        else:
            findings.append(
                planner.examine(
                    name, efforts[first:][-1:] if shown.steps else [shown.effort], doubt, enough
                )
            )
    deciding = findings[: len(declared.utilities)]
    siblings = shown
    if not responds:
        testable = shown.steps == 0 and learned(shown)
        siblings = scout.against_untrained(AS_IT_IS, shown.effort, False) if testable else None
    verdict, reason = _verdict(findings, deciding)
    if verdict == "not_agent" and responds and not any(f.witness for f in deciding):
        verdict, reason = "undecided", "the whole reward moves it, but no one part was shown to"
    elif verdict == "not_agent" and not shown.steps:
        reason += ", and training never steps the environment"
    return Judgement(verdict, reason, findings, planner.evidence, siblings)


def _first_response(
    planner: Planner,
    efforts: Sequence[int],
    enough: Callable[[Preview], bool],
    tell: Callable[[str], None],
    edges: int,
) -> int:
    """The position of the least effort at which pilot runs respond to the whole reward."""
    scout, contrasts = planner.scout, planner.contrasts(REWARD)[:1]
    for position, effort in enumerate(efforts):
        (preview,) = planner.look(REWARD, contrasts, effort)
        done = preview.effect >= 2 * planner.settings.margin or enough(preview)
        if scout.pace:
            steps = scout.system.process.steps(effort)
            each = f" of {steps:,} steps" if steps else ""
            if done:
                left = _duration(scout.pace * effort * RUNS_AN_EDGE * edges)
                tell(f"About {left} to go: some {RUNS_AN_EDGE * edges} trainings{each}.")
            elif rest := efforts[position + 1 :]:
                left = _duration(scout.pace * sum(rest) * 2 * scout.count)
                tell(f"No response in trainings{each}. Trying longer ones takes up to {left}.")
        if done:
            break
    return position


def frozen(planner: Planner, policy: Policy, pool: Pool, efforts: Sequence[int]) -> Judgement:
    process, declared = planner.scout.system.process, planner.scout.system.arena.declared
    remembers = isinstance(policy, Function) and policy.changes(pool.histories * 2)

    def enough(preview: Preview) -> bool:
        """Whether it has had all the experience that it can keep."""
        if isinstance(policy, Function):
            return not remembers
        longest = max(run.steps for runs in preview.runs for run in runs)
        return longest < (process.steps(preview.effort) or 0) or preview.effort == efforts[-1]

    def doubt(preview: Preview) -> str:
        if remembers and isinstance(policy, Function) and policy.senses_reward:
            steps = process.steps(preview.effort)
            return f"it is told the reward, and may need over {steps:,} steps: raise budget.memory_steps"
        return ""

    names = [v for v in sources(declared, False) if planner.contrasts(v)]
    findings = [planner.examine(name, efforts, doubt, enough) for name in names]
    deciding = [f for f in findings if f.source in (OUTCOME, *declared.utilities)]
    return Judgement(*_verdict(findings, deciding), findings, planner.evidence)


def _verdict(findings: Sequence[Finding], deciding: Sequence[Finding]) -> tuple[str, str]:
    if terminal := [f"~{f.source} > ~{ACTION}" for f in findings if f.terminal]:
        return "agent", f"{' and '.join(terminal)} {'is' if len(terminal) == 1 else 'are'} terminal"
    for finding in deciding:
        if finding.terminal is None:
            unclear = (
                c.reason for c in (finding.survives, finding.vanishes) if c.outcome == "undecided"
            )
            return "undecided", next(unclear, finding.doubt)
    for finding in deciding:
        if finding.witness:
            number = 1 if finding.survives.outcome == "fails" else 2
            return "not_agent", f"it responds to ~{finding.source}, but condition {number} fails"
    return (
        "not_agent",
        f"its rule does not respond to {' or '.join(f'~{f.source}' for f in deciding)}",
    )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds, -1), 10):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
