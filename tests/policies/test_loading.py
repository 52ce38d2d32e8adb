import base64
import io
import json
import pickle
import shutil
import zipfile
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_models import (
    assert_acts_alike,
    change_data,
    change_weights,
    load,
    rebuilt,
    rewrite,
    trained,
    vector,
)
from stable_baselines3 import A2C, DQN, SAC
from stable_baselines3.common.envs import FakeImageEnv
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import agentlab
from agentlab import InputError
from agentlab.policies.sb3.legacy_weights import legacy_weights
from agentlab.protocol import Moment


@pytest.mark.parametrize("stacks_first", [False, True])
def test_stacking_and_normalising_in_either_order(stacks_first):
    env = vector("Pendulum-v1")
    env = (
        VecNormalize(VecFrameStack(env, 3)) if stacks_first else VecFrameStack(VecNormalize(env), 3)
    )
    (model := trained(env=env, steps=30)).save("model")
    with pytest.raises(InputError, match=r"statistics are missing.*--normalize"):
        load("model.zip", env="Pendulum-v1")
    model.get_vec_normalize_env().save("stats=1.pkl")
    for subject in (load("model", "normalize=stats=1.pkl", env="Pendulum-v1"), load(model)):
        assert_acts_alike(subject.loaded.policy, model, "Pendulum-v1")


def test_statistics_beside_a_zip_are_used_only_if_they_are_its_own():
    normalised = trained(DQN, VecNormalize(vector("MountainCar-v0")), buffer_size=50)
    normalised.save("normalised")
    trained(DQN, vector("MountainCar-v0"), buffer_size=50).save("plain")
    normalised.get_vec_normalize_env().save("vecnormalize.pkl")
    assert load("normalised", env="MountainCar-v0").loaded.policy.preprocessing.normaliser
    assert not load("plain", env="MountainCar-v0").loaded.policy.preprocessing.normaliser


def test_statistics_that_are_passed_over_or_do_not_fit_are_named():
    env = VecNormalize(vector("MountainCar-v0"))
    env.reset()
    env.save("vecnormalize.pkl")
    trained(DQN, vector("MountainCar-v0"), buffer_size=50).save("model")
    assert "was not used" in load("model", env="MountainCar-v0").loaded.notes[0]
    env.save("model_vecnormalize.pkl")
    assert load("model", env="MountainCar-v0").loaded.policy.preprocessing.normaliser
    for policy, cause in [(trained(), "do not fit"), (lambda _: 0, "a callable must")]:
        with pytest.raises(InputError, match=cause):
            load(policy, env="CartPole-v1", normalize="vecnormalize.pkl")


def test_a_checkpoint_whose_weights_never_moved_is_known_for_untrained():
    for model, untouched in [
        (trained(), False),
        (trained(learning_rate=0), True),
        (trained(DQN, learning_starts=50, buffer_size=50), True),
    ]:
        model.save("model")
        assert {load(m, env="CartPole-v1").loaded.untouched for m in (model, "model")} == {
            untouched
        }


def test_a_bare_network_and_a_tensor_are_understood():
    model = trained()
    assert_acts_alike(load(model.policy, env="CartPole-v1").loaded.policy, model, "CartPole-v1")
    policy = load(lambda _: torch.ones(1, requires_grad=True), env="Pendulum-v1").loaded.policy
    assert policy.step([policy.start()], [Moment(None)])[0] == [1]


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("marker").absolute(),)


@pytest.mark.parametrize("version", ["2.3.1", "2.9.1+cpu"])
def test_a_torch_that_cannot_load_safely_is_given_no_file(monkeypatch, version):
    trained().save("model")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    monkeypatch.delattr(torch, "load")
    with pytest.raises(InputError, match=r"safely: upgrade to 2\.10"):
        load("model.zip", env="CartPole-v1")


