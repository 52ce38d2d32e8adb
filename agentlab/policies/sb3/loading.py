"""From a checkpoint or a live model to a network that runs, and the training that made it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from agentlab.errors import InputError, unknown
from agentlab.gym.maker import Maker
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.checkpoint import Checkpoint
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.preprocessing import Normaliser, Preprocessing
from agentlab.policies.sb3.retraining import Retraining, algorithm_class, setting_names
from agentlab.policies.sb3.zoo import STATISTICS, Zoo, read_statistics, statistics_beside
from agentlab.protocol import Policy

UNBOUNDED = 1e30
NO_STATISTICS = "none"


@dataclass(frozen=True)
class Loaded:
    policy: Policy
    retraining: Retraining | None = None
    notes: tuple[str, ...] = ()
    untouched: bool = False
    """Whether it says of itself that it was never trained."""
    recorded_return: float | None = None
    """Over the last episodes of its training."""


def from_checkpoint(saved: Checkpoint, zoo: Zoo, maker: Maker, config: Mapping[str, Any]) -> Loaded:
    notes: list[str] = []
    name, policy = saved.network()
    options = saved.settings(name, notes) | zoo.schedules()
    notes = [note for note in notes if note.split()[1] not in zoo.schedules()]
    with maker.make() as env:
        theirs = [_shown(saved.get(key)) for key in ("observation_space", "action_space")]
        frames = _frames(theirs, env, f"{saved.path} was trained", maker.name)
        normaliser = _normaliser(saved, zoo, config["normalize"], env.observation_space, notes)
        preprocessing = _fitting(Preprocessing(env.observation_space, normaliser, frames), maker)
    try:
        retraining = _retraining(
            algorithm_class(name), policy, options, preprocessing, saved.get("n_envs"), config
        )
        network = retraining.with_weights(maker.make, saved.weights)
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{saved.path} cannot be rebuilt as {name} on {maker.name}: {cause}"
        ) from None
    if not all(tensor.isfinite().all() for tensor in saved.weights.values()):
        raise InputError(f"{saved.path} has weights that are not finite: its training diverged")
    untouched = _untouched(saved.data, options)
    return Loaded(network, retraining, tuple(notes), untouched, _mean(saved.get("ep_info_buffer")))


def from_model(model: Any, maker: Maker, config: Mapping[str, Any]) -> Loaded:
    """A model in memory is the user's own object: its classes and schedules are used as is."""
    with maker.make() as env:
        theirs = [_shown(space) for space in (model.observation_space, model.action_space)]
        frames = _frames(theirs, env, "the model was trained", maker.name)
        network = Network.of(model, env, config["deterministic"])
    preprocessing = replace(network.preprocessing, frames=frames)
    if config["normalize"] not in (None, NO_STATISTICS):
        normaliser = read_statistics(Path(config["normalize"]).expanduser())[0]
        preprocessing = _fitting(replace(preprocessing, normaliser=normaliser), maker)
    elif not (preprocessing.normaliser or config["normalize"]) and _normalised(
        vars(model).get, env.observation_space
    ):
        raise _missing("the model")
    names = [*setting_names(type(model)), "replay_buffer_class"]
    options = {name: vars(model)[name] for name in names if name in vars(model)}
    if "train_freq" in options:
        options["train_freq"] = (model.train_freq.frequency, model.train_freq.unit.value)
    if noise := options.get("action_noise"):
        options["action_noise"] = getattr(noise, "base_noise", noise)
    retraining = _retraining(
        type(model), model.policy_class, options, preprocessing, model.n_envs, config
    )
    # A copy, since acting switches a module's mode.
    network = retraining.with_weights(maker.make, model.policy.state_dict())
    return Loaded(
        network, retraining, (), _untouched(vars(model), options), _mean(model.ep_info_buffer)
    )


def _fitting(preprocessing: Preprocessing, maker: Maker) -> Preprocessing:
    """Statistics of another shape could broadcast, and go unnoticed."""
    seen, normaliser = preprocessing.space.sample(), preprocessing.normaliser
    parts = seen if isinstance(seen, dict) else {None: seen}
    for key, (mean, _) in (normaliser.moments if normaliser else {}).items():
        if key not in parts or mean.size / np.size(parts[key]) not in (1, preprocessing.frames):
            raise InputError(
                f"the normalisation statistics do not fit the observations of {maker.name}: give "
                "this model's own with --normalize"
            )
    return preprocessing


def _retraining(
    algorithm: Any,
    policy: Any,
    options: Mapping[str, Any],
    preprocessing: Preprocessing,
    copies: int,
    config: Mapping[str, Any],
) -> Retraining:
    for name in (changes := config["hyperparameters"]):
        if name not in setting_names(algorithm):
            raise unknown(f"setting of {algorithm.__name__}", name, setting_names(algorithm))
    least, deterministic = config["budget"]["min_steps"], config["deterministic"]
    options = {**options, **changes}
    return Retraining(algorithm, policy, options, preprocessing, copies, least, deterministic)


