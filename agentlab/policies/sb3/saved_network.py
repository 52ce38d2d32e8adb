"""The network in a zip, built on the spaces that it was trained on."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

from agentlab.errors import InputError
from agentlab.learners.isolation import seeded
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.algorithms import POLICIES
from agentlab.policies.sb3.checkpoint import Checkpoint
from agentlab.policies.sb3.restoring import restored, restored_space
from agentlab.signatures import signature

SHARED = "mlp_extractor.shared_net."
OWN_CODE = (
    "it needs your code, and no code in a file is run. Load it yourself, and pass the model to "
    "agentlab.audit, or name it as module:model"
)


def policy_arguments(saved: Checkpoint) -> dict[str, Any]:
    """Its `policy_kwargs` as today's policies take them, not yet restored."""
    kwargs = dict(saved.get("policy_kwargs") or {})
    for obsolete in ("device", "sde_net_arch"):
        kwargs.pop(obsolete, None)
    layers = kwargs.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[-1], dict):
        *shared, own = layers
        kwargs["net_arch"] = {head: [*shared, *own.get(head, [])] for head in ("pi", "vf")}
    return kwargs


def shares_layers(saved: Checkpoint) -> bool:
    """Whether actor and critic have hidden layers in common, as they could before version 1.8."""
    return any(name.startswith(SHARED) for name in saved.weights)


def saved_network(saved: Checkpoint) -> Any:
    policy: Any = POLICIES.get(getattr(saved.get("policy_class"), "name", ""))
    if policy is None:
        raise InputError(f"{saved.path} has a custom policy class: {OWN_CODE}")
    kwargs = {}
    for name, value in policy_arguments(saved).items():
        try:
            if not name.startswith("optimizer_"):  # which acting does not need
                kwargs[name] = restored(value)
        except inert.NeedsCode:
            raise InputError(
                f"{saved.path} has a custom policy_kwargs.{name}: {OWN_CODE}"
            ) from None
    parameters = signature(policy).parameters
    if "lr_schedule" in parameters:
        kwargs["lr_schedule"] = lambda _: 0.0
    if "optimizer_class" in parameters:
        kwargs["optimizer_class"] = _no_optimiser
    if "use_sde" in parameters:
        kwargs["use_sde"] = bool(saved.get("use_sde"))
    spaces = [restored_space(saved.get(key)) for key in ("observation_space", "action_space")]
    with seeded(0), warnings.catch_warnings(action="ignore"):
        module = policy(*spaces, **kwargs)
    module.load_state_dict(_renamed(saved.weights, module.state_dict()))
    if not all(tensor.isfinite().all() for tensor in saved.weights.values()):
        raise InputError(f"{saved.path} has weights that are not finite: its training diverged")
    return module


def _no_optimiser(*_: Any, **__: Any) -> None:
    """The first optimiser that torch makes imports its compiler, which takes seconds."""


def _renamed(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    """The weights under today's names."""
    weights: dict[str, Any] = {}
    shared = 2 * sum(name.startswith(SHARED) and name.endswith("weight") for name in saved)
    for name, tensor in saved.items():
        name = name.replace("_orig_mod.", "")  # from `torch.compile`
        if name.startswith(SHARED):  # a copy for actor and critic each computes the same
            weights |= {name.replace("shared", head): tensor for head in ("policy", "value")}
        elif head := re.fullmatch(r"(mlp_extractor\.\w+)\.(\d+)\.(\w+)", name):
            weights[f"{head[1]}.{int(head[2]) + shared}.{head[3]}"] = tensor
        elif name not in wanted and name.startswith("action_net."):  # early ARS
            weights[name.replace(".", ".0.", 1)] = tensor
        else:
            weights[name] = tensor
    for name in wanted.keys() - weights.keys():  # before 1.7, one feature extractor had one name
        if name.startswith(("pi_features", "vf_features")) and name[3:] in weights:
            weights[name] = weights[name[3:]]
    return weights
