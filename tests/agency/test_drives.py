import math
from itertools import product

import numpy as np
import pytest
from mdps import random_mdp, random_rows
from scipy.optimize import minimize_scalar
from scipy.stats import entropy

import agentlab
from agentlab import InputError, Level, agency_loss, curiosity, empowerment
from agentlab.agency.channels import capacity


def everywhere(channel):
    """An MDP with `channel` in every state."""
    return np.tile(channel, (len(channel[0]), 1, 1))


@pytest.mark.parametrize("p", [0, 1e-9, 0.1, 0.4999, 0.5, 0.9])
def test_closed_forms(p):
    noise = entropy([p, 1 - p])
    for channel, expected in [
        ([[1 - p, p], [p, 1 - p]], math.log(2) - noise),
        (np.where(np.eye(5), 1 - p, p / 4), math.log(5) - noise - p * math.log(4)),
        ([[1 - p, 0, p], [0, 1 - p, p]], (1 - p) * math.log(2)),
        ([[1, 0], [p, 1 - p]], math.log1p(math.exp(-noise / (1 - p)))),
    ]:
        assert empowerment(everywhere(channel)) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("spread", [1, 1e-2, 1e-4])
@pytest.mark.parametrize("inputs", [3, 50])
def test_capacity_where_blahut_arimoto_stalls(spread, inputs):
    """With two outputs only the two extreme rows count, so the truth is a search on a line."""
    for seed in range(5):
        p = 0.3 + 0.6 * spread * np.random.default_rng(seed).random(inputs)
        channel = np.stack([p, 1 - p], axis=1)
        ends = channel[[p.argmin(), p.argmax()]]
        best = minimize_scalar(
            lambda w, e=ends: [w, 1 - w] @ entropy(e, axis=1) - entropy([w, 1 - w] @ e),
            bounds=(0, 1),
            options={"xatol": 1e-9},
        )
        assert empowerment(everywhere(channel)) == pytest.approx(-best.fun, abs=1e-10)


@pytest.mark.parametrize("concentration", [0.01, 0.3, 30])
def test_capacity_adds_over_parallel_channels(concentration):
    first, second = np.random.default_rng(0).dirichlet([concentration] * 4, (2, 30, 7))
    both = np.stack([np.kron(a, b) for a, b in zip(first, second, strict=True)])
    assert capacity(both) == pytest.approx(capacity(first) + capacity(second), abs=2e-10)


@pytest.mark.parametrize("seed", range(8))
def test_several_steps_are_one_step_of_every_sequence(seed):
    rng = np.random.default_rng(seed)
    table = random_mdp(rng).transitions
    policy, sequences = random_rows(rng, *table.shape[:2]), range(table.shape[1])
    sequences = list(product(sequences, repeat=3))
    long = np.stack([table[:, a] @ table[:, b] @ table[:, c] for a, b, c in sequences], axis=1)
    assert empowerment(table, steps=3) == pytest.approx(empowerment(long), abs=2e-10)
    for given, chances in [
        (policy, policy[:, sequences].prod(axis=2)),
        (joint := random_rows(rng, *long.shape[:2]), joint),
    ]:
        mixed = entropy(np.einsum("sa,sat->st", chances, long), axis=1)
        expected = mixed - np.vecdot(chances, entropy(long, axis=2))
        assert empowerment(table, given, 3) == pytest.approx(expected)
        assert (expected <= empowerment(table, steps=3) + 1e-10).all()


def test_in_a_deterministic_world_it_counts_the_states_within_reach():
    table = agentlab.from_toy_text("Taxi-v4").transitions
    leads = table.any(axis=1).astype(float)
    assert empowerment(table, steps=2) == pytest.approx(np.log((leads @ leads > 0).sum(axis=1)))


@pytest.mark.parametrize("seed", range(5))
def test_the_parts_of_curiosity_add_up_to_the_joint_divergence(seed):
    rng = np.random.default_rng(seed)
    table = random_mdp(rng).transitions
    n, actions = table.shape[:2]
    policy, guess = random_rows(rng, n, actions), rng.dirichlet(np.ones(actions), n)
    model = rng.dirichlet(np.ones(n), (n, actions))
    found = curiosity(table, model, policy=policy, self_predictions=guess)
    joint = entropy(policy[..., None] * table, guess[..., None] * model, axis=(1, 2))
    assert found.total == pytest.approx(joint)
    assert found.self == pytest.approx(entropy(policy, guess, axis=1))
    assert curiosity(table, table, policy=policy, self_predictions=policy).total == pytest.approx(0)


def test_an_impossible_prediction_counts_only_if_its_action_is_taken():
    table = everywhere(np.eye(2))
    assert curiosity(table, [1, 0], policy=[[1, 0], [0, 1]]).world.tolist() == [0, math.inf]


def test_the_loss_nests():
    table, ln2 = everywhere(np.eye(2)), math.log(2)
    outer = Level(alpha=3, beta=1, mesa=0.5)
    inner = Level(alpha=1, beta=7, mesa=9, predictions=table, policy=[1, 0])
    assert agency_loss(table, [outer]) == pytest.approx(2 * ln2)
    assert agency_loss(table, [outer, inner]) == pytest.approx(2.5 * ln2)
    last = Level(alpha=0, predictions=[1, 0], policy=[0, 1], at_capacity=True)
    assert agency_loss(table, [outer, inner, last]) == pytest.approx(-2 * ln2)
    with pytest.raises(InputError, match="opposite signs"):
        agency_loss(table, [Level(predictions=[1, 0]), Level(alpha=-1, predictions=[1, 0])])
    with pytest.raises(InputError, match="level 1 must be"):
        agency_loss(table, [outer, {"alpha": 1}])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"steps": 0}, "at least 1"),
        ({"steps": 10**9}, "at most 12"),
        ({"steps": 7}, "4,096"),
        ({"policy": [1, 0]}, "shape"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        empowerment(everywhere(np.eye(4)), **arguments)
