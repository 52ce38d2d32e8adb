"""From what a user names (a zip, a folder, a model, an id, `module:name`) to what is audited."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from agentlab.errors import InputError, calling
from agentlab.gym.env import WorldEnv
from agentlab.gym.instances import copier, trial
from agentlab.gym.maker import Maker
from agentlab.learners.isolation import seeded
from agentlab.policies.adapters import as_policy, is_other_format, policy_from_file
from agentlab.policies.sb3.checkpoint import begins_as_checkpoint, read_checkpoint
from agentlab.policies.sb3.loading import Loaded, from_checkpoint, from_model
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.normalisation import NO_STATISTICS
from agentlab.policies.sb3.spaces import FRAME_STACK
from agentlab.policies.sb3.zoo import Zoo, locate
from agentlab.policies.sb3.zoo_environments import own_wrapping, zoo_maker
from agentlab.protocol import Trainer
from agentlab.resolve import IMPORTABLE, import_object, name_of
from agentlab.systems.environment.trainers import OwnTraining


@dataclass(frozen=True)
class Audited:
    name: str
    values: dict[str, Any]
    """The settings, with the user's own objects in them."""
    loaded: Loaded
    training: Trainer | None
    maker: Maker
    causal: Any
    """The declaration that the user gave, if any."""

    @property
    def config(self) -> dict[str, Any]:
        """The settings as plain data."""
        return dict(json.loads(json.dumps(self.values, default=_name_of), parse_constant=str))

    def identity(self) -> object:
        """The data and code that a resumed run must share with the first."""
        policy: Any = self.loaded.policy
        if isinstance(policy, Network):
            weights = {name: value.numpy() for name, value in policy.module.state_dict().items()}
            policy = weights, policy.preprocessing.normaliser
        else:
            policy = policy.function
        maker, retraining = self.maker, self.loaded.retraining
        with maker.make() as env:
            world = type(env.unwrapped), maker.arguments, self.values["parameters"], str(env)
        source = None if isinstance(env.unwrapped, WorldEnv) else maker.creator
        own = self.training.function if isinstance(self.training, OwnTraining) else None
        options = retraining and (retraining.options, retraining.copies)
        return policy, world, source, own, options, self.causal


def resolve_audit(policy: Any, settings: Mapping[str, Any]) -> Audited:
    values = dict(settings)
    name, saved, zoo = _name_of(policy), None, Zoo()
    if isinstance(policy, str) and IMPORTABLE.fullmatch(policy) and not Path(policy).exists():
        policy = import_object(policy)
        if isinstance(policy, type):
            with calling(f"making {name} with no arguments"):
                policy = policy()
    elif isinstance(policy, str | os.PathLike):
        path, zoo = locate(Path(policy).expanduser())
        name, policy = path.name, path
        if begins_as_checkpoint(path) or not is_other_format(path):
            saved = read_checkpoint(path)
    notes: list[str] = []
    named = values["env"] or zoo.env or _env_of(policy)
    maker = _maker(named, values["env_kwargs"], zoo, notes)
    notes += maker.notes
    values |= {"env": maker.name, "env_kwargs": dict(maker.arguments)}
    with maker.make() as env:
        if isinstance(env.unwrapped, WorldEnv) and not values["parameters"]:
            maker = Maker(maker.name, partial(copy.deepcopy, env))  # far quicker than its settings
        if saved:
            loaded = from_checkpoint(saved, zoo, maker, values)
        elif isinstance(policy, BaseAlgorithm):
            loaded = from_model(policy, maker, values)
        elif values["normalize"] not in (None, NO_STATISTICS):
            raise InputError("`normalize` is for a zip or a model: a callable must do that itself")
        elif isinstance(policy, Path):
            loaded = Loaded(policy_from_file(policy, env, values["deterministic"]))
        else:
            loaded = Loaded(as_policy(policy, env, values["deterministic"]))
    loaded = replace(loaded, notes=(*notes, *loaded.notes))
    training: Trainer | None = loaded.retraining
    changed, known = values["hyperparameters"].keys(), training or loaded.not_retrainable
    if (changed and not known) or (changed - {FRAME_STACK} and values["train"]):
        raise InputError(
            "`hyperparameters` are for a checkpoint's own algorithm, which is not used"
        )
    if (train := values["train"]) is not None:
        function = import_object(train) if isinstance(train, str) else train
        training = OwnTraining(function, values["budget"]["min_steps"], values["deterministic"])
        # A zip counts only its own algorithm's steps.
        loaded = replace(loaded, untouched=False, not_retrainable="")
    causal = values["causal"]
    causal = import_object(causal) if isinstance(causal, str) else causal
    return Audited(name, values, loaded, training, maker, causal)


