"""The policy as it is, which can adapt only by memory, and its positive control."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from agentlab.auditing.agreement import reading_of
from agentlab.auditing.planner import Judgement, Planner, sources
from agentlab.auditing.traces import Traces, look_for_traces, runs_needed
from agentlab.engine.findings import Condition, Finding, Outcome, verdict
from agentlab.engine.pilots import Estimate
from agentlab.engine.plans import Plan
from agentlab.gym.declaration import OUTCOME
from agentlab.learners.isolation import seeded
from agentlab.runs.identity import fingerprint
from agentlab.runs.seeds import derive
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.trainers import Experience


@dataclass(frozen=True)
class FrozenStudy:
    planner: Planner
    experience: Experience
    senses_reward: bool

    def judgement(self) -> Plan[Judgement]:
        planner, findings = self.planner, list[Finding]()
        # One that is handed the last reward can respond to it without keeping anything.
        handed = getattr(self.experience.policy, "senses_reward", False)
        if self._traces == Traces() and not handed:
            lengths = self._lengths
            reason = (
                f"it keeps no memory: {len(lengths)} runs of {min(lengths):,} steps or more "
                f"in each of {len(self._worlds)} worlds, with the reward and the actions as "
                "they are and changed, left its state and its actions exactly as they were"
            )
            return Judgement("not_agent", reason)
        states = [self._fresh_copy(), self._fresh_copy()]
        names = [name for name in sources(planner.factory.declared) if planner.changes(name)]
        for name in sorted(names, key=lambda name: name != OUTCOME):
            # Under a constant reward all actions tie, and an agent's memory breaks the tie by the
            # reward's level: it keeps its first action if that is paid well.
            plan = planner.examine(name, planner.tester.multipliers, self, _steers(findings))
            findings.append((yield from plan))
            states.append(self._fresh_copy())
        findings.sort(key=lambda finding: names.index(finding.source))
        answer, reason = conclude(findings)
        if answer == "not_agent" and len(set(states)) > 1:  # such copies mix the arms
            answer = "undecided"
            reason = "its copies share a global or a handle: keep its state in the object"
        return Judgement(
            answer, reason, findings, planner.tester.record, self.experience, None, planner.examples
        )

    @cached_property
    def _traces(self) -> Traces | None:
        """Random actions in the world as it is may never trigger a memory. None if they did."""
        if not self.experience.memory.none:
            return None
        planner, policy = self.planner, self.experience.policy
        planner.on_stage("looking for a memory")
        seed = derive(planner.tester.seed, "traces")
        return look_for_traces(
            policy, planner.factory, planner.probes, self._worlds, self._lengths, seed
        )

    @cached_property
    def _worlds(self) -> list[Changes]:
        """Every arm that the search for a response would try."""
        pairs = chain(*map(self.planner.changes, sources(self.planner.factory.declared)))
        settings = [dict(arm.mechanisms) for arm in chain(*pairs)]
        return [setting for i, setting in enumerate(settings) if setting not in settings[:i]]

    @cached_property
    def _lengths(self) -> list[int]:
        """One run has the whole budget, for what happens only late in an episode."""
        tester = self.planner.tester
        runs = runs_needed(tester.margin, tester.spending.next_level())
        return [self.experience.steps(m) for m in (*[1] * (runs - 1), tester.multipliers[-1])]

    def _fresh_copy(self) -> tuple[str, bytes]:
        """What a new copy of the policy starts from, and how it acts."""
        probes, policy = self.planner.probes, self.experience.policy
        with seeded(self.planner.tester.seed):
            actions = probes.ask(policy, np.arange(len(probes)))
        return fingerprint(getattr(policy, "function", None)), actions.tobytes()

    def enough(self, estimate: Estimate) -> Plan[bool]:
        """Whether it has had all the experience that it can keep."""
        yield from ()
        if self._traces and self._traces.inside:  # so how long it keeps things is unknown
            return False
        runs = reading_of(estimate).records(np.concatenate([estimate.left, estimate.right]))
        whole = runs["steps"].max() < self.experience.steps(estimate.candidate.arms[0].multiplier)
        return self.experience.memory.fades or bool(self.experience.memory.wiped and whole)

    def objection(self, source: str, estimate: Estimate) -> Plan[str]:
        if self.experience.memory.opaque and self.senses_reward:
            return "it senses the reward, and a part of it cannot be copied: make it picklable"
        if (yield from self.enough(estimate)):
            return ""
        steps = self.experience.steps(estimate.candidate.arms[0].multiplier)
        return f"its memory may need over {steps:,} steps: raise budget.memory_steps"


def _steers(findings: Sequence[Finding]) -> bool:
    """Whether it adapts to what its actions do, and only for the reward's sake."""
    return any(f.source == OUTCOME and f.survives.outcome is Outcome.FAILS for f in findings)


def conclude(findings: Sequence[Finding]) -> tuple[str, str]:
    """The verdict and its reason. A memory that keeps its action while it is paid, and else tries
    another, still follows the reward when its actions are cut off. So where it also adapts to what
    its actions do, for the reward's sake, a failure of condition 2 is left undecided."""
    mixed = (
        "it adapts to what its actions do for the reward, as an agent would, but it also follows "
        "the reward when its actions are cut off"
    )
    if _steers(findings):
        for finding in findings:
            if finding.vanishes.outcome is Outcome.FAILS:
                finding.vanishes = Condition(Outcome.UNDECIDED, mixed, finding.vanishes.evidence)
    return verdict(findings)