def test_no_pickle_in_any_file_is_run():
    model = trained(env=VecNormalize(vector("CartPole-v1")))
    model.save("clean")
    entry = {":type:": "x", ":serialized:": base64.b64encode(pickle.dumps(Payload())).decode()}
    torch.save(Payload(), tensors := io.BytesIO())
    with zipfile.ZipFile("clean.zip") as archive:
        keys = [k for k, v in json.loads(archive.read("data")).items() if isinstance(v, dict)]
    changes = [
        {"data": lambda old, k=k: json.dumps(json.loads(old) | {k: entry})}
        for k in [*keys, "learning_rate", "n_envs", "gamma"]
    ]
    changes += [
        {f"{name}_pth": lambda _: tensors.getvalue()} for name in ("policy", "policy_optimizer")
    ]
    outcomes = set()
    for change in changes:
        rewrite(shutil.copy("clean.zip", "bad.zip"), **change)
        try:
            outcomes.add(bool(load("bad.zip", env="CartPole-v1", normalize="none")))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}
    Path("bad.pkl").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(InputError, match="holds no statistics"):
        load("clean.zip", env="CartPole-v1", normalize="bad.pkl")
    Path("clean").mkdir()
    Path("clean/config.yml").write_text("env_wrapper: !!python/object/apply:os.mkdir [marker]")
    with pytest.raises(InputError, match="no code that a file names"):
        load("clean.zip", env="CartPole-v1")
    assert not Path("marker").exists()
    pickle.loads(pickle.dumps(Payload()))
    assert Path("marker").exists()


class Custom(FlattenExtractor):
    pass


@pytest.mark.slow
def test_bad_input_names_cause_and_remedy(command):
    trained().save("model")
    Path("short.zip").write_bytes(Path("model.zip").read_bytes()[:-200])
    (custom := trained(policy_kwargs={"features_extractor_class": Custom})).save("custom")
    cart = ["--env", "CartPole-v1"]
    for arguments, cause in [
        (["model.zip"], "--env"),
        (["model.zip", "--env", "Acrobot-v1"], "observations of shape (4,)"),
        (["model.zip", "--env", "CartPoll-v1"], "CartPole"),
        (["model.zip", "--env", "absent:Cart-v0"], "cannot load absent:Cart-v0"),
        (["short.zip", *cart], "truncated"),
        (["absent.zip", *cart], "cannot read"),
        (["custom.zip", *cart], "pass the model"),
        (["model.zip", *cart, "env_kwargs.colour=red"], "colour"),
        (["model.zip", *cart, "hyperparameters.gama=1"], "gamma"),
        (["model.zip", *cart, "max_episode_steps=0"], "at least 1"),
        (["model.zip", *cart, "only=thawed"], "frozen"),
        (["model.zip", *cart, "--train", "math:sqrt"], "(env, seed)"),
    ]:
        status, _, error = command("audit", *arguments)
        assert (status, error.count("\n")) == (2, 1), arguments
        assert cause in error
    assert not Path("runs").exists()
    assert load(custom).training.options["policy_kwargs"]["features_extractor_class"] is Custom


def with_bounds(low, high, name="CartPole-v1"):
    env = gymnasium.make(name)
    env.observation_space = gymnasium.spaces.Box(low, high, env.observation_space.shape)
    return env


def test_other_bounds_of_observations_are_noted_and_of_actions_refused():
    (model := trained(env=vector(partial(with_bounds, -np.inf, np.inf)))).save("model")
    loaded = load("model", env="CartPole-v1").loaded
    assert "other bounds" in loaded.notes[0]
    assert_acts_alike(loaded.policy, model, "CartPole-v1")
    halved = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), *np.float32([-1, 1]))
    trained(env=halved).save("model")
    with pytest.raises(InputError, match=r"actions of shape \(1,\) from \[-1\]"):
        load("model", env="Pendulum-v1")


