"""From a user's object or file to a policy."""

from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.gym.relabelling import MIRRORED, relabelling
from agentlab.policies.function import Function
from agentlab.policies.onnx_file import Onnx
from agentlab.policies.sb3.network import Network
from agentlab.policies.sb3.preprocessing import Preprocessing
from agentlab.policies.sb3.spaces import fit
from agentlab.policies.torch_module import module_policy
from agentlab.policies.weights import refusal, weights_format
from agentlab.protocol import Policy


def as_policy(thing: Any, env: Env, deterministic: bool) -> Policy:
    if isinstance(thing, BaseAlgorithm):
        return _fitted(Network.of(thing, env, deterministic), env)
    if isinstance(thing, BasePolicy):  # as imitation learning leaves it
        return _fitted(Network(thing, Preprocessing(env.observation_space), deterministic), env)
    relabelling(env.action_space, MIRRORED)  # which refuses actions that no audit can change
    if isinstance(thing, torch.nn.Module):
        return module_policy(thing, env.observation_space, env.action_space, deterministic)
    if not callable(thing):
        raise InputError(
            "a policy is a Stable-Baselines3 model, a torch module or a callable, "
            f"not {type(thing).__name__}"
        )
    return Function(thing, env.action_space)


def _fitted(network: Network, env: Env) -> Network:
    fit(network.module, env, "the environment", network.preprocessing.frames, [])
    return network


def is_other_format(path: Path) -> bool:
    """Whether `path` is a file of a known kind that is not a Stable-Baselines3 zip."""
    return path.is_file() and (_is_onnx(path) or weights_format(path) is not None)


def policy_from_file(path: Path, env: Env, deterministic: bool) -> Policy:
    """Of such files, only ONNX says what to compute without any code being run."""
    if not _is_onnx(path):
        raise refusal(path)
    return Onnx.read(path, env.observation_space, env.action_space, deterministic)


def _is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"
