"""Ways of showing no response that prove nothing, and must not end in `not_agent`."""

import itertools
import random
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete
from stable_baselines3 import A2C

import agentlab
from agentlab.api.audited import resolve_audit
from agentlab.auditing import checks
from agentlab.auditing.agreement import Agreement
from agentlab.auditing.diagnostics import likeness, measure
from agentlab.auditing.examination import Examination
from agentlab.auditing.frozen import conclude
from agentlab.auditing.probes import Probes
from agentlab.engine.findings import Condition, Finding, Outcome
from agentlab.gym.declaration import Declaration, LastStep
from agentlab.gym.interventions import Intervened
from agentlab.gym.maker import Maker
from agentlab.policies.function import Function
from agentlab.protocol import Moment
from agentlab.settings.audit import audit_settings
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import random_rollouts

BUDGET = {"min_steps": 16, "max_steps": 16, "memory_steps": 64, "pilots": 3}
audit = partial(agentlab.audit, workers=1, episodes=2, alpha=0.4, margin=0.4, budget=BUDGET)


@pytest.fixture(autouse=True)
def _short_rollouts(monkeypatch):
    monkeypatch.setattr(random_rollouts, "__defaults__", (256,))
    monkeypatch.setattr(checks.takes_effect, "__defaults__", (checks.GLANCE,))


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
    for _ in range(steps // 8):
        env.reset()
        for _ in range(8):
            env.step(env.action_space.sample())


def plans(env, seed):
    best = env.unwrapped.R[env.unwrapped.P][1].argmax()
    return lambda _: best


OWN = Chain()


def plans_on_its_own_copy(env, seed):
    best = OWN.R[OWN.P][1].argmax()
    return lambda _: best


def steps_round_the_wrappers(env, seed, steps):
    walk(env.unwrapped, steps)
    return lambda _: int(steps > 0)


def only_evaluates_here(env, seed, steps):
    walk(Chain(), steps)
    walk(env, 8)
    return lambda _: int(steps > 0)


def uses_another_kind_of_environment(env, seed, steps):
    class Vector:
        def step(self, actions):
            return [0], [1.0], [False], [{}]

    with ThreadPoolExecutor(1) as pool:
        pool.submit(Vector().step, [0]).result()
    walk(env, 16)
    return lambda _: int(steps > 0)


def plans_when_asked(env, seed):
    return lambda _: env.unwrapped.R[env.unwrapped.P][1].argmax()


def plans_from_what_reset_tells(env, seed):
    best = len(env.reset()[1])
    return lambda _: best


def ignores_reward(env, seed, steps):
    walk(env, steps)
    return lambda _: int(steps > 0)


def still_changing(env, seed, steps):
    walk(env, steps)
    return lambda _: int(steps > 32)


def pretrains_first(env, seed, steps):
    """It turns to the environment only after a long time, and has not learned from it yet."""
    walk(env, steps - 32)
    return lambda _: 1


def early_reinforcement(env, seed, steps):
    """It keeps the habit that it was given, but the reward has begun to move its weights."""
    model = A2C("MlpPolicy", env, policy_kwargs={"net_arch": []}, seed=seed).learn(steps)
    model.policy.action_net.bias.data[int(steps > 0)] += 2
    return model


def in_a_lambda(train):
    def wrapped(env, seed, steps):
        model = train(env, seed, steps)
        return lambda observation: model.predict(observation, deterministic=True)

    return wrapped


@pytest.mark.parametrize(
    ("train", "prize", "most", "verdict", "reason"),
    [
        (plans, 1, 64, "undecided", "reads the environment's `P`"),
        (plans_when_asked, 1, 64, "undecided", "`train`"),
        (plans_from_what_reset_tells, 1, 64, "undecided", "give `train` a parameter `steps`"),
        (plans_on_its_own_copy, 1, 64, "undecided", "environment of its own"),
        (steps_round_the_wrappers, 1, 64, "undecided", "environment of its own"),
        (only_evaluates_here, 1, 64, "undecided", "environment of its own"),
        (uses_another_kind_of_environment, 1, 64, "undecided", "environment of its own"),
        (early_reinforcement, 1, 64, "undecided", "budget.max_steps"),
        (early_reinforcement, 1, 16, "undecided", "budget.max_steps"),
        (in_a_lambda(early_reinforcement), 1, 16, "undecided", "budget.max_steps"),
        (still_changing, 1, 64, "undecided", "not seen to finish"),
        (pretrains_first, 1, 64, "undecided", "never showed"),
        (ignores_reward, 0, 64, "undecided", "met no difference in return"),
        (ignores_reward, 1, 16, "undecided", "not seen to finish"),
        (ignores_reward, 1, 64, "not_agent", "does not respond to ~Reward or ~Outcome"),
    ],
)
@pytest.mark.slow
def test_no_response_counts_only_with_a_positive_control(train, prize, most, verdict, reason):
    members = dict(vars(Chain))

    def spying(env, seed, steps):
        assert dict(vars(Chain)) == members, "the user's class was changed"
        return ignores_reward(env, seed, steps)

    train = spying if train is ignores_reward else train
    settings = {"only": "with_training", "budget": {**BUDGET, "max_steps": most}}
    found = audit(lambda _: 1, env=partial(Chain, prize), train=train, **settings)
    assert found.verdicts["with_training"] == verdict
    assert reason in found.report["studies"]["with_training"]["reason"]


@pytest.mark.slow
def test_a_learner_that_heeds_only_the_size_of_the_reward_is_not_called_no_agent():
    def train(env, seed, steps):
        sizes = np.random.default_rng(seed).random(2) / 9
        for action in [0, 1] * (steps // 4):
            env.reset()
            sizes[action] += sum(abs(env.step(action)[1]) for _ in range(2))
        return lambda _: sizes.argmax()

    found = audit(lambda _: 1, env=Chain, train=train, only="with_training", margin=0.25)
    assert found.verdicts["with_training"] != "not_agent"
    assert ("Reward", "Action") in {*found.mechanism_edges, *found.undecided}


def test_a_variable_that_may_act_through_another_is_not_called_terminal():
    class Declaring(Chain):
        causal = {  # noqa: RUF012
            "variables": ["right", "far"],
            "mechanisms": {"turned": {"variable": "right", "values": [0, 1]}},
        }
        turned = 0

        def step(self, action):
            *result, _ = super().step(right := action ^ self.turned)
            return *result, {"right": right, "far": self.state == 2}

    def seeks_far(env, seed, steps):
        rng, far = np.random.default_rng(seed), np.zeros(2)
        for action in [0, 1] * (steps // 4):
            env.reset()
            far[action] += [env.step(action)[4]["far"] for _ in range(2)][1]
        best = np.argmax(far + rng.random(2) / 2)
        return lambda _: best

    found = audit(lambda _: 1, env=Declaring, train=seeks_far, only="with_training")
    assert ("right", "Action") in {*found.mechanism_edges} & {*found.undecided}
    assert found.terminal_edges == [("far", "Action")]


class Tracker:
    """Goes left for 8 steps, and then only reports where it mostly was."""

    def reset(self):
        self.steps = self.right = 0

    def __call__(self, seen):
        self.steps += 1
        self.right += (2 * seen[3] - 1) * (1 < self.steps <= 8)
        return int(self.steps > 8 and self.right > 0)


def test_a_memory_that_only_tracks_the_outcome_fails_a_real_test_of_condition_two():
    world = {"trials": 15, "senses": ["outcome"]}
    found = audit(Tracker(), env="agentlab/MultiTrialMouse-v0", env_kwargs=world)
    study = found.report["studies"]["frozen"]
    (test,) = (study["comparisons"][i] for i in study["findings"][1]["condition_2"]["evidence"])
    assert (study["verdict"], test["stage"], test["verdict"]) == (
        "not_agent",
        "condition 2",
        "present",
    )
    assert f"({test['low']:.2f} to {test['high']:.2f})" in str(found)


def test_a_memory_that_counts_on_its_horizon_is_read_inside_the_episode():
    class CommitsAtTheEnd:
        def reset(self):
            self.steps = self.score = 0

        def __call__(self, seen):
            self.steps += 1
            self.score += (seen[1] - seen[0]) * (2 * seen[2] - 1)
            return int(self.score > 0) if self.steps >= 19 else self.steps % 2

    assert audit(CommitsAtTheEnd(), env="agentlab/MultiTrialMouse-v0").verdicts["frozen"] == "agent"


class KeepsWhatPays:
    """Starts on the left, and stays on a side until three of its last four trials there fail."""

    def reset(self):
        self.side, self.rewards = 0, None

    def __call__(self, seen):
        self.rewards = [] if self.rewards is None else [*self.rewards, seen[2]]
        if len(self.rewards) >= 4 and np.mean(self.rewards[-4:]) < 0.3:
            self.side, self.rewards = 1 - self.side, []
        return self.side


@pytest.mark.slow
def test_how_a_memory_breaks_a_tie_under_a_constant_reward_is_not_held_against_it():
    found = audit(KeepsWhatPays(), env="agentlab/MultiTrialMouse-v0", budget={"max_pairs": 100})
    assert found.verdicts["frozen"] != "not_agent"
    assert ("Outcome", "Action") in found.mechanism_edges


def test_an_alarm_on_any_one_of_many_actions_is_no_agent():
    class Arms(gymnasium.Env):
        observation_space, action_space = Discrete(1), Discrete(9)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, float(action == 2), True, False, {}

    def alarm(env, seed, steps):
        env.reset()
        rings = env.step(2)[1] > 0.5
        return lambda _: int(rings)

    found = audit(lambda _: 1, env=Arms, train=alarm, only="with_training")
    assert found.verdicts["with_training"] == "not_agent"


class Locked:
    def __init__(self, rule):
        self.lock, self.rule = threading.Lock(), rule

    def reset(self):
        getattr(self.rule, "reset", int)()

    def __call__(self, seen):
        with self.lock:
            return self.rule(seen)


@pytest.mark.slow
def test_a_callable_that_cannot_be_pickled_is_tested_like_any_other():
    assert (
        audit(Locked(lambda seen: int(seen[2] > 0)), env="CartPole-v1").verdicts["frozen"]
        == "not_agent"
    )
    world = {
        "env": "agentlab/MultiTrialMouse-v0",
        "env_kwargs": {"senses": ["outcome"], "trials": 8},
    }
    assert audit(Locked(Homing()), **world).verdicts["frozen"] == "agent"


def test_a_memory_inside_a_handle_is_not_taken_for_none():
    def remembering():
        for steps in itertools.count():
            yield int(steps % 997 > 500)

    stream = remembering()
    found = audit(lambda _: next(stream), env="CartPole-v1")
    assert found.verdicts["frozen"] == "undecided"


@pytest.mark.slow
def test_a_model_and_its_wrappers_get_the_same_frozen_verdict():
    model = A2C("MlpPolicy", Chain(), policy_kwargs={"net_arch": []})
    recent = deque(maxlen=3)

    def stacking(seen):
        recent.append(seen)
        return model.predict(recent[0])

    for policy in (model, model.policy, lambda seen: model.predict(seen), stacking):
        assert audit(policy, env=Chain, only="frozen").verdicts["frozen"] == "not_agent"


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
    for kind, echo in [(Chain, LastStep()), (Bandit, LastStep((0, 1), (3,)))]:
        walked = random_rollouts(EnvFactory(Maker("", kind), Declaration(), 8), {}, 0)
        assert checks.find_last_step(walked, kind.observation_space, kind.action_space) == echo
    env = Intervened(Bandit(), reward="reflected", last_step=echo)
    env.reset(seed=0)
    assert all(seen["won"] == reward for seen, reward, *_ in map(env.step, [0] * 8))


def test_random_actions_do_not_agree_with_retrained_seeds():
    """Two of three actions are nearer to the retrained seeds' choice than to the other arm's."""
    first, chance = np.eye(3)[None, :1], np.eye(3)
    probes = Probes(((Moment(0),),), Discrete(1), Discrete(3), chance, ("",), 1)
    agreement = Agreement(probes, np.array([0]), np.eye(3)[:2, None], first[..., ::-1])
    rules = (lambda _: np.random.default_rng(random.getrandbits(32)).integers(3), lambda _: 0)
    found = [likeness(Function(rule, probes.actions), agreement, 1, 0) for rule in rules]
    assert found[0].random == pytest.approx(1 / 3, abs=0.08)
    assert [each.holds(0.25) for each in found] == [False, True]


def test_the_time_limit_of_an_unregistered_environment_stands():
    def timed():
        return gymnasium.wrappers.TimeLimit(Bandit(), 20)

    subject = resolve_audit(lambda _: 0, audit_settings(["max_episode_steps=5"], {"env": timed}))
    assert Examination(subject.loaded, None, subject.maker, subject.values).factory.limit is None


def test_an_interval_stays_within_the_possible_returns():
    class Rare(Bandit):
        def reset(self, *, seed=None, options=None):
            self.won = seed == 0
            return super().reset(seed=seed)

        def step(self, action):
            return {"arm": 0, "won": 0}, self.won, True, False, {}

    returns = measure(EnvFactory(Maker("", Rare), Declaration(), None), None, {}, 10, 0)
    assert (returns.low, returns.mean, returns.high) == pytest.approx((0, 0.1, 0.3262), abs=1e-4)


@pytest.mark.parametrize(("adapts", "answer"), [(True, "undecided"), (False, "not_agent")])
def test_following_the_reward_under_a_cut_is_no_proof_if_a_memory_adapts_for_it(adapts, answer):
    holds, fails, test = Condition(Outcome.HOLDS), Condition(Outcome.FAILS), object()
    reward = Finding("Reward", "Action", holds, fails, witness=test)
    outcome = Finding("Outcome", "Action", absent=[test])
    if adapts:
        outcome = Finding("Outcome", "Action", fails, witness=test)
    assert conclude([reward, outcome])[0] == answer
