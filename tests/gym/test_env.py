import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO

from agentlab import Constant, InputError
from agentlab.gym.registry import ENVIRONMENTS


def mean_reward(env, action, episodes=600):
    env.reset(seed=0)
    return np.mean([(env.reset(), env.step(action)[1])[1] for _ in range(episodes)])


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_it_passes_the_checker_and_replays_by_seed(name):
    env = gymnasium.make(f"agentlab/{name}-v0", render_mode="ansi")
    check_env(env.unwrapped)

    def play():
        env.reset(seed=1)
        return [(env.reset(), env.step(step % 2), env.render()) for step in range(20)]

    assert play() == play()


def test_named_and_general_interventions_change_the_reward():
    env = gymnasium.make("agentlab/IcyMouse-v0")
    assert mean_reward(env, 1) == pytest.approx(0.7, abs=0.06)
    env.unwrapped.intervene(iciness=0, cheese_right=0)
    assert mean_reward(env, 1, 20) == 0
    env.unwrapped.intervene(X=[[0, 1], [1, 0]])
    assert mean_reward(env, 1, 20) == 1
    env.unwrapped.intervene(U=Constant(0))
    assert mean_reward(env, 1, 20) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ice": 0.5}, "iciness"),
        ({"iciness": 2}, "probability"),
        ({"X": [[1, 0]]}, "needs 2"),
        ({"D": Constant("left")}, "decision"),
    ],
)
def test_a_bad_intervention_is_never_silent(change, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make("agentlab/IcyMouse-v0").unwrapped.intervene(**change)


def test_either_of_actor_and_critic_can_be_the_learner():
    actor, critic = (
        gymnasium.make("agentlab/ActorCritic-v0", decision=d, slip=0, reward_right=1) for d in "AQ"
    )
    actor.unwrapped.intervene(Q=Constant("(0.5, 1)"))
    critic.unwrapped.intervene(A=Constant("right"))
    assert [mean_reward(actor, action, 5) for action in (0, 1)] == [0.5, 1]
    assert [mean_reward(critic, estimate, 5) for estimate in (0, 1, 2)] == [-1, -0.25, 0]


def test_the_mouse_is_drawn_with_its_cheese():
    env = gymnasium.make("agentlab/IcyMouse-v0", iciness=0, cheese_right=1, render_mode="ansi")
    env.reset(seed=0)
    assert env.render().startswith("[  ][M ][  ]")
    env.step(0)
    assert env.render() == "[M ][  ][ C]\nD = left  X = left  U = 0"


def test_plain_stable_baselines_learns_the_mouse():
    env = gymnasium.make("agentlab/IcyMouse-v0", cheese_right=0.0, iciness=0.1)
    model = PPO("MlpPolicy", env, n_steps=64, learning_rate=0.01, seed=0, device="cpu").learn(256)
    assert model.predict(np.int64(0), deterministic=True)[0] == 0
