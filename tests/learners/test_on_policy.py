import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from agentlab.learners.distributions import Categorical, Gaussian
from agentlab.learners.environments import Environments
from agentlab.learners.isolation import seeded
from agentlab.policies.batching import NotCoveredError, learner_like
from agentlab.policies.population import Member, PopulationTraining
from agentlab.protocol import Moment

COPIES, STEPS, ROUNDS = 3, 16, 3


def made(name, limit):
    return lambda: gymnasium.make(name, max_episode_steps=limit)


def in_parts():
    env = made("CartPole-v1", 12)()
    parts = {"cart": spaces.Box(-9, 9, (2,)), "pole": spaces.Box(-9, 9, (2,))}
    space = spaces.Dict(**parts, side=spaces.Discrete(2))
    return TransformObservation(
        env, lambda o: {"cart": o[:2], "pole": o[2:], "side": int(o[2] > 0)}, space
    )


def declared_whole():
    space = spaces.Box(-99, 99, (4,), np.int32)
    return TransformObservation(made("CartPole-v1", 500)(), lambda seen: 5 * seen, space)


def falling(start):
    return lambda remaining: start * (0.2 + remaining)


CART, PENDULUM, LAKE = made("CartPole-v1", 12), made("Pendulum-v1", 7), made("FrozenLake-v1", 5)
SMALL = {"net_arch": {"pi": [16, 4], "vf": [12]}, "activation_fn": torch.nn.ReLU}
CLIPPED = {"batch_size": 20, "n_epochs": 3, "learning_rate": falling(0.004), "ent_coef": 0.02}
CASES = {
    "PPO": (PPO, CART, None, {**CLIPPED, "clip_range": falling(0.1), "gae_lambda": 0.8}),
    "PPO, one batch": (PPO, CART, {}, {**CLIPPED, "batch_size": 48, "policy_kwargs": SMALL}),
    "PPO, one-hot": (PPO, LAKE, None, {**CLIPPED, "normalize_advantage": False}),
    "PPO, in parts": (PPO, in_parts, {"norm_obs_keys": ["pole"]}, CLIPPED),
    "PPO, Gaussian": (PPO, PENDULUM, {"clip_obs": 1.2}, {**CLIPPED, "clip_range_vf": 0.05}),
    "PPO, gSDE": (PPO, PENDULUM, {"norm_obs": False}, {**CLIPPED, "use_sde": True}),
    "A2C": (A2C, CART, None, {"policy_kwargs": {"net_arch": []}, "learning_rate": 0.01}),
    "A2C, real numbers in an integer Box": (A2C, declared_whole, None, {}),
    "A2C, Adam": (A2C, CART, {"norm_reward": False}, {"use_rms_prop": False, "gamma": 0.9}),
    "A2C, gSDE": (A2C, PENDULUM, {"gamma": 0.8}, {"use_sde": True, "normalize_advantage": True}),
    "A2C, TensorFlow's RMSprop": (
        A2C,
        PENDULUM,
        {"clip_reward": 0.5},
        {"policy_kwargs": {"optimizer_class": RMSpropTFLike}, "learning_rate": 0.1},
    ),
}


def build(algorithm, make, normalise, options, seed=0):
    env = DummyVecEnv([make] * COPIES)
    env = env if normalise is None else VecNormalize(env, **normalise)
    kind = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    model = algorithm(kind, env, n_steps=STEPS, seed=seed, device="cpu", **options)
    model.set_logger(Logger(None, []))
    return model


def pairs(weights, position, policy):
    """Our tensors, each with theirs."""
    nets = policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net
    linears = [*nets[0][::2], policy.action_net, *nets[1][::2], policy.value_net]
    for layer, linear in zip([*weights.policy, *weights.value], linears, strict=True):
        yield layer.weight[position], linear.weight.detach().T
        yield layer.bias[position, 0], linear.bias.detach()
    if hasattr(policy, "log_std"):
        yield weights.log_std[position], policy.log_std.detach().view_as(weights.log_std[0])


class Replay:
    """Stands in for a learner's generator, and gives the orders that theirs drew."""

    def __init__(self):
        self.orders = []

    def permutation(self, size):
        theirs = self.orders.pop(0)  # they list samples by environment, and we by step
        return theirs % STEPS * COPIES + theirs // STEPS


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_from_equal_weights_and_actions_a_training_equals_stable_baselines(case, monkeypatch):
    """Ours steps its own environments, so normalisation, time limits and GAE are compared too."""
    make, seeds = CASES[case][1], [10, 20]
    models = [build(*CASES[case], seed) for seed in seeds]
    learner, rngs = learner_like(models[0]), [np.random.default_rng(seed) for seed in seeds]
    networks, replays, actions = learner.networks(rngs), [Replay(), Replay()], [[], []]
    weights, permutation = networks.weights, np.random.permutation
    for position, model in enumerate(models):
        for ours, theirs in pairs(weights, position, model.policy):
            ours.copy_(theirs)

        def order(size, kept=replays[position].orders):
            kept.append(permutation(size))
            return kept[-1]

        def note(variables, _, kept=actions[position]):
            kept.append(variables["actions"].reshape(COPIES, -1))
            return True

        monkeypatch.setattr(np.random, "permutation", order)
        model.learn(ROUNDS * STEPS * COPIES, note)

    drawn, start = iter(np.stack(actions, axis=1)), weights.flat.clone()
    monkeypatch.setattr(type(learner.distribution), "sample", lambda *_: next(drawn))
    envs = Environments([[make() for _ in range(COPIES)] for _ in seeds], learner.normalisation)
    features = envs.reset([seed + copy for seed in seeds for copy in range(COPIES)])
    for done in range(1, ROUNDS + 1):
        rollout, features = learner.collect(weights, envs, features, rngs)
        learner.update(networks, rollout, 1 - done / ROUNDS, replays)

    assert (weights.flat - start).abs().max() > 1e-3
    space = make().observation_space
    space.seed(0)
    probes = [space.sample() for _ in range(20)]
    for position, model in enumerate(models):
        for ours, theirs in pairs(weights, position, model.policy):
            torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
        member = Member.of(learner, space, weights, envs.observed, position, True)
        normaliser = model.get_vec_normalize_env()
        shown = map(normaliser.normalize_obs, probes) if normaliser else probes
        np.testing.assert_allclose(
            member.step([None] * 20, [Moment(probe) for probe in probes]),
            [model.predict(probe, deterministic=True)[0] for probe in shown],
            atol=2e-3,
        )