def _untouched(record: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    return 0 in (
        record.get("num_timesteps"),
        record.get("_n_updates"),
        options.get("learning_rate"),
    )


def _mean(episodes: Any) -> float | None:
    try:
        return (
            float(np.mean([episode["r"] for episode in list(episodes)[-20:]])) if episodes else None
        )
    except (TypeError, LookupError, ValueError):
        return None


def _shown(space: Any) -> Any:
    """What tells one space from another, for a pickled one as for a live one."""
    pickled = isinstance(space, inert.Inert)
    read: Any = inert.field if pickled else getattr
    kind = space.name.rpartition(".")[2] if pickled else type(space).__name__
    if (parts := read(space, "spaces", None)) is not None and kind == "Dict":
        return {key: _shown(part) for key, part in parts.items()}
    if (low := read(space, "low", None)) is not None:
        return np.stack([low, read(space, "high", None)]).astype(float)
    sizes = read(space, "nvec" if kind == "MultiDiscrete" else "n", None)
    return f"{kind}({np.asarray(sizes).tolist()})"


def _frames(theirs: Sequence[Any], env: Any, trained: str, name: str) -> int:
    """How many observations the network takes at once. A zip shows that only in its shape."""
    observations, actions = theirs
    frames = _repeats(observations, _shown(env.observation_space))
    for kind, fits, saved, ours in (
        ("observations", frames, observations, env.observation_space),
        ("actions", _repeats(actions, _shown(env.action_space)) == 1, actions, env.action_space),
    ):
        if not fits:
            raise InputError(
                f"{trained} on {kind} {_words(saved)}, and {name} has {_words(_shown(ours))}: "
                "give its own environment with --env, and any arguments with env_kwargs"
            )
    return frames


def _repeats(theirs: Any, ours: Any) -> int:
    """How many times `ours` is stacked in `theirs`, or 0 if they do not match."""
    if type(theirs) is not type(ours) or isinstance(ours, str):
        return int(isinstance(theirs, str) and isinstance(ours, str) and theirs == ours)
    if isinstance(ours, dict):
        counts = {_repeats(theirs.get(key), ours.get(key, "")) for key in {*ours, *theirs}}
        return counts.pop() if len(counts) == 1 else 0
    frames, rest = divmod(theirs.size, ours.size)
    if rest or not frames or theirs.ndim != ours.ndim:
        return 0
    if ours.ndim == 4:  # an image, whose axes may have been transposed and its values normalised
        return int(frames)
    if theirs.shape[:-1] != ours.shape[:-1]:
        return 0
    theirs = np.clip(theirs, -UNBOUNDED, UNBOUNDED)
    ours = np.clip(ours, -UNBOUNDED, UNBOUNDED)
    layouts = (np.repeat(ours, frames, axis=-1), np.concatenate([ours] * frames, axis=-1))
    return int(frames) * any(np.allclose(theirs, layout, rtol=0.01) for layout in layouts)


def _words(shown: Any) -> str:
    if isinstance(shown, dict):
        return f"{{{', '.join(f'{key}: {_words(part)}' for key, part in shown.items())}}}"
    if isinstance(shown, str):
        return shown
    low, high = (", ".join(f"{x:.3g}" for x in bound.flat[:4]) for bound in shown)
    return f"of shape {shown.shape[1:]} from [{low}] to [{high}]"


def _normalised(get: Any, space: spaces.Space[Any]) -> bool:
    """Whether a model's last observations show that it was trained behind a `VecNormalize`."""
    if get("_last_original_obs") is None:
        return False
    if get("learning_starts") is None:
        return True
    # Off-policy algorithms always keep both, so only an impossible observation is a sign.
    seen = get("_last_obs")
    if not isinstance(space, spaces.Box) or np.shape(seen)[1:] != space.shape:
        return False
    raw_fits, fits = (
        bool(((space.low - 1e-4 <= x) & (x <= space.high + 1e-4)).all())
        for x in (get("_last_original_obs"), seen)
    )
    return raw_fits and not fits


def _normaliser(
    saved: Checkpoint, zoo: Zoo, given: str | None, space: spaces.Space[Any], notes: list[str]
) -> Normaliser | None:
    if given is not None:
        return None if given == NO_STATISTICS else read_statistics(Path(given).expanduser())[0]
    needed = bool(zoo.config.get("normalize")) or _normalised(saved.get, space)
    path = statistics_beside(saved.path, zoo)
    if path is None and needed:
        raise _missing(str(saved.path))
    if path is None or not (needed or "learning_starts" in saved.data):
        return None
    normaliser, last = read_statistics(path)
    # A file that merely lies in the same folder may be another model's.
    named = path.name in [f"{saved.path.stem}_{name}" for name in STATISTICS]
    ours = needed or named or data_equivalence(last, saved.get("_last_original_obs"))
    notes.append(
        f"It is normalised by the statistics in {path.name}."
        if ours
        else f"{path.name} lies beside it, and was not used: if it is its own, give --normalize."
    )
    return normaliser if ours else None


def _missing(name: str) -> InputError:
    return InputError(
        f"{name} was trained behind VecNormalize, and its statistics are missing: give the file "
        f"that `VecNormalize.save` wrote with --normalize, or --normalize {NO_STATISTICS} if only "
        "rewards were normalised"
    )
