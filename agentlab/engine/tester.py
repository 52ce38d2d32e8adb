"""The one tester. A planner proposes comparisons; this judges them, on fresh seeds.

Episodes of one trained policy are not independent evidence about the process that trained it, so
the unit is a pair of runs, one in each arm, or a single run.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from agentlab.engine.experiments import Arms, Experiment, changed
from agentlab.engine.plans import Plan
from agentlab.protocol import Contrast, Floats
from agentlab.runs.seeds import derive, digest, series
from agentlab.stats import betting, signs
from agentlab.stats.betting import Verdict
from agentlab.stats.spending import AlphaSpending

GROWTH = 1.7
"""The most that a test grows between two looks."""
HOPELESS = 0.4
"""A test ends if more than this share of its runs give no answer: no verdict could then hold."""
FIRST_PAIRS = 4
"""Where runs are costly, these show whether single runs would make better units than pairs."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Does `contrast`, which is read from the rule of `target`, differ between two arms?"""

    stage: str
    target: str
    arms: Arms
    contrast: Contrast
    shared_seeds: bool = True
    """Sharing often makes the difference under an irrelevant change exactly 0."""
    margin: float | None = None
    """If not the tester's."""
    one_sided: bool = False
    """Whether only a lead of the first arm counts. The contrast then has one cell."""

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return changed(self.arms)

    @property
    def multiplier(self) -> int:
        return max(arm.multiplier for arm in self.arms)

    def trained(self, multiplier: int) -> Comparison:
        left, right = (arm.trained(multiplier) for arm in self.arms)
        return replace(self, arms=(left, right))


