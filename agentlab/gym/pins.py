"""An attribute as a parameter of the environment: every episode starts with it at one value."""

import copy
import dis
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from agentlab.errors import InputError

PINNED, STEPPING = "_pinned_values", "_is_stepping"


def pinning(kind: Any, values: Mapping[str, Any]) -> type:
    """A subclass in which only `step` can change `values`, as when a key is picked up, and `reset`
    restores them."""

    def current(env: Any) -> dict[str, Any]:
        if PINNED not in vars(env):
            vars(env)[PINNED] = copy.deepcopy(dict(values))
        held: dict[str, Any] = vars(env)[PINNED]
        return held

    def attribute(name: str) -> property:
        def write(env: Any, value: Any) -> None:
            if vars(env).get(STEPPING):
                current(env)[name] = value

        return property(lambda env: current(env)[name], write)

    def reset(env: Any, *arguments: Any, **keywords: Any) -> Any:
        vars(env).pop(PINNED, None)
        return kind.reset(env, *arguments, **keywords)

    def step(env: Any, action: Any) -> Any:
        vars(env)[STEPPING] = True
        try:
            return kind.step(env, action)
        finally:
            vars(env)[STEPPING] = False

    members = {name: attribute(name) for name in values}
    return type(kind.__name__, (kind,), {**members, "reset": reset, "step": step})


def refuse_late_pin(made: str, kind: type, values: Mapping[str, Any]) -> None:
    """An environment that is already made keeps whatever its constructor derived."""
    for name in values.keys() & set(_used_by_constructor(kind)):
        raise InputError(
            f"{made} is made before {name!r} can be set, and its constructor derives other values "
            f"from that: give `env` as an id, a class, or a function with the argument {name!r}"
        )


def _used_by_constructor(kind: type) -> Iterator[str]:
    """Attributes that it reads, also in its methods, and arguments that it does not only store."""
    functions = [vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)]
    for function in functions:
        if not isinstance(function, FunctionType):
            continue
        loaded: list[str] = []
        for step in dis.get_instructions(function):
            if step.opname == "LOAD_ATTR":
                yield step.argval
                method = getattr(kind, step.argval, None)
                if step.argval not in ("reset", "step") and method not in functions:
                    functions.append(method)
            elif "LOAD_FAST" in step.opname and function.__name__ == "__init__":
                loaded += step.argval if isinstance(step.argval, tuple) else [step.argval]
        yield from (name for name in loaded if loaded.count(name) > 1)
