"""Which comparisons an audit proposes to the engine. The definitions are those of `discover`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from agentlab.auditing.agreement import Agreement, ProbeReading, reading_of
from agentlab.auditing.checks import relabellings
from agentlab.auditing.cuts import Cuts
from agentlab.auditing.examples import Example, with_example
from agentlab.auditing.probes import Probes
from agentlab.auditing.variable_cuts import Inside, VariableCuts
from agentlab.engine.experiments import Arm, Arms
from agentlab.engine.findings import Finding
from agentlab.engine.pilots import Candidate, Estimate, Pilots
from agentlab.engine.plans import Plan
from agentlab.engine.terminal import label_terminal
from agentlab.engine.tester import Evidence, Tester
from agentlab.gym.declaration import ACTION, OUTCOME, REWARD, START, Declaration
from agentlab.gym.interventions import COIN, CUT, NEGATED, REFLECTED
from agentlab.gym.variables import as_number
from agentlab.protocol import Trainer
from agentlab.stats.betting import Verdict
from agentlab.systems.environment.changes import Clamp, Misreport, name_of_world, physical
from agentlab.systems.environment.factory import EnvFactory

AS_IT_IS = Arm({})
STARTS = 3
PROBES = 256
PLAIN = 0.8
HOPEFUL_PAIRS = 48
"""A test that a larger budget could still repeat stops here."""
NO_SHARED_PROBE = "the two arms share no observation often enough to compare their rules"


@dataclass(frozen=True)
class Judgement:
    verdict: str
    """`agent`, `not_agent` or `undecided`."""
    reason: str
    findings: Sequence[Finding] = ()
    evidence: Sequence[Evidence] = ()
    trainer: Trainer | None = None
    retrained: Estimate | None = None
    """Runs in the unchanged world, beside runs that act otherwise."""
    examples: Mapping[str, Example] = field(default_factory=dict)
    """By source: a choice that shows its witness."""


class Control(Protocol):
    """The positive control: it says when finding no response proves something."""

    def enough(self, estimate: Estimate) -> Plan[bool]:
        """Whether a larger budget than that of these pilot runs is pointless."""

    def objection(self, source: str, estimate: Estimate) -> Plan[str]:
        """Why the lack of a response at that budget would prove nothing, if it would not."""


def sources(declared: Declaration) -> list[str]:
    """Utilities first."""
    others = [v for v in declared.nodes if v not in (ACTION, *declared.utilities)]
    return [*declared.utilities, *others]


@dataclass
class Planner:
    """Examines the edges into ~Action, for one way of adapting."""

    factory: EnvFactory
    probes: Probes
    tester: Tester
    pilot_runs: int
    by_memory: bool
    on_stage: Callable[[str], None]
    inside: Inside
    reads_info: bool = False
    """Whether the system gets `info`, and the environment itself, besides what it observes."""
    witnessed: dict[str, Estimate] = field(default_factory=dict)
    """By source: the pilot runs behind its witness."""
    examples: dict[str, Example] = field(default_factory=dict)
    _probes: dict[tuple[str, ...], Probes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.pilots = Pilots(self.tester.seed)
        self.reading = ProbeReading(self.probes, self.tester.margin)

    def changes(self, source: str) -> list[Arms]:
        """The pairs of mechanisms for `source` that are tried."""
        factory, declared, names = self.factory, self.factory.declared, []
        if source == OUTCOME:
            names = relabellings(factory, self.tester.seed)
        elif source == REWARD and self.by_memory and sum(factory.rewards) != 0:
            names = [REFLECTED, NEGATED]  # a fixed network may make nothing of a new range
        elif source in (REWARD, *declared.rewards):
            names = [NEGATED]
        others = {part: CUT for part in declared.rewards if part != source}
        # A small part of the reward shows only when the others are silent.
        bases = [AS_IT_IS, *([Arm(others)] if others and source in declared.rewards else [])]
        general = [(base, base.but({source: name})) for name in names for base in bases]
        levels = [(Arm(a), Arm(b)) for a, b in map(factory.levels, declared.mechanisms_of(source))]
        if source in declared.attributes and not self.by_memory:
            held = (Arm({source: Clamp(value)}) for value in self.inside.samples.ends(source))
            levels += [(AS_IT_IS, arm) for arm in held]
        return general + self.misreports(source) + levels

    def misreports(self, source: str) -> list[Arms]:
        """Nothing changes but what the learner is told of the variable. A small liking for it
        shows only when the reward is silent. A flag that is negated stays true, so its two values
        are also swapped."""
        if not (self.reads_info and source in self.factory.declared.variables):
            return []
        if not (ends := self.inside.samples.range(source)) or not self.inside.can_misreport(source):
            return []
        start = as_number(self.inside.samples.values[source][0])
        negated, swapped = ({source: Misreport(offset, -1)} for offset in (2 * start, sum(ends)))
        silent = Arm({REWARD: CUT})
        return [(AS_IT_IS, Arm(negated)), (silent, silent.but(negated)), (AS_IT_IS, Arm(swapped))]

    def estimate(self, arms: Arms, choosy: bool = True) -> Plan[Estimate]:
        reading = ProbeReading(self._probes_for(arms), self.tester.margin, choosy)
        (estimate,) = yield from self.pilots.estimates([Candidate(arms, reading)], self.pilot_runs)
        return estimate

    def _probes_for(self, arms: Arms) -> Probes:
        worlds = [physical(arm.mechanisms) for arm in arms]
        if self.by_memory or not any(worlds):
            return self.probes
        if (key := tuple(map(name_of_world, worlds))) not in self._probes:
            self._probes[key] = self.probes.between(self.factory, worlds, PROBES, self.tester.seed)
        return self._probes[key]

    def _comparable(self, arms: Arms) -> Plan[Estimate | None]:
        estimate = yield from self.estimate(arms)
        return estimate if len(reading_of(estimate).shared(estimate.left, estimate.right)) else None

    def look(
        self, source: str, changes: Sequence[Arms], multiplier: int, thorough: bool = False
    ) -> Plan[list[Estimate]]:
        """Pilot runs of each change, the most promising first. Unless `thorough`, one that plainly
        shows a response is returned alone."""
        self.on_stage(f"~{source}: pilot runs")
        # What a memory does with a few odd probes is no sign of caring about outcomes.
        choosy = not self.by_memory or source != OUTCOME
        # An environment that draws a task for each episode hides a response in the average.
        starts = [None, *range(STARTS)] if self.by_memory else [None]
        estimates = []
        for arms in changes:
            tried = []
            for start in starts:
                left, right = (arm.but({START: start}).trained(multiplier) for arm in arms)
                tried.append((yield from self.estimate((left, right), choosy)))
                if tried[-1].effect >= PLAIN and not thorough:
                    return tried[-1:]
            estimates.append(max(tried, key=lambda estimate: estimate.effect))
        return sorted(estimates, key=lambda estimate: -estimate.effect)

    def examine(
        self,
        source: str,
        multipliers: Sequence[int],
        control: Control | None,
        noisy_levels: bool = False,
    ) -> Plan[Finding]:
        """Grow the budget through `multipliers` until a response shows. There is no `control` for
        a system that has been seen to respond to something else."""
        finding = Finding(source, ACTION)
        if not (changes := self.changes(source)):
            finding.reason = f"no mechanism of {source} is declared"
            return finding
        waited, margin = False, self.tester.margin
        unread = yield from self._unread(source, multipliers[0])
        keys = [right.key for _, right in unread]
        changes = [(left, right) for left, right in changes if right.key not in keys]
        for multiplier in multipliers if changes else ():
            best, *_ = yield from self.look(source, changes, multiplier)
            if best.effect >= 2 * margin:
                noisy = reading_of(best).needs_best_guess(best.left, best.right)
                if noisy and not waited and multiplier != multipliers[-1]:
                    waited = True  # twice the training is cheaper than four times the pairs
                    continue
                yield from self._test(finding, best, HOPEFUL_PAIRS, last=False)
            if finding.witness or (control and (yield from control.enough(best))):
                break
        if changes and not finding.witness:
            yield from self._rule_out(finding, changes, multiplier, control)
        if unread and not finding.witness:
            yield from self._rule_out(finding, unread, multipliers[0], control)
        inner = VariableCuts(
            self.factory, self.inside, self.tester, self._comparable, self.probes, self.by_memory
        )
        cuts = Cuts(inner, changes, self.pilots, noisy_levels)
        self.on_stage(f"~{source}: terminal conditions")
        yield from label_terminal(finding, cuts)
        return finding

    def _unread(self, source: str, multiplier: int) -> Plan[list[Arms]]:
        """The source's misreports that leave pilot runs exactly as they were. A learner that does
        not read the variable will not do so with more training."""
        unread = []
        for left, right in self.misreports(source):
            runs = yield from self.estimate((left.trained(multiplier), right.trained(multiplier)))
            unread += [(left, right)] * (runs.left.tobytes() == runs.right.tobytes())
        return unread

    def _rule_out(
        self, finding: Finding, changes: Sequence[Arms], multiplier: int, control: Control | None
    ) -> Plan[None]:
        if finding.source in self.factory.declared.utilities and not self.by_memory:
            # What heeds only the size of a reward does not notice a change of its sign.
            changes = [*changes, (AS_IT_IS, Arm({finding.source: COIN}))]
        objections: list[str] = []
        for estimate in (yield from self.look(finding.source, changes, multiplier, thorough=True)):
            if not len(reading_of(estimate).shared(estimate.left, estimate.right)):
                finding.reason = NO_SHARED_PROBE
                continue
            objection = (yield from control.objection(finding.source, estimate)) if control else ""
            if not objection or estimate.effect > self.tester.margin:
                # With an objection, absence would prove nothing, so it is not worth waiting for.
                yield from self._test(finding, estimate, HOPEFUL_PAIRS if objection else None)
            if finding.witness:
                return
            objections += [objection] if objection else []
        finding.reason = objections[0] if objections else finding.reason

    def _test(
        self, finding: Finding, estimate: Estimate, most: int | None, last: bool = True
    ) -> Plan[None]:
        """Unless it is the `last` budget, only a witness counts."""
        self.on_stage(f"~{finding.source}: response")
        comparison = estimate.comparison("response", ACTION)
        assert isinstance(comparison.contrast, Agreement)
        test = self.tester.judge(comparison, most=most)
        evidence, example = yield from with_example(test, comparison.contrast)
        if evidence.verdict is Verdict.PRESENT:
            finding.note(evidence)
            self.witnessed[finding.source], self.examples[finding.source] = estimate, example
        elif last:
            slow = f"it responds, but only by {evidence.effect:.2f}: raise the budget"
            finding.note(evidence, slow if evidence.faint else "")
