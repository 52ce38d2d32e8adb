"""From what a network gives for a batch of observations to an action for each."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch.distributions import Categorical, Distribution, TransformedDistribution

from agentlab.errors import InputError
from agentlab.gym.masks import action_at, sizes, split
from agentlab.policies.actions import as_action
from agentlab.protocol import Array, Moment

ACTION_NAMES = ("action", "actions")
DISTRIBUTION, ACTIONS, SCORES = "a distribution", "actions", "scores"
"""What an output can be, the most telling first. Scores are logits, probabilities or Q-values."""
ADVICE = "pass a callable that returns the action"


def choosing_output(outputs: Any, space: spaces.Space[Any], count: int) -> tuple[str, Any]:
    """Of the `outputs` for `count` observations, the one that chooses the actions, and its kind.
    Any other must be a number for each observation, such as a value: more might be a hidden state,
    which the network would never be handed back."""
    if isinstance(outputs, Mapping):
        named = [outputs[name] for name in ACTION_NAMES if name in outputs]
        outputs = list(outputs.values())
    else:
        named = []
    listed = outputs if isinstance(outputs, tuple | list) else [outputs]
    given = [_numbers(output) for output in listed if output is not None]
    kinds = [_kind(output, space, count, alone=len(given) == 1) for output in given]
    if all(kind or _size(output) == count for kind, output in zip(kinds, given, strict=True)):
        if named or _is_actor_critic(given, count):
            first = _numbers(named[0]) if named else given[0]
            given, kinds = [first], [_kind(first, space, count, alone=True)]
        best = next((kind for kind in (DISTRIBUTION, ACTIONS, SCORES) if kind in kinds), None)
        if best and kinds.count(best) == 1:
            return best, given[kinds.index(best)]
    shown = ", ".join(f"shape {x.shape}" if _size(x) else type(x).__name__ for x in given)
    raise InputError(
        f"the network's output ({shown or 'nothing'}) does not say which action of {space} it "
        f"takes: return only the action, a score for each action or a distribution, or {ADVICE}"
    )


def chosen_actions(
    outputs: Any, space: spaces.Space[Any], moments: Sequence[Moment], deterministic: bool
) -> list[Any]:
    kind, output = choosing_output(outputs, space, len(moments))
    if kind == SCORES and not deterministic:
        raise InputError(
            "`deterministic=false` needs a distribution, and the network's scores may be logits, "
            "probabilities or Q-values: return a torch distribution, or sample in a callable"
        )
    if isinstance(output, Categorical) and _size(output.logits) == len(moments) * sum(sizes(space)):
        # The largest of the logits plus Gumbel noise is a sample, also among the legal actions.
        noise = 0 if deterministic else -torch.empty(output.logits.shape).exponential_().log()
        kind, output = SCORES, _numbers(output.logits.cpu() + noise)
    elif kind == DISTRIBUTION:
        output = _numbers(_mode(output) if deterministic else output.sample())
    rows = output.reshape(len(moments), -1)
    if kind == SCORES:
        return _best_legal(rows, space, moments)
    return [as_action(row, space) for row in rows]


def _best_legal(scores: Array, space: spaces.Space[Any], moments: Sequence[Moment]) -> list[Any]:
    if np.isnan(scores).any():
        raise InputError("the network gave NaN as the score of an action")
    scores = np.nan_to_num(scores.astype(float))
    for row, moment in zip(scores, moments, strict=True):
        if moment.mask is not None:
            row[~moment.mask] = -np.inf
    best = np.stack([part.argmax(axis=1) for part in split(space, scores)], axis=1)
    return [action_at(space, indices) for indices in best]


def _mode(distribution: Distribution) -> Any:
    """A squashed Gaussian's best action is taken to be its squashed mean, as in SAC."""
    if isinstance(distribution, TransformedDistribution):
        action = _mode(distribution.base_dist)
        for transform in distribution.transforms:
            action = transform(action)
        return action
    try:
        return distribution.mode
    except NotImplementedError:
        name = type(distribution).__name__
        raise InputError(f"a {name} has no best action: set deterministic=false") from None


def _kind(output: Any, space: spaces.Space[Any], count: int, alone: bool) -> str | None:
    if isinstance(output, Distribution):
        return DISTRIBUTION
    if space.shape is None or not (size := _size(output)):
        return None
    if size == count * sum(sizes(space)) and size != count:
        return SCORES
    # Beside other outputs, a real number is a value, and not a discrete action.
    possible = alone or isinstance(space, spaces.Box) or output.dtype.kind != "f"
    return ACTIONS if possible and size == count * math.prod(space.shape) else None


def _is_actor_critic(outputs: Sequence[Any], count: int) -> bool:
    """Whether they are the actions, values and log probabilities of Stable-Baselines3."""
    return [getattr(output, "shape", None) for output in outputs[1:]] == [(count, 1), (count,)]


def _numbers(output: Any) -> Any:
    if isinstance(output, torch.Tensor):
        return (output.double() if output.is_floating_point() else output).numpy(force=True)
    return np.asarray(output) if isinstance(output, int | float | np.generic) else output


def _size(output: Any) -> int:
    return math.prod(output.shape) if isinstance(output, np.ndarray | torch.Tensor) else 0
