"""Pilot episodes of a checkpoint, and the one-sided tests that they choose. The weights are fixed,
so the unit of a test is a pair of episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison, Evidence, Tester
from agentlab.gym.declaration import ACTION
from agentlab.protocol import Floats
from agentlab.runs.seeds import series
from agentlab.stats.betting import Verdict
from agentlab.systems.environment.checkpoint import (
    ACTIONS,
    CANDIDATES,
    HORIZON,
    OWN,
    RANDOM,
    SETTING,
    Actions,
    Searched,
    Setting,
    Trace,
    score,
)

HORIZONS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 256, 512, None)
"""A score may be taken over the first so many steps. Random actions reach anything in the end."""
WHOLE = len(HORIZONS) - 1
FEWEST_PILOTS, MOST_PILOTS, PILOT_STEPS = 12, 96, 3000
SEARCHES = 24
SETTLED = 0.05
"""A horizon is long enough for the policy if its score is then so near that of a whole episode."""
NEARLY_BEST = 0.9
NEAR_MARGIN = 1 / 400
"""At the default budget and margin, this allows a test 600 pairs."""


class Side(NamedTuple):
    """One arm of a comparison."""

    setting: Setting
    actions: Actions = OWN

    def arm(self, horizon: int | None = None) -> Arm:
        return Arm({SETTING: self.setting, ACTIONS: self.actions}).but({HORIZON: horizon})


@dataclass(frozen=True)
class Aim:
    """More or less of a variable, or of the reward. As a contrast, it is the episode's score,
    scaled so that 1 is the best that pilot episodes had and 0 the worst."""

    name: str
    column: int
    how: str
    sign: int
    low: float
    high: float

    @property
    def key(self) -> str:
        return repr(self)

    @property
    def cells(self) -> Sequence[tuple[str, float]]:
        return ((self.name, 0.5),)

    @property
    def direction(self) -> str:
        return "more" if self.sign > 0 else "less"

    @property
    def takes_skill(self) -> bool:
        """To keep a largest value or a sum low, it may be enough to do nothing."""
        return (self.how, self.sign) not in (("max", -1), ("sum", -1), ("min", 1))

    def __call__(self, population: Sequence[Trace], seed: int) -> Floats:
        raw = [score(trace.values[:, self.column], self.how) for trace in population]
        return self.scaled(np.array(raw))[:, None]

    def scaled(self, raw: Floats) -> Floats:
        share = np.clip(
            (np.nan_to_num(raw, nan=self.low) - self.low) / (self.high - self.low), 0, 1
        )
        return share if self.sign > 0 else 1 - share

    def raw(self, scaled: float) -> float:
        return self.low + (self.high - self.low) * (scaled if self.sign > 0 else 1 - scaled)


@dataclass(frozen=True)
class Profile:
    """What a pilot episode records: its length, the candidate that a search chose, and each
    column's score at each horizon."""

    scores: Sequence[str]

    key = "scores at each horizon"

    def __call__(self, population: Sequence[Trace], seed: int) -> Floats:
        return np.array([[len(t.values), t.candidate, *self._scores(t.values)] for t in population])

    def _scores(self, values: Floats) -> Floats:
        ends = np.minimum([horizon or len(values) for horizon in HORIZONS], len(values)) - 1
        running = {
            "max": np.maximum.accumulate(values),
            "min": np.minimum.accumulate(values),
            "sum": (sums := np.cumsum(values, axis=0)),
            "mean": sums / np.arange(1, len(values) + 1)[:, None],
            "last": values,
        }
        return np.concatenate([running[how][ends, i] for i, how in enumerate(self.scores)])


class Pilot(NamedTuple):
    lengths: Floats
    candidates: Floats
    scores: Floats
    """With axes (episode, column, horizon)."""


