"""A Stable-Baselines3 zip, read as data. `Algorithm.load` would run the code in its pickles."""

from __future__ import annotations

import base64
import contextlib
import io
import json
import math
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common import noise, torch_layers
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.utils import LinearSchedule

from agentlab.errors import InputError
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.retraining import Linear, algorithm_class, setting_names

MOST_BYTES = 2**31
SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf")
PLAUSIBLE = dict(zip(SCHEDULES, (0.05, 0.5, 1), strict=True))
FAMILIES = {
    "stable_baselines3.common.policies": "A2C",
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "sb3_contrib.common.recurrent.policies": "RecurrentPPO",
}
OWN_CODE = (
    "it needs your code, and no code in a file is run. Load it yourself, and pass the model to "
    "agentlab.audit, or name it as module:model"
)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    data: Mapping[str, Any]
    weights: Mapping[str, torch.Tensor]
    last_rate: float | None
    """The learning rate at which the optimiser stopped."""

    def pickled(self, key: str) -> bytes | None:
        entry = self.data.get(key)
        if isinstance(entry, dict) and ":serialized:" in entry:
            return base64.b64decode(entry[":serialized:"])
        return None

    def get(self, key: str) -> Any:
        try:
            content = self.pickled(key)
            return self.data.get(key) if content is None else inert.loads(content)
        except Exception as error:
            raise InputError(f"{self.path}: its {key} cannot be read ({error!r})") from None

    def network(self) -> tuple[str, Any]:
        """The name of the algorithm, which a zip does not record, and the class of the policy."""
        module, _, name = str(getattr(self.get("policy_class"), "name", "")).rpartition(".")
        if (
            "n_quantiles" in str(self.data.get("policy_kwargs"))
            or (module.startswith("sb3_contrib") and module not in FAMILIES)
            or "cg_max_steps" in self.data
        ):
            raise InputError(
                f"{self.path} is not from PPO, A2C, DQN, SAC, TD3 or RecurrentPPO. Load it "
                "yourself, and pass the model to agentlab.audit"
            )
        algorithm = FAMILIES.get(module)
        if algorithm == "A2C" and "clip_range" in self.data:
            algorithm = "PPO"
        known = algorithm_class(algorithm).policy_aliases.values() if algorithm else ()
        for policy in known:
            if algorithm and policy.__name__ == name:
                return algorithm, policy
        raise InputError(f"{self.path} has a custom policy class: {OWN_CODE}")

    def settings(self, algorithm: str, notes: list[str]) -> dict[str, Any]:
        """The arguments that the algorithm was given. What had to be guessed goes in `notes`."""
        options = {}
        for name in setting_names(algorithm_class(algorithm)):
            if name in SCHEDULES and self.pickled(name):
                options.update(self._schedule(name, notes))
            elif name in self.data:
                options[name] = self._restored(name, self.get(name))
        if "HerReplayBuffer" in str(getattr(self.get("replay_buffer_class"), "name", "")):
            raise InputError(f"{self.path} was trained with hindsight replay: {OWN_CODE}")
        kwargs = options["policy_kwargs"] = dict(options.get("policy_kwargs") or {})
        for obsolete in ("device", "sde_net_arch"):
            kwargs.pop(obsolete, None)
        if isinstance(layers := kwargs.get("net_arch"), list) and dict in map(type, layers):
            if len(layers) > 1:
                raise InputError(
                    f"{self.path} has layers shared by actor and critic, which Stable-Baselines3 "
                    "dropped in 1.8: pass a callable that runs it to agentlab.audit"
                )
            kwargs["net_arch"] = layers[0]
        return options

    def _schedule(self, name: str, notes: list[str]) -> dict[str, Any]:
        """Most schedules are code, whose largest plausible number is taken as the start."""
        content, schedule = self.pickled(name) or b"", self.get(name)
        schedule = inert.field(schedule, "value_schedule", schedule)
        if getattr(schedule, "name", "") == f"{LinearSchedule.__module__}.LinearSchedule":
            knots = (float(inert.field(schedule, key)) for key in ("start", "end", "end_fraction"))
            return {name: LinearSchedule(*knots)}
        numbers = [x for x in inert.floats(content) if 0 < x < 1]
        # Larger ones are shares of the training, or factors.
        numbers = [x for x in numbers if x < PLAUSIBLE[name]] or numbers
        if not numbers and name == "learning_rate" and self.last_rate == 0:
            return {name: 0.0} if self.data.get("_current_progress_remaining") else {}
        if not numbers:
            notes.append(f"Its {name} is a function that was not run: retraining uses the default.")
            return {}
        start = max(numbers)
        steady = b"constant" in content.lower() or (
            name == "learning_rate" and math.isclose(self.last_rate or 0, start)
        )
        if not steady:
            notes.append(f"Its {name} is a schedule, taken to fall linearly from {start:g}.")
        return {name: start if steady else Linear(start)}

    def _restored(self, key: str, thing: Any) -> Any:
        """`thing` with the few library objects that settings hold made real again."""
        if isinstance(thing, dict):
            return {name: self._restored(f"{key}.{name}", item) for name, item in thing.items()}
        if isinstance(thing, list | tuple):
            return type(thing)(self._restored(key, item) for item in thing)
        if not isinstance(thing, inert.Inert | type):
            return thing
        module, _, name = thing.name.rpartition(".")  # type: ignore[union-attr]
        if isinstance(thing, type):
            if found := _library_class(module, name):
                return found
        elif name == "TrainFreq":
            return thing.arguments[0], thing.arguments[1].arguments[0]
        elif name == "VectorizedActionNoise":
            return self._restored(key, inert.field(thing, "_base_noise"))
        elif name in ("NormalActionNoise", "OrnsteinUhlenbeckActionNoise"):
            extra = {k: inert.field(thing, f"_{k}") for k in ("theta", "dt") if "Orn" in name}
            mean, sigma = (np.array(inert.field(thing, k)) for k in ("_mu", "_sigma"))
            return getattr(noise, name)(mean, sigma, **extra)
        raise InputError(f"{self.path} has a custom {key}: {OWN_CODE}")


def _library_class(module: str, name: str) -> type | None:
    found = None
    if module == "torch.nn.modules.activation":
        found = getattr(torch.nn.modules.activation, name, None)
    elif module.startswith("torch.optim."):
        found = getattr(torch.optim, name, None)
    elif module == torch_layers.__name__:
        found = getattr(torch_layers, name, None)
    elif (module, name) == (RMSpropTFLike.__module__, RMSpropTFLike.__name__):
        found = RMSpropTFLike
    allowed = isinstance(found, type) and issubclass(found, torch.nn.Module | torch.optim.Optimizer)
    return found if allowed else None


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to more than {MOST_BYTES >> 30} GB, the limit")
            data, rate = json.loads(archive.read("data")), None
            weights = _tensors(path, archive.read("policy.pth"))
            for name in {"policy.optimizer.pth", "actor.optimizer.pth"} & set(archive.namelist()):
                with contextlib.suppress(InputError, LookupError, TypeError):
                    rate = float(_tensors(path, archive.read(name))["param_groups"][0]["lr"])
            return Checkpoint(path, dict(data), dict(weights), rate)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:
        raise InputError(
            f"{path} is truncated, or no Stable-Baselines3 zip ({error}): save or copy it again"
        ) from None


def _tensors(path: Path, content: bytes) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception:
        raise InputError(
            f"{path}: its weights are damaged, or hold more than tensors: save the model again"
        ) from None
