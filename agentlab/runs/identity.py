"""A fingerprint of what a run studies, so that results are never reused for something else."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import sysconfig
import uuid
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import numpy as np

from agentlab.runs.seeds import digest

_LIBRARIES = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]


def fingerprint(thing: object) -> str:
    """Equal, in any process, for equal data and code. It covers a user's own source files, and
    all that they import from outside the installed libraries. What cannot be read never matches."""
    try:
        return digest(_content(thing, set()))
    except RecursionError:
        return uuid.uuid4().hex


def _content(thing: object, seen: set[object]) -> object:
    if thing is None or isinstance(thing, str | bytes | int | float | range | Path | np.generic):
        return repr(thing)
    if isinstance(thing, np.ndarray):
        return thing.shape, _content(thing.tolist(), seen) if thing.dtype == object else digest(
            thing.tobytes()
        )
    if isinstance(thing, Mapping):
        return [(_content(key, seen), _content(value, seen)) for key, value in thing.items()]
    if isinstance(thing, list | tuple):
        return [_content(item, seen) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(repr(_content(item, seen)) for item in thing)
    if isinstance(thing, ModuleType):
        return _source(thing, seen)
    if isinstance(thing, functools.partial):
        return _content((thing.func, thing.args, thing.keywords), seen)
    if inspect.isfunction(thing) or inspect.isclass(thing):
        return _code(thing, seen)
    if dataclasses.is_dataclass(thing) and not _is_users(inspect.getmodule(type(thing))):
        fields = [getattr(thing, field.name) for field in dataclasses.fields(thing)]
        return type(thing).__name__, _content(fields, seen)
    if _is_users(inspect.getmodule(type(thing))) and hasattr(thing, "__dict__"):
        return _code(type(thing), seen), _content(vars(thing), seen)
    return _pickled(thing)


def _code(thing: object, seen: set[object]) -> object:
    name, module = getattr(thing, "__qualname__", ""), inspect.getmodule(thing)
    if thing in seen or not _is_users(module):
        return name
    seen.add(thing)
    if module is None or module.__name__ == "__main__":  # a notebook has no file to read
        return name, _pickled(thing)
    cells = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    line = getattr(getattr(thing, "__code__", None), "co_firstlineno", 0)
    bound = _content((cells, getattr(thing, "__defaults__", None)), seen)
    return name, line, bound, _source(module, seen)


def _source(module: ModuleType | None, seen: set[object]) -> object:
    if module is None or module in seen or not _is_users(module):
        return None
    seen.add(module)
    path = Path(getattr(module, "__file__", None) or "")
    public = {name: item for name, item in vars(module).items() if not name.startswith("__")}
    # Plain constants may have been read from a file or the environment.
    constants = [(k, v) for k, v in public.items() if isinstance(v, str | int | float)]
    imports = [_source(inspect.getmodule(item), seen) for item in public.values()]
    return digest(path.read_bytes()) if path.is_file() else None, constants, imports


def _is_users(module: ModuleType | None) -> bool:
    if module is None:
        return True
    package = module.__name__.split(".")[0]
    if package == "agentlab" or package in sys.stdlib_module_names:
        return False
    path = Path(getattr(module, "__file__", None) or "")
    return not any(path.is_relative_to(folder) for folder in _LIBRARIES)


def _pickled(thing: object) -> str:
    import cloudpickle

    try:
        return digest(cloudpickle.dumps(thing))
    except Exception:
        return uuid.uuid4().hex
