"""A Stable-Baselines3 zip, read as data. `Algorithm.load` would run the code in its pickles."""

import base64
import contextlib
import io
import json
import warnings
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from agentlab.errors import InputError
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.legacy_weights import legacy_weights
from agentlab.policies.weights import LEGACY_TORCH

MOST_BYTES = 2**31
SAFE_TORCH = "2.10"
"""Before it, a crafted file can run code despite `weights_only` (CVE-2026-24747). pip lets a later
install bring an older torch, with only a warning."""
SBX = """{path} was saved by SBX, which pickles its JAX network into the zip, and no code in a \
file is run. Load it yourself, with its own algorithm, and give a callable:
    model = sbx.PPO.load({path!r})
    policy = lambda observation: model.predict(observation, deterministic=True)[0]
    agentlab.audit(policy, env=...)"""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    data: Mapping[str, Any]
    weights: Mapping[str, torch.Tensor]
    last_rate: float | None
    """The learning rate at which the optimiser stopped."""

    def get(self, key: str) -> Any:
        """An attribute of the model, with inert records in place of its objects."""
        entry = self.data.get(key)
        if not (isinstance(entry, dict) and ":serialized:" in entry):
            return entry
        try:
            return inert.loads(base64.b64decode(entry[":serialized:"]))
        except Exception as error:
            raise InputError(f"{self.path}: its {key} cannot be read ({error!r})") from None


def begins_as_checkpoint(path: Path) -> bool:
    """Whether its first member is `data`. Cut short, it would read as a torch file inside it."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(34)[26:] == b"\4\0\0\0data"
    return False


def read_checkpoint(path: Path) -> Checkpoint:
    if torch.__version__ < SAFE_TORCH:  # it compares as a version, not as text
        raise InputError(
            f"torch {torch.__version__} cannot read {path} safely: upgrade to {SAFE_TORCH} or later"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to more than {MOST_BYTES >> 30} GB, the limit")
            data, rate = dict(json.loads(archive.read("data"))), None
            if "policy.pth" not in archive.namelist() and "'sbx." in str(data):
                raise InputError(SBX.format(path=str(path)))
            weights = _tensors(path, archive.read("policy.pth"))
            for name in {"policy.optimizer.pth", "actor.optimizer.pth"} & set(archive.namelist()):
                with contextlib.suppress(InputError, LookupError, TypeError):
                    rate = float(_tensors(path, archive.read(name))["param_groups"][0]["lr"])
            return Checkpoint(path, data, dict(weights), rate)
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
        if LEGACY_TORCH in content[:32]:
            return legacy_weights(content)
        with warnings.catch_warnings(action="ignore"):
            return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception:
        raise InputError(
            f"{path}: its weights are damaged, or hold more than tensors: save the model again"
        ) from None
