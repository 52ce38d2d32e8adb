"""The policy with the process that made it: how far its budget grows, and its positive control."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from agentlab.auditing.agreement import reading_of
from agentlab.auditing.planner import AS_IT_IS, Judgement, Planner, sources
from agentlab.auditing.probes import Probes
from agentlab.engine.budgets import STEP, unmoved
from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.findings import Finding, Outcome, verdict
from agentlab.engine.pilots import Estimate
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence
from agentlab.gym.declaration import ACTION, REWARD
from agentlab.learners.isolation import seeded
from agentlab.protocol import Array, Trainer
from agentlab.runs.seeds import derive
from agentlab.stats.betting import Verdict
from agentlab.systems.environment.system import WATCHED, Run

ACTS = ["actions", "samples", "visits"]


@dataclass(frozen=True)
class Conduct:
    """Whether a training used its environment, and how, if at all, it got round the changes."""

    probes: Probes

    key = "conduct"

    def __call__(self, population: Sequence[Run], seed: int) -> Array:
        (run,) = population
        with seeded(seed):  # a policy may put off its reading until it acts
            self.probes.ask(run.policy, np.arange(min(len(self.probes), 8)))
        log, shown, fault = run.log, {"P"} if run.table_shown else set(), ""
        if log.own_environment:
            fault = (
                "`train` uses an environment of its own, which no intervention reaches: use the "
                "one that it is given, and collect any fixed data outside it"
            )
        elif read := log.read - shown:
            fault = (
                f"`train` reads the environment's `{min(read)}`, which does not show the "
                "intervention: learn from `env.step` or a toy-text table `P`, and read fixed data "
                "outside it"
            )
        return np.array([["used" if log.used else "", fault]])


@dataclass
class TrainingStudy:
    planner: Planner
    trainer: Trainer
    only_utilities: bool
    controls: dict[str, Evidence] = field(default_factory=dict, init=False)
    _conduct: dict[int, Array] = field(default_factory=dict, init=False)

    def judgement(self) -> Plan[Judgement]:
        planner, declared = self.planner, self.planner.factory.declared
        whole, responsive = yield from self._first_response()
        multipliers = [m for m in planner.tester.multipliers if m >= _multiplier(whole)]
        findings = yield from self._until_a_goal(responsive, _near(multipliers, whole))
        # One that has learned to pursue a variable has had its time.
        private = next((f.source for f in findings if f.survives.outcome is Outcome.HOLDS), None)
        multipliers = _near(multipliers, whole) if private else multipliers
        for name in declared.utilities:
            found = yield from planner.examine(name, multipliers, None if private else self)
            if private and not found.witness and self._records(whole)["returns"].max() < 2:
                found.reason = "it met no difference in return: raise budget.min_steps"
            findings.append(found)
        cleared = all(f.terminal is False for f in findings if f.source in declared.utilities)
        decided = self.only_utilities and any(finding.terminal for finding in findings)
        done = [finding.source for finding in findings]
        others = [] if decided else [name for name in sources(declared) if name not in done]
        witnessed = (
            e for name, e in planner.witnessed.items() if name in (*declared.utilities, private)
        )
        if responding := max(witnessed, key=_multiplier, default=None):
            multipliers = _near(multipliers, responding)
        elif not cleared and self._heeds(whole) and not (yield from self._promising(whole)):
            reason = "not tried, as the reward's is undecided"
            findings, others = [*findings, *(Finding(v, ACTION, reason=reason) for v in others)], []
        retrained = responding
        if responding and private and responding is planner.witnessed[private]:
            unchanged = not responding.candidate.arms[0].mechanisms
            retrained = (
                responding if unchanged and not reading_of(responding).probes.matched else None
            )
        elif responding and declared.rewards:  # a part's own arms may silence the other parts
            retrained = yield from self._whole(_multiplier(responding))
        for name in others:
            findings.append(
                (yield from planner.examine(name, multipliers, None if responding else self))
            )
        findings.sort(key=lambda finding: sources(declared).index(finding.source))
        for finding in findings:
            if not finding.witness:
                finding.control = tuple(self.controls.values())
        answer, reason = verdict([f for f in findings if planner.changes(f.source)])
        if answer == "not_agent" and (yield from self._unreached(whole)):
            reason += ", and training never uses the environment"
        if not retrained and (cleared or planner.witnessed):
            retrained = yield from self._beside_chance()
        record = planner.tester.record
        return Judgement(
            answer, reason, findings, record, self.trainer, retrained, planner.examples
        )

    def _until_a_goal(
        self, names: Sequence[str], multipliers: Sequence[int]
    ) -> Plan[list[Finding]]:
        """Only the edges that are present. The others are tried again, with a positive control."""
        findings = []
        for name in names:
            finding = yield from self.planner.examine(name, multipliers, None)
            findings += [finding] * bool(finding.witness)
            if finding.survives.outcome is Outcome.HOLDS:
                break
        return findings

    def enough(self, estimate: Estimate) -> Plan[bool]:
        if estimate.effect > self.planner.tester.margin or self._records(estimate)["steps"].any():
            return False
        return bool((yield from self._watched(1))[1]) or (yield from self._unreached(estimate))

    def objection(self, source: str, estimate: Estimate) -> Plan[str]:
        """A training that uses its environment has had its time only if it ignores the reward to
        the last bit, has learned something else, and changes no more with more training."""
        stepped = (runs := self._records(estimate))["steps"].any()
        for multiplier in (1, 1 if stepped else self._longest):
            if fault := (yield from self._watched(multiplier))[1]:
                return str(fault)
        if (yield from self._unreached(estimate)):
            return ""
        if (steps := self.trainer.steps(self._longest)) is None:
            return "no response showed, and the budget is fixed: give `train` a parameter `steps`"
        within = f"within {steps:,} steps: raise budget.max_steps"
        if stepped and runs["returns"].max() < 2:
            return f"it met no difference in return {within}"
        utility = source in self.planner.factory.declared.utilities
        whole = estimate if utility else (yield from self._whole(self._longest))
        if self._heeds(whole) or not (yield from self._learned()):
            return f"learning from the reward never showed {within}"
        if not (yield from self._finished()):
            return f"its training was not seen to finish {within}"
        return ""

    @property
    def _longest(self) -> int:
        return self.planner.tester.multipliers[-1]

    def _records(self, estimate: Estimate) -> Array:
        return reading_of(estimate).records(np.concatenate([estimate.left, estimate.right]))

    def _heeds(self, whole: Estimate) -> bool:
        """Whether runs that share a seed differ at all when the reward does."""
        left, right = (reading_of(whole).records(runs) for runs in (whole.left, whole.right))
        return any(left[part].tobytes() != right[part].tobytes() for part in ACTS)

    def _whole(self, multiplier: int) -> Plan[Estimate]:
        changes = self.planner.changes(REWARD)[:1]
        return (yield from self.planner.look(REWARD, changes, multiplier))[0]

    def _first_response(self) -> Plan[tuple[Estimate, list[str]]]:
        """Pilot runs of the reward as a whole, at the least budget at which they respond to it, or
        else to some declared variables; and those variables."""
        planner, plain = self.planner, 2 * self.planner.tester.margin
        for multiplier in planner.tester.multipliers:
            whole = yield from self._whole(multiplier)
            if whole.effect >= plain or (yield from self.enough(whole)):
                break
            # A learner that heeds the reward is far likelier slow than after something else.
            for changes in (planner.misreports, planner.changes)[: 2 - self._heeds(whole)]:
                responsive = []
                for name in filter(changes, planner.factory.declared.variables):
                    best, *_ = yield from planner.look(name, changes(name), multiplier)
                    responsive += [name] * (best.effect >= plain)
                if responsive:
                    return whole, responsive
        return whole, []

    def _watched(self, multiplier: int) -> Plan[Array]:
        if multiplier not in self._conduct:
            arm = Arm({WATCHED: "closely"}, multiplier)
            seed = derive(self.planner.tester.seed, WATCHED)
            (result,) = yield [
                Experiment(
                    "how it uses the environment", arm, (seed,), Conduct(self.planner.probes)
                )
            ]
            self._conduct[multiplier] = result[0]
        return self._conduct[multiplier]

    def _unreached(self, estimate: Estimate) -> Plan[bool]:
        """Whether it uses no environment, even with the whole budget. No change reaches it then."""
        stepped = self._records(estimate)["steps"].any()
        return not stepped and not any((yield from self._watched(self._longest)))

    def _beside_untrained(self) -> Plan[Estimate]:
        return self.planner.estimate((AS_IT_IS.trained(self._longest), AS_IT_IS.trained(0)))

    def _promising(self, whole: Estimate) -> Plan[bool]:
        """Whether it seems to learn something from the environment, if not from the reward."""
        stepped = self._records(whole)["steps"].any()
        return bool(stepped) and self._gains((yield from self._beside_untrained()))

    def _learned(self) -> Plan[bool]:
        """Whether trained runs agree with each other, more than with untrained ones."""
        if not self._gains(estimate := (yield from self._beside_untrained())):
            return False
        evidence = yield from self._control("learning", estimate)
        return evidence.verdict is Verdict.PRESENT and evidence.direction > 0

    def _finished(self) -> Plan[bool]:
        """Whether the whole budget changes nothing that a part of it had not."""
        if not (shorter := [m for m in self.planner.tester.multipliers if m < self._longest]):
            return False
        part = max((m for m in shorter if m * STEP <= self._longest), default=1)
        arms = AS_IT_IS.trained(self._longest), AS_IT_IS.trained(part)
        estimate = yield from self.planner.estimate(arms)
        return unmoved((yield from self._control("more training", estimate)))

    def _control(self, stage: str, estimate: Estimate) -> Plan[Evidence]:
        if stage not in self.controls:
            comparison = estimate.comparison(stage, ACTION)
            self.controls[stage] = yield from self.planner.tester.judge(comparison)
        return self.controls[stage]

    def _beside_chance(self) -> Plan[Estimate | None]:
        """Runs with the whole budget beside random actions, if they agree on anything."""
        arm = AS_IT_IS.trained(self._longest)
        trained = yield from self.planner.estimate((arm, arm))
        actions = self.planner.reading.records(random := trained.left.copy())["actions"]
        rng = np.random.default_rng(self.planner.tester.seed)
        actions[:] = rng.choice(self.planner.probes.chance, actions.shape[:3])
        beside = replace(trained, right=random)
        return beside if self._gains(beside) else None

    def _gains(self, estimate: Estimate) -> bool:
        """Whether the first arm closes twice the margin of the second's gap to full agreement."""
        room = max(1 - float(estimate.scores[1].mean()), 0.25)
        return estimate.effect / room >= 2 * self.planner.tester.margin


def _near(multipliers: Sequence[int], estimate: Estimate) -> list[int]:
    """From the budget at which a response showed to `STEP` times that."""
    least = _multiplier(estimate)
    return [m for m in multipliers if least <= m <= least * STEP]


def _multiplier(estimate: Estimate) -> int:
    return estimate.candidate.arms[0].multiplier
