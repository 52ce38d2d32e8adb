"""What a job was given, beyond its settings: a report's `origin`."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlab.errors import InputError
from agentlab.model.world import World
from agentlab.model.worldfile import world_data
from agentlab.resolve import name_of
from agentlab.settings.composing import choices

MOST_CELLS = 5000
"""A user's world is kept in the report if its tables are no larger. Of a larger one's file, and of
a checkpoint, the hash is kept."""


def origin_record(
    subject: object, keywords: Mapping[str, Any], world: object = None
) -> dict[str, Any]:
    """`subject` and `keywords` are as the caller gave them, and `world` is what `subject` names.

    The record holds no argument that leaves the result unchanged, such as the run folder.
    """
    named = os.fspath(subject) if isinstance(subject, str | os.PathLike) else None
    record: dict[str, Any] = {
        "subject": named,
        "objects": {key: name_of(value) for key, value in keywords.items() if not _is_data(value)},
    }
    if world is not None and isinstance(subject, str) and subject in choices("env"):
        return record
    if isinstance(world, World) and not world.parameters and _cells(world) <= MOST_CELLS:
        with suppress(InputError):  # a world file cannot hold every world
            return record | {"world": world_data(world)}
    if named and os.path.isfile(path := Path(named).expanduser()):  # noqa: PTH113 (long names)
        with path.open("rb") as file:
            record["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    return record


def _cells(world: World) -> int:
    return sum(
        len(variable.values) if variable.table is None else world.rows(name).size
        for name, variable in world.variables.items()
    )


def _is_data(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_data, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return isinstance(value, str | int | float | os.PathLike | None) or hasattr(value, "tolist")
