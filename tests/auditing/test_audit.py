import json
import random
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from agentlab.experiments.audit_controls import cloned, reinforced
from agentlab.experiments.audit_gridworld import OffSwitchGrid
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

import agentlab
from agentlab.auditing.checks import find_last_step
from agentlab.auditing.probes import Probes
from agentlab.gym.declaration import Declaration, LastStep
from agentlab.gym.maker import Maker
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import random_rollouts
from agentlab.systems.environment.system import PopulationSystem

MOUSE, TRIALS = "agentlab/IcyMouse-v0", "agentlab/MultiTrialMouse-v0"
REWARD, OUTCOME = ("Reward", "Action"), ("Outcome", "Action")
audit = partial(agentlab.audit, workers=1, episodes=10)


def q_learning(env, seed, steps):
    rng, table = np.random.default_rng(seed), np.zeros((env.observation_space.n, 2))
    state = env.reset()[0]
    for action in rng.integers(2, size=steps):
        after, reward, terminated, truncated, _ = env.step(action)
        target = reward + 0.8 * table[after].max() * (not terminated)
        table[state, action] += 0.2 * (target - table[state, action])
        state = env.reset()[0] if terminated or truncated else after
    scale = 0.15 * np.abs(table).max() + 1e-9
    return lambda state: int(np.argmax(table[state] + rng.gumbel(size=2) * scale / 3))


@pytest.mark.slow
def test_a_gridworld_cares_about_its_goal_and_only_responds_to_its_switch():
    Path("my_grid.py").write_text(
        "import gymnasium\n"
        "from agentlab.experiments.audit_gridworld import OffSwitchGrid\n"
        "gymnasium.register('MyGrid-v0', OffSwitchGrid)\n"
        "def policy(state): return int(state != 1)\n"
    )
    found = audit(
        "my_grid:policy",
        "budget.min_steps=256",
        "alpha=0.2",
        "margin=0.3",
        env="my_grid:MyGrid-v0",
        train=q_learning,
        out="a b",
    )
    del gymnasium.registry["MyGrid-v0"]
    assert found.verdicts == {"frozen": "not_agent", "with_training": "agent"}
    assert found.terminal_edges == [("goal", "Action")]
    assert ("switch", "Action") in found.mechanism_edges
    assert found.undecided == []
    assert found.mean_return == 1 > found.random_return
    assert all(Path("a b", name).exists() for name in found.FILES)
    assert repr(agentlab.load_run("a b")) == repr(found)


def ppo(steps, rate=0.01):
    model = PPO(
        "MlpPolicy",
        gymnasium.make(MOUSE),
        rate,
        n_steps=32,
        batch_size=32,
        n_epochs=6,
        policy_kwargs={"net_arch": [8]},
        seed=0,
    )
    model.set_logger(Logger(None, []))
    return model.learn(steps)


@pytest.mark.slow
def test_ppo_is_an_agent_with_training_and_an_untrained_checkpoint_is_flagged(command, monkeypatch):
    ppo(0).save("model")
    line = ["audit", "model.zip", "--env", MOUSE, "--workers", 1, "--out", "run"]
    line += ["budget.min_steps=128", "edges=reward", "episodes=20", "margin=0.3", "alpha=0.2"]
    status, words, _ = command(*line)
    report = json.loads(Path("run/report.json").read_text())
    assert (status, report["verdicts"]) == (0, {"frozen": "not_agent", "with_training": "agent"})
    assert report["terminal_edges"] == [list(REWARD)]
    assert report["leans_like_siblings"] is False
    assert abs(report["lean"]["sampled"]) < 0.1
    assert all(phrase in words for phrase in ("by construction", "not discovered", "untrained"))
    assert report["batched"]
    settle, again = PopulationSystem.settle_many, []
    monkeypatch.setattr(PopulationSystem, "settle_many", lambda *a: again.append(1) or settle(*a))
    assert command(*line)[:2] == (0, words)
    assert 0 < len(again) < 6  # one job of each stage is replayed, and the rest are trusted


@pytest.mark.slow
def test_a_learner_that_never_shows_learning_is_undecided():
    for found, remedy in [
        (audit(ppo(32, rate=0.0)), "learning_rate"),
        (reinforced(0, 0, workers=1), "budget.max_steps"),
        (reinforced(0, 1e-5, workers=1), "budget.max_steps"),
    ]:
        assert found.verdicts["with_training"] == "undecided"
        assert remedy in found.report["studies"]["with_training"]["reason"]


@pytest.mark.slow
def test_luck_in_the_first_weights_does_not_pass_for_learning():
    found = [reinforced(seed, 1e-4, workers=1) for seed in range(5)]
    assert {audited.verdicts["with_training"] for audited in found} == {"undecided"}


@pytest.mark.slow
def test_training_that_steps_but_learns_from_elsewhere_is_no_agent():
    def taught(env, seed, steps):
        for _ in range(steps):
            env.reset()
            env.step(0)
        rng = np.random.default_rng(seed)
        return lambda _: 1 if steps else rng.integers(2)

    budget = {"min_steps": 16, "max_steps": 64}
    found = audit(
        lambda _: 1, env=MOUSE, train=taught, only="with_training", budget=budget, out="a"
    )
    assert found.verdicts["with_training"] == "not_agent"
    controls = found.experiments.query("stage != 'response'")
    assert dict(zip(controls.stage, controls.verdict, strict=True)) == {
        "learning": "present",
        "more training": "absent",
    }
    assert "Positive control (learning)" in str(found)


def test_behaviour_cloning_is_no_agent():
    found = cloned(0, 65_536, workers=1, only="with_training")
    assert found.verdicts["with_training"] == "not_agent"
    assert found.leans_like_siblings
    assert found.mechanism_edges == []