def test_twice_the_size_is_frame_stacking_only_if_the_bounds_show_it():
    unbounded = partial(with_bounds, -np.inf, np.inf)
    (model := trained(env=VecFrameStack(vector(unbounded), 2))).save("model")
    for env in (unbounded, "CartPole-v1"):
        with pytest.raises(InputError, match=r"--env.*hyperparameters.frame_stack=2"):
            load("model", env=env)
    policy = load("model", "hyperparameters.frame_stack=2", env=unbounded).loaded.policy
    assert_acts_alike(policy, model, unbounded)
    with pytest.raises(InputError, match="trained on observations"):
        load(trained(env=vector(unbounded)), env=partial(with_bounds, -9, 9, "MountainCar-v0"))


def image(side=36, channels=1):
    return FakeImageEnv(screen_height=side, screen_width=side, n_channels=channels)


def test_an_old_cnn_zip_loads_and_another_image_is_not_taken_for_its_frames():
    small = {"features_extractor_kwargs": {"features_dim": 4}, "ortho_init": False}
    model = trained(env=VecFrameStack(vector(image), 4), policy="CnnPolicy", policy_kwargs=small)
    model.save("model")
    change_weights("model.zip", lambda w: {k: v for k, v in w.items() if k[2:5] != "_fe"})
    for source in ("model", model):
        network = load(source, env=image).loaded.policy
        assert network.window == 4
        torch.testing.assert_close(network.module.state_dict(), model.policy.state_dict())
    with pytest.raises(InputError, match="trained on observations"):
        load("model", env=partial(image, 18, 4))


def test_layers_shared_in_an_old_zip_act_alike_and_are_not_retrained_apart():
    model = trained(policy_kwargs={"net_arch": {"pi": [8, 4], "vf": [8, 6]}})
    model.save("model")
    change_data("model.zip", policy_kwargs={"net_arch": [8, {"pi": [4], "vf": [6]}]})
    change_weights(
        "model.zip",
        lambda weights: {
            name.replace("policy_net.0", "shared_net.0").replace("_net.2", "_net.0"): tensor
            for name, tensor in weights.items()
            if "value_net.0" not in name
        },
    )
    loaded = load("model", env="CartPole-v1").loaded
    actors = (module.mlp_extractor.policy_net for module in (loaded.policy.module, model.policy))
    torch.testing.assert_close(*(actor.state_dict() for actor in actors))
    assert "share layers" in loaded.not_retrainable


def test_a_device_and_a_rollout_in_episodes_are_read_from_an_old_zip():
    model = trained(SAC, "Pendulum-v1", buffer_size=20)
    model.policy_kwargs["device"] = torch.device("cpu")
    model.save("model")
    change_data("model.zip", train_freq=-1, n_episodes_rollout=2)
    frequency = rebuilt(load("model", env="Pendulum-v1")).train_freq
    assert (frequency.frequency, frequency.unit.value) == (2, "episode")


def test_a_compiled_policy_and_a_folder_beside_the_zip():
    model = trained()
    model.policy = torch.compile(model.policy, backend="eager")
    model.save("model")
    shutil.unpack_archive("model.zip", "model")
    for source in ("model", model):
        subject = load(source, env="CartPole-v1")
        assert_acts_alike(subject.loaded.policy, model, "CartPole-v1")
        assert subject.training.algorithm is A2C


class Negated(VecEnvWrapper):
    def reset(self):
        return -self.venv.reset()

    def step_wait(self):
        seen, *rest = self.venv.step_wait()
        return -seen, *rest


class Contrary(A2C):
    def predict(self, *arguments, **keywords):
        return 1 - super().predict(*arguments, **keywords)[0], None


