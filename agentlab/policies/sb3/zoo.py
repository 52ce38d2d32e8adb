"""The files beside a checkpoint: an rl-zoo3 run's settings, and normalisation statistics."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import yaml

from agentlab.errors import InputError
from agentlab.gym.interventions import Env
from agentlab.policies.sb3 import inert
from agentlab.policies.sb3.checkpoint import SCHEDULES
from agentlab.policies.sb3.preprocessing import NORMALISER_OPTIONS, Normaliser
from agentlab.policies.sb3.retraining import Linear

STATISTICS = ("vecnormalize.pkl", "vec_normalize.pkl")
WRAPPERS = ("FlattenObservation", "TimeLimit", "ClipAction", "RescaleAction", "FilterObservation")
MOST_BYTES = 2**20


@dataclass(frozen=True)
class Zoo:
    """Empty for a checkpoint that stands alone."""

    folder: Path | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)

    @property
    def env(self) -> str | None:
        name = self.arguments.get("env")
        if name is not None and (not isinstance(name, str) or ":" in name):
            raise InputError(
                f"{self.folder} names the module of {name!r}: to import it, give --env"
            )
        return name

    @property
    def env_kwargs(self) -> dict[str, Any]:
        given = [source.get("env_kwargs") or {} for source in (self.config, self.arguments)]
        if not all(isinstance(kwargs, dict) for kwargs in given):
            raise InputError(f"{self.folder}: env_kwargs must be a mapping")
        return {**given[0], **given[1]}

    def schedules(self) -> dict[str, Any]:
        """A zip has these only as code, or at the value where they ended."""
        found: dict[str, Any] = {}
        for name in SCHEDULES:
            if (text := str(self.config.get(name))) != "None":
                try:
                    start = float(text.removeprefix("lin_"))
                except ValueError:
                    raise InputError(f"{self.folder}: {name} is {text!r}, not a number") from None
                if start >= 0:
                    found[name] = Linear(start) if text.startswith("lin_") else start
        return found

    def wrappers(self) -> tuple[Callable[[Env], Env], ...]:
        """Only a few library wrappers: importing any other would let a file choose what runs."""
        from sb3_contrib.common.wrappers import TimeFeatureWrapper

        known: dict[str, Any] = {
            "sb3_contrib.common.wrappers.TimeFeatureWrapper": TimeFeatureWrapper
        }
        for package in ("gym", "gymnasium"):
            known |= {f"{package}.wrappers.{n}": getattr(gymnasium.wrappers, n) for n in WRAPPERS}
        listed, wrappers = self.config.get("env_wrapper") or [], []
        for entry in listed if isinstance(listed, list) else [listed]:
            name, options = next(iter(entry.items())) if isinstance(entry, dict) else (entry, {})
            if str(name) not in known:
                raise InputError(
                    f"{self.folder} wraps its environment in {name}, and no code that a file names "
                    "is run: give --env module:factory, with a function that returns it wrapped"
                )
            wrappers.append(partial(known[name], **options or {}))
        return tuple(wrappers)


def locate(path: Path) -> tuple[Path, Zoo]:
    """The zip that `path` means, and the rl-zoo3 run that it belongs to."""
    if path.is_dir():
        if (path / "config.yml").is_file() and not any(path.glob("*.zip")):
            path = path.resolve().parent
        zips = sorted(path.glob("*.zip"))
        final = [z for z in zips if (z.with_suffix("") / "config.yml").is_file()] or zips
        if len(final) != 1:
            raise InputError(f"{path} holds {len(zips)} zip files: name the one to audit")
        path = final[0]
    elif not path.exists() and path.with_name(f"{path.name}.zip").is_file():
        path = path.with_name(f"{path.name}.zip")  # `model.save("x")` writes x.zip
    folders = [path.with_suffix("")]
    if re.fullmatch(r"best_model|rl_model_\d+_steps", path.stem):
        folders += sorted(found.parent for found in path.parent.glob("*/config.yml"))
    for folder in folders:
        if (folder / "config.yml").is_file():
            return path, Zoo(folder, _read(folder / "args.yml"), _read(folder / "config.yml"))
    return path, Zoo()


class _Loader(yaml.SafeLoader):
    """Reads Python's tags as the plain data under them."""

    def construct_tagged(self, suffix: str, node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node, deep=True)
        if isinstance(node, yaml.ScalarNode):
            return suffix.removeprefix("name:")
        items = self.construct_sequence(node, deep=True)
        return dict(*items) if suffix.endswith("collections.OrderedDict") else items


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _Loader.construct_tagged)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError("it is over 1 MB")
        return dict(yaml.load(path.read_bytes(), _Loader))
    except (OSError, yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None


def statistics_beside(checkpoint: Path, zoo: Zoo) -> Path | None:
    step = re.sub(r"(_\d+_steps)$", r"_vecnormalize\1", checkpoint.stem)  # by `CheckpointCallback`
    places = [checkpoint.with_name(f"{step}.pkl")] if step != checkpoint.stem else []
    for folder in filter(None, (zoo.folder, checkpoint.parent)):
        places += [
            folder / f"{prefix}{n}" for prefix in (f"{checkpoint.stem}_", "") for n in STATISTICS
        ]
    return next((place for place in places if place.is_file()), None)


def read_statistics(path: Path) -> tuple[Normaliser, Any]:
    """The normaliser, and the last observation that it saw."""
    try:
        saved = inert.loads(path.read_bytes())
        normaliser = Normaliser.of(saved, inert.field)
        numbers: list[Any] = [
            *map(normaliser.options.get, NORMALISER_OPTIONS),
            *normaliser.moments.values(),
        ]
        if not all(np.isfinite(number).all() for number in numbers):
            raise ValueError("it holds numbers that are not finite")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception:
        raise InputError(
            f"{path} holds no statistics: give the file that `VecNormalize.save` wrote"
        ) from None
    return normaliser, inert.field(saved, "old_obs")
