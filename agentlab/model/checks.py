"""What makes a list of values or a table valid, and the limits on their size."""

import math
import re
import reprlib
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.protocol import MAX_VALUES, Floats, Value

MAX_TABLE_CELLS = 2**20

_EXACT = 1e-12
_DECIMAL_COMMA = re.compile(r"(?<![\d.])0,(?:[2-9]|\d\d+)(?![\d.])")


def check_values(name: str, values: Sequence[Value]) -> None:
    if isinstance(values, str) or not 1 <= len(values) <= MAX_VALUES:
        found = repr(values) if isinstance(values, str) else len(values)
        raise InputError(f"variable {name!r} needs a list of 1 to {MAX_VALUES} values, not {found}")
    for position, value in enumerate(values):
        if not (isinstance(value, str) or _is_finite(value)):
            raise InputError(
                f"variable {name!r} has the value {reprlib.repr(value)}, "
                "which is not text or a finite number"
            )
        if value in values[:position]:
            raise InputError(f"variable {name!r} lists the value {value!r} twice")


def check_size(name: str, parent_sizes: Sequence[int], size: int) -> None:
    if (cells := math.prod(parent_sizes) * size) > MAX_TABLE_CELLS:
        count = f"{cells:,}" if cells < 10**15 else f"about 10^{math.log10(cells):.0f}"
        raise InputError(
            f"variable {name!r} needs a table of {count} cells; the limit is {MAX_TABLE_CELLS:,}"
        )


def check_rows(name: str, parent_sizes: Sequence[int], size: int, table: Any) -> Floats:
    """`table` as read-only probabilities, with rows that were rounded scaled to sum to 1."""
    shape = (math.prod(parent_sizes), size)
    is_array = isinstance(table, np.ndarray) and table.shape == shape and table.dtype == float
    if is_array and table.min() >= 0 and abs(table.sum(axis=1) - 1).max() < _EXACT:
        return table if not table.flags.writeable else _read_only(table.copy())
    if not _is_list(table):
        raise InputError(
            f"variable {name!r} needs a list of rows as its table, not {reprlib.repr(table)}"
        )
    if shape[0] == 1 and len(table) and not _is_list(table[0]):
        table = [table]
    if len(table) != shape[0]:
        found = "1 row" if len(table) == 1 else f"{len(table)} rows"
        raise InputError(
            f"variable {name!r} has {found} in its table, "
            f"but needs {shape[0]}: one for each configuration of its parents"
        )
    for number, row in enumerate(table, 1):
        if problem := _row_problem(row, size):
            raise InputError(f"variable {name!r}, row {number} {problem}")
    rows = np.array(table, dtype=float)
    sums = rows.sum(axis=1, keepdims=True)
    # Scaling a row that is already right would move its last bits each time it is saved and read.
    return _read_only(rows / np.where(abs(sums - 1) < _EXACT, 1, sums))


def _row_problem(row: Any, size: int) -> str | None:
    if not _is_list(row):
        return f"is {reprlib.repr(row)}, but needs a list of {size} probabilities"
    if len(row) != size:
        entries = "1 entry" if len(row) == 1 else f"{len(row)} entries"
        return f"has {entries}, but needs {size}: one for each value{_comma_hint(row)}"
    for entry in row:
        is_number = isinstance(entry, (float, int, np.bool_, Real))
        if not (is_number and 0 <= entry <= 1 + 1e-9):
            shown = reprlib.repr(entry.item() if isinstance(entry, np.generic) else entry)
            return f"holds {shown}, which is not a probability{_comma_hint(row)}"
    total = math.fsum(row)
    if abs(total - 1) > 1e-6 and abs(total - 1) >= _rounding(row) - _EXACT:
        return f"sums to {total:.10g}, not 1"
    return None


def _rounding(row: Sequence[float]) -> float:
    """The most that rounding to this row's number of decimals, two or more, can move its sum."""
    decimals = next((d for d in range(2, 7) if all(round(float(p), d) == p for p in row)), 7)
    return sum(p > 0 for p in row) * 0.5 / 10.0**decimals


def _comma_hint(row: Any) -> str:
    """Advice for a row like `[0,75, 0,25]`, which YAML splits at every comma, or `["0,75"]`."""
    text = ",".join(reprlib.repr(entry) for entry in row[: 2 * MAX_VALUES])
    return "; write decimals with a point, not a comma" if _DECIMAL_COMMA.search(text) else ""


def _is_finite(value: Any) -> bool:
    # Unlike `math.isfinite`, a comparison does not overflow on a huge integer.
    if isinstance(value, int):
        return abs(value) <= sys.float_info.max
    return isinstance(value, Real) and math.isfinite(value)


def _is_list(item: Any) -> bool:
    return isinstance(item, (list, tuple)) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _read_only(rows: Floats) -> Floats:
    rows.setflags(write=False)
    return rows
