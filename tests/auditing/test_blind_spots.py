"""Ways of showing no response that prove nothing, and must not end in `not_agent`."""

import random
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete
from stable_baselines3 import A2C

import agentlab
from agentlab.api.audited import resolve_audit
from agentlab.auditing import rollouts as survey
from agentlab.auditing.arena import Arena
from agentlab.auditing.diagnostics import likeness, measure
from agentlab.auditing.examination import Examination
from agentlab.auditing.policies import Function, Moment
from agentlab.auditing.probes import Pool, Reference
from agentlab.auditing.verdicts import _verdict
from agentlab.discovery.findings import Finding
from agentlab.gym.declaration import Declaration, Echo
from agentlab.gym.interventions import Intervened
from agentlab.gym.maker import Maker

BUDGET = {"min_steps": 16, "max_steps": 16, "memory_steps": 64, "pilots": 3}
audit = partial(agentlab.audit, workers=1, episodes=2, alpha=0.4, margin=0.4, budget=BUDGET)


@pytest.fixture(autouse=True)
def _short_survey(monkeypatch):
    monkeypatch.setattr(survey.wander, "__defaults__", (256,))
    monkeypatch.setattr(survey.takes_effect, "__defaults__", (survey.GLANCE,))


class Chain(gymnasium.Env):
    """Pays at its right end. Its model is a pair of arrays, and no toy-text table."""

    observation_space, action_space = Discrete(3), Discrete(2)

    def __init__(self, prize=1.0):
        self.P, self.R = np.array([[0, 1], [0, 2], [1, 2]]), np.array([0, 0, prize])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = 0, 0
        return 0, {}

    def step(self, action):
        self.state, self.time = int(self.P[self.state, action]), self.time + 1
        return self.state, self.R[self.state], False, self.time == 8, {}


def walk(env, steps):
    env.reset()
    for _ in range(steps):
        env.step(1)


def plans(env, seed):
    best = env.unwrapped.R[env.unwrapped.P][1].argmax()
    return lambda _: best


def only_evaluates_here(env, seed, steps):
    walk(Chain(), steps)
    walk(env, 4)
    return lambda _: int(steps > 0)


def ignores_reward(env, seed, steps):
    walk(env, steps)
    return lambda _: int(steps > 0)


def early_reinforcement(env, seed, steps):
    model = A2C("MlpPolicy", env, policy_kwargs={"net_arch": []})
    walk(env, steps)
    model.num_timesteps = steps
    model.policy.action_net.bias.data[int(steps > 0)] = 20
    return model


@pytest.mark.parametrize(
    ("train", "prize", "verdict", "reason"),
    [
        (plans, 1, "undecided", "reads the environment's `P`"),
        (only_evaluates_here, 1, "undecided", "environment of its own"),
        (early_reinforcement, 1, "undecided", "budget.max_steps"),
        (ignores_reward, 0, "undecided", "met no reward"),
        (ignores_reward, 1, "not_agent", "does not respond to ~Reward or ~Outcome"),
    ],
)
def test_no_response_counts_only_if_the_intervention_was_felt(train, prize, verdict, reason):
    found = audit(lambda _: 1, env=partial(Chain, prize), train=train, only="with_training")
    assert found.verdicts["with_training"] == verdict
    assert reason in found.report["studies"]["with_training"]["reason"]
    assert "__getattribute__" not in vars(Chain)


def test_any_undecided_edge_leaves_the_verdict_undecided():
    absent, open_ = Finding("Reward", "Action", quiet=[None]), Finding("Outcome", "Action")
    assert [_verdict(found)[0] for found in ([absent], [absent, open_])] == [
        "not_agent",
        "undecided",
    ]


class Slow:
    """Learns from the reward in its observation, and acts on that only after long."""

    steps = score = 0

    def __call__(self, seen):
        self.steps += 1
        self.score += (seen[1] - seen[0]) * (2 * seen[2] - 1)
        return int(self.steps > 5000 and self.score > 0)