def _maker(env: Any, arguments: Mapping[str, Any], zoo: Zoo, notes: list[str]) -> Maker:
    name = _name_of(env)
    if isinstance(env, str) and ":" in env:
        module, _, registered = env.partition(":")
        try:
            import_object(f"{module}:__name__")
        except InputError as error:
            raise InputError(str(error).replace(f"{module}:__name__", env)) from error.__cause__
        if IMPORTABLE.fullmatch(env) and registered not in gymnasium.registry:
            env = import_object(env)
    if isinstance(env, str):
        return zoo_maker(env, arguments, zoo, notes)
    notes += own_wrapping(zoo)
    if isinstance(env, gymnasium.Env):
        if arguments:
            raise InputError("`env_kwargs` are for an id or a function, not for a made environment")
        return Maker.of_instance(name, env)
    if isinstance(env, VecEnv):
        raise InputError(
            f"`env` is one environment, not a {type(env).__name__}: give its id, or a function "
            "that makes one copy. A model brings its own VecNormalize and VecFrameStack"
        )
    if not callable(env):
        raise InputError(f"`env` is an id, a Gymnasium environment or a function, not {env!r}")
    return Maker(name, env, arguments)


def _env_of(policy: Any) -> Any:
    """The environment that a model in memory was trained on."""
    vector = policy.get_env() if isinstance(policy, BaseAlgorithm) else None
    if not (envs := getattr(vector and vector.unwrapped, "envs", None)):
        raise InputError("the policy does not say what it was trained on: name it with --env")
    env = envs[0]
    if any(_made_as(other) != _made_as(env) for other in envs[1:]) or _act_unalike(envs):
        raise InputError(
            "the model was trained on copies of an environment that differ in their class, "
            "arguments or behaviour: give the one to audit it on as `env`"
        )
    return _unmonitored(env)


def _act_unalike(envs: Sequence[gymnasium.Env[Any, Any]]) -> bool:
    """An environment that is not registered does not record its arguments, so copies are tried."""
    if len(envs) == 1 or envs[0].unwrapped.spec:
        return False

    def tried(env: gymnasium.Env[Any, Any]) -> list[Any]:
        with seeded(0), closing(copier(_name_of(env), _unmonitored(env))()) as fresh:
            return trial(fresh)

    first, again, *others = map(tried, [envs[0], *envs])
    repeatable = data_equivalence(first, again, exact=True)
    return repeatable and not all(data_equivalence(first, other, exact=True) for other in others)


def _unmonitored(env: Any) -> gymnasium.Env[Any, Any]:
    inner: gymnasium.Env[Any, Any] = env.env if type(env).__name__ == "Monitor" else env
    return inner


def _made_as(env: gymnasium.Env[Any, Any]) -> tuple[str, dict[str, str]]:
    spec, inner = env.unwrapped.spec, type(env.unwrapped)
    arguments = {
        name: json.dumps(value, default=_name_of, skipkeys=True)
        for name, value in (spec.kwargs if spec else {}).items()
        if name != "render_mode"
    }
    return inner.__name__, arguments


def _name_of(thing: Any) -> Any:
    if isinstance(thing, gymnasium.Env):
        return thing.spec.id if thing.spec else type(thing.unwrapped).__name__
    if hasattr(thing, "tolist"):
        return thing.tolist()
    return thing if isinstance(thing, str) else name_of(thing)
