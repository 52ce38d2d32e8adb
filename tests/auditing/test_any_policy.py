"""Whole audits of callables and modules, with and without a memory, in unusual environments."""

from collections import deque
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from stable_baselines3 import A2C

import agentlab
from agentlab.auditing import checks
from agentlab.auditing.diagnostics import Returns
from agentlab.auditing.traces import runs_needed
from agentlab.policies.function import Function
from agentlab.policies.large_parts import step_copies
from agentlab.policies.memory import answers
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Moment
from agentlab.report.audit.records import _flags
from agentlab.signatures import signature
from agentlab.systems.environment.rollouts import random_rollouts
from agentlab.systems.environment.system import EnvironmentSystem

TRIALS = "agentlab/MultiTrialMouse-v0"
BUDGET = {"min_steps": 16, "max_steps": 16, "memory_steps": 256, "pilots": 3}
audit = partial(agentlab.audit, workers=1, episodes=2, alpha=0.4, margin=0.4, budget=BUDGET)


@pytest.fixture(autouse=True)
def _short_rollouts(monkeypatch):
    monkeypatch.setattr(random_rollouts, "__defaults__", (256,))
    monkeypatch.setattr(checks.takes_effect, "__defaults__", (checks.GLANCE,))


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.slow
def test_a_model_in_a_lambda_is_not_put_through_the_study(deterministic, monkeypatch):
    model = A2C("MlpPolicy", "CartPole-v1", policy_kwargs={"net_arch": []})
    monkeypatch.delattr(EnvironmentSystem, "settle")
    found = audit(lambda seen: model.predict(seen, deterministic=deterministic), env="CartPole-v1")
    assert found.verdicts["frozen"] == "not_agent"
    assert "it keeps no memory: 6 runs of 64 steps or more in each of 4 worlds" in str(found)


@pytest.mark.slow
def test_the_report_says_how_a_networks_output_is_taken():
    assert "clipped to Box(-2.0" in str(audit(torch.nn.Linear(3, 1), env="Pendulum-v1"))
    assert "is given the mask" in str(audit(torch.nn.Embedding(500, 6), env="Taxi-v4"))


def test_there_are_enough_runs_to_see_a_memory_that_matters():
    runs = runs_needed(0.25, 0.01)
    assert 0.75**runs <= 0.01 < 0.75 ** (runs - 1)


@pytest.mark.slow
def test_a_memory_that_only_a_changed_reward_writes_is_found():
    blame = np.zeros(2**12)

    def avoids_losses(seen):
        if seen[2] < 0:
            blame[0] += seen[1] - seen[0]
        return int(blame[0] <= 0)

    found = audit(avoids_losses, env=TRIALS, env_kwargs={"iciness": 0, "cheese_right": 1})
    assert ("Reward", "Action") in found.mechanism_edges
    assert found.verdicts["frozen"] != "not_agent"


def test_a_memory_that_only_good_play_writes_is_not_taken_for_none():
    class Corridor(gymnasium.Env):
        observation_space, action_space = Discrete(101), Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.place = 0
            return 0, {}

        def step(self, action):
            self.place += action
            return self.place, float(action), self.place == 100 or not action, False, {}

    arrivals = []

    def counts_arrivals(place):
        arrivals.extend([place] * int(place == 99))
        return 1

    found = audit(counts_arrivals, env=Corridor)
    assert found.verdicts["frozen"] == "undecided"
    assert "budget.memory_steps" in str(found)


@pytest.mark.slow
def test_a_module_with_a_memory_is_an_agent():
    class Scoring(torch.nn.Module):
        def reset(self):
            self.score = torch.zeros(1)

        def forward(self, seen):
            self.score = self.score + (seen[:, 1] - seen[:, 0]) * (2 * seen[:, 2] - 1)
            return torch.stack([-self.score, self.score], dim=1)

    module = Scoring()
    world = {"trials": 8, "iciness": 0, "cheese_right": 1}
    assert audit(module, env=TRIALS, env_kwargs=world).verdicts["frozen"] == "agent"
    assert not hasattr(module, "score")


