"""What stands between an environment and a network: `VecNormalize` and `VecFrameStack`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import (
    VecCheckNan,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecTransposeImage,
    VecVideoRecorder,
)
from stable_baselines3.common.vec_env.stacked_observations import StackedObservations

from agentlab.errors import InputError

ONLY_WATCH = (VecMonitor, VecCheckNan, VecVideoRecorder)
NORMALISER_OPTIONS = ("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon")


@dataclass(frozen=True)
class Normaliser:
    options: Mapping[str, Any]
    """The arguments of `VecNormalize`."""
    moments: Mapping[str | None, tuple[Any, Any]]
    """Mean and variance, by key of a dictionary observation, or under None."""

    @classmethod
    def of(cls, thing: Any, read: Any = getattr) -> Normaliser:
        """From a `VecNormalize`, whose attributes `read(thing, name, default)` gives."""
        options = {name: read(thing, name, None) for name in NORMALISER_OPTIONS}
        statistics = read(thing, "obs_rms", None) if options["norm_obs"] else {}
        if not isinstance(statistics, dict):
            statistics = {None: statistics}
        elif statistics:
            options["norm_obs_keys"] = list(statistics)
        moments = {
            key: (np.array(read(rms, "mean", None)), np.array(read(rms, "var", None)))
            for key, rms in statistics.items()
        }
        return cls(options, moments)

    def __call__(self, observation: Any, key: str | None = None) -> Any:
        if isinstance(observation, dict):
            return {name: self(part, name) for name, part in observation.items()}
        if key not in self.moments:
            return observation
        (mean, variance), clip = self.moments[key], self.options["clip_obs"]
        scaled = (observation - mean) / np.sqrt(variance + self.options["epsilon"])
        return np.clip(scaled, -clip, clip).astype(np.float32)


@dataclass(frozen=True)
class Preprocessing:
    space: spaces.Space[Any]
    """Of the environment's own observations."""
    normaliser: Normaliser | None = None
    frames: int = 1

    @classmethod
    def of(cls, model: Any, space: spaces.Space[Any]) -> Preprocessing:
        """From the wrappers round a model's vector environment."""
        found, layer = cls(space), model.get_env()
        while isinstance(layer, VecEnvWrapper):
            if type(layer) is VecNormalize and not found.normaliser:
                found = replace(found, normaliser=Normaliser.of(layer))
            elif type(layer) is VecFrameStack and found.frames == 1 and _stacks_as_usual(layer):
                found = replace(found, frames=layer.stacked_obs.n_stack)
            elif type(layer) not in ONLY_WATCH and not (
                # A network transposes images itself, but only after they are normalised.
                type(layer) is VecTransposeImage
                and not (found.normaliser and found.normaliser.moments)
            ):
                raise InputError(
                    f"the model's environment is wrapped in {type(layer).__name__}, a "
                    "VecEnvWrapper that cannot be carried over: write it as a Gymnasium wrapper, "
                    "and give the model that environment, as in PPO.load(path, env=wrapped)"
                )
            layer = layer.venv
        return found

    @property
    def stacks_first(self) -> bool:
        moments = self.normaliser.moments if self.normaliser else {}
        return self.frames > 1 and any(
            mean.shape != _part(self.space, key).shape for key, (mean, _) in moments.items()
        )

    def wrap(self, env: VecEnv) -> VecEnv:
        """`env` as training sees it. Statistics start afresh."""
        if self.stacks_first:
            env = VecFrameStack(env, self.frames)
        if self.normaliser:
            env = VecNormalize(env, **self.normaliser.options)
        if self.frames > 1 and not self.stacks_first:
            env = VecFrameStack(env, self.frames)
        return env

    def after(self, model: Any) -> Preprocessing:
        """With the statistics that `model` gathered in training."""
        gathered = model.get_vec_normalize_env()
        return replace(self, normaliser=gathered and Normaliser.of(gathered))

    def __call__(self, history: Sequence[Any]) -> Any:
        """The network's input, given the episode's observations so far."""
        normalise = self.normaliser or Normaliser({}, {})
        if self.frames == 1:
            return normalise(history[-1])
        if self.stacks_first:
            return normalise(_stack(self.space, history, self.frames))
        return _stack(self.space, list(map(normalise, history[-self.frames :])), self.frames)


def _stacks_as_usual(layer: VecFrameStack) -> bool:
    space: Any = layer.venv.observation_space
    usual: Any = StackedObservations(1, layer.stacked_obs.n_stack, space)
    return bool(usual.stacked_observation_space == layer.observation_space)


def _stack(space: Any, history: Sequence[Any], frames: int) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _stack(space[key], [h[key] for h in history], frames) for key in space.spaces}
    first, *_ = StackedObservations.compute_stacking(frames, space)
    padded = [np.zeros_like(history[0])] * frames + list(history)
    return np.concatenate(padded[-frames:], axis=0 if first else -1)


def _part(space: Any, key: str | None) -> Any:
    return space if key is None else space[key]
