"""From a user's object to a policy."""

from __future__ import annotations

from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.policies.function import Function
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.protocol import Policy


def as_policy(thing: Any, env: Env, deterministic: bool) -> Policy:
    if isinstance(thing, BaseAlgorithm):
        return Network.of(thing, env, deterministic)
    if isinstance(thing, BasePolicy):  # as imitation learning leaves it
        return Network(thing, Preprocessing(env.observation_space), deterministic)
    if not callable(thing):
        raise InputError(
            f"a policy is a Stable-Baselines3 model or a callable, not {type(thing).__name__}"
        )
    return Function(thing, env.action_space)
