"""Compose the defaults in `configs/` with a user's overrides, and check the result."""

import importlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentlab.errors import InputError, unknown


def built_in_configs(group: str) -> dict[str, Any]:
    """The config group `env` or `learner`, by name."""
    configs = importlib.import_module("agentlab.configs")
    return dict({"env": configs.WORLDS, "learner": configs.LEARNERS}[group])


def choices(group: str) -> list[str]:
    return list(built_in_configs(group))


def keys_given(overrides: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """The dotted keys that a caller has set, in either of the forms that `compose` takes."""
    return [text.partition("=")[0].lstrip("+") for text in (*overrides, *values)]


def sets(group: str, keys: Sequence[str]) -> bool:
    """Whether one of `keys` is `group`, or lies within it."""
    return any(key.split(".")[0] == group for key in keys)


def compose(
    overrides: Sequence[str] = (), values: Mapping[str, Any] | None = None, job: str = "discover"
) -> dict[str, Any]:
    """The settings of `job`, whose defaults `configs/<job>.py` registers, as plain data.

    `overrides` are in Hydra's `key=value` grammar; `values` are
    Python objects by dotted key, and are never parsed."""
    from omegaconf import OmegaConf

    importlib.import_module(f"agentlab.configs.{job}")
    for override in overrides:
        if parse_override(override).is_sweep_override():
            raise InputError(f"{override!r} lists several values, which is for `agentlab sweep`")
        group, _, choice = override.partition("=")
        if group in ("env", "learner") and job != "audit" and choice not in choices(group):
            raise unknown({"env": "built-in world"}.get(group, group), choice, choices(group))
    with composing() as hydra_compose:
        config = hydra_compose(f"agentlab_{job}", list(overrides))
        for key, value in (values or {}).items():
            _check_override(f"{key}=")
            OmegaConf.update(config, key, _plain(value))
        composed: Any = OmegaConf.to_container(config)
    return dict(composed)


@contextmanager
def composing(config_dir: Path | None = None) -> Iterator[Callable[..., Any]]:
    """Hydra's `compose`, over our configs and those in `config_dir`, with its errors explained."""
    import hydra
    import yaml
    from hydra.core.global_hydra import GlobalHydra
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    # Hydra's instance is global, and the caller may be a Hydra application.
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with warnings.catch_warnings(action="ignore"):
            if config_dir is None:
                hydra.initialize_config_module("agentlab.configs", version_base="1.3")
            else:
                hydra.initialize_config_dir(str(config_dir.resolve()), version_base="1.3")
            yield _compose_strictly
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"a config file cannot be read: {' '.join(str(error).split())}") from None
    finally:
        GlobalHydra.instance().hydra = theirs


def _compose_strictly(name: str, overrides: Sequence[str] = (), **options: Any) -> Any:
    """Hydra lets `+` add a key anywhere. Here only a free-form dict takes new ones."""
    import hydra
    from omegaconf import OmegaConf

    config = hydra.compose(name, list(overrides), **options)
    for key in (override.partition("=")[0] for override in overrides):
        if key.startswith("+") and (parent := key.lstrip("+").rpartition(".")[0]):
            node = OmegaConf.select(config, parent)
            if parent in ("env", "learner") or OmegaConf.get_type(node) is not dict:
                raise InputError(f"there is no setting {key.lstrip('+')!r} to add")
    return config


def parse_override(text: str) -> Any:
    """One `key=value` as Hydra reads it."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    _check_override(text)
    try:
        return OverridesParser.create().parse_overrides([text])[0]
    except HydraException:
        raise InputError(
            f"cannot read {text!r} as key=value: put a value with spaces, brackets or accents in "
            "quotes, and give paths through their flags"
        ) from None


def _check_override(override: str) -> None:
    key, _, value = override.partition("=")
    if "${" in value:
        raise InputError(f"{override!r}: a setting cannot hold an interpolation")
    if "_target_" in override or key == "learner.name" or re.match(r"[+~]*hydra\b", key):
        raise InputError(f"{key!r} is not a setting")
    if key.startswith("~") or (key.startswith("+") and "." not in key and key != "+experiment"):
        raise InputError(f"{override!r}: settings can be changed, but not added or removed")


def _plain(value: Any) -> Any:
    """NumPy's scalars, as they come out of a loop over seeds, as Python's."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _explained(error: BaseException) -> InputError:
    first = " ".join(str(error).split("\n\n")[0].splitlines()[:2])
    while (cause := error.__cause__) and not getattr(error, "full_key", None):
        error = cause
    if key := getattr(error, "full_key", None):
        if isinstance(error, AttributeError | KeyError):
            return InputError(f"there is no setting {key!r}")
        return InputError(f"setting {key!r}: {str(error).splitlines()[0]}")
    return InputError(f"bad setting: {first}")
