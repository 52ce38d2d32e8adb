"""The files beside a checkpoint: an rl-zoo3 run's settings, and where its statistics lie."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from agentlab.errors import InputError

STATISTICS = ("vecnormalize.pkl", "vec_normalize.pkl")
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

    @property
    def normalisation(self) -> dict[str, Any] | None:
        """The arguments that rl-zoo3 gave to `VecNormalize`, if it used one."""
        given = self.config.get("normalize")
        if not given:
            return None
        try:
            if isinstance(given, str):
                given = _literal(given)
            gamma = {"gamma": float(self.config["gamma"])} if "gamma" in self.config else {}
            return {
                "norm_obs": True,
                "norm_reward": True,
                **({} if given is True else given),
                **gamma,
            }
        except SyntaxError, ValueError, TypeError, RecursionError:
            raise InputError(
                f"{self.folder}: normalize is {given!r}, not true or the arguments of VecNormalize"
            ) from None


def _literal(text: str) -> Any:
    """rl-zoo3 evaluates such text, and writes a dictionary as `{...}` or as `dict(...)`."""
    match node := ast.parse(text.strip(), mode="eval").body:
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
    return ast.literal_eval(node)


def locate(path: Path) -> tuple[Path, Zoo]:
    """The zip that `path` means, and the rl-zoo3 run that it belongs to."""
    named = Path(f"{path}.zip")  # `model.save("x")` writes x.zip
    if named.is_file() and not path.is_file() and not any(path.glob("*.zip")):
        path = named
    elif path.is_dir():
        if (path / "config.yml").is_file() and not any(path.glob("*.zip")):
            path = path.resolve().parent
        zips = sorted(path.glob("*.zip"))
        final = [z for z in zips if (z.with_suffix("") / "config.yml").is_file()] or zips
        if len(final) != 1:
            raise InputError(f"{path} holds {len(zips)} zip files: name the one to audit")
        path = final[0]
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
        if not isinstance(content := yaml.load(path.read_bytes(), _Loader), dict):
            raise ValueError("it holds no mapping of names to settings")
        return content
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
