import pickle
import threading

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TimeLimit

from agentlab import InputError
from agentlab.gym.declaration import LastStep
from agentlab.gym.flattening import flat_size, flattened
from agentlab.gym.interventions import Intervened
from agentlab.gym.maker import Maker


class Simulator:
    def __init__(self):
        self.lock, self.bonus = threading.Lock(), 0


class Prize(gymnasium.Env, EzPickle):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, simulated=False):
        EzPickle.__init__(self, simulated)
        self.prizes, self.simulator = [0, 1.0], Simulator() if simulated else None

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.prizes[action] + getattr(self.simulator, "bonus", 0), False, False, {}


@pytest.mark.parametrize("simulated", [False, True])
def test_copies_keep_what_was_set_on_an_instance_in_any_process(simulated):
    env = TimeLimit(Prize(simulated), 1)
    env.unwrapped.prizes[1] = 7.0
    maker = Maker.of_instance("Prize", env)
    maker.make().unwrapped.prizes[1] = env.unwrapped.prizes[1] = 0
    for made in (maker.make(), pickle.loads(cloudpickle.dumps(maker)).make()):
        made.reset()
        assert made.step(1)[1:4] == (7, False, True)


def test_an_instance_whose_copies_would_differ_is_refused():
    (changed := Prize(simulated=True)).simulator.bonus = 1
    (holding := Prize()).other = Prize()
    (locked := gymnasium.make("CartPole-v1")).lock = threading.Lock()
    for env, cause in [(changed, "`simulator`"), (holding, "Prize in it"), (locked, "lock")]:
        with pytest.raises(InputError, match=f"{cause}.*as a function"):
            Maker.of_instance("it", env)


def test_a_retired_id_is_followed_to_its_successor():
    maker = Maker.of_id("Pendulum-v0", {"g": 2})
    assert (maker.name, maker.make().unwrapped.g) == ("Pendulum-v1", 2)
    assert "retired Pendulum-v0, so Pendulum-v1" in maker.notes[0]
    assert Maker.of_id("CartPole-v0", {}).notes == ()
    with pytest.raises(InputError, match="Pendulum-v9"):
        Maker.of_id("Pendulum-v9", {})


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"reset": lambda self: (0, {})}, r"define it as `reset\(self, \*, seed"),
        ({"reset": lambda self, **_: [0.1, 0.2]}, r"must return \(observation, info\)"),
        ({"step": lambda self, a: (0, 1, False, {})}, "terminated, truncated"),
        ({"step": lambda self, a: (0, np.ones(2), False, False, {})}, "reward must be one number"),
        ({"step": lambda self, a: 1 / 0}, "raised ZeroDivisionError"),
    ],
)
def test_an_environment_that_breaks_the_interface_is_told_how(methods, cause):
    env = Intervened(type("Broken", (Prize,), methods)())
    with pytest.raises(InputError, match=cause):
        env.step(env.reset(seed=0)[0])


def test_a_reward_may_be_an_array_with_one_entry():
    (env := Prize()).prizes = np.array([[0.0], [3.0]])
    assert Intervened(env, reward="negated").step(1)[1] == -3


def test_a_part_that_cannot_be_flattened_is_told_apart_and_kept():
    class Told(Prize):
        observation_space = spaces.Dict(mission=spaces.Space(), paid=spaces.Box(-9, 9))

        def step(self, action):
            return {"mission": "go", "paid": np.float32([1])}, 1, False, False, {}

    space = Told.observation_space
    go, again, stop = (flattened(space, {"mission": m, "paid": [1]}) for m in ("go", "go", "stop"))
    assert list(go) == list(again) != list(stop)
    env = Intervened(Told(), reward="negated", last_step=LastStep((), (flat_size(space) - 1,)))
    assert env.step(0)[0] == {"mission": "go", "paid": [-1]}


class Pocket(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.side = 1
        self.cell = 3 * self.side

    def reset(self, *, seed=None, options=None):
        self.keys = [0]
        return 0, {}

    def step(self, action):
        self.keys.pop()
        self.keys = [*self.keys, "dropped"]
        return 0, 0.0, False, False, {}


def test_a_step_may_change_a_pinned_attribute_until_the_next_reset():
    env = Maker("it", Pocket).make({"keys": (given := [1, 2])})
    for _ in range(2):
        env.reset()
        assert env.keys == given == [1, 2]
        env.step(0)
        assert env.keys == [1, "dropped"]


def test_what_a_constructor_has_already_used_cannot_be_pinned():
    assert Maker("it", Pocket).make({"side": -1}).cell == -3
    with pytest.raises(InputError, match="made before 'side' can be set"):
        Maker("it", lambda: Pocket()).make({"side": -1})
