"""The settings of an audit, of which some cannot go through Hydra."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from agentlab.errors import InputError
from agentlab.settings.composing import compose, parse_override

OPEN = ("env_kwargs", "parameters", "hyperparameters")
"""Settings whose keys are the user's."""
VERBATIM = ("env", "train", "normalize", "causal")
"""Settings that may be paths or objects, which Hydra's grammar cannot carry."""


def audit_settings(overrides: Sequence[str], given: Mapping[str, Any]) -> dict[str, Any]:
    own: dict[str, Any] = {name: {} for name in OPEN} | dict.fromkeys(VERBATIM)
    pairs, rest = list(given.items()), []
    for override in overrides:
        key, _, text = override.lstrip("+").partition("=")
        if key in given:
            raise InputError(f"{key} is given twice")
        if key in VERBATIM:
            pairs.append((key, None if text == "null" else text.strip("'\"")))
        elif key.split(".")[0] in OPEN:
            pairs.append((key, parse_override(override).value()))
        else:
            rest.append(override)
    composed = {}
    for key, value in pairs:
        group, _, name = key.partition(".")
        if key in VERBATIM:
            own[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
        elif group not in OPEN:
            composed[key] = value
        elif name or isinstance(value, Mapping):
            own[group].update({name: value} if name else value)
        elif value is not None:
            raise InputError(f"{key} must be a mapping, as in {key}.name=value, not {value!r}")
    return compose(rest, composed, "audit") | own
