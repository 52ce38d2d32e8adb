"""Which rows of a table are ever used."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from agentlab.model.inference import joint
from agentlab.model.values import configuration
from agentlab.model.world import World


def occurring(world: World, parents: Sequence[str]) -> np.ndarray:
    """For each configuration of `parents`, last one fastest, whether it can occur."""
    indices, shape = joint(world, parents).indices, world.shape(parents)
    occurs = np.zeros(math.prod(shape), dtype=bool)
    occurs[configuration([indices[name] for name in parents], shape)] = True
    return occurs
