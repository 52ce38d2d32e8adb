"""The command that gives a report again, written from its settings.

So a run has one however it was started: from a shell, from Python, or by a sweep.
"""

import json
import keyword
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from agentlab.errors import InputError
from agentlab.report.words import Record, listing
from agentlab.settings.composing import choices, compose, parse_override

WORLD_FILE = "world.json"
_PLACEMENT = ("workers", "cluster")
"""These change no result."""
_FLAGS = ("learner", "env", "train", "normalize", "causal", "oracle")
"""Their values may be paths, which only a flag takes as they are."""


def flattened(settings: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """By dotted key, without the names of the classes that they build."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif key != "_target_":
            yield f"{prefix}{key}", value


def subject_name(report: Record) -> str:
    return str(report.get("world") or report.get("policy") or "")


def command(report: Record) -> tuple[str, str]:
    """A shell command, or a Python call where the shell cannot say it; and what else it needs."""
    job, origin = report["command"], report.get("origin", {})
    subject = origin.get("subject", subject_name(report))
    arguments, objects = _arguments(report), dict(origin.get("objects", {}))
    known = origin or subject in choices("env")
    note = "" if known else f"This run did not record where {subject} came from: give its path."
    if subject is None and "world" in origin:
        subject, note = WORLD_FILE, f"The world was given in Python: download it as {WORLD_FILE}."
    if subject is not None and not objects:
        words = [_word(key, value) for key, value in arguments.items()]
        if all(words):
            subject = f"./{subject}" if subject.startswith("-") else subject
            line = ["agentlab", job.replace("_", "-"), subject, *(w for ws in words for w in ws)]
            return shlex.join(line), note
    values = {k.lstrip("+"): repr(v) for k, v in arguments.items()}
    values = {key: value for key, value in values.items() if key.split(".")[0] not in objects}
    values |= {key: _variable(name, key) for key, name in objects.items()}
    first = _variable(subject_name(report), "system") if subject is None else repr(subject)
    parts = [first, *(f"{key}={value}" for key, value in values.items() if key.isidentifier())]
    if dotted := [f"{key!r}: {value}" for key, value in values.items() if not key.isidentifier()]:
        parts.append(f"**{{{', '.join(dotted)}}}")
    if own := [first] * (subject is None) + [values[key] for key in objects]:
        note += f" In place of {listing(own)}, give your own Python object."
    return f"agentlab.{job.replace('-', '_')}({', '.join(parts)})", note.strip()


def _arguments(report: Record) -> dict[str, Any]:
    """The learner, every setting that is not at its default, and the seed."""
    settings = {key: value for key, value in report["settings"].items() if key not in _PLACEMENT}
    seed, learner = settings.pop("seed"), dict(settings.pop("learner", None) or {})
    name = learner.pop("name", None)
    world = subject_name(report) if isinstance(settings.get("env"), Mapping) else None
    defaults = _defaults(report["command"].replace("-", "_"), world, name)
    changes = dict(_changes(settings | ({"learner": learner} if learner else {}), defaults))
    return ({"learner": name} if name else {}) | changes | {"seed": seed}


def _changes(
    settings: Record, defaults: Record | None, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """By dotted key, with Hydra's `+` where one is added. `defaults` is None for a group whose
    keys are all the user's."""
    for key, value in settings.items():
        if defaults is None:
            yield f"{prefix}{key}", value
        elif key not in defaults:
            yield f"{'+' * bool(prefix)}{prefix}{key}", value
        elif isinstance(value, Mapping) and isinstance(defaults[key], Mapping | None):
            yield from _changes(value, defaults[key], f"{prefix}{key}.")
        elif value != defaults[key] and key != "_target_":
            yield f"{prefix}{key}", value


@cache
def _defaults(job: str, world: str | None, learner: str | None) -> Record:
    groups = {"env": world, "learner": learner}
    chosen = [f"{group}={name}" for group, name in groups.items() if name in choices(group)]
    return compose(chosen, job=job)


def _word(key: str, value: Any) -> list[str]:
    """Nothing, if Hydra's grammar would not read it back as the same value."""
    if key in _FLAGS and isinstance(value, str):
        return [f"--{key}={value}"] if value.startswith("-") else [f"--{key}", value]
    for bare in (True, False):
        word = f"{key}={_hydra(value, bare)}"
        try:
            override = parse_override(word)
        except InputError:
            continue
        if not override.is_sweep_override() and repr(override.value()) == repr(value):
            return [word]
    return []


def _hydra(value: Any, bare: bool) -> str:
    if isinstance(value, Mapping):
        return f"{{{','.join(f'{key}:{_hydra(item, bare)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(_hydra(item, bare) for item in value)}]"
    return value if bare and isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _variable(name: str, role: str) -> str:
    """What stands in the call for a Python object."""
    usable = name.isidentifier() and name.islower() and name not in ("dict", *keyword.kwlist)
    return name if usable else f"my_{role.rpartition('.')[2]}"
