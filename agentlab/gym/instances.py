"""Faithful copies of an environment that is already made."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence

from agentlab.errors import InputError
from agentlab.gym.interventions import Env, Intervened
from agentlab.gym.masks import random_action

TRIAL_STEPS = 256


def copier(name: str, env: Env) -> Callable[[], Env]:
    """`deepcopy` and `pickle` build an `EzPickle` environment again from its constructor's
    arguments, and so lose what was set on it since."""
    inner = env.unwrapped
    if not isinstance(inner, EzPickle):
        return partial(copy.deepcopy, _copy(name, env, {}))
    place, left_out = _Place(), list[str]()
    for key, value in vars(inner).items():
        try:
            copy.deepcopy(value, {id(inner): place})
        except Exception:
            left_out.append(key)
    attributes = {key: value for key, value in vars(inner).items() if key not in left_out}
    construct = partial(type(inner), *inner._ezpickle_args, **inner._ezpickle_kwargs)
    rebuilt = _Rebuilt(construct, place, *_copy(name, (attributes, env), {id(inner): place}))
    if left_out:
        with rebuilt() as other:
            if not data_equivalence(trial(other), trial(env), exact=True):
                raise _refusal(name, f"a copy without its `{left_out[0]}` behaves differently")
    return rebuilt


class _Place:
    """Stands for the innermost environment, in its wrappers and its attributes."""


@dataclass(frozen=True)
class _Rebuilt:
    construct: Callable[[], Any]
    place: _Place
    attributes: Mapping[str, Any]
    wrapped: Any

    def __call__(self) -> Env:
        inner = self.construct()
        attributes, env = copy.deepcopy((self.attributes, self.wrapped), {id(self.place): inner})
        vars(inner).update(attributes)
        made: Env = env
        return made


def _copy(name: str, thing: Any, memo: dict[int, Any]) -> Any:
    given = set(memo)
    try:
        copied = copy.deepcopy(thing, memo)
    except Exception as error:
        raise _refusal(name, f"copying it raised {error!r}") from error
    for key, part in memo.items():
        if isinstance(part, EzPickle) and key not in given:
            raise _refusal(name, f"copies lose what was set on the {type(part).__name__} in it")
    return copied


def trial(env: Env) -> list[Any]:
    """What the same seed and random actions lead to."""
    played, space = Intervened(env), copy.deepcopy(env.action_space)
    space.seed(0)
    seen: list[Any] = [copy.deepcopy(played.reset(seed=0)[0])]
    for _ in range(TRIAL_STEPS):
        *result, terminated, truncated, _ = played.step(random_action(space, played.next_mask))
        seen.append(copy.deepcopy(result))
        if terminated or truncated:
            played.reset()
    return seen


def _refusal(name: str, cause: str) -> InputError:
    return InputError(
        f"the environment {name} cannot be copied faithfully, as {cause}: give `env` as a function "
        "that makes it and sets it up"
    )
