"""What is retrained is the user's own training, or the audit says what is missing."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from sb3_models import assert_acts_alike, load, rebuilt, trained, vector
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common import utils
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy

from agentlab import InputError
from agentlab.learners.isolation import seeded
from agentlab.protocol import Moment

CART, PENDULUM = "CartPole-v1", "Pendulum-v1"
ROLLOUT = {"n_steps": 4, "batch_size": 4, "n_epochs": 1, "gamma": 0.5}
REPLAY = {"learning_starts": 8, "batch_size": 4, "buffer_size": 50, "learning_rate": 0.01}
NOISE = np.zeros(1), np.full(1, 0.3)
ADAM = {"optimizer_class": torch.optim.AdamW, "optimizer_kwargs": {"betas": (0.8, 0.9)}}
LSTM = {"policy": "MlpLstmPolicy", "policy_kwargs": {"lstm_hidden_size": 4}}


def with_dictionaries():
    env = gymnasium.make(PENDULUM)
    space = gymnasium.spaces.Dict(pole=env.observation_space, side=gymnasium.spaces.Discrete(2))
    return gymnasium.wrappers.TransformObservation(
        env, lambda o: {"pole": o, "side": int(o[1] > 0)}, space
    )


def masked(mask=(True, True)):
    return ActionMasker(gymnasium.make(CART), lambda _: np.array(mask))


def first_update(model):
    """The weights after a short training, which every setting that matters would change."""
    model.set_logger(utils.Logger(None, []))
    return model.learn(12).policy.state_dict()


@pytest.mark.parametrize(
    ("algorithm", "env", "copies", "options"),
    [
        (PPO, "FrozenLake-v1", 3, {**ROLLOUT, "clip_range_vf": 0.3, "policy_kwargs": ADAM}),
        (A2C, PENDULUM, 1, {"use_sde": True, "use_rms_prop": False}),
        (A2C, with_dictionaries, 2, {"policy": "MultiInputPolicy", "rms_prop_eps": 0.1}),
        (DQN, CART, 1, {**REPLAY, "n_steps": 3, "train_freq": 2}),
        (SAC, PENDULUM, 1, {**REPLAY, "ent_coef": "auto_0.1", "use_sde": True}),
        (TD3, PENDULUM, 2, {**REPLAY, "action_noise": OrnsteinUhlenbeckActionNoise(*NOISE, 0.5)}),
        (DDPG, PENDULUM, 1, {**REPLAY, "action_noise": NormalActionNoise(*NOISE)}),
        (TRPO, CART, 1, {"n_steps": 6, "batch_size": 6, "n_critic_updates": 1, "cg_max_steps": 2}),
        (TQC, PENDULUM, 1, {**REPLAY, "top_quantiles_to_drop_per_net": 5}),
        (QRDQN, CART, 1, {**REPLAY, "policy_kwargs": {"n_quantiles": 5, "net_arch": [8]}}),
        (CrossQ, PENDULUM, 1, {**REPLAY, "policy_delay": 2}),
        (ARS, CART, 1, {"n_delta": 2, "n_top": 1, "delta_std": 0.3, "zero_policy": False}),
        (MaskablePPO, masked, 2, ROLLOUT),
        (RecurrentPPO, PENDULUM, 1, {**ROLLOUT, **LSTM}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.slow
def test_each_algorithm_acts_alike_and_retrains_alike(algorithm, env, copies, options):
    with seeded(0):
        model = trained(algorithm, vector(env, copies), 12, seed=0, **options)
    model.save(path := "my model, v=2 é.zip")
    for source in (path, model):
        subject = load(source, "budget.min_steps=2", env=env)
        assert subject.training.algorithm is algorithm
        assert not subject.loaded.notes
        with seeded(0):
            again = first_update(subject.training.build(subject.maker.make, 0, 12))
        torch.testing.assert_close(again, model.policy.state_dict(), atol=1e-4, rtol=0)
        assert_acts_alike(subject.loaded.policy, model, env)
    with seeded(0):
        assert str(subject.training.train(subject.maker.make, 1, 0).module) == str(model.policy)


def test_masks_decide_actions_in_acting_and_in_retraining():
    trained(MaskablePPO, masked(), **ROLLOUT).save("model")
    subject = load("model", env=lambda: masked((False, True)))
    moments = [Moment(np.zeros(4), mask=np.eye(2, dtype=bool)[n]) for n in (0, 1, 1, 0)]
    for policy in (subject.loaded.policy, subject.loaded.policy.sampling):
        assert list(policy.step([policy.start() for _ in moments], moments)) == [0, 1, 1, 0]
    assert (rebuilt(subject).learn(4).rollout_buffer.actions == 1).all()
    with pytest.raises(InputError, match="has no action_masks"):
        load("model", env=CART)


def falling(start):
    def rate(left):
        """As in the library's manual."""
        return left * start

    return rate


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize(
    "make",
    [
        lambda: utils.LinearSchedule(0.02, 0.01, 0.5),
        lambda: utils.get_linear_fn(0.02, 0.01, 0.5),
        lambda: utils.get_schedule_fn(0.02),
        lambda: utils.FloatSchedule(0.02),
        lambda: falling(0.02),
        lambda: lambda left: 0.02 * left,
        lambda: lambda _: 0.02,
    ],
)
def test_a_schedule_is_read_exactly_without_being_run(make):
    trained(learning_rate=(rate := make())).save("model")
    read = rebuilt(load("model", env=CART)).lr_schedule
    assert all(read(left) == rate(left) for left in (1, 0.75, 0.25, 0))


