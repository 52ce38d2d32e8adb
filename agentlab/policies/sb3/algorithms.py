"""The algorithms of Stable-Baselines3 and sb3-contrib, and the arguments that each takes."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3

MARKS: dict[Any, str] = {
    PPO: "clip_range",
    TRPO: "cg_max_steps",
    A2C: "normalize_advantage",
    DQN: "exploration_fraction",
    SAC: "target_entropy",
    TD3: "policy_delay",
    QRDQN: "exploration_fraction",
    TQC: "top_quantiles_to_drop_per_net",
    CrossQ: "policy_delay",
    ARS: "n_delta",
    MaskablePPO: "clip_range",
    RecurrentPPO: "clip_range",
}
"""An attribute that every version of an algorithm saves, and its base classes do not. PPO and TRPO
have A2C's too, so they come first."""
POLICIES = {
    f"{policy.__module__}.{policy.__name__}": policy
    for algorithm in MARKS
    for policy in algorithm.policy_aliases.values()
}
ZOO_NAMES: dict[str, Any] = {a.__name__.lower(): a for a in (*MARKS, DDPG)} | {
    "ppo_lstm": RecurrentPPO,
    "ppo_mask": MaskablePPO,
}
NOT_SETTINGS = {
    *("self", "policy", "env", "seed", "device", "verbose", "tensorboard_log"),
    *("stats_window_size", "_init_setup_model", "monitor_wrapper", "support_multi_env"),
    *("supported_action_spaces", "sde_support"),
}


def identify(policy: Any, attributes: Mapping[str, Any]) -> Any:
    """The algorithm that saves these attributes, if any does. A zip does not record it."""
    for algorithm, mark in MARKS.items():
        if policy in algorithm.policy_aliases.values() and mark in attributes:
            smoothing = attributes.get("policy_delay"), attributes.get("target_noise_clip")
            one_critic = attributes["policy_kwargs"].get("n_critics") == 1
            return DDPG if algorithm is TD3 and smoothing == (1, 0) and one_critic else algorithm
    return None


def in_library(thing: Any) -> bool:
    return thing.__module__.partition(".")[0] in ("stable_baselines3", "sb3_contrib")


def setting_names(algorithm: Any) -> list[str]:
    """The arguments of its constructor, and of each one that `**kwargs` leads to."""
    names: list[str] = []
    for kind in algorithm.__mro__:
        if "__init__" in vars(kind):
            parameters = inspect.signature(kind.__init__).parameters.values()
            names += [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
    return [name for name in dict.fromkeys(names) if name not in NOT_SETTINGS]


def library_settings(algorithm: Any) -> set[str]:
    """The arguments of the library's classes that it derives from."""
    return {name for kind in filter(in_library, algorithm.__mro__) for name in setting_names(kind)}
