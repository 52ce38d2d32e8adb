import base64
import io
import json
import os
import pickle
import shutil
import zipfile
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from agentlab import InputError
from agentlab.api.audited import resolve_audit
from agentlab.auditing.examination import Examination
from agentlab.learners.isolation import seeded
from agentlab.policies.sb3.schedules import Linear
from agentlab.protocol import Moment

SMALL = {"net_arch": [8], "activation_fn": torch.nn.ELU}


def load(policy, *overrides, **settings):
    return resolve_audit(policy, overrides, settings)


def vector(name):
    return DummyVecEnv([partial(gymnasium.make, name) if isinstance(name, str) else name])


def trained(algorithm=A2C, env=None, steps=10, policy="MlpPolicy", **options):
    model = algorithm(
        policy, env or vector("CartPole-v1"), **{"policy_kwargs": dict(SMALL), **options}
    )
    model.set_logger(Logger(None, []))
    return model.learn(steps)


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, old in content.items():
            change = members.get(name.replace(".", "_"))
            archive.writestr(name, change(old) if change else old)


def assert_acts_alike(policy, model, name):
    """Through the model's own wrappers, and through ours, on the same episode."""
    theirs, state = model.get_env(), None
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    theirs.seed(5)
    seen, ours, memory = theirs.reset(), vector(name).envs[0], policy.start()
    moment = Moment(ours.reset(seed=5)[0], first=True)
    for _ in range(6):
        action, state = model.predict(seen, state, deterministic=True)
        assert np.allclose(policy.step([memory], [moment])[0], action[0], atol=1e-6)
        seen, _, over, _ = theirs.step(action)
        if over:
            return
        moment = Moment(ours.step(action[0])[0])


def with_dictionaries():
    env = gymnasium.make("Pendulum-v1")
    space = gymnasium.spaces.Dict(pole=env.observation_space, side=gymnasium.spaces.Discrete(2))
    return gymnasium.wrappers.TransformObservation(
        env, lambda o: {"pole": o, "side": int(o[1] > 0)}, space
    )


@pytest.mark.parametrize(
    ("algorithm", "name", "options"),
    [
        (PPO, "FrozenLake-v1", {"n_steps": 8, "batch_size": 8, "n_epochs": 1}),
        (A2C, "Pendulum-v1", {"use_sde": True, "gamma": 0.5}),
        (A2C, with_dictionaries, {"policy": "MultiInputPolicy"}),
        (DQN, "CartPole-v1", {"learning_starts": 4, "buffer_size": 50}),
        (SAC, "Pendulum-v1", {"learning_starts": 8, "batch_size": 4, "buffer_size": 50}),
        (TD3, "Pendulum-v1", {"action_noise": NormalActionNoise(np.zeros(1), np.ones(1))}),
        (
            RecurrentPPO,
            "Pendulum-v1",
            {"policy": "MlpLstmPolicy", "n_steps": 4, "batch_size": 4, "n_epochs": 1},
        ),
    ],
)
def test_each_algorithm_loads_acts_alike_and_retrains(algorithm, name, options):
    model = trained(algorithm, vector(name), **options)
    model.save(path := Path("my model, v=2 é.zip"))
    for source in (path, model):
        subject = load(source, "budget.min_steps=2", env=name)
        assert_acts_alike(subject.loaded.policy, model, name)
        assert subject.training.algorithm is algorithm
        for key, value in options.items():
            assert key == "policy" or str(subject.training.options[key]) == str(value)
        with seeded(0):
            sibling = subject.training.train(subject.maker.make, 1, 0)
        assert str(sibling.module) == str(model.policy)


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


def test_the_librarys_own_schedule_is_recovered_exactly():
    trained(learning_rate=LinearSchedule(0.02, 0.01, 0.5)).save("model")
    rate = load("model.zip", env="CartPole-v1").training.options["learning_rate"]
    assert [rate(left) for left in (1, 0.75, 0)] == pytest.approx([0.02, 0.015, 0.01])


@pytest.mark.parametrize("rate", [lambda x: 0.02 * x, lambda x: 0.02 if x > 0.5 else 0.001])
def test_a_schedule_is_recovered_without_being_run(rate):
    trained(learning_rate=rate).save("model")
    subject = load("model.zip", env="CartPole-v1")
    assert subject.training.options["learning_rate"] == Linear(0.02)
    assert "schedule" in subject.loaded.notes[0]


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("marker").absolute(),)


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


@pytest.mark.skipif("AGENTLAB_DATA" not in os.environ, reason="AGENTLAB_DATA is not set")
@pytest.mark.parametrize(
    ("path", "expected", "rate"),
    [
        ("ppo/CartPole-v1_1", 500, Linear(0.001)),
        ("ppo/Acrobot-v1_1/Acrobot-v1.zip", -69.8, 0.0003),
        ("a2c/Pendulum-v1_1", -161.9, Linear(0.0007)),
        ("dqn/MountainCar-v0_1", -101.8, 0.004),
    ],
)
def test_zoo_agents_have_their_returns(path, expected, rate):
    subject = load(Path(os.environ["AGENTLAB_DATA"], "policies", path), episodes=5)
    own = Examination(subject.loaded, subject.training, subject.maker, subject.values).own
    assert own.mean == pytest.approx(expected, abs=0.1)
    assert subject.training.options["learning_rate"] == rate
