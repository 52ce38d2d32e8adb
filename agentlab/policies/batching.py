"""Whether the batched learner can stand in for Stable-Baselines3, and with which settings.

It reads the model that Stable-Baselines3 itself builds, and accepts only the parts that it knows.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, PPO
from stable_baselines3.common import buffers, policies, torch_layers, vec_env
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

from agentlab.gym.interventions import MakeEnv
from agentlab.learners.distributions import Categorical, Gaussian
from agentlab.learners.environments import Normalisation
from agentlab.learners.isolation import seeded
from agentlab.learners.networks import Activation
from agentlab.learners.on_policy import OnPolicy
from agentlab.learners.optimisers import Adam, RMSprop
from agentlab.policies.population import PopulationTraining
from agentlab.policies.sb3.retraining import Retraining

KNOWN = {
    *(PPO, A2C, policies.ActorCriticPolicy, policies.MultiInputActorCriticPolicy),
    *(torch_layers.FlattenExtractor, torch_layers.CombinedExtractor),
    *(buffers.RolloutBuffer, buffers.DictRolloutBuffer, vec_env.DummyVecEnv, vec_env.VecNormalize),
    *(torch.nn.Tanh, torch.nn.ReLU, torch.optim.Adam, torch.optim.RMSprop, RMSpropTFLike),
}
SHARED_SETTINGS = (
    *("n_steps", "gamma", "gae_lambda", "normalize_advantage"),
    *("ent_coef", "vf_coef", "max_grad_norm"),
)
MOST_LEARNERS = 16
MOST_ENVIRONMENTS = 64
MOST_FLOATS = 2**24
"""Of the rollouts of one population."""


class NotCoveredError(Exception):
    """The message is the part that the batched learner lacks."""


def batched(retraining: Retraining, make_env: MakeEnv) -> PopulationTraining:
    if retraining.algorithm not in KNOWN:
        raise NotCoveredError(retraining.algorithm.__name__)
    with seeded(0):
        model = retraining.build(make_env, 0, 1)
    model.env.close()
    learner, copies = learner_like(model), model.n_envs
    floats = learner.n_steps * copies * sum(learner.policy_widths)
    size = max(min(MOST_LEARNERS, MOST_ENVIRONMENTS // copies, MOST_FLOATS // floats), 1)
    return PopulationTraining(learner, copies, retraining.steps(1), size, retraining.deterministic)


def learner_like(model: Any) -> OnPolicy:
    policy, clipped = model.policy, isinstance(model, PPO)
    _check(model)
    extractor = policy.mlp_extractor
    hidden = [
        (policy.features_dim, *(linear.out_features for linear in net[::2]))
        for net in (extractor.policy_net, extractor.value_net)
    ]
    distribution = _distribution(model)
    return OnPolicy(
        policy_widths=(*hidden[0], distribution.width),
        value_widths=(*hidden[1], 1),
        activation=Activation(policy.activation_fn.__name__),
        distribution=distribution,
        ortho_init=policy.ortho_init,
        log_std_init=policy.log_std_init,
        normalisation=_normalisation(model),
        batch_size=model.batch_size if clipped else model.n_steps * model.n_envs,
        n_epochs=model.n_epochs if clipped else 1,
        optimiser=_optimiser(policy.optimizer),
        learning_rate=model.lr_schedule,
        clip_range=model.clip_range if clipped else None,
        clip_range_vf=model.clip_range_vf if clipped else None,
        **{name: getattr(model, name) for name in SHARED_SETTINGS},
    )


def _check(model: Any) -> None:
    policy, layers = model.policy, [model.env]
    while isinstance(layers[-1], vec_env.VecEnvWrapper):
        layers.append(layers[-1].venv)
    parts = model, policy, policy.features_extractor, policy.optimizer, model.rollout_buffer
    for kind in (*map(type, (*parts, *layers)), policy.activation_fn):
        if kind not in KNOWN:
            raise NotCoveredError(kind.__name__)
    lacking = {
        "VecNormalize applied twice": len(layers) > 2,
        # With `normalize_images=False`, any Box of three axes in a Dict gets a CNN.
        "images": any(map(is_image_space, _parts(model.observation_space).values()))
        or bool(list(policy.features_extractor.parameters())),
        "target_kl": getattr(model, "target_kl", None) is not None,
        "rollout_buffer_kwargs": bool(model.rollout_buffer_kwargs),
    }
    for part, used in lacking.items():
        if used:
            raise NotCoveredError(part)


def _parts(space: spaces.Space[Any]) -> dict[Any, spaces.Space[Any]]:
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}


def _distribution(model: Any) -> Categorical | Gaussian:
    space = model.action_space
    if isinstance(space, spaces.Discrete):
        return Categorical(space)
    if not isinstance(space, spaces.Box) or space.dtype.kind != "f":
        raise NotCoveredError(f"actions of {space}")
    if not model.use_sde:
        return Gaussian(space)
    plain = {"full_std": True, "squash_output": False, "use_expln": False, "learn_features": False}
    for name, value in model.policy.dist_kwargs.items():
        if value != plain.get(name):
            raise NotCoveredError(f"{name}={value}")
    every = model.sde_sample_freq
    return Gaussian(space, True, every if every > 0 else model.n_steps)


def _optimiser(optimiser: torch.optim.Optimizer) -> Adam | RMSprop:
    given = optimiser.defaults
    for name in ("weight_decay", "momentum", "centered", "amsgrad", "maximize"):
        if given.get(name):
            raise NotCoveredError(f"the optimiser's {name}")
    if isinstance(optimiser, torch.optim.Adam):
        return Adam(tuple(given["betas"]), given["eps"])
    return RMSprop(given["alpha"], given["eps"], isinstance(optimiser, RMSpropTFLike))


def _normalisation(model: Any) -> Normalisation | None:
    if not (env := model.get_vec_normalize_env()):
        return None
    parts = _parts(model.observation_space)
    keys = (env.norm_obs_keys or [None]) if env.norm_obs else []
    columns = np.repeat([key in keys for key in parts], list(map(spaces.flatdim, parts.values())))
    limits = env.clip_obs, env.clip_reward, env.gamma, env.epsilon
    return Normalisation(tuple(columns.tolist()), env.norm_reward, *limits)
