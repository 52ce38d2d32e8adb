"""What makes a list of values or a table valid, and the limits on their size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.protocol import MAX_VALUES, Floats, Value

MAX_TABLE_CELLS = 2**20


def check_values(name: str, values: Sequence[Value]) -> None:
    if isinstance(values, str) or not 1 <= len(values) <= MAX_VALUES:
        found = repr(values) if isinstance(values, str) else len(values)
        raise InputError(f"variable {name!r} needs a list of 1 to {MAX_VALUES} values, not {found}")
    for position, value in enumerate(values):
        if not (isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))):
            raise InputError(
                f"variable {name!r} has the value {value!r}, which is not text or a finite number"
            )
        if value in values[:position]:
            raise InputError(f"variable {name!r} lists the value {value!r} twice")


def check_size(name: str, parent_sizes: Sequence[int], size: int) -> None:
    if (cells := math.prod(parent_sizes) * size) > MAX_TABLE_CELLS:
        raise InputError(
            f"variable {name!r} needs a table of {cells:,} cells; the limit is {MAX_TABLE_CELLS:,}"
        )


def check_rows(name: str, parent_sizes: Sequence[int], size: int, table: Any) -> Floats:
    """`table` as read-only probabilities, with rows that were rounded scaled to sum to 1."""
    shape = (math.prod(parent_sizes), size)
    if isinstance(table, np.ndarray) and table.shape == shape and table.dtype == float:
        sums = table.sum(axis=1)
        if table.min() >= 0 and sums.min() > 1 - 1e-12 and sums.max() < 1 + 1e-12:
            return table if not table.flags.writeable else _read_only(table.copy())
    if not _is_list(table):
        raise InputError(f"variable {name!r} needs a list of rows as its table, not {table!r}")
    if shape[0] == 1 and len(table) and not _is_list(table[0]):
        table = [table]
    if len(table) != shape[0]:
        raise InputError(
            f"variable {name!r} has {len(table)} rows in its table, but needs {shape[0]}: "
            "one for each configuration of its parents"
        )
    for number, row in enumerate(table, 1):
        if problem := _row_problem(row, size):
            raise InputError(f"variable {name!r}, row {number} {problem}")
    rows = np.array(table, dtype=float)
    return _read_only(rows / rows.sum(axis=1, keepdims=True))


def _row_problem(row: Any, size: int) -> str | None:
    if not _is_list(row):
        return f"is {row!r}, but needs a list of {size} probabilities"
    if len(row) != size:
        return f"has {len(row)} entries, but needs {size}: one for each value"
    for entry in row:
        if not isinstance(entry, Real | np.bool_) or not 0 <= float(entry) <= 1 + 1e-9:
            return f"holds {entry!r}, which is not a probability"
    total = math.fsum(row)
    if abs(total - 1) > 1e-6 and abs(total - 1) >= _rounding(row) - 1e-12:
        return f"sums to {total:.6g}, not 1"
    return None


def _rounding(row: Sequence[float]) -> float:
    """The most that rounding to this row's number of decimals, two or more, can move its sum."""
    decimals = next((d for d in range(2, 7) if all(round(p, d) == p for p in row)), 7)
    return sum(p > 0 for p in row) * 0.5 / 10.0**decimals


def _is_list(item: Any) -> bool:
    return isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _read_only(rows: Floats) -> Floats:
    rows.setflags(write=False)
    return rows
