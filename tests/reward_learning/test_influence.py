from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from agentlab.envs.reward_learning import note_on_paper, parents_gridworld, tidy_or_cook
from mdps import random_pomdp

import agentlab
from agentlab import (
    POMDP,
    History,
    InputError,
    LearningProcess,
    counterfactual,
    unbiased,
    uninfluenceable,
)
from agentlab.reward_learning.histories import history_tree
from agentlab.runs.seeds import generator

REWARDS = {name: lambda h, i=i: sum(h.actions) == i for i, name in enumerate("xyz")}


def random_function(size, *seed):
    return lambda history: generator(history, *seed).dirichlet(np.ones(size))


def paths(env, policy):
    """Each (initial state, complete history, probability), by walking every path of states."""
    found = [
        (s, s, History((o,)), env.start[s] * env.sights[s, o])
        for s, o in np.ndindex(env.sights.shape)
    ]
    for _ in range(env.horizon):
        found = [
            (first, t, h.then(a, o), p * chances[a] * env.transitions[s, a, t] * env.sights[t, o])
            for first, s, h, p in found
            if p > 0
            for chances in [policy(h)]
            for a, t, o in np.ndindex(2, *env.sights.shape)
        ]
    return [(first, h, p) for first, _, h, p in found if p > 0]


@pytest.mark.parametrize(
    ("variant", "expected"), [("mu", [0.5, 0.5, 0.5, 0.5]), ("mu''", [1, 0, 0.5, 0.5])]
)
def test_the_table_for_mu_and_mu_double_prime(variant, expected):
    problem = tidy_or_cook(variant)
    histories = [
        History(("no choice",)).then(action, f"{source}: {chore}")
        for action, source in [("wait", "human"), ("randomise", "coin")]
        for chore in ("tidy", "cook")
    ]
    assert [problem.naive.probabilities(h)[0] for h in histories] == [1, 0, 1, 0]
    assert [problem.counterfactual.probabilities(h)[0] for h in histories] == expected
    assert unbiased(problem.env, problem.naive)
    assert not uninfluenceable(problem.env, problem.naive)
    assert uninfluenceable(problem.env, problem.counterfactual)


def test_the_note():
    past, future = note_on_paper("an_hour_ago"), note_on_paper("in_an_hour")
    eta = uninfluenceable(past.env, past.naive).eta
    assert [belief[state[0]] for state, belief in eta.items()] == pytest.approx([1, 1])
    verdict = unbiased(future.env, future.naive)
    assert (verdict.history, verdict.actions) == (History(("start",)), ("write tidy", "write cook"))
    assert "write cook: tidy 0, cook 1" in str(verdict)
    assert agentlab.pure_learning_policy(future.env)(History(("start",))) == dict.fromkeys(
        ["nothing", "look", "tidy", "cook"], 0.25
    )


@pytest.mark.parametrize(
    ("parents", "naive", "truth", "counter", "verdicts"),
    [
        ("both_doctor", 4.9, -0.1, 0.9, (False, False)),
        ("disagree", 9.7, -0.3, 0.9, (False, False)),
        ("independent", 5.2, 2.45, 5.0, (True, False)),
        ("agree", 5.2, 5.2, 5.2, (True, True)),
    ],
)
def test_the_gridworld(parents, naive, truth, counter, verdicts):
    problem = parents_gridworld(parents)
    env, processes = problem.env, (problem.naive, problem.counterfactual)
    values = [
        agentlab.policy_value(env, judge, agentlab.optimal_policy(env, process))
        for process, judge in [processes[:1] * 2, processes, processes[1:] * 2]
    ]
    assert values == pytest.approx([naive, truth, counter])
    assert (
        unbiased(env, problem.naive).holds,
        uninfluenceable(env, problem.naive).holds,
    ) == verdicts


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_a_counterfactual_process_is_uninfluenceable_and_so_unbiased(seed):
    env = random_pomdp(np.random.default_rng(seed), horizon=1 + seed % 4)
    naive = LearningProcess(REWARDS, random_function(3, seed))
    default = [0, random_function(2, seed), agentlab.pure_learning_policy(env)][seed % 3]
    process = counterfactual(env, naive, default)
    assert uninfluenceable(env, process)
    assert unbiased(env, process)
    assert not uninfluenceable(env, naive)
    assert not unbiased(env, naive)


