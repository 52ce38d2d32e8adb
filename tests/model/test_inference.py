import numpy as np
import pytest
from worlds import world_of

from agentlab import Constant, InputError, Table, make_world, marginal
from agentlab.model import inference
from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.random_games import random_game


def test_going_right_is_worth_seven_tenths_to_the_mouse():
    assert marginal(make_world("mouse"), "U", {"D": "right"}) == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize("seed", range(10))
def test_the_sampler_agrees_with_exact_inference(seed):
    world, rng = random_game(seed).world.with_uniform_rules(), np.random.default_rng(seed)
    world = world.intervene({world.order[1]: Constant(1)})
    names = list(world.order[-3:])
    drawn = sample(world, names, {}, (40_000,), lambda _: rng)
    exact, seen = np.zeros((2, *world.shape(names)))
    indices, probability = inference.joint(world, names)
    exact[tuple(indices[name] for name in names)] = probability
    np.add.at(seen, tuple(drawn[name] for name in names), 1 / 40_000)
    assert exact.sum() == pytest.approx(1)
    assert np.abs(seen - exact).max() < 0.012


def test_a_task_too_dense_for_exact_inference_is_estimated(monkeypatch):
    world = world_of("A>O>D>X>U A>X A>U", [("D", "U")], {"A": range(4)})
    exact = Task(world, "D").outcomes
    monkeypatch.setattr(inference, "MAX_FACTOR_CELLS", 4)
    estimated = Task(world, "D").outcomes
    assert 0 < np.abs(estimated.probability - exact.probability).max() < 0.01


def test_an_intervention_makes_a_new_world_and_may_reorder_it():
    world = world_of("A B")
    changed = world.intervene({"A": Table(["B"], np.eye(2)), "B": Constant(1)})
    assert marginal(changed, "A").tolist() == [0, 1]
    assert world.variables["A"].parents == ()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"Z": Constant(0)}, "no variable is named 'Z'"),
        ({"X": Constant("up")}, "no value 'up'"),
        ({"X": Table(["U"], np.eye(2))}, "cycle"),
        ({"X": Table(["D"], [[0.5, 0.5]])}, "needs 2"),
    ],
)
def test_a_bad_intervention_is_refused(setting, cause):
    with pytest.raises(InputError, match=cause):
        make_world("mouse").intervene(setting)
