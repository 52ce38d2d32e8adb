"""An MDP from the transition table of a Gymnasium toy-text environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from agentlab.errors import InputError
from agentlab.model.pomdp import POMDP

END = "end"
MAX_CELLS = 2**25
_ONLOOKERS = {
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Monitor", "RecordEpisodeStatistics"),
    *("RecordVideo", "RenderCollection", "HumanRendering"),
}
"""The wrappers known to leave states, actions and rewards as they are."""


class NoTableError(InputError):
    """The environment has no transition table that describes it and is within the limit."""


def from_toy_text(env: str | gymnasium.Env[Any, Any], **arguments: Any) -> POMDP:
    """The MDP in `env.unwrapped.P`. `arguments` go to `gymnasium.make`, with an id.

    States keep their numbers. One more, `"end"`, comes last: every terminated transition leads
    there, with its reward, and nothing is paid after. Outcomes that share a next state pay their
    mean. The horizon is the environment's time limit, if it has one.

    >>> from_toy_text("FrozenLake-v1")
    POMDP(17 states, 4 actions, 17 observations, horizon 100)
    """
    if isinstance(env, str):
        try:
            made = gymnasium.make(env, **arguments)
        except (gymnasium.error.Error, ImportError, TypeError, KeyError, ValueError) as error:
            raise InputError(f"cannot make {env}: {error}") from error
        with made:
            return from_toy_text(made)
    if arguments:
        raise InputError(f"{', '.join(arguments)} can go with an id only, not with an environment")
    inner, horizon = _unwrap(env)
    n, actions = int(inner.observation_space.n), int(inner.action_space.n)
    if (cells := (n + 1) ** 2 * actions) > MAX_CELLS:
        raise NoTableError(f"the table has {cells:,} cells; the limit is {MAX_CELLS:,}")
    transitions, paid = np.zeros((2, n + 1, actions, n + 1))
    transitions[n, :, n] = 1
    for s, a in np.ndindex(n, actions):
        try:
            for chance, following, reward, terminated in inner.P[s][a]:
                if not 0 <= following < n:
                    raise ValueError(f"there is no state {following}")
                cell = s, a, n if terminated else following
                transitions[cell] += chance
                paid[cell] += chance * reward
        except (LookupError, TypeError, ValueError) as error:
            raise NoTableError(
                f"P[{s}][{a}] is no list of (probability, state, reward, terminated): {error!r}"
            ) from None
    return POMDP(
        transitions,
        np.append(inner.initial_state_distrib, 0),
        rewards=np.divide(paid, transitions, out=paid, where=transitions > 0),
        horizon=horizon,
        terminal=[END],
        states=[*range(n), END],
    )


def _unwrap(env: Any) -> tuple[Any, int | None]:
    """The environment that holds the table, and the tightest time limit around it."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if type(env).__name__ not in _ONLOOKERS:
            raise NoTableError(
                f"the transition table does not describe the wrapper {type(env).__name__}: "
                "if that changes nothing, pass the environment without it"
            )
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)  # its spec is None without a registered id
        env = env.env
    name = type(env).__name__
    spaces = [getattr(env, space, None) for space in ("observation_space", "action_space")]
    numbered = all(isinstance(space, Discrete) and space.start == 0 for space in spaces)
    if not (numbered and isinstance(getattr(env, "P", None), Mapping | list)):
        raise NoTableError(f"{name} has no transition table `P` over discrete states and actions")
    if not hasattr(env, "initial_state_distrib"):
        raise NoTableError(f"{name} has no `initial_state_distrib` beside its transition table")
    if getattr(env, "fickle_passenger", False):
        raise NoTableError(f"the transition table of {name} leaves out its fickle passenger")
    return env, min(limits, default=None)
