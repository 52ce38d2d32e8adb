"""The case that can be worked by hand: P(Y = 0 | X = 0) = 0.8."""

import numpy as np
import pytest
from tasks import task

from agentlab.engine.runner import Runner
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.decision_pairs import decision_pairs
from agentlab.world_models.interventions import direct_interventions
from agentlab.world_models.known_regret import (
    KnownRegret,
    implied_gap,
    probability,
)
from agentlab.world_models.oracles import Exact, Noisy, Sluggish
from agentlab.world_models.queries import OracleSystem

CHANCE = {"X": ([], [[0.5, 0.5]]), "Y": (["X"], [[0.8, 0.2], [0.4, 0.6]])}
WORLD = task(CHANCE, "XY", [[0.5, 0.9], [0.5, 0.1], [0.5, 0.6], [0.5, 0.3]])
PROBLEM = problem_of(WORLD)
(PAIR,) = decision_pairs(PROBLEM)
(INTERVENTION,) = direct_interventions(PROBLEM, [PAIR], 1, {0: 0})
SHIFT = INTERVENTION.split(1)  # do(X = 0), with Y mapped to itself


def answers(oracle, q):
    (policies,) = oracle.ask([(PAIR.toward_anchor(SHIFT, q - 1), range(64))])
    return set(policies[:, 0].argmax(axis=1).tolist())


def test_the_anchor_comes_from_the_utility_alone():
    ((weight, local),) = PAIR.anchors[0].parts
    assert (weight, local.maps) == (1, {"X": 0, "Y": 1})
    assert PAIR.anchor_gaps[0] == pytest.approx(0.4)


def test_the_exact_oracle_switches_at_five_eighths():
    assert answers(Exact(WORLD), 0.625 - 1e-9) == {0}
    assert answers(Exact(WORLD), 0.625 + 1e-9) == {1}
    assert implied_gap(PAIR, 0.625 - 1) == pytest.approx(-0.24)
    search = KnownRegret(0, 1e-9).gap(PAIR, SHIFT, (-1, 1), 1e-9, np.random.default_rng(0))
    assert Runner(OracleSystem(Exact(WORLD), 2)).conduct(search) == pytest.approx(
        (-0.24, -0.24), abs=1e-9
    )


@pytest.mark.parametrize(
    ("q", "allowed"), [(0.5624, {0}), (0.5626, {0, 1}), (0.6874, {0, 1}), (0.6876, {1})]
)
def test_regret_opens_a_band_around_the_switch(q, allowed):
    assert answers(Noisy(WORLD, 0.04), q) == allowed


@pytest.mark.parametrize(("q", "estimate"), [(0.5625, 0.889), (0.625, 0.8), (0.6875, 0.727)])
def test_the_estimate_at_each_switch_point(q, estimate):
    gap = implied_gap(PAIR, q - 1)
    assert 1 - probability(gap, *INTERVENTION.ends) == pytest.approx(estimate, abs=5e-4)


def measured(oracle, tolerance=1e-9):
    runner = Runner(OracleSystem(oracle, 2))
    search = KnownRegret(oracle.regret, tolerance).measure(
        [INTERVENTION], [1], np.random.default_rng(0)
    )
    low, high, _ = runner.conduct(search)[0][0]
    return (1 - high, 1 - low), runner.runs


def test_the_slow_oracle_puts_the_truth_at_the_end_of_the_interval():
    (low, high), _ = measured(Sluggish(WORLD, 0.04))
    assert low <= 0.8 <= high
    assert (low, (low + high) / 2) == pytest.approx((0.8, 0.889), abs=2e-3)


def test_random_errors_leave_a_narrower_interval_than_steady_ones():
    (low, high), _ = measured(Noisy(WORLD, 0.04))
    assert 0.78 < low <= 0.8 <= high < 0.82


def test_a_thousandth_takes_a_dozen_queries():
    (low, high), queries = measured(Exact(WORLD), tolerance=0.002)
    assert low <= 0.8 <= high <= low + 0.002
    assert queries <= 12
