"""Seeds whose episodes begin with the same observation."""

import numpy as np

from agentlab.gym.flattening import flat_size, flattened
from agentlab.gym.interventions import Env
from agentlab.runs.seeds import derive, series

MOST_STARTS, MOST_ENTRIES, PATIENCE = 4096, 2**22, 128
"""Starts are drawn until `PATIENCE` in a row have shown nothing new."""
ALIKE = 4
"""How many seeds are kept for one observation."""


class Starts:
    def __init__(self, env: Env) -> None:
        self._seeds: dict[bytes, list[int]] = {}
        most = min(MOST_STARTS, max(MOST_ENTRIES // flat_size(env.observation_space), PATIENCE))
        idle = 0
        for seed in series(most, "starts"):
            seeds = self._seeds.setdefault(_first(env, seed).tobytes(), [])
            idle = idle + 1 if seeds else 0
            seeds += [seed] * (len(seeds) < ALIKE)
            if idle == PATIENCE:
                break
        self._rows = np.array([np.frombuffer(key, np.float32) for key in self._seeds])
        self._scale = np.where(np.ptp(self._rows, axis=0) > 0, np.ptp(self._rows, axis=0), 1)

    def like(self, env: Env, seed: int) -> int:
        """Another seed, whose first observation is that of `seed` or the nearest to it."""
        if (key := (first := _first(env, seed)).tobytes()) not in self._seeds:
            key = self._rows[
                (np.abs(self._rows - first) / self._scale).sum(axis=1).argmin()
            ].tobytes()
        return self._seeds[key][derive(seed, "like") % len(self._seeds[key])]


def _first(env: Env, seed: int) -> np.ndarray:
    return flattened(env.observation_space, env.reset(seed=seed)[0]).astype(np.float32)