@pytest.mark.parametrize("rate", [lambda x: 0.02 * x * x, lambda x: 0.02 + x, np.square])
def test_any_other_schedule_is_asked_for(rate):
    (model := trained(learning_rate=rate)).save("model")
    subject = load("model", env=CART)
    assert subject.training is None
    assert "hyperparameters.learning_rate=" in subject.loaded.not_retrainable
    assert load("model", "hyperparameters.gamma=0.5", env=CART).training is None
    given = load("model", "hyperparameters.learning_rate=lin_0.02", env=CART)
    assert rebuilt(given).lr_schedule(0.5) == 0.01
    own = load("model", env=CART, train=lambda env, seed: model)
    assert (bool(own.training), own.loaded.not_retrainable) == (True, "")
    assert rebuilt(load(model)).lr_schedule(0.5) == rate(0.5)


@pytest.mark.parametrize("rate", [0.01, falling(0.01)])
def test_a_model_that_was_loaded_only_to_act_is_trained_and_has_lost_its_rate(rate):
    trained(env=vector(CART, 2), steps=20, learning_rate=rate).save("model")
    model = A2C.load("model", vector(CART), custom_objects={"learning_rate": 0.0})
    model.save("model")
    for source in ("model", model):
        loaded = load(source, env=CART).loaded
        assert (loaded.untouched, loaded.retraining) == (False, None)
        assert "learning_rate is 0" in loaded.not_retrainable
        again = rebuilt(load(source, "hyperparameters.learning_rate=0.01", env=CART))
        assert (again.learning_rate, again.n_envs) == (0.01, 2)


class Blind(OnPolicyAlgorithm):
    def __init__(self, policy, env, n_steps=4, **kwargs):
        super().__init__(
            ActorCriticPolicy, env, 0.01, n_steps, 0.9, 1, 0, 0, 1, False, -1, **kwargs
        )

    def train(self):
        self._n_updates += 1


class Bonus(PPO):
    def __init__(self, *args, bonus=0.0, **kwargs):
        self.penalty, self.updates = kwargs.pop("penalty", 0), 0
        super().__init__(*args, vf_coef=0.25, **kwargs)
        self._bonus = bonus

    def train(self):
        self.updates += 1
        super().train()


class Forgetful(A2C):
    def __init__(self, policy, env, horizon=10, **kwargs):
        super().__init__(policy, env, gamma=1 - 1 / horizon, **kwargs)


