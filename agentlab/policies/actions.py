"""From what a callable answers to an action of the environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from agentlab.errors import InputError


def as_action(answer: Any, space: Any) -> Any:
    """A continuous action is clipped to its bounds, as Stable-Baselines3 clips it."""
    if isinstance(space, spaces.Discrete) and isinstance(answer, int | np.integer):
        if 0 <= int(answer) - int(space.start) < space.n:  # the commonest case, ten times as fast
            return space.dtype.type(answer)
    elif isinstance(space, spaces.Dict):
        if isinstance(answer, Mapping) and answer.keys() == space.spaces.keys():
            return {key: as_action(answer[key], part) for key, part in space.items()}
    elif isinstance(space, spaces.Tuple):
        listed = isinstance(answer, tuple | list) or np.ndim(answer)
        if listed and len(answer) == len(space):
            return tuple(map(as_action, answer, space, strict=True))
    elif (action := _numeric(answer, space)) is not None:
        return action
    raise InputError(f"the policy chose {answer!r}, which is not an action of {space}")


def _numeric(answer: Any, space: Any) -> Any:
    try:
        numbers = answer.tolist() if isinstance(answer, torch.Tensor) else answer
        array = np.asarray(numbers, dtype=float).reshape(space.shape)
    except TypeError, ValueError:
        return None
    if not np.isfinite(array).all():
        return None
    if isinstance(space, spaces.Box):
        array = array if np.issubdtype(space.dtype, np.floating) else array.round()
        return np.asarray(np.clip(array, space.low, space.high), space.dtype)
    action = array.astype(space.dtype)[()]
    return action if (array == action).all() and space.contains(action) else None