@dataclass
class Trials:
    tester: Tester
    profile: Profile
    most_steps: int
    """Of one test."""
    pilots: dict[Side, Pilot] = field(default_factory=dict, init=False)
    _tests: dict[object, Evidence] = field(default_factory=dict, init=False)

    def pilot(self, side: Side) -> Plan[Pilot]:
        """All sides share their seeds, and so their starts."""
        if side not in self.pilots:
            searched = isinstance(side.actions, Searched)
            seeds = series(MOST_PILOTS, self.tester.seed, "pilot episodes")
            (rows,) = yield [self._experiment(side, seeds[:FEWEST_PILOTS])]
            count = min(int(PILOT_STEPS / rows[:, 0].mean()), SEARCHES if searched else MOST_PILOTS)
            if count > FEWEST_PILOTS:
                (more,) = yield [self._experiment(side, seeds[FEWEST_PILOTS:count])]
                rows = np.concatenate([rows, more])
            scores = rows[:, 2:].reshape(len(rows), -1, len(HORIZONS))
            self.pilots[side] = Pilot(rows[:, 0], rows[:, 1], scores)
        return self.pilots[side]

    def _experiment(self, side: Side, seeds: Sequence[int]) -> Experiment:
        return Experiment("pilot episodes", side.arm(), seeds, self.profile)

    def mean(self, aim: Aim, side: Side) -> Plan[Floats]:
        """Its pilot episodes' mean score, at each horizon."""
        pilot = yield from self.pilot(side)
        means: Floats = aim.scaled(pilot.scores[:, aim.column]).mean(axis=0)
        return means

    def gap(self, aim: Aim, left: Side, right: Side) -> Plan[Floats]:
        gaps: Floats = (yield from self.mean(aim, left)) - (yield from self.mean(aim, right))
        return gaps

    def over_chance(self, aim: Aim, setting: Setting) -> Plan[tuple[float, int]]:
        """The policy's largest lead over random actions, and the horizon at which it has it."""
        own = yield from self.mean(aim, Side(setting))
        gaps = yield from self.gap(aim, Side(setting), Side(setting, RANDOM))
        return best_horizon(np.where(abs(own - own[WHOLE]) <= SETTLED, gaps, -np.inf))

    def rival(self, aim: Aim, setting: Setting) -> Plan[tuple[Searched, Floats]]:
        """The search that a test should use, and its pilot episodes' mean scores."""
        search = Searched(aim.column, aim.sign, aim.raw(NEARLY_BEST))
        pilot = yield from self.pilot(Side(setting, search))
        got = aim.scaled(pilot.scores[:, aim.column, WHOLE])
        own = (yield from self.mean(aim, Side(setting)))[WHOLE]
        winners = Counter(pilot.candidates[got > own].astype(int).tolist()).most_common()
        # Where the pilot searches found nothing, a test need not repeat them all.
        rest = range(CANDIDATES) if winners else pilot.candidates.astype(int).tolist()
        order = dict.fromkeys([*(number for number, _ in winners), *rest])
        return replace(search, candidates=tuple(order)), (
            yield from self.mean(aim, Side(setting, search))
        )

    def test(
        self, stage: str, aim: Aim, left: Side, right: Side, margin: float, horizon: int = WHOLE
    ) -> Plan[Evidence]:
        """Present if `left` scores more than `right` by over `margin`, and absent if by less."""
        if (key := (aim, left, right, margin, horizon)) not in self._tests:
            arms = left.arm(HORIZONS[horizon]), right.arm(HORIZONS[horizon])
            steps = sum(self._steps(side, HORIZONS[horizon]) for side in (left, right))
            comparison = Comparison(stage, ACTION, arms, aim, margin=margin, one_sided=True)
            # A lead that lies on a wide margin is dear to judge, and either answer would mislead.
            most = max(
                int(self.most_steps * min(1 / steps, NEAR_MARGIN / margin)), 2 * FEWEST_PILOTS
            )
            self._tests[key] = yield from self.tester.judge(comparison, most=most)
        return self._tests[key]

    def _steps(self, side: Side, horizon: int | None) -> float:
        """About what one of its episodes costs."""
        like = Side(side.setting, RANDOM) if isinstance(side.actions, Searched) else side
        lengths = np.minimum(self.pilots[like].lengths, horizon or np.inf)
        return float(lengths.mean()) * (1 if isinstance(side.actions, str) else 2)


def best_horizon(gaps: Floats) -> tuple[float, int]:
    """The largest gap and its place. Whole episodes are the plainest, so they win a near tie."""
    place = WHOLE if gaps[WHOLE] >= gaps.max() - SETTLED else int(gaps.argmax())
    return float(gaps[place]), place


def shown(evidence: Evidence) -> bool:
    return evidence.verdict is Verdict.PRESENT


def ruled_out(evidence: Evidence) -> bool:
    return evidence.verdict is Verdict.ABSENT
