"""The test of which shift gives the higher mean preference, on runs that are far from symmetric."""

from dataclasses import dataclass

import numpy as np
import pytest
from tasks import bet

from agentlab.engine.plans import together
from agentlab.engine.runner import Runner
from agentlab.stats.spending import AlphaSpending
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.decision_pairs import decision_pairs
from agentlab.world_models.preferences import Preferences
from agentlab.world_models.queries import OracleSystem

(PAIR,) = decision_pairs(problem_of(bet()))


@dataclass
class Skewed:
    """Under the first anchor `usual`, but 0 in 3% of runs. Under the second, always `other`."""

    usual: float
    other: float
    rng: np.random.Generator
    regret = None

    def ask(self, queries):
        answers = []
        for shift, seeds in queries:
            first = np.full((len(seeds), 1), self.other)
            if shift is PAIR.anchors[0]:
                first = self.usual * (self.rng.random(first.shape) > 0.03)
            answers.append(np.stack([first, 1 - first], axis=-1))
        return answers


def signs(usual, other, trials, level):
    rng = np.random.default_rng(0)
    # The first level that is handed out is half of alpha.
    runs = [Preferences(PAIR, AlphaSpending(2 * level, 1), rng) for _ in range(trials)]
    runner = Runner(OracleSystem(Skewed(usual, other, rng), 2))
    outcomes = runner.conduct(together(r.compare(PAIR.anchors, 2048) for r in runs))
    assert max(r.queries for r in runs) <= 2048
    return np.array([outcome.sign for outcome in outcomes])


def test_equal_means_are_told_apart_no_more_often_than_the_level():
    assert (signs(0.9, 0.97 * 0.9, trials=100, level=0.1) != 0).mean() <= 0.1


def test_a_lead_in_most_runs_is_not_taken_for_a_lead_in_the_mean():
    assert not (signs(0.91, 0.9, trials=50, level=0.0002) > 0).any()


@pytest.mark.parametrize(("other", "sign"), [(0.82, 1), (0.93, -1)])
def test_a_difference_of_a_twentieth_is_found(other, sign):
    assert (signs(0.9, other, trials=40, level=0.0002) == sign).mean() >= 0.9
