"""Any observation as a row of numbers. It is `spaces.flatten`, wherever that gives one."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab.protocol import Array, Floats

DIGEST_BYTES = 4
"""A part that cannot be flattened, such as a sentence, becomes the bits of a digest. Equal values
are then at one point, and different ones are far apart."""


def flat_size(space: spaces.Space[Any]) -> int:
    if parts := _parts(space):
        return sum(flat_size(part) for _, part in parts)
    return _size(space) or 8 * DIGEST_BYTES


def flattened(space: spaces.Space[Any], value: Any) -> Array:
    if parts := _parts(space):
        return np.concatenate([flattened(part, value[key]) for key, part in parts])
    if _size(space):
        return np.asarray(spaces.flatten(space, value))
    digest = hashlib.blake2b(repr(value).encode(), digest_size=DIGEST_BYTES).digest()
    return np.unpackbits(np.frombuffer(digest, np.uint8))


def encoded(space: spaces.Space[Any], values: Sequence[Any]) -> Floats:
    """A row for each value."""
    if isinstance(space, spaces.Box):
        held = np.array(values).astype(space.dtype, copy=False)  # as in a `DummyVecEnv`
        return held.astype(np.float32, copy=False).reshape(len(values), -1)
    if isinstance(space, spaces.Discrete):
        return np.array(np.reshape(values, (-1, 1)) == space.start + np.arange(space.n), np.float32)
    if parts := _parts(space):
        return np.hstack([encoded(part, [value[key] for value in values]) for key, part in parts])
    return np.array([flattened(space, value) for value in values], dtype=np.float32)


def unflattened(space: spaces.Space[Any], row: Array, original: Any) -> Any:
    """The parts that cannot be flattened are those of `original`."""
    if not (parts := _parts(space)):
        return spaces.unflatten(space, row) if _size(space) else original
    rows = np.split(row, np.cumsum([flat_size(part) for _, part in parts])[:-1])
    values = {
        key: unflattened(part, own, original[key])
        for (key, part), own in zip(parts, rows, strict=True)
    }
    return values if isinstance(space, spaces.Dict) else tuple(values.values())


def one_hots(space: Any, start: int = 0) -> Iterator[range]:
    """The positions, in the row, of each discrete part."""
    if isinstance(space, spaces.Discrete):
        yield range(start, start + int(space.n))
    parts: Iterable[Any] = (part for _, part in _parts(space))
    if isinstance(space, spaces.MultiDiscrete):
        parts = map(spaces.Discrete, space.nvec.flat)
    for part in parts:
        yield from one_hots(part, start)
        start += flat_size(part)


def _parts(space: spaces.Space[Any]) -> list[tuple[Any, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        return list(space.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else []


def _size(space: spaces.Space[Any]) -> int | None:
    """None for a space that Gymnasium cannot flatten, or only for some of its values."""
    try:
        return None if isinstance(space, spaces.Text) else spaces.flatdim(space)
    except NotImplementedError, ValueError:
        return None