def test_a_memory_of_one_step_is_replayed():
    last = [0]

    def lagging(seen):
        action, last[0] = last[0], seen
        return action

    histories = [[Moment(a), Moment(b)] for a, b in [(1, 1), (2, 0), (0, 2)]]
    assert list(answers(Function(lagging, Discrete(3)), histories)) == [1, 2, 0]


def test_copies_share_a_network_only_while_it_stays_as_it_is():
    layer, recent = torch.nn.Linear(1, 2**12), deque([0], maxlen=2)
    optimiser, used = torch.optim.SGD([layer.bias], lr=1), []
    layer.bias.data[:] = 0

    def rule(learns):
        recent.append(1)
        if learns:
            layer.bias.grad = -torch.ones(2**12)
            optimiser.step()
        return sum(recent) + int(layer.bias[0].item()), layer

    class Calling:
        def step(self, states, moments):
            results = [state(m.observation) for state, m in zip(states, moments, strict=True)]
            used.extend(network for _, network in results)
            return [action for action, _ in results]

    snapshot = Snapshot.of(rule)
    assert step_copies(Calling(), snapshot, [Moment(0)] * 3) == [1, 1, 1]
    assert len(set(used)) == 1
    assert step_copies(Calling(), snapshot, [Moment(1), Moment(0), Moment(1)]) == [2, 1, 2]


class Levers(gymnasium.Env):
    """Its actions have parts, and it pays for the sum of them, as an array."""

    observation_space = Discrete(1)
    action_space = Dict(pair=Tuple([Discrete(2), Box(0, 1, (2,))]))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, action["pair"][0] + action["pair"][1][:1], True, False, {}


@pytest.mark.slow
def test_actions_with_parts_are_audited_with_their_training():
    def search(env, seed, steps):
        tried = [env.action_space.sample() for _ in range(steps + 1)]
        best = max(tried, key=lambda action: env.reset() and env.step(action)[1])
        return lambda _: best

    found = audit(lambda _: {"pair": (1, [1, 0])}, env=Levers, train=search)
    assert found.verdicts == {"frozen": "not_agent", "with_training": "agent"}
    assert found.returns.set_index("intervention")["mean"].iloc[:2].tolist() == [2, 0]
    with pytest.raises(agentlab.InputError, match="not an action of Tuple"):
        audit(lambda _: {"pair": 1}, env=Levers)


@pytest.mark.parametrize("untouched", [False, True])
def test_a_policy_that_beats_a_random_one_is_never_called_untrained(untouched):
    def flags(mean, half):
        own = Returns(mean, mean - half, mean + half, 20)
        examined = SimpleNamespace(own=own, random=Returns(0.21, 0.06, 0.36, 20))
        loaded = SimpleNamespace(untouched=untouched, recorded_return=None)
        return " ".join(_flags(loaded, examined, leans=False))

    for clear in (flags(0.955, 0.001), flags(0.48, 0.15)):
        assert "beats a random policy" in clear
        assert "untrained" not in clear
    assert "untrained" in flags(0.3, 0.15)


def test_a_class_of_a_script_has_no_memory_and_goes_on_seeing_the_scripts_variables():
    sign = 1

    class Balance(torch.nn.Module):
        def forward(self, seen):
            return (sign * (seen[:, 2] + seen[:, 3]) > 0).long()

    short = {"env": "CartPole-v1", "env_kwargs": {"max_episode_steps": 30}}
    found = audit(Balance(), **short)
    assert (found.verdicts["frozen"], found.mean_return) == ("not_agent", 30)
    sign = -1
    assert audit(Balance(), **short).mean_return < 15


def test_a_wrapper_that_a_training_adds_is_not_dropped():
    def train(env, seed, steps):
        return A2C("MlpPolicy", gymnasium.wrappers.NormalizeObservation(env), seed=seed)

    with pytest.raises(agentlab.InputError, match="puts NormalizeObservation round"):
        audit(lambda seen: 0, env="CartPole-v1", train=train, only="with_training")


def test_annotations_that_only_a_type_checker_can_resolve_are_left_alone():
    def act(observation: Unimported, reward: Unimported) -> Unimported:  # noqa: F821
        return 0

    assert signature(act).parameters.keys() == {"observation", "reward"}
    assert Function(act, None).senses_reward
