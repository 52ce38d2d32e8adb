"""Action masks, laid out as in sb3-contrib: for each discrete part of an action in turn, whether
each of its values is legal."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agentlab.errors import InputError
from agentlab.gym.relabelling import PERMUTED
from agentlab.protocol import Array

METHOD, KEY = "action_masks", "action_mask"
"""An environment gives its mask by this method, or under this key of `info` or the observation."""


def legal_actions(env: gymnasium.Env[Any, Any]) -> Array | None:
    """The mask of the next step of an `Intervened` environment, whatever wraps that."""
    mask: Array | None = env.get_wrapper_attr("next_mask")
    return mask


def sizes(space: spaces.Space[Any]) -> list[int]:
    """How many values each part of an action has. Empty unless a mask can describe `space`."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return list(map(int, space.nvec.flat))
    return [2] * spaces.flatdim(space) if isinstance(space, spaces.MultiBinary) else []


def split(space: spaces.Space[Any], entries: Array) -> list[Array]:
    """The last axis has an entry for each value of each part."""
    return np.split(entries, np.cumsum(sizes(space))[:-1], axis=-1)


def action_at(space: Any, indices: Any) -> Any:
    """The action whose parts take their values at `indices`."""
    return (np.reshape(indices, space.shape) + getattr(space, "start", 0)).astype(space.dtype)[()]


def read_mask(space: spaces.Space[Any], given: Any) -> Array:
    """Gymnasium's layout, a tuple with an array for each part, is read too."""
    try:
        entries = np.hstack(given) if isinstance(given, tuple) else np.ravel(given)
        fits = len(entries) == sum(sizes(space)) and ((entries == 0) | (entries == 1)).all()
    except TypeError, ValueError:
        fits = False
    if not fits:
        raise InputError(
            f"the environment's action mask is {given!r}: a mask is for Discrete, MultiDiscrete or "
            f"MultiBinary actions, and has a 0 or 1 for each value of {space}"
        )
    return entries.astype(bool)


def relabelled_mask(space: spaces.Space[Any], given: Any, how: str) -> Any:
    """An action is legal if the one that it stands for is. The layout stays that of `given`."""
    parts = split(space, read_mask(space, given))
    parts = [np.roll(part, -1) if how == PERMUTED else part[::-1] for part in parts]
    if isinstance(given, tuple) and np.ndim(given[0]):
        return tuple(part.astype(np.asarray(given[0]).dtype) for part in parts)
    return np.concatenate(parts).astype(np.asarray(given).dtype).reshape(np.shape(given))


def is_legal(space: Any, action: Any, mask: Array | None) -> bool:
    if mask is None:
        return True
    indices = np.ravel(action - getattr(space, "start", 0))
    return all(part[index] for part, index in zip(split(space, mask), indices, strict=True))


def random_action(space: spaces.Space[Any], mask: Array | None) -> Any:
    """Uniform over the legal actions, from the space's own generator. Where none is legal, the
    environment is still owed one."""
    if mask is None:
        return space.sample()
    legal = (np.flatnonzero(part | ~part.any()) for part in split(space, mask))
    return action_at(space, [values[space.np_random.integers(len(values))] for values in legal])
