"""A fingerprint of what a run studies, so that results are never reused for something else."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import sysconfig
import uuid
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace

import numpy as np

from agentlab.runs.seeds import digest

_LIBRARIES = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]
_SCALARS = (str, bytes, int, float, range, Path, np.generic)
_CACHED = type(functools.cache(repr))
_CODE = (ModuleType, FunctionType, type, functools.partial, _CACHED)
_DATA = (*_SCALARS, Mapping, list, tuple, set, frozenset, np.ndarray, SimpleNamespace, Namespace)


def fingerprint(thing: object) -> str:
    """Equal, in any process, for equal data and code. It covers a user's own source files, their
    global data, and all that they import from outside the installed libraries. What cannot be
    read never matches."""
    try:
        return digest(_content(thing, set()))
    except RecursionError:
        return uuid.uuid4().hex


def _content(thing: object, seen: set[object]) -> object:
    if thing is None or isinstance(thing, _SCALARS):
        return repr(thing)
    if isinstance(thing, np.ndarray):
        cells = thing.tolist() if thing.dtype == object else digest(thing.tobytes())
        return thing.shape, _content(cells, seen)
    if isinstance(thing, Mapping):
        return [(_content(key, seen), _content(value, seen)) for key, value in thing.items()]
    if isinstance(thing, list | tuple):
        return [_content(item, seen) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(repr(_content(item, seen)) for item in thing)
    if isinstance(thing, ModuleType):
        return _module(thing, seen)
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, _content(thing.co_consts, seen)
    if isinstance(thing, functools.partial):
        return _content((thing.func, thing.args, thing.keywords), seen)
    if isinstance(thing, _CACHED):
        return _content(thing.__wrapped__, seen)
    if inspect.ismethod(thing):
        return _content((thing.__func__, thing.__self__), seen)
    if isinstance(thing, FunctionType | type):
        return _definition(thing, seen)
    if _is_users(inspect.getmodule(type(thing))) and hasattr(thing, "__dict__"):
        return _definition(type(thing), seen), _content(vars(thing), seen)
    if dataclasses.is_dataclass(thing):
        fields = [getattr(thing, field.name) for field in dataclasses.fields(thing)]
        return type(thing).__name__, _content(fields, seen)
    return _pickled(thing)


def _definition(thing: FunctionType | type, seen: set[object]) -> object:
    module = inspect.getmodule(thing)
    if thing in seen or not _is_users(module):
        return thing.__qualname__
    seen.add(thing)
    if isinstance(thing, type):
        parts: list[object] = [thing.__bases__, *_members(thing)]
    else:
        closure = [cell.cell_contents for cell in thing.__closure__ or ()]
        used = [thing.__globals__[v] for v in _names(thing.__code__) if v in thing.__globals__]
        defaults = thing.__defaults__, thing.__kwdefaults__
        parts = [thing.__code__, defaults, closure, [v for v in used if _telling(v)]]
    # A script or a notebook also holds results and timers, so only what the code uses counts.
    scripted = module is None or module.__name__ == "__main__"
    return thing.__qualname__, _content(parts, seen), None if scripted else _module(module, seen)


def _members(kind: type) -> Iterator[tuple[str, object]]:
    """What a class's body defines, without the bookkeeping that Python adds under private names."""
    for name, member in vars(kind).items():
        if isinstance(member, functools.cached_property):
            member = member.func
        elif isinstance(member, property):
            member = member.fget
        elif isinstance(member, classmethod | staticmethod):
            member = member.__func__
        if inspect.isdatadescriptor(member):
            continue
        private_data = not name.startswith("__") and _telling(member)
        if not name.startswith("_") or callable(member) or private_data:
            yield name, member


def _names(code: CodeType) -> list[str]:
    nested = [name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c)]
    return [*code.co_names, *nested]


def _telling(thing: object) -> bool:
    """Whether a global is data or code, rather than a library's handle such as a logger."""
    plain = isinstance(thing, (*_DATA, *_CODE))
    return plain or dataclasses.is_dataclass(thing) or _is_users(inspect.getmodule(type(thing)))


def _module(module: ModuleType | None, seen: set[object]) -> object:
    if module is None or module in seen or not _is_users(module) or module.__name__ == "__main__":
        return None
    seen.add(module)
    path = Path(getattr(module, "__file__", None) or "")
    # Its data may have been read from a file or from the environment.
    kept = {k: v for k, v in vars(module).items() if not k.startswith("__") and _telling(v)}
    return digest(path.read_bytes()) if path.is_file() else None, _content(kept, seen)


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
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
