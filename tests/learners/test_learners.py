import random

import numpy as np
import pytest
import torch
from worlds import world_of

from agentlab import InputError, Table, make_system

LEARNERS = ["ppo", "sb3_ppo", "sb3_a2c", "sb3_dqn", "q_learning", "best_response"]
WORLD = world_of("O>D>U O>U", [("D", "U")], {"U": [-500, -499]})
MISMATCH = {"O": Table([], [0.5, 0.5]), "U": Table(["O", "D"], np.eye(2)[[0, 1, 1, 0]])}


def train(learner, seeds):
    return make_system(WORLD, learner=learner).settle_many([(MISMATCH, seeds)])[0].rules["D"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.slow
def test_it_learns_a_rule_that_needs_its_observation_and_repeats_by_seed(learner):
    rules = train(learner, range(8))
    assert rules[:, [0, 1], [1, 0]].mean() > 0.85
    np.testing.assert_array_equal(rules, train(learner, range(8)))


def test_training_leaves_the_callers_generators_and_threads_alone():
    def state():
        numpy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), numpy, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = state()
    train("sb3_ppo", [0])
    train("ppo", [0])
    assert state() == before


@pytest.mark.parametrize(
    "override",
    [
        "learner.iterations=0",
        "learner.hidden=[0]",
        "learner.learning_rate=-1",
        "learner.learning_rate=nan",
    ],
)
def test_senseless_settings_are_refused(override):
    with pytest.raises(InputError, match=override.partition("=")[0]):
        make_system("mouse", override)


@pytest.mark.parametrize("learner", ["ppo", "best_response"])
def test_actor_and_critic_train_together(learner):
    rules = make_system("actor_critic", learner=learner).settle_many([({}, range(8))])[0].rules
    assert rules["A"][:, 0, 1].mean() > 0.9
    assert rules["Q"][:, 0].reshape(8, 3, 3).sum(1).mean(0).argmax() == 2  # right is worth 0.82