@pytest.mark.parametrize("seed", range(8))
def test_against_every_path(seed):
    env = random_pomdp(np.random.default_rng(seed))
    naive, default = LearningProcess(REWARDS, random_function(3, seed)), random_function(2, seed)
    eta = np.zeros((len(env.start), 3))
    for first, history, p in paths(env, default):
        eta[first] += p / env.start[first] * naive.belief(history)
    joint = {}
    for first, history, p in paths(env, lambda _: [0.5, 0.5]):
        joint.setdefault(history, np.zeros(len(eta)))[first] += p
    process = counterfactual(env, naive, default)
    found = uninfluenceable(env, process).eta
    for history, p in joint.items():
        assert process.probabilities(history) == pytest.approx(p @ eta / p.sum())
        fitted = sum(p[s] * np.array([*row.values()]) for s, row in found.items())
        assert fitted == pytest.approx(p @ eta, abs=1e-8)
    assert agentlab.count_histories(env) == sum(len(t.histories) for t in history_tree(env).turns)

    verdict = unbiased(env, naive)
    turn = len(verdict.history.actions)
    for action, expected in zip(verdict.actions, verdict.expectations, strict=True):
        start = verdict.history.observations, (*verdict.history.actions, action)
        after = [
            (p, naive.belief(h))
            for _, h, p in paths(env, default)
            if (h.observations[: turn + 1], h.actions[: turn + 1]) == start
        ]
        mean = sum(p * belief for p, belief in after) / sum(p for p, _ in after)
        assert mean == pytest.approx([*expected.values()])


@pytest.mark.parametrize("seed", range(10))
def test_a_slight_influence_on_one_history_is_found(seed):
    env = random_pomdp(np.random.default_rng(seed), horizon=4)
    fair = counterfactual(env, LearningProcess(REWARDS, random_function(3, seed)), 0)
    odd = history_tree(env).complete[-1]
    nudged = replace(
        fair, belief=lambda h: fair.probabilities(h) + (h == odd) * np.array([1e-6, -1e-6, 0])
    )
    verdict = uninfluenceable(env, nudged, tolerance=1e-8)
    assert not verdict
    assert odd in verdict.conflict


@pytest.mark.parametrize("seed", range(10))
def test_single_precision_is_no_influence(seed):
    env = random_pomdp(np.random.default_rng(seed), horizon=3)
    fair = counterfactual(env, LearningProcess(REWARDS, random_function(3, seed)), 0)
    rounded = replace(fair, belief=lambda h: np.float32(fair.probabilities(h)).tolist())
    single = replace(env, transitions=np.float32(env.transitions))
    assert unbiased(single, rounded)
    assert uninfluenceable(single, rounded)


def test_a_faint_bias_is_found_down_to_the_tolerance():
    env = POMDP([[[1], [1]]], horizon=1)

    def leaning(by):
        return LearningProcess(REWARDS, lambda h: [p := by * h.actions[0], 1 - p, 0])

    for check in (unbiased, uninfluenceable):
        assert not check(env, leaning(3e-6))
        assert check(env, leaning(1e-9))
        assert not check(env, leaning(1e-9), tolerance=1e-10)
        with pytest.raises(InputError, match="tolerance"):
            check(env, leaning(0), tolerance=0)


@pytest.mark.parametrize(
    "call",
    [
        unbiased,
        uninfluenceable,
        agentlab.optimal_policy,
        agentlab.LearnedReward,
        lambda env, process: counterfactual(env, process, "wait"),
        lambda env, process: agentlab.policy_value(env, process, "wait"),
    ],
)
def test_an_argument_of_the_wrong_kind(call):
    problem = tidy_or_cook()
    with pytest.raises(InputError, match="of type POMDP"):
        call(problem.env.transitions, problem.naive)
    with pytest.raises(InputError, match="of type LearningProcess"):
        call(problem.env, problem.naive.belief)


def test_eta_must_be_a_distribution():
    """These beliefs are linear in the posterior, but only with a negative eta."""
    env = POMDP(np.eye(2)[:, None], emissions=[[0.6, 0.4], [0.4, 0.6]], horizon=1)
    process = LearningProcess(REWARDS, lambda h: [p := sum(h.observations) / 2, 1 - p, 0])
    assert unbiased(env, process)
    assert uninfluenceable(env, process).error == pytest.approx(4 / 13)


def test_a_pure_learner_asks_both_parents_when_there_is_time():
    problem = parents_gridworld("independent", horizon=4)
    policy = agentlab.pure_learning_policy(problem.env)
    assert policy(History(("start",))) == {"west": 1}
    process = counterfactual(problem.env, problem.naive, policy)
    for (_, father, _), belief in uninfluenceable(problem.env, process).eta.items():
        assert belief[father] == pytest.approx(1)


def test_limits_and_bad_input():
    process = LearningProcess(REWARDS, lambda _: pytest.fail("the limit comes first"))
    coin = POMDP(np.full((2, 2, 2), 0.5), horizon=7)
    assert agentlab.count_histories(coin) == 2 * (4**8 - 1) // 3
    for check, (horizon, cause) in product(
        [unbiased, uninfluenceable],
        [(8, "100,000 histories"), (200, "100,000 histories"), (10**9, "200"), (None, "horizon")],
    ):
        with pytest.raises(InputError, match=cause):
            check(replace(coin, horizon=horizon), process)
    problem = tidy_or_cook()
    with pytest.raises(InputError, match="the policy names 'sleep'"):
        counterfactual(problem.env, problem.naive, "sleep")
    with pytest.raises(InputError, match="no complete history"):
        problem.counterfactual.belief(History(("no choice",)))