@pytest.mark.parametrize(
    ("algorithm", "options", "cause"),
    [(Blind, {}, "not one of the library's"), (Bonus, ROLLOUT, "differs from PPO in penalty")],
)
def test_a_zip_of_another_algorithm_acts_and_is_not_taken_for_a_known_one(
    algorithm, options, cause
):
    (model := trained(algorithm, **options)).save("model")
    loaded = load("model", env=CART).loaded
    assert_acts_alike(loaded.policy, model, CART)
    assert loaded.retraining is None
    assert cause in loaded.not_retrainable
    assert "train=" in loaded.not_retrainable
    assert type(rebuilt(load(model))) is algorithm


def test_a_live_subclass_keeps_every_hyperparameter():
    subject = load(trained(Bonus, bonus=2.0, penalty=3, **ROLLOUT))
    again = rebuilt(subject)
    assert (again._bonus, again.penalty, again.gamma, again.vf_coef) == (2, 3, 0.5, 0.25)
    assert subject.loaded.notes[0].endswith("differs from this one in updates.")


def test_a_live_model_that_cannot_be_built_again_says_what_differs():
    reason = load(model := trained(Forgetful, horizon=2)).loaded.not_retrainable
    assert "in gamma" in reason
    assert "hyperparameters.horizon=" in reason
    assert rebuilt(load(model, "hyperparameters.horizon=2")).gamma == 0.5
    model = trained()
    model.policy.optimizer = torch.optim.SGD(model.policy.parameters(), 0.1)
    assert "in optimiser" in load(model).loaded.not_retrainable


class OwnReplay(ReplayBuffer):
    pass


class OwnRollout(RolloutBuffer):
    pass


@pytest.mark.parametrize(
    ("algorithm", "buffer", "kind", "options"),
    [(DQN, "replay_buffer", OwnReplay, REPLAY), (A2C, "rollout_buffer", OwnRollout, {})],
)
def test_a_buffer_class_is_kept_or_named(algorithm, buffer, kind, options):
    (model := trained(algorithm, **{f"{buffer}_class": kind}, **options)).save("model")
    assert type(getattr(rebuilt(load(model)), buffer)) is kind
    assert f"{buffer}_class" in load("model", env=CART).loaded.not_retrainable


def test_hindsight_replay_would_miss_a_changed_reward_so_it_is_not_retrained():
    options = {"replay_buffer_kwargs": {"n_sampled_goal": 2}, "policy": "MultiInputPolicy"}
    env = BitFlippingEnv(3)
    trained(DQN, env, replay_buffer_class=HerReplayBuffer, buffer_size=50, **options).save("model")
    assert "Hindsight" in load("model", env=env).loaded.not_retrainable
    plain = rebuilt(load("model", "hyperparameters.replay_buffer_class=null", env=env))
    assert type(plain.replay_buffer).__name__ == "DictReplayBuffer"


def test_hyperparameters_reach_what_the_library_derives_from_them():
    model = trained(DQN, **REPLAY)
    again = rebuilt(load(model, "hyperparameters.n_steps=3", "hyperparameters.n_envs=2"))
    assert (again.replay_buffer.n_steps, again.n_envs) == (3, 2)
    adam = rebuilt(load(trained(), "hyperparameters.use_rms_prop=false"))
    assert type(adam.policy.optimizer) is torch.optim.Adam
    for bad in ("train_freq=often", "learning_rate=fast", "n_envs=0", "frame_stack=0"):
        with pytest.raises(InputError, match=r"hyperparameters|frame_stack"):
            load(model, f"hyperparameters.{bad}")


def test_what_was_changed_on_a_live_model_is_not_dropped():
    model = trained()
    model.policy.action_net.requires_grad_(False)
    model.train = lambda: None
    assert "in train, frozen weights" in load(model).loaded.not_retrainable
    model.policy.action_net.requires_grad_(True)
    assert "in train." in load(model).loaded.not_retrainable
    model.predict = lambda seen: (1, None)
    with pytest.raises(InputError, match="its own `predict`"):
        load(model)
