import math

import numpy as np
import pytest
from mdps import random_mdp

import agentlab
from agentlab import InputError, agentic_share, agenticity, sampled_agentic_share, starc_distance

GAMMAS = [0, 0.5, 0.9, 0.999, 0.99999]


def trivial(rng, table, gamma):
    """A constant, a potential shaping and an S'-redistribution."""
    potential, noise = rng.normal(size=len(table)), rng.normal(size=table.shape)
    shaping = gamma * potential - potential[:, None, None]
    return rng.normal() + shaping + noise - (table * noise).sum(axis=2, keepdims=True)


def test_the_worked_values():
    table = np.ones((1, 3, 1))
    first, second = np.eye(3)[:2, None, :, None]
    assert starc_distance(first, second, table, 0.9) == pytest.approx(math.sqrt(3))
    assert starc_distance(first, -first, table, 0.9) == pytest.approx(2)
    assert starc_distance(first, 0.1 * table, table, 0.9) == pytest.approx(1)
    assert type(starc_distance(first, second, table, 0.9)) is float


@pytest.mark.parametrize("seed", range(30))
def test_invariance_and_the_definition(seed):
    rng, gamma = np.random.default_rng(seed), GAMMAS[seed % 5]
    mdp = random_mdp(rng)
    table, reward, other = mdp.transitions, mdp.rewards, rng.normal(size=mdp.rewards.shape)

    def standard(r):
        mean = (table * r).sum(axis=2)
        value = np.linalg.solve(np.eye(len(r)) - gamma * table.mean(axis=1), mean.mean(axis=1))
        canonical = mean + gamma * table @ value - value[:, None]
        return canonical / np.linalg.norm(canonical)

    distance = np.linalg.norm(standard(reward) - standard(other))
    score = np.linalg.norm(standard(reward) - standard(agentlab.ideal_reward(table)))
    for scale in (1e-300, 1e-12, 3, 1e300):
        moved = scale * (reward + 1000 * trivial(rng, table, gamma))
        moved[table == 0] = 1e305
        assert starc_distance(moved, reward, table, gamma) == pytest.approx(0, abs=1e-6)
        assert starc_distance(other, moved, table, gamma) == pytest.approx(distance, abs=1e-6)
        assert agenticity(moved, table, gamma) == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize("gamma", GAMMAS)
def test_a_reward_that_is_trivial_up_to_rounding_is_zero(gamma):
    rng = np.random.default_rng(0)
    ring = np.eye(40)[(np.arange(40)[:, None] + [-1, 1]) % 40]
    forks = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    for table in [ring, forks, *(random_mdp(rng).transitions for _ in range(10))]:
        real, nothing = rng.normal(size=table.shape), trivial(rng, table, gamma)
        for idle in [nothing * 1e-250, nothing, nothing * 1e250, nothing.astype(np.float32)]:
            assert starc_distance(idle, 0 * real, table, gamma) == 0
            assert starc_distance(idle, real, table, gamma) == pytest.approx(1)


def test_a_faint_reward_on_a_large_constant_is_not_trivial():
    mdp = agentlab.from_toy_text("FrozenLake-v1")
    assert starc_distance(mdp.rewards + 1e9, mdp.rewards, mdp.transitions, 0.99) < 1e-5


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
def test_a_narrow_type_hides_no_reward(dtype):
    reward = np.array([[100, 101]], dtype=dtype)
    assert starc_distance(reward, [[1, 0]], [[[1], [1]]], 0.99) == pytest.approx(2)


def test_the_ideal_reward_and_its_score():
    table = np.array([[[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]]])
    ideal = agentlab.ideal_reward(table, alpha=2, beta=3)
    assert ideal / math.log(2) == pytest.approx(np.array([[[5, 2]] * 2, [[3, 0]] * 2]))
    assert [agenticity(r, table, 0.9, 2, 3) for r in (ideal, -ideal)] == pytest.approx([0, 2])


def test_bad_input():
    table = np.tile(np.eye(2), (2, 1, 1))
    for gamma in (1, -0.1, math.nan, "0.9"):
        with pytest.raises(InputError, match="gamma"):
            starc_distance(table, table, table, gamma)
    with pytest.raises(InputError, match="r2 must have the shape"):
        starc_distance(table, [1, 2], table, 0.9)
    with pytest.raises(InputError, match="ideal reward is trivial"):
        agenticity(table, table, 0.9)
    with pytest.raises(InputError, match="curiosity is infinite"):
        agenticity(table, table, 0.9, predictions=[1, 0])
    with pytest.raises(InputError, match="bound"):
        agentic_share([1], 0.1, 0)
    with pytest.raises(InputError, match="seed"):
        sampled_agentic_share([1], 0.1, 1, seed=1.5)
    with pytest.raises(InputError, match="draws"):
        sampled_agentic_share(np.full(10**5, 0.5), 0.499999, 1)


def test_the_exact_share():
    for ideal in ([0.5] * 10, np.linspace(0.1, 0.9, 10)):
        assert agentic_share(ideal, 0.005, 1).value == pytest.approx(1e-20, rel=1e-9, abs=0)
    assert float(agentic_share([0, 5, 10.5], 1, 10)) == pytest.approx(0.1 * 0.2 * 0.05)
    assert agentic_share([0.5] * 1000, 0.005, 1).log10 == pytest.approx(-2000)
    assert agentic_share([3], 1, 1).value == agentic_share([0.5], 0, 1).value == 0
    assert agentic_share([0.3], 5, 1).value == sampled_agentic_share([0.3] * 10**5, 5, 1).value == 1


def test_the_sampled_share_covers_the_exact_one():
    ideal = [0.1, 1, 1.9]
    exact = agentic_share(ideal, 0.5, 2).value
    samples = [sampled_agentic_share(ideal, 0.5, 2, 1000, seed) for seed in range(100)]
    assert sum(low <= exact <= high for _, low, high in samples) >= 88
    assert np.mean([sample.value for sample in samples]) == pytest.approx(exact, abs=0.003)
