"""A fingerprint of what a run is given, so that its results are not reused for something else.

It covers data, and the user's own functions and classes. It never looks inside a library. What it
misses is caught by the hashes of the files that the run loads, and by replaying saved experiments.
"""

import dataclasses
import functools
import inspect
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace

import numpy as np

from agentlab.runs.seeds import digest
from agentlab.runs.sources import is_users

_SCALARS = (type(None), str, bytes, int, float, range, Path, np.generic)
_WRAPPED = ("__wrapped__", "__func__", "__self__", "func", "args", "keywords", "fget")
_WRAPPERS = (
    *(functools.partial, functools.cached_property, type(functools.cache(repr))),
    *(property, classmethod, staticmethod),
)


def fingerprint(thing: object) -> str:
    """Equal, in any process, for equal data and code."""
    return digest([part for part, _ in _parts(thing)])


def all_ours(thing: object) -> bool:
    """Whether `thing` is only data and agentlab's own code, so that its fingerprint says all."""
    modules = {module.partition(".")[0] for _, module in _parts(thing) if module}
    return modules <= {"agentlab", "builtins", "functools"}


def _parts(root: object) -> Iterator[tuple[str, str]]:
    """Each thing that `root` holds, once: as text, and with the module that defines its code."""
    seen: dict[int, object] = {}
    stack = [root]
    while stack:
        if isinstance(thing := stack.pop(), _SCALARS):
            yield repr(thing), ""
        elif isinstance(thing, tuple) or seen.setdefault(id(thing), marker := [thing]) is marker:
            kind = thing if isinstance(thing, type | FunctionType) else type(thing)
            inner: Sequence[object] = ()
            with suppress(Exception):  # whatever will not be looked into is left to the replay
                inner = _contents(thing)
            yield f"{kind.__qualname__} {len(inner)}", kind.__module__ or "__main__"
            stack += inner


def _contents(thing: object) -> Sequence[object]:
    if isinstance(thing, np.ndarray):
        return [thing.shape, thing.tolist() if thing.dtype == object else digest(thing.tobytes())]
    if isinstance(thing, Mapping):
        return list(thing.items())
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(repr(item) if isinstance(item, (*_SCALARS, tuple)) else "" for item in thing)
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, _WRAPPERS) or inspect.ismethod(thing):
        return [getattr(thing, name, None) for name in _WRAPPED]
    if isinstance(thing, FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        own = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, _globals(thing)]
        return own if is_users(thing.__module__) else []
    if isinstance(thing, type):
        members = {k: v for k, v in vars(thing).items() if callable(v) or not k.startswith("__")}
        return [thing.__bases__, members] if is_users(thing.__module__) else []
    if isinstance(thing, SimpleNamespace | Namespace) or is_users(type(thing).__module__):
        return [type(thing), object.__getstate__(thing)]
    if dataclasses.is_dataclass(thing):
        return [getattr(thing, field.name, None) for field in dataclasses.fields(thing)]
    return [np.asarray(thing)] if hasattr(type(thing), "__array__") else []


def _globals(function: FunctionType) -> list[object]:
    """Those that it names, also as attributes of the user's other modules."""
    codes, names = [function.__code__], list[str]()
    for code in codes:
        names += code.co_names
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(m) for m in used if isinstance(m, ModuleType) and is_users(m.__name__)]
    return used + [module[name] for module in modules for name in names if name in module]