@dataclass(frozen=True, eq=False)
class Evidence:
    comparison: Comparison
    verdict: Verdict
    level: float
    margin: float
    scores: Floats
    """The contrast after each run, with axes (arm, pair, cell)."""
    paired: int | None = None
    """If given, only that many pairs were units, and each later run was a unit by itself."""
    seeds: tuple[Sequence[int], Sequence[int]] = ((), ())
    """Those of each arm's runs, in the order in which they were drawn."""
    incomplete: Floats | None = None
    """Like `scores`, which leaves them out: the pairs in which a run gave no answer."""

    @property
    def unanswered(self) -> int:
        return 0 if self.incomplete is None else len(self.incomplete[0])

    @property
    def pairs(self) -> int:
        return len(self.scores[0])

    @cached_property
    def differences(self) -> Floats:
        differences: Floats = self.scores[0] - self.scores[1]
        return differences

    @cached_property
    def cell(self) -> int:
        """The one with the largest mean difference."""
        return int(np.abs(self.differences.sum(axis=0)).argmax())

    @property
    def direction(self) -> int:
        """1 if the first arm scores higher, or if only that counts, and else -1."""
        return 1 if self.comparison.one_sided or self.differences[:, self.cell].sum() >= 0 else -1

    @property
    def effect(self) -> float:
        """The largest mean difference, in that direction."""
        return self.direction * float(self.differences[:, self.cell].mean()) if self.pairs else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on that difference, at the level at which it was judged."""
        tests = 1 if self.verdict is Verdict.ABSENT else 2 * self.scores.shape[2]
        scores = self.scores
        if self.incomplete is not None:
            scores = np.concatenate([scores, self.incomplete], axis=1)
        bounds = [
            betting.interval(
                self.direction * units(s, self.paired)[:, self.cell], self.level / tests
            )
            for s in extremes(scores)
        ]
        return min(low for low, _ in bounds), max(high for _, high in bounds)

    @property
    def faint(self) -> bool:
        """Whether there is a response that is within the margin, but is not noise."""
        threshold = signs.threshold(self.level / self.scores.shape[2])
        absent = self.verdict is Verdict.ABSENT
        return absent and bool(signs.scores(self.differences.T).max() > threshold)

    @property
    def reversal(self) -> bool:
        """Whether each arm is over halfway from acting at random to its own side of some cell.
        A learner that is merely slower in one arm is not."""
        means = self.scores.mean(axis=1)
        chance = np.array([chance for _, chance in self.comparison.contrast.cells])
        return bool(
            ((means.max(axis=0) > (1 + chance) / 2) & (means.min(axis=0) < chance / 2)).any()
        )


def units(scores: Floats, paired: int | None = None) -> Floats:
    """What is bet on, with axes (unit, cell): the differences of the first `paired` pairs, and then
    each run by itself, as twice its distance from a half towards its arm's side.

    The two runs of such a pair must have independent seeds. Their means then average to the mean
    difference, and a product of two bets is expected to gain most when the means are equal. So a
    bet that is fair on the difference is at best fair on the two runs.
    """
    left, right = np.clip(scores, 0, 1)
    cut = len(left) if paired is None else paired
    return np.concatenate([left[:cut] - right[:cut], 2 * left[cut:] - 1, 1 - 2 * right[cut:]])


def extremes(scores: Floats) -> list[Floats]:
    """`scores`; or, if some runs gave no answer, the scores with the lowest differences that any
    answers would have given, and those with the highest."""
    if not (missing := np.isnan(scores)).any():
        return [scores]
    return [np.where(missing, np.reshape(ends, (2, 1, 1)), scores) for ends in ((0, 1), (1, 0))]


def _agreed(
    bounds: Sequence[Floats],
    judge: Callable[[Floats, float, float], Verdict],
    margin: float,
    level: float,
) -> Verdict:
    """The verdict that holds at both `extremes`, and so whatever is missing."""
    verdicts = {judge(differences, margin, level) for differences in bounds}
    if verdicts == {Verdict.PRESENT} and len(bounds) > 1:
        low, high = (betting.directions(differences, margin, level) for differences in bounds)
        return Verdict.PRESENT if (low * high > 0).any() else Verdict.UNDECIDED
    return verdicts.pop() if len(verdicts) == 1 else Verdict.UNDECIDED


def sequential_test(
    draw: Callable[[int, int], Plan[Floats]],
    counts: Iterable[int],
    margin: float,
    level: float,
    to_units: Callable[[Floats], Floats] = units,
    judge: Callable[[Floats, float, float], Verdict] = betting.judge,
) -> Plan[tuple[Verdict, Floats]]:
    """Draw pairs until the answer is clear, looking when there are each of `counts`.

    `draw(start, stop)` gives those pairs' scores, in [0, 1], with axes (arm, pair, cell). Returns
    the verdict and all the scores. Only the mean counts, so differences may have any shape.
    """
    verdict = Verdict.UNDECIDED
    scores: Floats = np.zeros((2, 0, 0))
    for count in counts:
        start = scores.shape[1]
        more = yield from draw(start, count)
        scores = np.concatenate([scores, more], axis=1) if start else more
        verdict = _agreed([to_units(some) for some in extremes(scores)], judge, margin, level)
        if verdict is not Verdict.UNDECIDED:
            break
    return verdict, scores


@dataclass
class Tester:
    """Judges comparisons so that the chance of any wrong verdict is under `spending.alpha`."""

    seed: int
    margin: float
    max_pairs: int
    spending: AlphaSpending
    multipliers: Sequence[int] = (1,)
    """The budget multipliers that the system can take, in rising order."""
    record: list[Evidence] = field(default_factory=list)
    costly: bool = False
    """Whether a run costs far more than a look, so that tests should take the fewest runs."""
    _asked: Counter[str] = field(default_factory=Counter, init=False)

    def judge(
        self, comparison: Comparison, least: int = 0, most: int | None = None
    ) -> Plan[Evidence]:
        """Run both arms, for `least` to `most` pairs, until the answer is clear."""
        c, level = comparison, self.spending.next_level()
        margin = c.margin or self.margin
        key = digest(self.seed, c.stage, c.target, [arm.key for arm in c.arms], c.contrast.key)
        self._asked[key] += 1  # so that a comparison that is proposed twice still gets fresh seeds
        test = _Test(c, (key, self._asked[key]), margin, level, self.costly)
        first = FIRST_PAIRS if self.costly else betting.fewest_units(margin, level) + 1
        counts = test.looks(max(first, least), min(self.max_pairs, most or self.max_pairs))
        verdict, scores = yield from sequential_test(
            test.draw,
            counts,
            margin,
            level,
            lambda scores: units(scores, test.paired),
            betting.exceeds if c.one_sided else betting.judge,
        )
        incomplete = None
        if (lost := np.isnan(scores).any(axis=(0, 2))).any():
            scores, incomplete = scores[:, ~lost], scores[:, lost]
        evidence = Evidence(c, verdict, level, margin, scores, test.paired, test.seeds, incomplete)
        self.record.append(evidence)
        return evidence


@dataclass
class _Test:
    """One test as it goes. Each choice rests on earlier runs alone, so the bets stay fair."""

    comparison: Comparison
    name: tuple[str, int]
    margin: float
    level: float
    costly: bool
    paired: int | None = None
    drawn: list[Floats] = field(default_factory=list)
    seeds: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))

    def draw(self, start: int, stop: int) -> Plan[Floats]:
        c = self.comparison
        shared = c.shared_seeds and self.paired is None
        names = [(*self.name, side and not shared) for side in (False, True)]
        experiments = [
            Experiment(c.stage, arm, series(stop, name)[start:], c.contrast, derive(name, start))
            for arm, name in zip(c.arms, names, strict=True)
        ]
        self.drawn.append(np.stack((yield experiments)))
        for seeds, experiment in zip(self.seeds, experiments, strict=True):
            seeds += experiment.seeds
        return self.drawn[-1]

    def looks(self, count: int, most: int) -> Iterator[int]:
        """The next look is where the evidence would be enough, at its pace so far."""
        while count < most:
            yield count
            scores = np.concatenate(self.drawn, axis=1)
            if np.isnan(scores).mean() > HOPELESS:
                return
            if self.costly and self.paired is None and self._singles_gain(scores):
                self.paired = count
            done = self._progress(scores, self.paired)
            pace = self._progress(scores, None if self.paired is None else 0) / count
            aim = count + (1 - done) / pace if pace > 0 else np.inf
            furthest = max(count * GROWTH, 3 * FIRST_PAIRS * self.costly)
            count = max(count + max(3, count // 8), int(min(aim, furthest)))
        yield most

    def _progress(self, scores: Floats, paired: int | None) -> float:
        bounds = (units(some, paired) for some in extremes(scores))
        return min(betting.progress(each, self.margin, self.level) for each in bounds)

    def _singles_gain(self, scores: Floats) -> bool:
        """Arms that plainly share their noise go on sharing it: that shows faint responses."""
        differences = scores[0] - scores[1]
        sharing = not differences.any() or differences.var() < scores.var(axis=1).mean() / 2
        return not sharing and self._progress(scores, 0) > 1.2 * max(
            self._progress(scores, None), 0
        )
