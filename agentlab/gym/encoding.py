"""Observations and actions as rows of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab.protocol import Floats


def encoded(space: spaces.Space[Any], values: Sequence[Any]) -> Floats:
    """A row for each value, as `spaces.flatten` gives it."""
    if isinstance(space, spaces.Box):
        return np.array(values, dtype=np.float32).reshape(len(values), -1)
    if isinstance(space, spaces.Discrete):
        return np.array(np.reshape(values, (-1, 1)) == space.start + np.arange(space.n), np.float32)
    return np.array([spaces.flatten(space, value) for value in values], dtype=np.float32)
