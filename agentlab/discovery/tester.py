"""The one tester. A planner proposes comparisons; this judges them, a training run at a time.

Episodes of one trained policy are not independent evidence about the process that trained it, so
the unit is a pair of trainings, one in each arm.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from agentlab.discovery.experiment import Arm, Contexts, Experiment
from agentlab.discovery.lab import Lab
from agentlab.discovery.settings import Budget
from agentlab.protocol import Floats, Indices
from agentlab.runs.seeds import derive, digest, series
from agentlab.stats import betting, signs
from agentlab.stats.betting import Verdict
from agentlab.stats.spending import AlphaSpending

EFFORT_STEP = 4


@dataclass(frozen=True, eq=False)
class Comparison:
    """Does the rule of `target`, in `contexts`, differ between two arms?"""

    stage: str
    target: str
    arms: tuple[Arm, Arm]
    contexts: Contexts
    contrasts: tuple[tuple[int, ...], ...]
    """Sets of the target's values. The probability of each is compared in each context."""
    shared_seeds: bool = True
    """Sharing often makes the difference under an irrelevant change exactly 0."""
    effort: int = 1

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The variables whose mechanisms differ between the arms."""
        left, right = (arm.mechanisms for arm in self.arms)
        return tuple(name for name in {**left, **right} if left.get(name) != right.get(name))

    @cached_property
    def key(self) -> str:
        arms = [arm.key for arm in self.arms]
        return digest(self.stage, self.target, arms, self.contexts.key, self.effort)

    @property
    def purpose(self) -> str:
        sources = ", ".join(f"~{name}" for name in self.sources[:4])
        return f"{self.stage}: does ~{self.target} respond to {sources}?"


@dataclass(frozen=True, eq=False)
class Evidence:
    comparison: Comparison
    verdict: Verdict
    level: float
    rules: Floats
    """The trained rules, with axes (arm, seed, context, value)."""
    weak: bool = False
    """Whether it is undecided because the response stayed faint."""

    @property
    def pairs(self) -> int:
        return len(self.rules[0])

    @cached_property
    def chances(self) -> Floats:
        """Each contrast's probability, with axes (arm, seed, context and contrast)."""
        return chances(self.rules, self.comparison.contrasts)

    @cached_property
    def cell(self) -> int:
        """The context and contrast with the largest mean difference."""
        return int(np.abs((self.chances[0] - self.chances[1]).mean(axis=0)).argmax())

    @cached_property
    def _differences(self) -> Floats:
        differences: Floats = self.chances[0, :, self.cell] - self.chances[1, :, self.cell]
        return differences if differences.sum() >= 0 else -differences

    @property
    def effect(self) -> float:
        """The size of the largest mean difference in probability."""
        return abs(float(self._differences.mean())) if self.pairs else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on that difference, at the level at which it was judged."""
        if not self.pairs:
            return -1.0, 1.0
        tests = 1 if self.verdict is Verdict.ABSENT else 2 * self.chances.shape[2]
        return betting.interval(self._differences, self.level / tests)

    @property
    def faint(self) -> bool:
        """Whether there is a response that is within the margin, but is not noise."""
        if self.verdict is not Verdict.ABSENT:
            return False
        differences = (self.chances[0] - self.chances[1]).T
        return bool(
            signs.scores(differences).max() > signs.threshold(self.level / len(differences))
        )

    @property
    def reversal(self) -> bool:
        """Whether, in some context, the arms clearly favour different values. A learner that is
        merely slower in one arm does not do that."""
        left, right = self.rules.mean(axis=1)
        halfway = []  # from an even choice to always choosing what this arm chooses more often
        for rule, favoured in ((left, left > right), (right, right > left)):
            halfway.append((rule * favoured).sum(axis=1) > (1 + favoured.mean(axis=1)) / 2)
        return bool((halfway[0] & halfway[1]).any())


def chances(rules: Floats, contrasts: Sequence[Sequence[int]]) -> Floats:
    summed = np.stack([rules[..., list(values)].sum(axis=-1) for values in contrasts], axis=-1)
    return summed.reshape(*rules.shape[:2], rules.shape[2] * len(contrasts))


@dataclass
class Tester:
    """Judges comparisons so that the chance of any wrong verdict is under `ledger.alpha`."""

    lab: Lab
    margin: float
    budget: Budget
    ledger: AlphaSpending
    record: list[Evidence] = field(default_factory=list)

    def judge(self, comparisons: Sequence[Comparison]) -> list[Evidence]:
        """Train both arms of each, in growing batches, until its answer is clear."""
        evidence = [
            Evidence(c, Verdict.UNDECIDED, self.ledger.next_level(), self._no_rules(c))
            for c in comparisons
        ]
        # Without a context that both arms visit there is nothing to compare.
        open_ = [i for i, comparison in enumerate(comparisons) if len(comparison.contexts)]
        for start, stop in self._looks(max((e.level for e in evidence), default=1)):
            if not open_:
                break
            trained = self._train(
                [(comparisons[i], len(self.record) + i) for i in open_], start, stop
            )
            for i, rules in zip(open_, trained, strict=True):
                seen = replace(
                    evidence[i], rules=np.concatenate([evidence[i].rules, rules], axis=1)
                )
                differences = np.clip(seen.chances[0] - seen.chances[1], -1, 1)
                verdict = betting.judge(differences, self.margin, seen.level)
                evidence[i] = replace(seen, verdict=verdict)
            open_ = [i for i in open_ if evidence[i].verdict is Verdict.UNDECIDED]
        self.record += evidence
        return evidence

    def longer(self, comparison: Comparison) -> Comparison | None:
        """The same comparison with more training, if the system and the budget allow it."""
        effort = min(comparison.effort * EFFORT_STEP, self.budget.max_effort)
        if self.lab.extendable and effort > comparison.effort and len(comparison.contexts):
            return replace(comparison, effort=effort)
        return None

    def judge_patiently(self, comparisons: Sequence[Comparison]) -> list[Evidence]:
        """Like `judge`, but a faint or unclear response gets more training. If it is still faint
        at the end it is undecided: a slow learner must not pass for one that does not care."""
        evidence = self.judge(comparisons)
        while retries := {
            i: longer
            for i, e in enumerate(evidence)
            if (e.faint or e.verdict is Verdict.UNDECIDED) and (longer := self.longer(e.comparison))
        }:
            for i, retried in zip(retries, self.judge(list(retries.values())), strict=True):
                evidence[i] = retried
        return [
            replace(e, verdict=Verdict.UNDECIDED, weak=True) if e.faint else e for e in evidence
        ]

    def _no_rules(self, comparison: Comparison) -> Floats:
        size = len(self.lab.variables[comparison.target])
        return np.zeros((2, 0, len(comparison.contexts), size), dtype=np.float32)

    def _looks(self, level: float) -> Iterator[tuple[int, int]]:
        start, stop = 0, betting.fewest_units(self.margin, level) + 1
        while start < self.budget.max_pairs:
            yield start, (stop := min(stop, self.budget.max_pairs))
            start, stop = stop, stop + 2 * max(2, stop // 8)

    def _train(
        self, numbered: Sequence[tuple[Comparison, int]], start: int, stop: int
    ) -> list[Floats]:
        experiments = []
        for comparison, number in numbered:
            for side, arm in enumerate(comparison.arms):
                stream = 0 if comparison.shared_seeds else side
                # With its number, a comparison that is proposed twice still gets fresh seeds.
                name = (self.lab.seed, comparison.key, number, stream)
                seeds = series(stop, *name)[start:]
                experiments.append(self.probe(comparison, arm, seeds, derive(*name, start)))
        results = self.lab.run(experiments)
        return [
            np.stack([self.rules(comparison, drawn) for drawn in results[2 * i : 2 * i + 2]])
            for i, (comparison, _) in enumerate(numbered)
        ]

    def probe(
        self, comparison: Comparison, arm: Arm, seeds: tuple[int, ...], noise: int
    ) -> Experiment:
        """The experiment that trains under `arm`, and reads the rule by clamping its inputs."""
        c, episodes = comparison, self.budget.episodes
        return Experiment(c.purpose, arm, seeds, (c.target,), c.contexts, episodes, noise, c.effort)

    def rules(self, comparison: Comparison, drawn: Indices) -> Floats:
        """A probe's result as frequencies, with axes (seed, context, value)."""
        values = np.arange(len(self.lab.variables[comparison.target]), dtype=np.uint8)
        frequencies: Floats = (drawn[0, :, :, None] == values[:, None]).mean(-1, dtype=np.float32)
        return frequencies
