"""From inert records to the few library objects that a model's settings hold."""

import warnings
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable import buffers as maskable_buffers
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common import buffers, noise, torch_layers
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

from agentlab.policies.sb3 import inert

KINDS = (torch.nn.Module, torch.optim.Optimizer, buffers.BaseBuffer)
CLASSES = {
    f"{kind.__module__}.{kind.__name__}": kind
    for module in (torch.nn, torch.optim, torch_layers, buffers, maskable_buffers)
    for kind in (*vars(module).values(), RMSpropTFLike, HerReplayBuffer)
    if isinstance(kind, type) and issubclass(kind, KINDS)
}


def restored(thing: Any) -> Any:
    """`thing` with its library objects made real again."""
    if isinstance(thing, dict):
        return {name: restored(item) for name, item in thing.items()}
    if isinstance(thing, list | tuple):
        return type(thing)(map(restored, thing))
    if isinstance(thing, type):
        if (name := getattr(thing, "name", "")) not in CLASSES:
            raise inert.NeedsCode
        return CLASSES[name]
    if not isinstance(thing, inert.Inert):
        return thing
    match thing.name.removeprefix("stable_baselines3.common."):
        case "type_aliases.TrainFreq":
            return thing.arguments[0], thing.arguments[1].arguments[0]
        case "noise.VectorizedActionNoise":
            return restored(inert.field(thing, "_base_noise"))
        case "noise.NormalActionNoise":
            return noise.NormalActionNoise(*_fields(thing, "_mu", "_sigma"))
        case "noise.OrnsteinUhlenbeckActionNoise":
            names = "_mu", "_sigma", "_theta", "_dt", "initial_noise"
            return noise.OrnsteinUhlenbeckActionNoise(*_fields(thing, *names))
    raise inert.NeedsCode


def restored_space(thing: Any) -> spaces.Space[Any]:
    """A space of Gymnasium's, or of `gym`'s. It may have been of a subclass."""
    parts, low, high, sizes, size, start = _fields(
        thing, "spaces", "low", "high", "nvec", "n", "start"
    )
    if isinstance(parts, dict):
        return spaces.Dict([(key, restored_space(part)) for key, part in parts.items()])
    if low is not None:
        with warnings.catch_warnings(action="ignore"):  # on bounds that the user chose
            return spaces.Box(np.array(low), np.array(high), dtype=low.dtype)
    if sizes is not None:
        return spaces.MultiDiscrete(sizes, start=start)
    if size is None:
        raise ValueError("it holds no space that Stable-Baselines3 supports")
    if thing.name.endswith("MultiBinary"):
        return spaces.MultiBinary(size)
    return spaces.Discrete(size, start=start or 0)


def _fields(thing: Any, *names: str) -> list[Any]:
    return [inert.field(thing, name) for name in names]
