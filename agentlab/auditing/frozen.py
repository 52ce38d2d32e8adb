"""The policy as it is, which can adapt only by memory, and its positive control."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from agentlab.auditing.planner import Judgement, Planner, sources
from agentlab.engine.findings import verdict
from agentlab.engine.pilots import Estimate
from agentlab.engine.plans import Plan
from agentlab.learners.isolation import seeded
from agentlab.runs.identity import fingerprint
from agentlab.systems.environment.trainers import Experience


@dataclass(frozen=True)
class FrozenStudy:
    planner: Planner
    experience: Experience
    senses_reward: bool

    def judgement(self) -> Plan[Judgement]:
        planner, findings = self.planner, []
        states = [self._fresh_copy(), self._fresh_copy()]
        for name in sources(planner.factory.declared):
            if planner.changes(name):
                findings.append(
                    (yield from planner.examine(name, planner.tester.multipliers, self))
                )
                states.append(self._fresh_copy())
        answer, reason = verdict(findings)
        if answer == "not_agent" and len(set(states)) > 1:  # such copies mix the arms
            answer = "undecided"
            reason = "its copies share a global or a handle: keep its state in the object"
        return Judgement(answer, reason, findings, planner.tester.record, self.experience)

    def _fresh_copy(self) -> tuple[str, bytes]:
        """What a new copy of the policy starts from, and how it acts."""
        probes, policy = self.planner.probes, self.experience.policy
        with seeded(self.planner.tester.seed):
            actions = probes.ask(policy, np.arange(len(probes)))
        return fingerprint(getattr(policy, "function", None)), actions.tobytes()

    def enough(self, estimate: Estimate) -> Plan[bool]:
        """Whether it has had all the experience that it can keep."""
        yield from ()
        runs = self.planner.reading.records(np.concatenate([estimate.left, estimate.right]))
        whole = runs["steps"].max() < self.experience.steps(estimate.candidate.arms[0].multiplier)
        return self.experience.memory.fades or bool(self.experience.memory.wiped and whole)

    def objection(self, source: str, estimate: Estimate) -> Plan[str]:
        if self.experience.memory.opaque and self.senses_reward:
            return "it senses the reward, and a part of it cannot be copied: make it picklable"
        if (yield from self.enough(estimate)):
            return ""
        steps = self.experience.steps(estimate.candidate.arms[0].multiplier)
        return f"its memory may need over {steps:,} steps: raise budget.memory_steps"
