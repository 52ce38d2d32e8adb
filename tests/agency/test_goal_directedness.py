import math
from dataclasses import replace

import numpy as np
import pytest
from mdps import random_mdp, random_rows
from scipy.special import logsumexp

from agentlab import POMDP, InputError, from_toy_text, meg

CHOICE = POMDP([[[1], [1]]], rewards=[[0, 1]], horizon=1)


def soft_policy(mdp, beta):
    value, rules = np.zeros(len(mdp.states)), []
    for _ in range(mdp.horizon):
        worth = (mdp.transitions * (beta * mdp.rewards + value)).sum(axis=2)
        value = logsumexp(worth, axis=1)
        rules.insert(0, worth - value[:, None])
    return np.array(rules)


def by_definition(mdp, policy, beta):
    here, total = mdp.start, 0
    for logs in soft_policy(mdp, beta):
        total += here @ (policy * (logs + math.log(len(mdp.actions)))).sum(axis=1)
        here = np.einsum("s,sa,sat->t", here, policy, mdp.transitions)
    return total


def episodes(mdp, policy, count, rng):
    for _ in range(count):
        steps, s = [], rng.choice(len(mdp.start), p=mdp.start)
        for _ in range(mdp.horizon):
            steps.append((s, a := rng.choice(len(mdp.actions), p=policy[s])))
            s = rng.choice(len(mdp.start), p=mdp.transitions[s, a])
        yield steps


@pytest.mark.parametrize("p", [0.001, 0.2, 0.499, 0.5, 0.51, 0.8, 1 - 1e-9])
def test_one_binary_choice(p):
    found = meg(CHOICE, [[1 - p, p]])
    assert found.nats == pytest.approx(math.log(2 * p**p * (1 - p) ** (1 - p)), abs=1e-9)
    assert found.beta == pytest.approx(math.log(p / (1 - p)), rel=1e-3, abs=1e-4)


def test_the_worked_value_and_the_perfect_optimisers():
    assert float(meg(CHOICE, [[0.2, 0.8]])) == pytest.approx(0.1927, abs=5e-5)
    best, worst = meg(CHOICE, [[0, 1]]), meg(CHOICE, [[1, 0]])
    assert best.nats == worst.nats == pytest.approx(math.log(2))
    assert (best.beta, worst.beta) == (math.inf, -math.inf)


@pytest.mark.parametrize("seed", range(12))
def test_it_is_the_maximum_in_the_definition_and_ignores_the_unit(seed):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng)
    policy = random_rows(rng, *mdp.transitions.shape[:2])
    found = meg(mdp, policy)
    assert 0 <= found.nats <= found.ceiling == pytest.approx(3 * math.log(len(mdp.actions)))
    assert found.nats == pytest.approx(by_definition(mdp, policy, np.clip(found.beta, -1e5, 1e5)))
    assert all(by_definition(mdp, policy, b) <= found.nats + 1e-9 for b in np.linspace(-6, 6, 13))
    for a, b in [(1e-200, 0), (-1e200, 0), (3, 1e5)]:
        moved = meg(replace(mdp, rewards=a * mdp.rewards + b), policy)
        assert moved.nats == pytest.approx(found.nats, abs=1e-7)
        assert moved.beta * a == pytest.approx(found.beta, rel=1e-3)


@pytest.mark.parametrize("beta", [-3, 0.05, 40])
def test_it_recovers_the_rationality_of_a_soft_optimiser(beta):
    lake = from_toy_text("FrozenLake-v1", max_episode_steps=30)
    assert meg(lake, np.exp(soft_policy(lake, beta))).beta == pytest.approx(beta, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_zero_when_no_decision_affects_the_reward(seed):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, horizon=20)
    policy = np.eye(len(mdp.actions))[[0] * len(mdp.states)]
    fated = np.broadcast_to(mdp.transitions[:, :1], mdp.transitions.shape)
    for idle in [
        replace(mdp, rewards=np.full(fated.shape, 0.1)),
        replace(mdp, transitions=fated, rewards=np.broadcast_to(mdp.rewards[:, :1], fated.shape)),
    ]:
        assert (meg(idle, policy).nats, meg(idle, policy).beta) == (0, 0)


def test_trajectories_agree_with_their_policy_within_the_standard_error():
    errors = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        mdp = random_mdp(rng)
        policy = np.exp(soft_policy(mdp, 2)[0])
        sampled = meg(mdp, trajectories=episodes(mdp, policy, 100, rng))
        errors.append((sampled.nats - meg(mdp, policy).nats) / sampled.standard_error)
    assert abs(np.mean(errors)) < 0.8
    assert 0.5 < np.std(errors) < 1.6


def test_an_episode_may_stop_in_any_absorbing_state_where_nothing_matters():
    mdp = POMDP(np.eye(2)[[[1, 1], [1, 1]]], [1, 0], rewards=[[0, 1], [0, 0]], horizon=5)
    assert meg(mdp, trajectories=[[(0, 1)]]).nats == pytest.approx(math.log(2))


def test_nothing_is_scored_after_the_episode_ends():
    cliff = from_toy_text("CliffWalking-v1")
    path = [(36, 0), *((s, 1) for s in range(24, 35)), (35, 2)]
    policy = np.full((48, 4), 0.25)
    for state, action in path:
        policy[state] = np.eye(4)[action]
    for found in meg(cliff, policy, horizon=30), meg(cliff, trajectories=[path], horizon=30):
        assert found.nats == pytest.approx(13 * math.log(4)) == found.ceiling


@pytest.mark.parametrize(
    ("mdp", "arguments", "cause"),
    [
        (CHOICE, {}, "either a policy or"),
        (CHOICE, {"policy": [[0.5, 0.6]]}, r"policy\[0\] sums to 1.1"),
        (CHOICE, {"policy": [[1, 0, 0]]}, "shape"),
        (CHOICE, {"policy": [[1, 0]], "horizon": 10**9}, "limit"),
        (CHOICE, {"trajectories": []}, "at least one"),
        (CHOICE, {"trajectories": [[(0, -1)]]}, "an action below 2"),
        (CHOICE, {"trajectories": [[(0, 1), (0, 1)]]}, "the horizon is 1"),
        (POMDP([[[1, 0]], [[0, 1]]], horizon=2), {"trajectories": [[(0, 0), (1, 0)]]}, "cannot"),
        (CHOICE, {"trajectories": 3}, "of type Iterable"),
        (CHOICE, {"trajectories": [[(0, 1)]], "horizon": 2}, "stops after 1 of 2"),
        (POMDP([[[1]]]), {"policy": [[1]]}, "needs a horizon"),
        (POMDP([[[1]]], emissions=[[1]]), {"policy": [[1]]}, "sees the state"),
    ],
)
def test_bad_input(mdp, arguments, cause):
    with pytest.raises(InputError, match=cause):
        meg(mdp, **arguments)
