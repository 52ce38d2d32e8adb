"""Whether a network fits an environment, and how many observations it takes at once."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, flatdim
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env.stacked_observations import StackedObservations

from agentlab.errors import InputError
from agentlab.gym.interventions import Env

UNBOUNDED = 1e30
FRAME_STACK = "frame_stack"


def fit(network: Any, env: Env, name: str, frames: int | None, notes: list[str]) -> int:
    """The number of stacked frames, which is `frames` if that is known."""
    theirs, ours = network.observation_space, env.observation_space
    parts = _paired(theirs, ours)
    count = frames or _ratio(parts)
    if not parts or not all(_same_shape(*pair, count) for pair in parts):
        raise _misfit("observations", theirs, ours, name)
    same_bounds = all(_same_bounds(*pair, count) for pair in parts)
    if count > 1 and not frames:
        if not (same_bounds and any(_shows_stacking(space, count) for _, space in parts)):
            stacked = f"; or, if it stacks frames, give hyperparameters.{FRAME_STACK}={count}"
            raise _misfit("observations", theirs, ours, name, stacked)
        notes.append(f"It stacks {count} frames: its observation space repeats that of {name}.")
    actions = network.action_space, env.action_space
    # Unlike those of observations, these bounds scale and clip what the network gives.
    if not (_same_shape(*actions, 1) and _same_bounds(*actions, 1)):
        raise _misfit("actions", *actions, name)
    if np.any(getattr(env.action_space, "start", 0)):
        raise InputError(
            f"{name} has the actions {_words(env.action_space)}, and Stable-Baselines3 numbers "
            "actions from 0: give an environment whose actions start at 0"
        )
    if not same_bounds:
        notes.append(
            f"It was trained on observations {_words(theirs)}, and {name} has other bounds, "
            f"{_words(ours)}. Check that this is its environment, with the same wrappers."
        )
    return count


def _misfit(kind: str, theirs: Any, ours: Any, name: str, otherwise: str = "") -> InputError:
    return InputError(
        f"the policy was trained on {kind} {_words(theirs)}, and {name} has {_words(ours)}: give "
        f"its own environment with --env, and any arguments with env_kwargs{otherwise}"
    )


def _paired(theirs: Any, ours: Any) -> list[tuple[Any, Any]]:
    if not (isinstance(theirs, Dict) and isinstance(ours, Dict)):
        return [(theirs, ours)]
    return [(theirs[key], ours[key]) for key in ours] if theirs.keys() == ours.keys() else []


def _ratio(parts: list[tuple[Any, Any]]) -> int:
    if not parts or not all(isinstance(space, Box) for pair in parts for space in pair):
        return 1
    theirs, ours = parts[0]
    return max(flatdim(theirs) // flatdim(ours), 1)


def _same_shape(theirs: Any, ours: Any, frames: int) -> bool:
    if not (isinstance(theirs, Box) and isinstance(ours, Box)):
        return frames == 1 and _words(theirs) == _words(ours)
    shape = StackedObservations.compute_stacking(frames, ours)[2] if frames > 1 else ours.shape
    if is_image_space(theirs):  # which the network transposes, and divides by 255
        return is_image_space(ours) and theirs.shape in (shape, (shape[-1], *shape[:-1]))
    return theirs.shape == shape


def _same_bounds(theirs: Any, ours: Any, frames: int) -> bool:
    if not isinstance(ours, Box) or is_image_space(ours):  # `VecNormalize` changes an image's
        return True
    saved, own = (
        np.clip(np.array([space.low, space.high], float), -UNBOUNDED, UNBOUNDED)
        for space in (theirs, ours)
    )
    layouts = (np.repeat(own, frames, axis=-1), np.concatenate([own] * frames, axis=-1))
    return any(np.allclose(saved, layout, rtol=0.01) for layout in layouts)


def _shows_stacking(space: Box, frames: int) -> bool:
    """Whether `frames` copies of it are unlikely to be another environment's space."""
    if is_image_space(space):
        return min(space.shape) * frames != 3  # three grey frames, or one in colour
    return any(len(np.unique(bound)) > 1 for bound in (space.low, space.high))


def _words(space: Any) -> str:
    if isinstance(space, Dict):
        return f"{{{', '.join(f'{key}: {_words(part)}' for key, part in space.items())}}}"
    if isinstance(space, Box):
        low, high = (", ".join(f"{x:.3g}" for x in b.flat[:4]) for b in (space.low, space.high))
        more = ", ..." * (space.low.size > 4)
        return f"of shape {space.shape} from [{low}{more}] to [{high}{more}]"
    if isinstance(space, Discrete | MultiDiscrete):  # whatever their type of integer
        size = space.n if isinstance(space, Discrete) else space.nvec
        start = f" from {space.start}" * bool(np.any(space.start))
        return f"{'Discrete' if np.ndim(size) == 0 else 'MultiDiscrete'}({size.tolist()}){start}"
    return str(space)
