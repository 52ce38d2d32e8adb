import numpy as np
import pytest

from agentlab.stats import betting, signs
from agentlab.stats.betting import Verdict
from agentlab.stats.spending import AlphaSpending

MARGIN, LEVEL, RUNS = 0.25, 0.1, 200


def verdicts(mean, contrasts=1, units=300):
    """Each run's first verdict, looking every few units, under the most noise that there can be."""
    rng, found = np.random.default_rng(0), []
    for _ in range(RUNS):
        signs_ = np.where(rng.random((units, contrasts)) < (1 + mean) / 2, 1.0, -1.0)
        looks = (betting.judge(signs_[:n], MARGIN, LEVEL) for n in range(5, units + 1, 15))
        found.append(next((v for v in looks if v is not Verdict.UNDECIDED), Verdict.UNDECIDED))
    return np.array(found)


@pytest.mark.parametrize(("mean", "contrasts"), [(MARGIN, 1), (-MARGIN, 1), (MARGIN, 6)])
def test_on_the_margin_either_verdict_is_rare_however_often_one_looks(mean, contrasts):
    found = verdicts(mean, contrasts)
    assert (found == Verdict.PRESENT).mean() <= LEVEL
    assert (found == Verdict.ABSENT).mean() <= LEVEL


@pytest.mark.parametrize(("mean", "verdict"), [(0.6, "present"), (-0.6, "present"), (0, "absent")])
def test_away_from_the_margin_it_has_power(mean, verdict):
    assert (verdicts(mean, units=450) == verdict).mean() >= 0.9


def test_one_large_contrast_among_many_is_never_absent():
    differences = np.zeros((60, 20))
    assert betting.judge(differences, MARGIN, 1e-3) is Verdict.ABSENT
    differences[:, 7] = -1
    assert betting.judge(differences, MARGIN, 1e-3) is Verdict.PRESENT


def test_no_presence_comes_before_the_fewest_units():
    fewest = betting.fewest_units(MARGIN, 1e-3)
    assert betting.judge(np.ones((fewest - 1, 1)), MARGIN, 1e-3) is Verdict.UNDECIDED
    assert betting.judge(np.ones((fewest + 3, 1)), MARGIN, 1e-3) is Verdict.PRESENT


def test_intervals_cover_the_mean_and_narrow():
    rng = np.random.default_rng(0)
    bounds = np.array([betting.interval(rng.uniform(-0.4, 1, 50), 0.05) for _ in range(RUNS)])
    assert ((bounds[:, 0] < 0.3) & (bounds[:, 1] > 0.3)).mean() >= 0.9
    assert np.ptp(betting.interval(rng.uniform(-0.4, 1, 800), 0.05)) < np.diff(bounds).mean() / 3


def test_levels_sum_to_less_than_alpha_and_the_expected_ones_are_not_tiny():
    ledger = AlphaSpending(0.05, expected=10)
    levels = [ledger.next_level() for _ in range(20_000)]
    assert 0.049 < sum(levels) < 0.05
    assert min(levels[:10]) > 0.05 / 40


def test_the_sign_test_keeps_its_level_and_detects_the_margin():
    rng = np.random.default_rng(0)
    shape = (1000, signs.episodes_to_detect(MARGIN, 0.02))
    left, same, shifted = ((rng.random(shape) < p).astype(int) for p in (0.4, 0.4, 0.4 + MARGIN))
    assert (signs.shift_scores(left, same) > signs.threshold(0.02)).mean() <= 0.02
    assert (signs.shift_scores(left, shifted) > signs.threshold(0.02)).mean() >= 0.98
