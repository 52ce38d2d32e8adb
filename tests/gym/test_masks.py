from itertools import chain

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

from agentlab import InputError
from agentlab.gym import masks
from agentlab.gym.declaration import Declaration
from agentlab.gym.interventions import Intervened, relabel
from agentlab.gym.maker import Maker
from agentlab.gym.tables import Tabled
from agentlab.policies.function import Function
from agentlab.systems.environment.changes import Override
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import episodes, random_rollouts


class Strict(gymnasium.Env):
    """Raises on an illegal action, and gives its mask in one of three places."""

    action_space = spaces.Discrete(4)

    def __init__(self, place):
        self.place = place
        key = "action_mask" if place == "observation" else "other"
        self.observation_space = spaces.Dict({key: spaces.MultiBinary(4)})
        if place == "method":
            self.action_masks = lambda: self.legal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.legal = self.np_random.permutation(np.int8([1, 1, 0, 0]))
        info = {"action_mask": self.legal} if self.place == "info" else {}
        return dict.fromkeys(self.observation_space, self.legal), info

    def step(self, action):
        assert self.legal[action]
        seen, info = self.reset()
        return seen, float(action), False, False, info


@pytest.mark.parametrize("place", ["method", "info", "observation"])
@pytest.mark.parametrize("change", [None, "mirrored", "permuted", "cut off", Override(0, 1, 0)])
def test_no_intervention_makes_a_legal_action_illegal(place, change):
    factory = EnvFactory(Maker("", Strict, {"place": place}), Declaration(), 40)
    changes = {"Outcome": change, "Observation": "noisy"}
    random = list(chain(*random_rollouts(factory, changes, 0, 40)))
    assert len({step.reward for step in random}) == 4
    first_legal = Function(lambda seen, mask: mask.argmax(), Strict.action_space)
    (steps,) = episodes([env := factory.make(changes, 0)], first_legal, [0])
    given = {"info": steps[-1].info, "observation": steps[-1].after}.get(place, {})
    assert list(given.get("action_mask", env.next_mask)) == list(get_action_masks(env))


@pytest.mark.parametrize("how", ["mirrored", "permuted"])
@pytest.mark.parametrize(
    "space", [spaces.MultiDiscrete([3, 4], start=[1, -2]), spaces.MultiBinary(2)], ids=str
)
def test_a_mask_of_several_parts_follows_each(space, how):
    space.seed(0)
    given = tuple(np.int8(np.arange(size) < size - 1) for size in masks.sizes(space))
    own = masks.read_mask(space, given)
    shown = masks.read_mask(space, masks.relabelled_mask(space, given, how))
    for action in (space.sample() for _ in range(40)):
        legal = masks.is_legal(space, relabel(space, action, how), own)
        assert masks.is_legal(space, action, shown) == legal
        assert masks.is_legal(space, masks.random_action(space, own), own)


def test_an_environment_without_a_mask_is_not_given_one():
    (env := Intervened(gymnasium.make("CartPole-v1"))).reset()
    assert (is_masking_supported(env), env.next_mask) == (False, None)


def test_a_mask_that_does_not_fit_is_refused():
    (env := Strict("method")).action_space = spaces.Discrete(3)
    with pytest.raises(InputError, match="a 0 or 1 for each value of Discrete"):
        Intervened(env).reset()


def test_the_table_of_cut_off_actions_has_only_legal_ones():
    table = Tabled(Intervened(gymnasium.make("Taxi-v4"), actions="cut off")).unwrapped.P
    assert {reward for _, _, reward, _ in table[123][4]} == {-1}
    assert sum(chance for chance, *_ in table[123][4]) == pytest.approx(1)
