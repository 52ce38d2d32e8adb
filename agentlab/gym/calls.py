"""Call a user's environment, and say which part of Gymnasium's interface it breaks."""

from typing import Any

import gymnasium
import numpy as np

from agentlab.errors import InputError


def checked_reset(
    env: gymnasium.Env[Any, Any], seed: int | None, options: dict[str, Any] | None = None
) -> tuple[Any, dict[str, Any]]:
    try:
        begun = env.reset(seed=seed, **{} if options is None else {"options": options})
    except InputError:
        raise
    except Exception as error:
        advice = ": define it as `reset(self, *, seed=None, options=None)`"
        advice *= isinstance(error, TypeError) and "keyword argument" in str(error)
        raise InputError(f"the environment's `reset` raised {error!r}{advice}") from error
    if not (isinstance(begun, tuple | list) and len(begun) == 2 and isinstance(begun[1], dict)):
        raise InputError(
            f"the environment's `reset` must return (observation, info), not {begun!r:.200}"
        )
    return begun[0], begun[1]


def checked_step(
    env: gymnasium.Env[Any, Any], action: Any
) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    try:
        result = env.step(action)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the environment raised {error!r}") from error
    try:
        observation, reward, terminated, truncated, info = result
        ends, info = (bool(terminated), bool(truncated)), {**info}
    except TypeError, ValueError:
        raise InputError(
            "the environment's `step` must return (observation, reward, terminated, truncated, "
            f"info), not {result!r:.200}"
        ) from None
    return observation, as_reward(reward), *ends, info


def as_reward(reward: Any) -> float:
    """An array with one entry will do."""
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except TypeError, ValueError:
        raise InputError(f"the environment's reward must be one number, not {reward!r}") from None
