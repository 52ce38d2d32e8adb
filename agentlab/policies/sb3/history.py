"""What a zip or a model in memory tells of its training, and what it has lost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3 import HerReplayBuffer

from agentlab.policies.sb3 import inert, schedules
from agentlab.policies.sb3.algorithms import ZOO_NAMES, identify, setting_names
from agentlab.policies.sb3.attributes import STATE, parts, settings
from agentlab.policies.sb3.checkpoint import Checkpoint
from agentlab.policies.sb3.restoring import restored
from agentlab.policies.sb3.saved_network import policy_arguments, shares_layers
from agentlab.policies.sb3.zoo import Zoo
from agentlab.signatures import signature

OWN_TRAINING = "give your own training as train=module:function"
PASS_THE_MODEL = f"Load it yourself and pass the model, or {OWN_TRAINING}."
PLACEHOLDERS = {"learning_rate": 0, "clip_range": 0, "buffer_size": 1}
"""What rl-zoo3, and those who follow it, put in a model that is loaded only to act."""


@dataclass(frozen=True)
class History:
    algorithm: Any
    """None if it is not known."""
    policy: Any
    settings: Mapping[str, Any]
    lost: Mapping[str, str]
    """For each part that cannot be carried over, a sentence with the way round."""
    copies: int
    untouched: bool
    in_memory: bool


def history_of_zip(saved: Checkpoint, zoo: Zoo, module: Any, notes: list[str]) -> History:
    attributes, lost = _attributes(saved)
    algorithm = identify(type(module), {**saved.data, "policy_kwargs": policy_arguments(saved)})
    named = zoo.arguments.get("algo")
    if algorithm is None or not issubclass(algorithm, _base_of(named, algorithm)):
        what = f"rl-zoo3's {named}, which is" if named else "an algorithm that is"
        lost = {"algorithm": f"It was saved by {what} not one of the library's. {PASS_THE_MODEL}"}
        untouched = _untouched(saved.get, {}, saved.last_rate, module)
        return History(None, type(module), {}, lost, 1, untouched, in_memory=False)
    found = settings(algorithm, attributes)
    for name in set(schedules.SCHEDULES) & set(setting_names(algorithm)) & zoo.config.keys():
        value = schedules.parse(zoo.config[name], f"{zoo.folder}: {name}")
        if not (isinstance(value, float) and value < 0):  # which means none
            found[name] = value
            lost.pop(name, None)
    for name in _placeholders(found) if zoo.folder else ():
        if name in zoo.config:
            given = schedules.parse(zoo.config[name], f"{zoo.folder}: {name}")
            found[name] = int(given) if name == "buffer_size" else given
        else:
            found[name] = signature(algorithm).parameters[name].default
            notes.append(
                f"Its zip was saved again with a {name} of {PLACEHOLDERS[name]}. Its config.yml "
                f"names none, so it was trained, and is retrained, with the default, {found[name]}."
            )
    if shares_layers(saved):
        lost["policy_kwargs"] = (
            "Its actor and critic share layers, which Stable-Baselines3 dropped in 1.8. Choose "
            f"another network with hyperparameters.policy_kwargs, or {OWN_TRAINING}."
        )
    if zoo.config.get("callback"):
        lost["callback"] = f"It was trained with a callback, which is not run: {OWN_TRAINING}."
    return _history(algorithm, module, found, lost, saved.get, saved.last_rate, in_memory=False)


def history_of_model(model: Any, module: Any) -> History:
    """A model in memory is the user's own object: its classes and schedules are used as is."""
    found = settings(type(model), vars(model)) | parts(module)
    if schedules.values(model.lr_schedule) != schedules.values(found["learning_rate"]):
        found["learning_rate"] = schedules.unwrapped(model.lr_schedule)  # the one that it obeys
    optimiser = getattr(getattr(module, "actor", module), "optimizer", None)
    rate = optimiser.param_groups[0]["lr"] if optimiser else None
    return _history(type(model), module, found, {}, vars(model).get, rate, in_memory=True)