@pytest.mark.parametrize("options", [{}, {"ortho_init": False, "log_std_init": -1.5}])
def test_untrained_weights_have_the_spread_of_stable_baselines(options):
    models = [build(A2C, PENDULUM, None, {"policy_kwargs": dict(options)}, s) for s in range(30)]
    rngs = [np.random.default_rng(seed) for seed in range(30)]
    weights = learner_like(models[0]).networks(rngs).weights
    tensors = [list(pairs(weights, i, model.policy)) for i, model in enumerate(models)]
    for part in zip(*tensors, strict=True):
        ours, theirs = (float(torch.stack(side).norm()) for side in zip(*part, strict=True))
        assert ours == pytest.approx(theirs, rel=0.35 if part[0][0].numel() == 1 else 0.06)


@pytest.mark.parametrize(
    "distribution",
    [
        Categorical(spaces.Discrete(3)),
        Gaussian(spaces.Box(-9, 9, (3,))),
        Gaussian(spaces.Box(-9, 9, (3,)), state_dependent=True),
    ],
)
def test_samples_follow_the_distribution_that_the_loss_assumes(distribution):
    count, rows = 40_000, distribution.std_rows(2)
    output = torch.tensor([0.5, -1.0, 0.0]).expand(1, count, 3)
    features = torch.tensor([0.3, -1.2]).expand(1, count, 2)
    log_std = torch.linspace(-1, 0.5, rows * 3).view(1, rows, 3)
    noise = distribution.noise(np.random.default_rng(0), (1, count), rows)
    actions = torch.from_numpy(distribution.sample(output, features, log_std, noise))
    assumed = distribution.at(output, features, log_std, actions)
    if rows:
        torch.testing.assert_close(actions[0].mean(0), output[0, 0], atol=0.04, rtol=0)
        torch.testing.assert_close(actions[0].var(0), assumed.variance[0, 0], atol=0, rtol=0.04)
    else:
        shares = actions.flatten().bincount() / count
        torch.testing.assert_close(shares, assumed.log_policy[0, 0].exp(), atol=0.01, rtol=0)


def test_a_learner_does_not_depend_on_the_others_in_its_population():
    learner = learner_like(build(PPO, CART, {}, {"batch_size": 16, "n_epochs": 2}))
    training = PopulationTraining(learner, COPIES, STEPS * COPIES, 4, True)
    with seeded(0):
        alone = training.train(CART, 2, 7)
        other, same = training.train_many([made("CartPole-v1", 3), CART], 2, [1, 7])
    torch.testing.assert_close(alone.layers[1].weight, same.layers[1].weight, atol=1e-5, rtol=0)
    assert (alone.layers[1].weight - other.layers[1].weight).abs().max() > 0.1


class Curious(A2C):
    pass


@pytest.mark.parametrize(
    ("algorithm", "options", "part"),
    [
        (Curious, {}, "Curious"),
        (PPO, {"target_kl": 0.1, "batch_size": 16}, "target_kl"),
        (A2C, {"policy_kwargs": {"activation_fn": torch.nn.GELU}}, "GELU"),
        (A2C, {"policy_kwargs": {"optimizer_class": torch.optim.SGD}}, "SGD"),
        (A2C, {"use_sde": True, "policy_kwargs": {"squash_output": True}}, "squash_output"),
        (
            PPO,
            {"batch_size": 16, "policy_kwargs": {"optimizer_kwargs": {"weight_decay": 0.1}}},
            "weight_decay",
        ),
    ],
)
def test_a_setting_that_it_lacks_is_named(algorithm, options, part):
    with pytest.raises(NotCoveredError, match=part):
        learner_like(build(algorithm, PENDULUM, None, options))


def test_stacked_frames_are_left_to_stable_baselines():
    with pytest.raises(NotCoveredError, match="VecFrameStack"):
        learner_like(A2C("MlpPolicy", VecFrameStack(DummyVecEnv([CART]), 2)))


def test_images_that_are_already_scaled_are_left_to_stable_baselines():
    space = spaces.Dict(view=spaces.Box(0, 1, (1, 36, 36)))
    options = {"policy_kwargs": {"normalize_images": False}}
    with pytest.raises(NotCoveredError, match="images"):
        learner_like(build(A2C, lambda: TransformObservation(CART(), dict, space), None, options))