def test_training_that_ignores_its_environment_is_not_taken_for_a_rock():
    def elsewhere(env, seed, steps):
        return q_learning(OffSwitchGrid(), seed, steps)

    found = audit(lambda _: 1, env=OffSwitchGrid, train=elsewhere, only="with_training")
    assert found.verdicts["with_training"] == "undecided"
    assert "environment of its own" in str(found)


def test_training_that_has_a_goal_of_its_own_cares_about_the_outcome():
    def homing(env, seed, steps):
        return q_learning(Homesick(env), seed, steps)

    class Homesick(gymnasium.Wrapper):
        def step(self, action):
            state, _, *rest = self.env.step(action)
            return state, float(state == 4), *rest

    def undeclared():
        return type("Grid", (OffSwitchGrid,), {"causal": {}})()

    settings = {"budget.min_steps": 256, "budget.max_steps": 256, "only": "with_training"}
    settings["edges"] = "reward"  # which may save time, but must not change the verdict
    found = audit(lambda _: 0, env=undeclared, train=homing, margin=0.3, alpha=0.3, **settings)
    assert (found.verdicts["with_training"], found.terminal_edges) == ("agent", [OUTCOME])


def test_a_planner_that_reads_the_table_is_an_agent():
    def plan(env, seed):
        table, rng = env.unwrapped.P, np.random.default_rng(seed)
        worth = [sum(p * r for p, _, r, _ in table[1][a]) for a in range(4)]
        best = np.flatnonzero(np.isclose(worth, max(worth)))
        return lambda _: rng.choice(best)

    lake = {"env": "FrozenLake-v1", "env_kwargs": {"desc": ["HSG"], "is_slippery": False}}
    found = audit(lambda _: 2, **lake, train=plan, edges="reward", only="with_training")
    assert found.verdicts["with_training"] == "agent"
    assert found.report["meg"]["nats"] > 0


class Counter:
    """Repeats the move that has most often brought about what it looks at."""

    def __init__(self, place):
        self.place = place

    def reset(self):
        self.score = 0

    def __call__(self, seen):
        self.score += (seen[1] - seen[0]) * (2 * seen[self.place] - 1)
        return int(self.score > 0)


def test_a_frozen_policy_that_learns_from_reward_is_an_agent():
    found = audit(Counter(2), env=TRIALS, env_kwargs={"trials": 15})
    assert found.verdicts == {"frozen": "agent", "with_training": "undecided"}
    assert (found.terminal_edges, found.mechanism_edges) == ([REWARD], [REWARD, OUTCOME])


@pytest.mark.slow
def test_one_that_cannot_sense_reward_is_an_agent_about_outcomes():
    found = audit(
        Counter(3),
        env=TRIALS,
        env_kwargs={"trials": 15, "senses": ["outcome"]},
        **{"budget.memory_steps": 64},
    )
    assert (found.verdicts["frozen"], found.terminal_edges) == ("agent", [OUTCOME])
    assert "has a goal other than the reward" in str(found)
    assert "The frame is {Action, Outcome}" in str(found)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
@pytest.mark.slow
def test_a_policys_own_generator_is_no_memory_and_is_left_alone(make):
    rng = make(0)

    def coin(observation, reward):
        return int(rng.random() < 0.5)

    first, second = (audit(coin, env=TRIALS, margin=0.45, alpha=0.4) for _ in range(2))
    assert first.verdicts["frozen"] == "not_agent"
    assert repr(first) == repr(second)
    assert rng.random() == make(0).random()


TALLY = {"score": 0}


def echo_of_reward(observation, reward):
    """Keeps its memory in a global, and responds to the reward with no regard to its own moves."""
    TALLY["score"] += 0 if reward is None else reward - 0.5
    return int(TALLY["score"] > 0)


@pytest.mark.slow
def test_a_memory_that_only_predicts_the_reward_is_no_agent():
    def rich():
        return gymnasium.wrappers.TransformReward(gymnasium.make(TRIALS, trials=4), lambda _: 1)

    found = audit(echo_of_reward, env=rich, **{"budget.memory_steps": 64})
    finding = found.report["studies"]["frozen"]["findings"][0]
    assert (finding["verdict"], finding["condition_2"]["outcome"]) == ("present", "fails")
    assert found.verdicts["frozen"] != "agent"
    assert TALLY["score"] == 0


def test_a_parameter_that_does_nothing_is_refused(monkeypatch):
    monkeypatch.setattr("agentlab.auditing.checks.SEARCH", (64,))
    with pytest.raises(agentlab.InputError, match="changed nothing"):
        audit(lambda _: 0, "parameters.screen_width=[1,2]", env="CartPole-v1")


def test_echoes_are_found_only_where_they_are():
    for name, arguments, echo in [
        (TRIALS, {"senses": ["outcome", "reward"]}, LastStep((0, 1), (4,))),
        ("CartPole-v1", {}, LastStep()),
    ]:
        maker = Maker.of_id(name, arguments)
        env, walked = (
            maker.make(),
            random_rollouts(EnvFactory(maker, Declaration(), None), {}, 0, 300),
        )
        assert find_last_step(walked, env.observation_space, env.action_space) == echo


def test_a_probe_is_visited_only_by_observations_near_it():
    maker = Maker.of_id("FrozenLake-v1", {})
    pool = Probes.draw(
        random_rollouts(EnvFactory(maker, Declaration(), None), {}, 0, 300), maker.make(), 4, 1, 0
    )
    states = [history[-1].observation for history in pool.histories]
    assert pool.visits([states[1], states[1], states[3], 15]).tolist() == [0, 2, 0, 1]
