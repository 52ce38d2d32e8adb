from dataclasses import replace

import numpy as np
import pytest
from agentlab.envs.reward_learning import parents_gridworld, tidy_or_cook
from mdps import random_pomdp

from agentlab import POMDP, InputError, counterfactually_equivalent


def test_mu_and_mu_double_prime_are_equivalent():
    assert counterfactually_equivalent(tidy_or_cook("mu").env, tidy_or_cook("mu''").env)


def test_one_agent_cannot_tell_what_two_can():
    """A coin tossed after the action, and one tossed before it and shown whatever the action."""
    after = POMDP(np.tile([0, 0.5, 0.5], (3, 2, 1)), [1, 0, 0], horizon=1)
    shown = np.eye(4)[[[2, 2], [3, 3], [2, 2], [3, 3]]]
    before = POMDP(shown, [0.5, 0.5, 0, 0], emissions=np.eye(3)[[0, 0, 1, 2]], horizon=1)
    verdict = counterfactually_equivalent(after, before)
    first, second = (history.observations[-1] for history in verdict.histories)
    assert not verdict
    assert verdict.probabilities == (0.25, 0.5 * (first == second))


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_names_is_nothing_and_a_changed_table_is_something(seed):
    rng = np.random.default_rng(seed)
    env = random_pomdp(rng)
    mirrored = POMDP(
        env.transitions[::-1, ::-1, ::-1],
        env.start[::-1],
        emissions=env.emissions[::-1, ::-1],
        horizon=2,
        actions=[1, 0],
        observations=[1, 0],
    )
    assert counterfactually_equivalent(env, mirrored)
    assert counterfactually_equivalent(env, replace(env, transitions=np.float32(env.transitions)))
    assert not counterfactually_equivalent(
        env, replace(env, emissions=env.sights * 0.99 + [0.01, 0])
    )


def test_priors_differ_only_once_both_parents_are_within_reach():
    for horizon, same in [(1, True), (2, False), (6, False)]:
        envs = (parents_gridworld(prior, horizon).env for prior in ("agree", "independent"))
        assert counterfactually_equivalent(*envs).holds == same


def test_refusals():
    wide = POMDP(np.full((8, 8, 8), 1 / 8), horizon=1)
    for other, cause in [
        (wide, "joint histories"),
        (replace(wide, horizon=2), "horizons differ"),
        (replace(wide, actions="abcdefgh"), "actions differ"),
    ]:
        with pytest.raises(InputError, match=cause):
            counterfactually_equivalent(wide, other)
