"""The objects that settings name."""

import importlib
from collections.abc import Mapping
from typing import Any

from agentlab.settings.composing import compose


def build(node: Mapping[str, Any]) -> Any:
    """The object that one of our own config nodes names in `_target_`."""
    module, _, name = node["_target_"].rpartition(".")
    arguments = {
        key: build(value) if isinstance(value, Mapping) and "_target_" in value else value
        for key, value in node.items()
        if key not in ("_target_", "name")
    }
    return getattr(importlib.import_module(module), name)(**arguments)


def build_world(name: str, parameters: Mapping[str, Any]) -> Any:
    return build(compose([f"env={name}"], {"env": parameters})["env"])