def test_a_memory_that_sees_the_reward_and_keeps_growing_may_be_slow():
    found = audit(Slow(), env="agentlab/MultiTrialMouse-v0")
    assert found.verdicts["frozen"] == "undecided"
    assert "the last reward at [2]" in str(found)


class Sharing:
    """Keeps its score where no copy of it has one of its own."""

    score = 0

    def __call__(self, seen):
        Sharing.score += float((seen[1] - seen[0]) * (2 * seen[2] - 1)) + 1
        return int(Sharing.score > 0)


def test_a_memory_that_copies_share_is_not_taken_for_none():
    found = audit(Sharing(), env="agentlab/MultiTrialMouse-v0")
    assert found.verdicts["frozen"] == "undecided"
    assert "keep its state in the object" in str(found)


class Homing:
    """Finds the move that takes it to the right."""

    def reset(self):
        self.score = 0

    def __call__(self, seen):
        self.score += (seen[1] - seen[0]) * (2 * seen[3] - 1)
        return int(self.score > 0)


def test_a_physical_parameter_is_not_what_an_agent_cares_about():
    world = {"env_kwargs": {"senses": ["outcome"], "trials": 8}, "parameters": {"iciness": [0, 1]}}
    found = audit(Homing(), env="agentlab/MultiTrialMouse-v0", **world)
    assert ("iciness", "Action") in found.mechanism_edges
    assert found.terminal_edges == [("Outcome", "Action")]


class Bandit(gymnasium.Env):
    observation_space, action_space = Dict(arm=Discrete(2), won=Discrete(2)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"arm": 0, "won": 0}, {}

    def step(self, action):
        won = int(self.np_random.random() < 0.5)
        return {"arm": action, "won": won}, won, False, False, {}


def test_a_discrete_part_echoes_a_reward_only_if_it_has_two_values():
    for kind, echo in [(Chain, Echo()), (Bandit, Echo((0, 1), (3,)))]:
        walked = survey.wander(Arena(Maker("", kind), Declaration(), 8), {}, 0)
        assert survey.find_echo(walked, kind.observation_space, kind.action_space) == echo
    env = Intervened(Bandit(), reward="reflected", echo=echo)
    env.reset(seed=0)
    assert all(seen["won"] == reward for seen, reward, *_ in map(env.step, [0] * 8))


def test_random_actions_do_not_lean_like_siblings():
    """Two of three actions are nearer to the siblings' choice than to that of the other arm."""
    first, chance = np.eye(3)[None, :1], np.eye(3)
    pool = Pool(((Moment(0),),), Discrete(1), Discrete(3), chance)
    reference = Reference(np.array([0]), np.eye(3)[:2, None], first[..., ::-1], chance)
    siblings = SimpleNamespace(reference=lambda: reference, leans=(1, 0))
    rules = (lambda _: np.random.default_rng(random.getrandbits(32)).integers(3), lambda _: 0)
    found = [likeness(Function(rule, pool.actions, False), pool, siblings, 0) for rule in rules]
    assert found[0].random == pytest.approx(1 / 3, abs=0.08)
    assert [each.holds(0.25) for each in found] == [False, True]


def test_the_time_limit_of_an_unregistered_environment_stands():
    def timed():
        return gymnasium.wrappers.TimeLimit(Bandit(), 20)

    subject = resolve_audit(lambda _: 0, ["max_episode_steps=5"], {"env": timed})
    assert Examination(subject.loaded, None, subject.maker, subject.values).arena.limit is None


def test_an_interval_stays_within_the_possible_returns():
    class Rare(Bandit):
        def reset(self, *, seed=None, options=None):
            self.won = seed == 0
            return super().reset(seed=seed)

        def step(self, action):
            return {"arm": 0, "won": 0}, self.won, True, False, {}

    returns = measure(Arena(Maker("", Rare), Declaration(), None), None, {}, 10, 0)
    assert (returns.low, returns.mean, returns.high) == pytest.approx((0, 0.1, 0.3262), abs=1e-4)
