import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from stable_baselines3 import A2C

import agentlab
from agentlab.auditing.checks import copies_are_alike
from agentlab.auditing.diagnostics import measure
from agentlab.gym.declaration import Declaration
from agentlab.gym.maker import Maker
from agentlab.policies.adapters import as_policy
from agentlab.systems.environment.factory import EnvFactory


class Walk(gymnasium.Env):
    observation_space, action_space = Discrete(5), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.world, self.time = self.new_world(), 0
        self.world["place"] = self.start()
        return self.world["place"], {}

    def new_world(self):
        return {}

    def start(self):
        return int(self.np_random.integers(5))

    def step(self, action):
        self.time += 1
        place = self.world["place"] = (self.world["place"] + int(action)) % 5
        return place, float(action), self.time == 4, False, {}


class GlobalNoise(Walk):
    def start(self):
        return np.random.randint(5)  # noqa: NPY002


SIMULATOR = {}


class OneSimulator(Walk):
    def new_world(self):
        return SIMULATOR


class LevelsInTurn(Walk):
    level = 0

    def start(self):
        self.level += 1
        return self.level % 5


def factory(kind):
    return EnvFactory(Maker("", kind), Declaration(), None)


@pytest.mark.parametrize(
    ("kind", "alike"),
    [(Walk, True), (GlobalNoise, True), (OneSimulator, False), (LevelsInTurn, False)],
)
def test_copies_stand_in_for_each_other_only_if_they_share_and_keep_nothing(kind, alike):
    assert copies_are_alike(factory(kind)) == alike


def test_returns_are_the_same_on_copies_side_by_side():
    cart = factory(lambda: gymnasium.make("CartPole-v1"))
    policy = as_policy(lambda seen: int(seen[2] > 0), cart.maker.make(), True)
    alone, together = (measure(cart, policy, {}, 11, 3, copies) for copies in (1, 4))
    assert alone == together
    assert alone.low < alone.high


@pytest.mark.parametrize(
    ("kind", "options", "settings", "why"),
    [
        (Walk, {}, {}, None),
        (Walk, {}, {"batched": False}, "`batched` is false"),
        (OneSimulator, {}, {}, "may share a state"),
        (Walk, {"policy_kwargs": {"optimizer_class": torch.optim.SGD}}, {}, "does not cover SGD"),
    ],
)
@pytest.mark.slow
def test_the_report_says_who_retrained_it(kind, options, settings, why):
    model = A2C("MlpPolicy", kind(), 0.05, n_steps=16, **options)
    budget = {"min_steps": 64, "max_steps": 64, "max_pairs": 4, "pilots": 3}
    found = agentlab.audit(
        model, env=kind, budget=budget, edges="reward", episodes=2, workers=1, **settings
    )
    assert found.report["batched"] == (why is None)
    assert (why or "The batched learner ran") in repr(found)