def test_what_changes_a_live_models_actions_is_never_dropped():
    assert load(trained(env=VecMonitor(vector("CartPole-v1")))).training
    for model, cause in [
        (trained(env=VecNormalize(Negated(vector("CartPole-v1")))), "Negated.*Gymnasium wrapper"),
        (trained(Contrary), "its own `predict`.*callable"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(model)


def test_rewards_stay_normalised_where_observations_were_not():
    (model := trained(env=VecNormalize(vector("CartPole-v1"), norm_obs=False))).save("model")
    for subject in (load("model", env="CartPole-v1", normalize="none"), load(model)):
        wrapper = rebuilt(subject).get_vec_normalize_env()
        assert (wrapper.norm_obs, wrapper.norm_reward) == (False, True)
    model.env.training = model.env.norm_reward = False
    assert "set for evaluation" in load(model).loaded.notes[0]


def test_files_of_other_libraries_get_the_lines_to_write():
    torch.save(torch.nn.Linear(4, 2).state_dict(), "weights.zip")
    with zipfile.ZipFile("jax.zip", "w") as archive:
        archive.writestr("data", json.dumps({"policy_class": {"__module__": "sbx.ppo.policies"}}))
    for path, what in [("weights.zip", "torch.save"), ("jax.zip", "SBX")]:
        with pytest.raises(InputError, match=what) as refusal:
            load(path, env="CartPole-v1")
        assert str(refusal.value).count("\n    ") == 3


def test_a_bare_policy_must_fit_the_environment_as_a_model_must():
    with pytest.raises(InputError, match="trained on observations"):
        load(trained().policy, env="Acrobot-v1")
    rescaled = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), np.float32(0), 1)
    with pytest.raises(InputError, match="trained on actions"):
        load(trained(env=vector("Pendulum-v1")).policy, env=rescaled)


def test_actions_that_do_not_start_at_zero_are_refused():
    env = gymnasium.make("CartPole-v1")
    env.action_space = gymnasium.spaces.Discrete(2, start=-1)
    with pytest.raises(InputError, match="numbers actions from 0"):
        load(A2C("MlpPolicy", env))


def test_one_of_several_environments_is_not_chosen_in_silence():
    makers = [partial(gymnasium.make, "Pendulum-v1", g=g) for g in (2, 20)]
    model = A2C("MlpPolicy", DummyVecEnv(makers))
    with pytest.raises(InputError, match="differ in their class, arguments"):
        load(model)
    with pytest.raises(InputError, match="one environment, not a DummyVecEnv"):
        load(model, env=model.get_env())
    assert load(model, env=makers[1]).training


def test_a_class_that_needs_arguments_and_an_empty_rollout_are_refused():
    with pytest.raises(InputError, match="with no arguments"):
        load("torch.nn:Linear", env="CartPole-v1")
    with pytest.raises(InputError, match="n_steps"):
        load(trained(), hyperparameters={"n_steps": 0})


class Prize(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, prize):
        self.prize = prize

    def reset(self, seed=None):  # with no `options`, which Stable-Baselines3 accepts
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.prize * float(self.np_random.random()), True, False, {}


def test_unregistered_copies_that_pay_differently_are_not_taken_for_one_task():
    def model(*prizes):
        return A2C("MlpPolicy", DummyVecEnv([partial(Prize, prize) for prize in prizes]))

    assert agentlab.audit(model(2, 2), only="frozen").mean_return == pytest.approx(1, abs=0.2)
    with pytest.raises(InputError, match="or behaviour"):
        agentlab.audit(model(2, 2, 3), only="frozen")


def test_weights_in_torchs_first_format_are_read_without_running_code():
    def saved(thing):
        torch.save(thing, file := io.BytesIO(), _use_new_zipfile_serialization=False)
        return file.getvalue()

    weights = {"view": torch.arange(12.0).reshape(3, 4).T[1:], "count": torch.tensor(7)}
    read = legacy_weights(saved(weights))
    assert all(torch.equal(read[name], weights[name]) for name in weights)
    with pytest.raises(pickle.UnpicklingError, match="no part of a tensor"):
        legacy_weights(saved({"weight": Path("anything")}))
