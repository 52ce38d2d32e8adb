"""Read a pickle without running it: whatever it names is replaced by a record of that name."""

import io
import pickle
import re
from typing import Any, ClassVar, NamedTuple

import numpy as np


class NeedsCode(Exception):
    """A record cannot be made real without running what it names."""


class Inert:
    """Stands for a class or function `name`; an instance, for a call of it and what that gave."""

    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any

    def __new__(cls, *arguments: Any, **_: Any) -> Inert:
        made = super().__new__(cls)
        vars(made).update(arguments=arguments, state=None, items={})
        if cls.name.endswith("._function_setstate"):  # a call whose result the pickle discards
            arguments[0].state = arguments[1]
        return made

    def __call__(self, *arguments: Any) -> Inert:
        return type(self)(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        vars(self)["items"][key] = value

    def append(self, item: Any) -> None:
        self[len(vars(self)["items"])] = item


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Named", (Inert,), {"name": f"{module}.{name}"})


def loads(content: bytes) -> Any:
    return plain(_Unpickler(io.BytesIO(content)).load())


def plain(thing: Any) -> Any:
    """`thing` with its arrays and containers restored."""
    if isinstance(thing, dict):
        return {key: plain(value) for key, value in thing.items()}
    if type(thing) in (list, tuple):
        return type(thing)(map(plain, thing))
    if not isinstance(thing, Inert):
        return thing
    module, _, name = thing.name.rpartition(".")
    match module.split(".")[0], name:
        case "collections", "OrderedDict":
            return plain(vars(thing)["items"])
        case "collections", "deque":
            return plain(list(vars(thing)["items"].values()))
        case "numpy", "scalar":
            return _array(thing.arguments[1], thing.arguments[0], ()).item()
        case "numpy", "_frombuffer" if thing.arguments[3] == "K":  # a transposed array
            return _array(*thing.arguments[:3]).transpose(thing.arguments[4])
        case "numpy", "_frombuffer":
            return _array(*thing.arguments[:4])
        case "numpy", "_reconstruct":
            _, shape, dtype, by_column, content = thing.state
            return _array(content, dtype, shape, "F" if by_column else "C")
    return thing


def _array(content: bytes, dtype: Inert, shape: Any, order: Any = "C") -> Any:
    """NumPy's own reader would build arrays of objects too, from raw memory."""
    if not re.fullmatch(r"[biuf]\d+", code := dtype.arguments[0]):
        raise ValueError(f"an array of {code!r} is not one of numbers")
    return np.frombuffer(content, dtype.state[1] + code).reshape(shape, order=order)


def field(thing: Any, name: str, default: Any = None) -> Any:
    """An attribute of a pickled object."""
    state = thing.state if isinstance(thing, Inert) else None
    return plain(state.get(name, default)) if isinstance(state, dict) else default


class Function(NamedTuple):
    module: str
    code: bytes
    literals: tuple[Any, ...]
    cells: dict[str, Any]
    """The variables that it closes over."""


def function(thing: Any) -> Function | None:
    """The parts of a function that cloudpickle saved by value."""
    if not isinstance(thing, Inert) or not thing.name.startswith("cloudpickle."):
        return None
    if thing.name.endswith("._fill_function"):  # up to cloudpickle 1.4
        thing, state = thing.arguments[:2]
        module, cells = state["module"], state["closure_values"] or ()
    elif isinstance(thing.state, tuple) and "__closure__" in (state := thing.state[1]):
        module = state["__module__"]
        cells = [cell.arguments[0] for cell in state["__closure__"] or ()]
    else:
        return None
    # Versions of Python differ in how many numbers come before the instructions.
    code, literals, *_, free, _ = (a for a in thing.arguments[0].arguments if type(a) is not int)
    return Function(module, code, literals, dict(zip(free, plain(list(cells)), strict=True)))
