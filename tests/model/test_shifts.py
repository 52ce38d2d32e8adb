import numpy as np
import pytest
from agentlab.envs.commuter import commuter
from agentlab.experiments.world_model_tasks import random_task

from agentlab import InputError, Variable, World, marginal
from agentlab.model.inference import joint
from agentlab.model.shifts import Local, Shift, intervened, shifted


def law(world, names):
    indices, probability = joint(world, names)
    array = np.zeros(world.shape(names))
    array[tuple(indices[name] for name in names)] = probability
    return array


def test_a_map_moves_probability_and_keeps_the_parents():
    world = intervened(commuter(), Local({"Rain": {"storm": "none"}}))
    assert world.variables["Rain"].parents == ("Season",)
    assert world.rows("Rain") == pytest.approx(np.array([[0.85, 0.15, 0], [0.55, 0.45, 0]]))


def test_a_held_variable_reaches_its_children():
    world = intervened(commuter(), Local({"Rain": "storm"}))
    assert marginal(world, "Traffic") == pytest.approx([0.15, 0.85])


@pytest.mark.parametrize("seed", range(10))
def test_the_law_under_a_mixture_is_the_mixture_of_the_laws(seed):
    world, rng = random_task(seed, 3), np.random.default_rng(seed)
    names = ["C0", "C1", "C2"]

    def change(name):
        size = len(world.variables[name].values)
        return dict(enumerate(rng.integers(size, size=size).tolist())) if rng.random() < 0.7 else 1

    parts = [
        (weight, Local({name: change(name) for name in names if rng.random() < 0.7}))
        for weight in rng.dirichlet(np.ones(3))
    ]
    expected = sum(weight * law(intervened(world, local), names) for weight, local in parts)
    assert law(shifted(world, Shift(tuple(parts))), names) == pytest.approx(expected)


def test_hiding_blinds_the_decision_and_no_other_child():
    world = shifted(commuter(), Shift(hidden=("Season",)))
    assert world.variables["Way"].parents == ()
    assert world.variables["Rain"].parents == ("Season",)


def test_a_variable_may_be_called_part():
    world = World({"part": Variable(["a", "b"], table=[[0.5, 0.5]])})
    shift = Shift().mixed(Shift(((1, Local({"part": "a"})),)), 0.5)
    assert marginal(shifted(world, shift), "part") == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("maps", "hidden", "message"),
    [
        ({"Rian": "none"}, (), "did you mean 'Rain'"),
        ({}, ("Sun",), "no variable 'Sun'"),
        ({"Rain": {"none": "hail"}}, (), "no value 'hail'"),
    ],
)
def test_a_shift_that_does_not_fit_is_refused(maps, hidden, message):
    with pytest.raises(InputError, match=message):
        shifted(commuter(), Shift(((1, Local(maps)),), hidden))


@pytest.mark.parametrize("weights", [(), (0.5,), (1.5, -0.5), (float("nan"),)])
def test_weights_must_be_probabilities(weights):
    with pytest.raises(InputError, match="must be probabilities"):
        Shift(tuple((weight, Local()) for weight in weights))
