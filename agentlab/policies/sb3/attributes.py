"""A model's attributes as the arguments that gave them, and how two models' differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common import buffers
from stable_baselines3.common.type_aliases import TrainFreq

from agentlab.policies.sb3 import schedules
from agentlab.policies.sb3.algorithms import NOT_SETTINGS, library_settings

STATE = NOT_SETTINGS | {
    *("num_timesteps", "start_time", "ep_info_buffer", "ep_success_buffer", "exploration_rate"),
    *("_total_timesteps", "_num_timesteps_at_start", "_episode_num", "_n_updates", "_n_calls"),
    *("_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states"),
    *("_current_progress_remaining", "_stats_window_size", "_logger", "_custom_logger"),
    *("_vec_normalize_env", "observation_space", "action_space", "n_envs", "policy_class"),
    *("replay_buffer", "rollout_buffer", "lr_schedule", "exploration_schedule"),
    *("log_ent_coef", "ent_coef_optimizer", "ent_coef_tensor", "weights", "old_count"),
    *("actor", "actor_target", "critic", "critic_target", "q_net", "q_net_target"),
    *("quantile_net", "quantile_net_target", "processes"),
    *(f"{a}batch_norm_stats{b}" for a in ("", "actor_", "critic_") for b in ("", "_target")),
    # Only earlier versions have these.
    *("_last_dones", "_episode_storage", "eval_env", "remove_time_limit_termination"),
}
"""Attributes that are the progress of a training, or follow from its settings."""
AUTOMATIC = (buffers.ReplayBuffer, buffers.DictReplayBuffer)


def settings(algorithm: Any, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes, less the state, with what the library did to its arguments undone."""
    found = {name: value for name, value in attributes.items() if name not in STATE}
    kwargs = found["policy_kwargs"] = dict(found.get("policy_kwargs") or {})
    if "delta_std_schedule" in found:
        found["delta_std"] = found.pop("delta_std_schedule")
    for name in found.keys() & schedules.SCHEDULES:
        found[name] = schedules.unwrapped(found[name])
    if "action_noise" in found:
        found["action_noise"] = getattr(found["action_noise"], "base_noise", found["action_noise"])
    if isinstance(frequency := found.get("train_freq"), TrainFreq):
        found["train_freq"] = (frequency.frequency, frequency.unit.value)
    if (episodes := found.pop("n_episodes_rollout", -1)) > 0:  # before version 1.0
        found["train_freq"] = (episodes, "episode")
    elif isinstance(frequency, int):
        found["train_freq"] = (frequency, "step")
    if "use_rms_prop" in library_settings(algorithm):
        _undo_rms_prop(found, kwargs)
    if "learning_starts" in found:
        _undo_replay_buffer(found)
    return found


def _undo_rms_prop(found: dict[str, Any], kwargs: dict[str, Any]) -> None:
    """A2C keeps these arguments only as the optimiser that they chose."""
    given = kwargs.get("optimizer_kwargs") or {}
    usual = {"alpha": 0.99, "eps": given.get("eps"), "weight_decay": 0}
    found["use_rms_prop"] = kwargs.get("optimizer_class") is torch.optim.RMSprop and given == usual
    if found["use_rms_prop"]:
        found["rms_prop_eps"] = given["eps"]
        del kwargs["optimizer_class"], kwargs["optimizer_kwargs"]


def _undo_replay_buffer(found: dict[str, Any]) -> None:
    """A buffer that the library chose is left to it, so that it follows a change of `n_steps`."""
    kind, steps = found.get("replay_buffer_class"), found.get("n_steps", 1)
    kwargs = found["replay_buffer_kwargs"] = dict(found.get("replay_buffer_kwargs") or {})
    chosen = {"n_steps": steps, "gamma": found.get("gamma")}
    if kind is buffers.NStepReplayBuffer and steps > 1 and chosen.items() <= kwargs.items():
        found["replay_buffer_class"] = None
        del kwargs["n_steps"], kwargs["gamma"]
    elif kind in AUTOMATIC and steps == 1:
        found["replay_buffer_class"] = None
    if found.get("optimize_memory_usage"):  # early versions did not ask for this
        kwargs.setdefault("handle_timeout_termination", False)


def parts(module: Any) -> dict[str, Any]:
    """What a user may have replaced in a network after the model made it."""
    optimisers = [getattr(part, "optimizer", None) for part in module.modules()]
    ignored = ("lr", "fused", "foreach")
    return {
        "network": [tuple(weights.shape) for weights in module.parameters()],
        "frozen weights": [not weights.requires_grad for weights in module.parameters()],
        "optimiser": [
            (type(o), {key: value for key, value in o.defaults.items() if key not in ignored})
            for o in optimisers
            if isinstance(o, torch.optim.Optimizer)
        ],
    }


def differences(original: Mapping[str, Any], rebuilt: Mapping[str, Any]) -> list[str]:
    """The names of the settings that the rebuilt model lacks, or has with another value."""
    return [
        name
        for name, value in original.items()
        if name not in rebuilt or not _same(name, value, rebuilt[name])
    ]


def _same(name: str, one: Any, other: Any) -> bool:
    if name in schedules.SCHEDULES and None not in (one, other):
        return schedules.values(one) == schedules.values(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return not differences(one, other)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, [""] * len(one), one, other, strict=True))
    if isinstance(one, np.ndarray | np.generic | int | float | str | type):
        return bool(np.array_equal(one, other))  # type: ignore[arg-type]
    return type(one) is type(other)
