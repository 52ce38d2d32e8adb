"""Between a variable's values, their indices, and the rows of a table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError
from agentlab.protocol import Indices, Value


def as_array(values: Sequence[Value] | ArrayLike) -> np.ndarray:
    """`values` as an array in which numbers that stand beside text stay numbers."""
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return array if all(isinstance(v, str) for v in values) else np.array(values, dtype=object)
    return array


def as_indices(name: str, values: Sequence[Value], drawn: ArrayLike) -> Indices:
    """The position in `values` of each entry of `drawn`."""
    array = as_array(drawn)
    indices = np.full(array.shape, -1, dtype=np.intp)
    for position, value in enumerate(values):
        indices[array == value] = position
    if (indices < 0).any():
        stray = array[indices < 0].tolist()[0]
        raise InputError(f"{name!r} took the value {stray!r}, which is not one of {list(values)}")
    return indices


def configuration(indices: Sequence[Indices], sizes: Sequence[int]) -> Indices:
    """The row of a table for these parents' value indices, last parent fastest."""
    row: Indices = np.zeros((), dtype=np.intp)
    for index, size in zip(indices, sizes, strict=True):
        row = row * size + index
    return row