def _base_of(named: Any, algorithm: Any) -> Any:
    """TD3 stands for DDPG too, which is TD3 with certain settings."""
    kind = ZOO_NAMES.get(str(named), type(None)) if named else algorithm
    return ZOO_NAMES["td3"] if kind is ZOO_NAMES["ddpg"] else kind


def _attributes(saved: Checkpoint) -> tuple[dict[str, Any], dict[str, str]]:
    attributes, lost = {}, {}
    for key in saved.data:
        name = key.replace("delta_std_schedule", "delta_std")
        if name in STATE:
            continue
        scheduled = name in schedules.SCHEDULES
        value = policy_arguments(saved) if name == "policy_kwargs" else saved.get(key)
        try:
            attributes[name] = schedules.read(value) if scheduled else restored(value)
        except inert.NeedsCode:
            lost[name] = (
                f"Its {name} is a function, and no code in a file is run. {_give(name)}, or load "
                "it yourself and pass the model."
                if scheduled
                else f"Its {name} needs your code, and no code in a file is run. {PASS_THE_MODEL}"
            )
    return attributes, lost


def _history(
    algorithm: Any,
    module: Any,
    found: dict[str, Any],
    lost: dict[str, str],
    get: Callable[[str], Any],
    last_rate: float | None,
    in_memory: bool,
) -> History:
    untouched = _untouched(get, found, last_rate, module)
    for name in () if untouched else _placeholders(found):
        stopped = f" Its optimiser stopped at {last_rate:g}." if last_rate else ""
        lost[name] = (
            f"Its {name} is {PLACEHOLDERS[name]}, as in a model that was loaded only to act, so "
            f"the one that it was trained with is lost.{stopped * (name == 'learning_rate')} "
            f"{_give(name)}."
        )
    if issubclass(found.get("replay_buffer_class") or object, HerReplayBuffer):
        lost["replay_buffer_class"] = (
            "Hindsight replay computes rewards itself, so it would not see a changed reward. "
            f"Retrain without it by hyperparameters.replay_buffer_class=null, or {OWN_TRAINING}."
        )
    for kind in ("replay_buffer", "rollout_buffer"):
        if f"{kind}_class" in lost:
            found.pop(f"{kind}_kwargs", None)
            lost.pop(f"{kind}_kwargs", None)
    kept = {name: value for name, value in found.items() if name not in lost}
    return History(algorithm, type(module), kept, lost, _copies(get), untouched, in_memory)


def _give(name: str) -> str:
    falling = " (lin_0.001 falls linearly from 0.001 to 0)" * (name in schedules.SCHEDULES)
    return f"Give it as hyperparameters.{name}=NUMBER{falling}"


def _placeholders(found: Mapping[str, Any]) -> list[str]:
    return [
        name
        for name, placeholder in PLACEHOLDERS.items()
        if found.get(name) is not None and set(schedules.values(found[name])) == {placeholder}
    ]


def _untouched(
    get: Callable[[str], Any], found: Mapping[str, Any], last_rate: float | None, module: Any
) -> bool:
    if 0 in (get("num_timesteps"), get("_n_updates")):
        return True
    if last_rate or "learning_rate" not in _placeholders(found):
        return False
    # A falling rate ends at 0 too, but only on the last step. Most biases start at 0.
    stopped_early = last_rate == 0 and bool(get("_current_progress_remaining"))
    biases = [tensor for name, tensor in module.named_parameters() if name.endswith("bias")]
    return stopped_early or not any(tensor.any() for tensor in biases or module.parameters())


def _copies(get: Callable[[str], Any]) -> int:
    """`load(env=...)` overwrites `n_envs`, but not what the last step left for each copy."""
    for name in ("_last_episode_starts", "_last_dones"):
        if isinstance(flags := get(name), np.ndarray) and flags.ndim:
            return len(flags)
    return int(get("n_envs"))
