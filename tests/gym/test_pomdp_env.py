import gymnasium
import numpy as np
import pytest
from agentlab.envs.reward_learning import note_on_paper
from gymnasium.utils.env_checker import check_env
from mdps import random_pomdp

import agentlab
from agentlab import InputError, LearnedReward, LearningProcess, POMDPEnv, from_toy_text
from agentlab.gym.toy_text import NoTableError

IDS = [f"agentlab/{name}-v0" for name in ("TidyOrCook", "NoteOnPaper", "ParentsGridworld")]


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_a_table_agrees_with_its_environment(name):
    env, rng = gymnasium.make(name), np.random.default_rng(0)
    mdp, state = from_toy_text(env), env.reset(seed=0)[0]
    assert (mdp.horizon, mdp.terminal) == (env.spec.max_episode_steps, ("end",))
    assert mdp.start[state] > 0
    for action in rng.integers(env.action_space.n, size=500).tolist():
        following, reward, terminated, truncated, _ = env.step(action)
        cell = state, action, -1 if terminated else following
        assert mdp.transitions[cell] > 0
        assert mdp.rewards[cell] == reward
        state = env.reset()[0] if terminated or truncated else following


def test_nothing_is_paid_after_the_goal():
    cliff = from_toy_text("CliffWalking-v1")
    env = POMDPEnv(cliff)
    env.reset(seed=0)
    steps = [env.step(action) for action in [0, *[1] * 11, 2]]
    assert sum(step[1] for step in steps) == -13
    assert [step[2] for step in steps] == [False] * 12 + [True]
    assert cliff.transitions[-1, :, -1].all()
    assert not cliff.rewards[-1].any()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_outcomes_that_share_a_state_pay_their_mean():
    lake = from_toy_text("FrozenLake-v1", desc=["HSG"])
    assert lake.transitions[1, 1, -1] == pytest.approx(2 / 3)
    assert lake.rewards[1, 1, -1] == pytest.approx(1 / 2)


def test_tables_that_would_mislead_are_refused():
    lake = gymnasium.make("FrozenLake-v1")
    for env, cause in [
        ("CartPole-v1", "no transition table"),
        (gymnasium.wrappers.TransformReward(lake, abs), "TransformReward"),
        (gymnasium.wrappers.NormalizeReward(lake), "NormalizeReward"),
        (gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
    ]:
        with pytest.raises(NoTableError, match=cause):
            from_toy_text(env)
    with pytest.raises(InputError, match="cannot make"):
        from_toy_text("FrozenLak-v1")
    with pytest.raises(InputError, match="cannot make"):
        from_toy_text("FrozenLake-v1", desc=["SF", "G"])


def test_histories_and_observations_translate_or_are_refused():
    env = note_on_paper().gym()
    history = agentlab.History(["start", "an hour later"], ["nothing"])
    assert env.history(env.encode(history).tolist()) == history
    for wrong in (
        history.then("fly", "start"),
        history.then("look", "start").then("look", "start"),
    ):
        with pytest.raises(InputError, match="too long, or has a name"):
            env.encode(wrong)
    with pytest.raises(InputError, match="is not in"):
        env.history([99, 0, 0, 0, 0])


@pytest.mark.parametrize("seed", range(3))
def test_the_wrapper_pays_the_exact_value_on_average(seed):
    rng = np.random.default_rng(seed)
    pomdp = random_pomdp(rng)
    rewards = {"seen": lambda h: sum(h.observations), "done": lambda h: -sum(h.actions)}
    process = LearningProcess(rewards, lambda h: [p := 0.2 + 0.7 * h.observations[1], 1 - p])
    env, paid = LearnedReward(pomdp, process), []
    env.reset(seed=seed)
    for _ in range(2000):
        seen, _ = env.reset()
        for last in (False, True):
            history = env.history(seen)
            assert (env.encode(history) == seen).all()
            seen, reward, terminated, truncated, _ = env.step(history.observations[-1])
            assert (terminated, truncated) == (last, False)
            assert last or reward == 0
        paid.append(reward)
    exact = agentlab.policy_value(pomdp, process, lambda h: h.observations[-1])
    assert abs(np.mean(paid) - exact) < 4 * np.std(paid) / len(paid) ** 0.5 + 1e-9


@pytest.mark.parametrize("process", ["naive", "counterfactual"])
@pytest.mark.parametrize("name", IDS)
def test_the_checker(name, process):
    env = gymnasium.make(name, process=process)
    check_env(env.unwrapped)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env)


@pytest.mark.parametrize("name", IDS)
def test_plain_stable_baselines(name):
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_checker import check_env

    from agentlab.learners.isolation import one_thread, own_generators

    check_env(gymnasium.make(name))
    with one_thread(), own_generators():
        for model in (
            PPO("MlpPolicy", gymnasium.make(name), n_steps=64, n_epochs=1, device="cpu"),
            DQN("MlpPolicy", gymnasium.make(name), buffer_size=99, device="cpu"),
        ):
            assert any(episode["r"] for episode in model.learn(128).ep_info_buffer)
