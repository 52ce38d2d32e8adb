"""The same start of an episode, with other luck in its steps."""

import pickle
import random
from typing import Any

import gymnasium
import numpy as np

from agentlab.gym.interventions import Env


def begin(env: Env, seed: int, noise: int | None) -> tuple[Any, dict[str, Any]]:
    """Reset with `seed`. With `noise`, the steps then draw from that seed instead.

    An environment may use the global generators, so call this under `seeded`.
    """
    _seed_globals(seed)
    begun = env.reset(seed=seed)
    if noise is not None:
        _seed_globals(noise)
        _renew(env, noise)
    return begun


def generator_states(layer: Env) -> bytes:
    """Equal after the same seed if each generator has drawn as many bits."""
    states: list[Any] = []
    for held in vars(layer).values():
        if isinstance(held, np.random.Generator):
            states.append(held.bit_generator.state)
        elif isinstance(held, np.random.RandomState | random.Random):
            states.append(held.getstate() if isinstance(held, random.Random) else held.get_state())
    if isinstance(layer, gymnasium.Wrapper):
        return pickle.dumps(states) + generator_states(layer.env)
    return pickle.dumps([*states, random.getstate(), np.random.get_state()])  # noqa: NPY002


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _renew(layer: Env, seed: int) -> None:
    """In place, so that a part of the environment which shares a generator follows."""
    for place, held in enumerate(vars(layer).values()):
        if isinstance(held, np.random.Generator):
            held.bit_generator.state = type(held.bit_generator)([seed, place]).state
        elif isinstance(held, np.random.RandomState | random.Random):
            held.seed(seed + place)
    if isinstance(layer, gymnasium.Wrapper):
        _renew(layer.env, seed + 1)
