"""The algorithms of Stable-Baselines3 and sb3-contrib, and the arguments that each takes."""

from collections.abc import Mapping
from typing import Any

from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3

from agentlab.signatures import signature

CLIPPED = {"clip_range", "clip_range_vf", "n_epochs", "batch_size", "target_kl"}
GREEDY = {"exploration_fraction", "exploration_final_eps", "target_update_interval"}
MARKS: dict[Any, set[str]] = {
    PPO: CLIPPED,
    TRPO: {"cg_max_steps", "cg_damping", "n_critic_updates", "target_kl"},
    A2C: {"normalize_advantage"},
    DQN: GREEDY,
    SAC: {"target_entropy", "ent_coef", "target_update_interval"},
    TD3: {"policy_delay", "target_noise_clip", "target_policy_noise"},
    QRDQN: GREEDY,
    TQC: {"target_entropy", "ent_coef", "top_quantiles_to_drop_per_net"},
    CrossQ: {"target_entropy", "ent_coef", "policy_delay"},
    ARS: {"n_delta", "n_top", "delta_std_schedule"},
    MaskablePPO: CLIPPED,
    RecurrentPPO: CLIPPED,
}
"""Attributes that every version of an algorithm saves, and its base classes do not. PPO and TRPO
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
    for algorithm, marks in MARKS.items():
        if policy in algorithm.policy_aliases.values() and marks <= attributes.keys():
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
            parameters = signature(kind.__init__).parameters.values()
            names += [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
    return [name for name in dict.fromkeys(names) if name not in NOT_SETTINGS]


def library_settings(algorithm: Any) -> set[str]:
    """The arguments of the library's classes that it derives from."""
    return {name for kind in filter(in_library, algorithm.__mro__) for name in setting_names(kind)}
