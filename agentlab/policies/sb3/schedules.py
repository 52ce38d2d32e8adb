"""Settings that vary over a training. Each is read exactly or not at all."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from stable_baselines3.common.utils import ConstantSchedule, FloatSchedule, LinearSchedule

from agentlab.errors import InputError
from agentlab.policies.sb3 import inert

SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
LIBRARY = LinearSchedule.__module__
KNOTS = ("start", "end", "end_fraction")


@dataclass(frozen=True)
class Linear:
    """A schedule that falls to zero over a training."""

    start: float

    def __call__(self, remaining: float) -> float:
        return self.start * max(remaining, 0)


class Bytecode(NamedTuple):
    """The instructions of `lambda x: number` and `lambda x: number * x`, in one Python."""

    enter: bytes
    enter_closure: bytes
    argument: bytes
    literal: bytes
    """Without its operand, which is the literal's position."""
    cell: bytes
    multiply: bytes
    leave: bytes


BYTECODES = (
    Bytecode(b"", b"", b"|\0", b"d", b"\x88\0", b"\x14\0", b"S\0"),  # 3.6 to 3.10
    Bytecode(b"\x97\0", b"\x95\1\x97\0", b"|\0", b"d", b"\x89\1", b"z\5\0\0", b"S\0"),  # to 3.12
    Bytecode(b"\x95\0", b">\1\x95\0", b"U\0", b"S", b"T\1", b"-\5\0\0", b"$\0"),  # 3.13
    Bytecode(  # 3.14
        b"\x80\0", b"<\1\x80\0", b"V\0", b"R", b"S\1", b",\5" + bytes(10), b"#\0"
    ),
    Bytecode(  # 3.15
        b"\x80\0\0\0", b":\1\x80\0\0\0", b"U\0", b"Q", b"R\1", b"*\5" + bytes(10), b"!\0"
    ),
)
RETURN_LITERAL = (b"\x97\0y\1", b"\x95\0g\1")  # one instruction in 3.12 and 3.13


def parse(value: Any, where: str) -> Any:
    """A number, or rl-zoo3's `lin_0.001`."""
    if value is None or callable(value):
        return value
    try:
        start = float(str(value).removeprefix("lin_"))
    except ValueError:
        raise InputError(f"{where} is {value!r}: give a number, or lin_ and a number") from None
    return Linear(start) if str(value).startswith("lin_") else start


def unwrapped(schedule: Any) -> Any:
    """A schedule in memory as it was given, before the library wrapped it."""
    if type(schedule) is FloatSchedule:
        schedule = schedule.value_schedule
    return schedule.val if type(schedule) is ConstantSchedule else schedule


def values(schedule: Any) -> list[float]:
    """What it is at each tenth of a training."""
    return [float(schedule(n / 10) if callable(schedule) else schedule) for n in range(10, -1, -1)]


def read(pickled: Any) -> Any:
    """The schedule that an inert record stands for."""
    if pickled is None or isinstance(pickled, int | float):
        return pickled
    if function := inert.function(pickled):
        return _read_function(function)
    module, _, name = str(getattr(pickled, "name", "")).rpartition(".")
    if (module, name) == (LIBRARY, "FloatSchedule"):
        return read(inert.field(pickled, "value_schedule"))
    if (module, name) == (LIBRARY, "ConstantSchedule"):
        return _number(inert.field(pickled, "val"))
    if (module, name) == (LIBRARY, "LinearSchedule"):
        return LinearSchedule(*(_number(inert.field(pickled, key)) for key in KNOTS))
    if (module, name) == ("rl_zoo3.utils", "SimpleLinearSchedule"):
        return Linear(_number(inert.field(pickled, "initial_value")))
    raise inert.NeedsCode


def _read_function(function: inert.Function) -> Any:
    cells = function.cells
    if function.module == LIBRARY and cells.keys() == {"value_schedule"}:  # `get_schedule_fn`
        return read(cells["value_schedule"])
    if function.module == LIBRARY and cells.keys() == set(KNOTS):  # `get_linear_fn`
        return LinearSchedule(*(_number(cells[key]) for key in KNOTS))
    for python, (place, number) in product(BYTECODES, enumerate(function.literals[:2])):
        enter, load = python.enter, python.literal + bytes([place])
        if cells:
            enter, load, number = python.enter_closure, python.cell, next(iter(cells.values()))
        if function.code in (enter + load + python.leave, *RETURN_LITERAL * place):
            return _number(number)
        for factors in (load + python.argument, python.argument + load):
            if function.code == enter + factors + python.multiply + python.leave:
                return Linear(_number(number))
    raise inert.NeedsCode


def _number(thing: Any) -> float:
    if not isinstance(thing, int | float):
        raise inert.NeedsCode
    return float(thing)
