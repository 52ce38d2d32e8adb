"""From a checkpoint or a live model to a network that runs, and the training that made it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agentlab.errors import InputError, calling, require
from agentlab.gym.interventions import Env
from agentlab.gym.maker import Maker
from agentlab.policies.sb3.checkpoint import Checkpoint
from agentlab.policies.sb3.history import History, history_of_model, history_of_zip
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.normalisation import (
    NO_STATISTICS,
    check_statistics,
    given_normaliser,
    normaliser_of_zip,
    was_normalised,
)
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.policies.sb3.rebuilding import NotRetrainable, rebuild
from agentlab.policies.sb3.retraining import Retraining
from agentlab.policies.sb3.saved_network import saved_network
from agentlab.policies.sb3.spaces import FRAME_STACK, fit
from agentlab.policies.sb3.zoo import Zoo
from agentlab.policies.sb3.zoo_environments import is_atari
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Policy


@dataclass(frozen=True)
class Loaded:
    policy: Policy
    retraining: Retraining | None = None
    notes: tuple[str, ...] = ()
    untouched: bool = False
    """Whether it says of itself that it was never trained."""
    recorded_return: float | None = None
    """Over the last episodes of its training."""
    not_retrainable: str = ""
    """The part of its training that cannot be carried over, and the way round."""


def from_checkpoint(saved: Checkpoint, zoo: Zoo, maker: Maker, config: Mapping[str, Any]) -> Loaded:
    notes: list[str] = []
    try:
        module = saved_network(saved)
        history = history_of_zip(saved, zoo, module, notes)
        with maker.make() as env:
            stated = (zoo.config.get(FRAME_STACK) or 1) if zoo.folder else None
            frames = _fit(module, env, maker.name, stated, config, notes)
            space = env.observation_space
        normaliser = normaliser_of_zip(saved, zoo, config["normalize"], space, notes)
    except InputError:
        raise
    except Exception as error:  # a zip may hold any value under any name
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{saved.path} cannot be rebuilt ({cause}): load it yourself, and pass the model"
        ) from None
    network = Network(module, Preprocessing(space, normaliser, frames), config["deterministic"])
    # rl-zoo3 records returns inside its wrappers, which may clip rewards and end episodes.
    episodes = None if is_atari(zoo) else saved.get("ep_info_buffer")
    return _loaded(network, history, episodes, maker, config, notes)


def from_model(model: Any, maker: Maker, config: Mapping[str, Any]) -> Loaded:
    notes: list[str] = []
    with maker.make() as env, calling("reading the model"):
        network = Network.of(model, env, config["deterministic"])
        # A copy, since acting switches a module's mode. `deepcopy` rejects what training caches.
        module = Snapshot.of(network.module).restore().cpu()
        history = history_of_model(model, network.module)
        stated = network.preprocessing.frames if model.get_env() else None
        frames = _fit(module, env, maker.name, stated, config, notes)
    given, normaliser = config["normalize"], network.preprocessing.normaliser
    if not normaliser or given not in (None, NO_STATISTICS):
        needed = was_normalised(vars(model).get, network.preprocessing.space)
        normaliser = given_normaliser(given, needed, "the model", notes)
    elif not ((wrapper := model.get_vec_normalize_env()).training or wrapper.norm_reward):
        notes.append(
            "Its VecNormalize is set for evaluation, so retraining does not normalise rewards: if "
            "its training did, set norm_reward to True."
        )
    preprocessing = replace(network.preprocessing, normaliser=normaliser, frames=frames)
    network = replace(network, module=module, preprocessing=preprocessing)
    return _loaded(network, history, model.ep_info_buffer, maker, config, notes)


def _fit(
    module: Any, env: Env, name: str, stated: Any, config: Mapping[str, Any], notes: list[str]
) -> int:
    frames = config["hyperparameters"].get(FRAME_STACK, stated)
    whole = frames is None or (type(frames) is int and frames > 0)
    require(FRAME_STACK, frames, whole, "a whole number, at least 1")
    return fit(module, env, name, frames, notes)


def _loaded(
    network: Network,
    history: History,
    episodes: Any,
    maker: Maker,
    config: Mapping[str, Any],
    notes: list[str],
) -> Loaded:
    check_statistics(network.preprocessing, maker.name)
    if network.masked:
        with maker.make() as env:
            if not env.has_wrapper_attr("action_masks"):
                raise InputError(
                    f"the policy acts on action masks, and {maker.name} has no action_masks(): "
                    "give --env module:factory, with a function that returns it in ActionMasker"
                )
    retraining, reason = None, ""
    try:
        if config["only"] != "goals" or config["hyperparameters"]:  # it takes seconds
            retraining = rebuild(history, network.preprocessing, maker.make, config, notes)
    except NotRetrainable as error:
        reason = str(error)
    return Loaded(network, retraining, tuple(notes), history.untouched, _mean(episodes), reason)


def _mean(episodes: Any) -> float | None:
    try:
        return (
            float(np.mean([episode["r"] for episode in list(episodes)[-20:]])) if episodes else None
        )
    except TypeError, LookupError, ValueError:
        return None
