"""Seeds come from what an experiment is, never from when or where it runs."""

import hashlib

import numpy as np


def digest(*parts: object) -> str:
    """A name for `parts`, which must have a `repr` that is the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def derive(*parts: object) -> int:
    """A seed of 31 bits, which every library accepts."""
    return int(digest(*parts)[:8], 16) >> 1


def generator(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))


def series(count: int, *parts: object) -> tuple[int, ...]:
    """The first `count` seeds of the endless series that `parts` name."""
    states = np.random.SeedSequence(int(digest(*parts), 16)).generate_state(count)
    return tuple((states >> 1).tolist())
