"""Folders that rl-zoo3 wrote."""

import os
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from sb3_models import assert_acts_alike, load, rebuilt, trained, vector, zoo_folder
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from agentlab import InputError
from agentlab.auditing.examination import Examination


def needs(package):
    with warnings.catch_warnings(action="ignore"):
        return pytest.importorskip(package)


@pytest.mark.skipif("AGENTLAB_DATA" not in os.environ, reason="AGENTLAB_DATA is not set")
@pytest.mark.parametrize(
    ("path", "expected", "within", "rates"),
    [
        ("ppo/CartPole-v1_1", 500, 0, (0.001, 0)),
        ("ppo/Acrobot-v1_1/Acrobot-v1.zip", -69.8, 0.1, (0.0003, 0.0003)),
        ("a2c/Pendulum-v1_1", -161.9, 0.1, (0.0007, 0)),
        ("dqn/MountainCar-v0_1", -101.8, 0.1, (0.004, 0.004)),
        ("a2c/CartPole-v1_1", 500, 0, (0.0007, 0.0007)),
        ("trpo/CartPole-v1_1", 500, 0, (0.001, 0.001)),
        ("ars/CartPole-v1_1", 500, 0, (0.05, 0.05)),
        # rl-zoo3's benchmark, within a standard error of five episodes.
        ("sac/Pendulum-v1_1", -157, 40, (0.001, 0.001)),
        ("tqc/Pendulum-v1_1", -151, 40, (0.001, 0.001)),
        ("ppo/LunarLander-v2_1", 242, 15, (0.0003, 0.0003)),
    ],
)
@pytest.mark.slow
def test_public_agents_have_their_returns_and_rates(path, expected, within, rates):
    if "Lunar" in path:
        needs("Box2D")
        needs("pygame")
    subject = load(Path(os.environ["AGENTLAB_DATA"], "policies", path), episodes=5)
    own = Examination(subject.loaded, subject.training, subject.maker, subject.values).own
    assert own.mean == pytest.approx(expected, abs=within)
    assert not subject.loaded.untouched
    assert any("retired" in note for note in subject.loaded.notes) == ("Lunar" in path)
    again = rebuilt(subject)
    assert type(again).__name__.lower() == path.partition("/")[0]
    assert (again.lr_schedule(1), again.lr_schedule(0)) == rates


def timed():
    return TimeFeatureWrapper(gymnasium.make("CartPole-v1"))


def test_wrappers_frames_schedules_and_normalised_rewards_come_from_the_settings():
    model = trained(env=VecFrameStack(VecNormalize(vector(timed), norm_obs=False), 2))
    folder = zoo_folder(
        model,
        env_wrapper="utils.wrappers.TimeFeatureWrapper",
        vec_env_wrapper="stable_baselines3.common.vec_env.VecMonitor",
        frame_stack=2,
        learning_rate="lin_0.02",
        normalize="dict(norm_obs=False)",
        gamma=0.99,
    )
    subject = load(folder)
    assert_acts_alike(subject.loaded.policy, model, timed)
    again = rebuilt(subject)
    wrapper = again.get_vec_normalize_env()
    assert (wrapper.norm_obs, wrapper.norm_reward, again.lr_schedule(0.5)) == (False, True, 0.01)


def test_what_loading_to_act_overwrote_comes_from_the_settings():
    model = trained(DQN, buffer_size=20, learning_starts=4)
    model.buffer_size, model.learning_rate = 1, 0.0
    subject = load(zoo_folder(model, algo="dqn", buffer_size=30))
    again = rebuilt(subject)
    assert (again.buffer_size, again.learning_rate) == (30, 0.0001)
    assert "with the default" in subject.loaded.notes[0]


@pytest.mark.parametrize("key", ["env_wrapper", "vec_env_wrapper"])
def test_an_unknown_wrapper_is_refused_until_the_user_makes_the_environment(key):
    folder = zoo_folder(trained(), **{key: "mine.Negate"})
    for env in (None, "CartPole-v1"):
        with pytest.raises(InputError, match=r"mine.Negate.*--env module:factory"):
            load(folder, env=env)
    assert "mine.Negate" in load(folder, env=lambda: gymnasium.make("CartPole-v1")).loaded.notes[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"algo": "mine"}, "mine"), ({"algo": "ppo"}, "ppo"), ({"callback": "a.B"}, "callback")],
)
def test_a_run_that_is_not_plainly_the_librarys_is_not_retrained(settings, cause):
    assert cause in load(zoo_folder(trained(), **settings)).loaded.not_retrainable


@pytest.mark.parametrize(
    "config",
    [
        {"normalize": "__import__('os').mkdir('marker')"},
        {"frame_stack": "four"},
        {"learning_rate": "fast"},
        {"env_wrapper": [{"gym.wrappers.TimeLimit": 5}]},
    ],
)
def test_bad_settings_are_named(config):
    with pytest.raises(InputError, match=rf"{next(iter(config))}|TimeLimit"):
        load(zoo_folder(trained(), **config))
    assert not Path("marker").exists()


def test_velocities_are_hidden_as_in_the_zoos_own_ids():
    seen = load(zoo_folder(trained(), "CartPoleNoVel-v1")).maker.make().reset(seed=0)[0]
    whole = gymnasium.make("CartPole-v1").reset(seed=0)[0]
    assert np.array_equal(seen, whole * [1, 0, 1, 0])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("packages", "name", "wrapper", "frames"),
    [
        (
            ["ale_py", "cv2"],
            "PongNoFrameskip-v4",
            "stable_baselines3.common.atari_wrappers.AtariWrapper",
            4,
        ),
        (["minigrid"], "MiniGrid-Empty-5x5-v0", "minigrid.wrappers.FlatObsWrapper", 1),
    ],
)
def test_atari_and_minigrid_runs(packages, name, wrapper, frames):
    module, _, kind = wrapper.rpartition(".")
    *_, module = map(needs, [*packages, module])

    def env():
        return getattr(module, kind)(gymnasium.make(name))

    policy = "CnnPolicy" if frames > 1 else "MlpPolicy"
    model = trained(DQN, VecFrameStack(vector(env), frames), 4, policy, buffer_size=8)
    subject = load(zoo_folder(model, name, "dqn", env_wrapper=[wrapper], frame_stack=frames))
    assert_acts_alike(subject.loaded.policy, model, env)
    assert rebuilt(subject).observation_space == model.observation_space
