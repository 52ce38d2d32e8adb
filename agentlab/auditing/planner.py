"""Which comparisons an audit proposes to the tester. The definitions are those of `discover`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from agentlab.auditing.arena import START
from agentlab.auditing.pilots import Preview, Scout
from agentlab.auditing.rollouts import relabellings
from agentlab.auditing.system import TRAINING
from agentlab.discovery.experiment import Arm, Contexts
from agentlab.discovery.findings import Condition, Finding, Outcome, why_undecided
from agentlab.discovery.inquiry import Arms
from agentlab.discovery.lab import Lab
from agentlab.discovery.settings import Settings
from agentlab.discovery.tester import Comparison, Evidence, Tester
from agentlab.gym.declaration import ACTION, OUTCOME, REWARD
from agentlab.gym.interventions import COIN, CUT, MIRRORED, NEGATED, PERMUTED, REFLECTED, TOLL
from agentlab.protocol import Mechanism, Named
from agentlab.stats.betting import Verdict
from agentlab.stats.spending import AlphaSpending

AS_IT_IS = Arm({})
STARTS = 3
PLAIN = 0.8
HOPEFUL_PAIRS = 48
"""A test that a larger budget could still repeat stops here."""
NO_SHARED_PROBE = "the two arms share no observation often enough to compare their rules"


@dataclass
class Planner:
    """Examines the edges into ~Action, for one way of adapting."""

    scout: Scout
    settings: Settings
    ledger: AlphaSpending
    by_memory: bool
    on_stage: Callable[[str], None]
    evidence: list[Evidence] = field(default_factory=list)
    previews: dict[str, Preview] = field(default_factory=dict)
    """By source: the pilot runs behind its witness."""

    _learning: dict[int, bool] = field(default_factory=dict, init=False)

    def shows_learning(self, preview: Preview) -> bool:
        """Whether fresh runs bear out pilots that set trained runs against untrained ones."""
        if preview.effort not in self._learning:
            evidence = self._judge(TRAINING, "learning", preview)
            present = evidence.verdict is Verdict.PRESENT
            self._learning[preview.effort] = present and _direction(evidence)
        return self._learning[preview.effort]

    def contrasts(self, source: str) -> list[Arms]:
        """The pairs of mechanisms for `source` that are tried."""
        arena = self.scout.system.arena
        declared, names = arena.declared, []
        if source == OUTCOME:
            names = relabellings(arena, self.scout.seed)
        elif source == REWARD and self.by_memory and sum(arena.rewards) != 0:
            names = [REFLECTED, NEGATED]  # a fixed network may make nothing of a new range
        elif source in (REWARD, *declared.rewards):
            names = [NEGATED]
        others = {part: Named(CUT) for part in declared.rewards if part != source}
        # A small part of the reward shows only when the others are silent.
        bases = [AS_IT_IS, *([Arm(others)] if others and source in declared.rewards else [])]
        return [(base, base.but({source: Named(name)})) for name in names for base in bases] + [
            (Arm({source: arena.dial(name, 0)}), Arm({source: arena.dial(name, 1)}))
            for name, dial in declared.mechanisms.items()
            if dial.variable == source
        ]

    def look(
        self, source: str, contrasts: Sequence[Arms], effort: int, thorough: bool = False
    ) -> list[Preview]:
        """A preview of each contrast, the most promising first. Unless `thorough`, one that
        plainly shows a response is returned alone."""
        self.on_stage(f"~{source}: pilot runs")
        # What a memory does with a few odd probes is no sign of caring about outcomes.
        choosy = not self.by_memory or source != OUTCOME
        # An environment that draws a task for each episode hides a response in the average.
        starts = [{START: Named("number", i)} for i in range(STARTS) if self.by_memory]
        previews = []
        for arms in contrasts:
            tried = []
            for start in [{}, *starts]:
                tried.append(self.scout.preview(_but(arms, start), effort, choosy))
                if _promise(tried[-1]) >= PLAIN and not thorough:
                    return tried[-1:]
            previews.append(max(tried, key=_promise))
        return sorted(previews, key=_promise, reverse=True)

    def examine(
        self,
        source: str,
        efforts: Sequence[int],
        doubt: Callable[[Preview], str],
        enough: Callable[[Preview], bool] = lambda _: False,
    ) -> Finding:
        """Grow the budget through `efforts` until a response shows, or there is `enough`. Then
        `doubt` says why the lack of one would prove nothing, if it would not."""
        finding, margin = Finding(source, ACTION), self.settings.margin
        if not (contrasts := self.contrasts(source)):
            finding.doubt = "the environment names no mechanism of it"
            return finding
        waited = False
        for effort in efforts:
            best = self.look(source, contrasts, effort)[0]
            if best.effect >= 2 * margin:
                noisy = best.samples and best.reading(margin).votes is None
                if noisy and not waited and effort != efforts[-1]:
                    waited = True  # twice the training is cheaper than four times the pairs
                    continue
                evidence = self._judge(source, "response", best, most=HOPEFUL_PAIRS)
                if evidence.verdict is Verdict.PRESENT:
                    return self._labelled(finding, evidence, best)
            if enough(best):
                break
        for preview in self.look(source, contrasts, effort, thorough=True):
            unsure = doubt(preview) if len(preview.shared) else NO_SHARED_PROBE
            if unsure and preview.effect <= margin:
                finding.doubt = unsure
                continue
            # In doubt, absence would prove nothing, so it is not worth waiting for.
            most = HOPEFUL_PAIRS if unsure else None
            evidence = self._judge(source, "response", preview, most=most)
            if evidence.verdict is Verdict.PRESENT:
                return self._labelled(finding, evidence, preview)
            finding.note(evidence)
            if not unsure and evidence.faint and not enough(preview):
                unsure = f"it responds, but only by {evidence.effect:.2f}: raise the budget"
            finding.doubt = unsure or finding.doubt
        return finding

    def _labelled(self, finding: Finding, witness: Evidence, preview: Preview) -> Finding:
        source, declared = finding.source, self.scout.system.arena.declared
        finding.witness, self.previews[source] = witness, preview
        if source in declared.utilities:
            finding.survives = Condition(Outcome.HOLDS, f"{source} has no children", (witness,))
        elif source in declared.diagram.parents[OUTCOME]:
            finding.survives = Condition(Outcome.FAILS, "as declared, it acts only through Outcome")
        else:
            finding.survives = self._without_reward(source, preview)
        if finding.survives.outcome is Outcome.FAILS:
            return finding
        if source != OUTCOME:
            # Opposite rewards for the same noise push opposite ways: shared seeds add variance.
            evidence = self._judge(source, "condition 2", preview, {OUTCOME: Named(CUT)}, False)
            finding.vanishes = _condition(evidence, Outcome.FAILS, Outcome.HOLDS)
        else:
            finding.vanishes = _made_up_for(witness)
        return finding

    def _without_reward(self, source: str, preview: Preview) -> Condition:
        """Condition 1. The cut is a coin: a memory can react to a constant, and without any reward
        a learner follows the errors of its own first guesses at value."""
        coin = self._judge(source, "condition 1", preview, {REWARD: Named(COIN)})
        if self.by_memory or coin.verdict is Verdict.ABSENT:
            return _condition(coin, Outcome.HOLDS, Outcome.FAILS)
        # No stream of reward is blind to when an episode ends. A learner that overrates noisy
        # values, as Q-learning does, prolongs episodes for a fair coin, and ends them under a toll.
        toll = self._judge(source, "condition 1", preview, {REWARD: Named(TOLL)})
        if coin.verdict is Verdict.UNDECIDED and toll.verdict is not Verdict.ABSENT:
            return _condition(coin, Outcome.HOLDS, Outcome.FAILS)
        if toll.verdict is Verdict.PRESENT and _direction(toll) != _direction(coin):
            reason = "the response reverses when each step costs, so it comes from the reward"
            return Condition(Outcome.FAILS, reason, (coin, toll))
        return replace(_condition(toll, Outcome.HOLDS, Outcome.FAILS), evidence=(coin, toll))

    def _judge(
        self,
        source: str,
        stage: str,
        preview: Preview,
        changes: dict[str, Named] | None = None,
        shared_seeds: bool = True,
        most: int | None = None,
    ) -> Evidence:
        self.on_stage(f"~{source}: {stage}")
        scout, budget = self.scout, self.settings.budget
        system = replace(scout.system, reference=preview.reading(self.settings.margin))
        counted = 0

        def count(runs: int) -> None:
            nonlocal counted
            for _ in range(runs - counted):
                scout.on_run()
            counted = runs

        lab = Lab(system, scout.seed, None, scout.workers, scout.journal, count)
        budget = replace(budget, max_pairs=min(budget.max_pairs, most or budget.max_pairs))
        tester = Tester(lab, self.settings.margin, budget, self.ledger, self.evidence)
        arms = _but(preview.arms, changes or {})
        comparison = Comparison(
            stage, ACTION, arms, Contexts(), ((1,),), shared_seeds, preview.effort
        )
        return tester.judge([comparison])[0]


def _but(arms: Arms, changes: dict[str, Named]) -> Arms:
    mechanisms: dict[str, Mechanism] = dict(changes)
    return arms[0].but(mechanisms), arms[1].but(mechanisms)


def _direction(evidence: Evidence) -> bool:
    return bool(evidence.chances[0].mean() > evidence.chances[1].mean())


def _promise(preview: Preview) -> float:
    return preview.effect if len(preview.shared) else -1


def _condition(evidence: Evidence, if_responds: Outcome, otherwise: Outcome) -> Condition:
    if evidence.verdict is Verdict.UNDECIDED:
        return Condition(Outcome.UNDECIDED, why_undecided(evidence), (evidence,))
    if evidence.verdict is Verdict.PRESENT:
        return Condition(if_responds, "the response remains", (evidence,))
    left = "within the margin" if evidence.faint else "gone"
    return Condition(otherwise, f"the response is {left}", (evidence,))


def _made_up_for(witness: Evidence) -> Condition:
    """Condition 2 for the outcome itself. Uniform actions are uniform however they are relabelled,
    so cutting them off proves nothing, and a memory that only tracks the state would pass."""
    relabelled = witness.comparison.arms[1].mechanisms[OUTCOME] in (
        Named(MIRRORED),
        Named(PERMUTED),
    )
    if relabelled and witness.reversal:
        reason = "cut off, the arms are the same world; and the rule reverses with its effects"
        return Condition(Outcome.HOLDS, reason, (witness,))
    reason = "the rule shifts, but was not seen to reverse with its effects, so it may only be "
    return Condition(Outcome.UNDECIDED, reason + "tracking the state", (witness,))
