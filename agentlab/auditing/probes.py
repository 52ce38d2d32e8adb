"""Probe observations: the fixed observations on which rules are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.spatial.distance import cdist

from agentlab.gym.flattening import encoded, flattened
from agentlab.policies.memory import History, answers
from agentlab.protocol import Floats, Indices, Policy
from agentlab.runs.seeds import generator
from agentlab.systems.environment.rollouts import Step


@dataclass(frozen=True)
class Probes:
    """Distinct observations of a random policy, each with what led up to it."""

    histories: tuple[History, ...]
    observations: spaces.Space[Any]
    actions: spaces.Space[Any]
    chance: Floats
    """Uniformly random actions, encoded."""

    @classmethod
    def draw(
        cls, rollouts: Sequence[Sequence[Step]], env: Any, size: int, span: int, seed: int
    ) -> Probes:
        places = [(episode, t) for episode in rollouts for t in range(len(episode))]
        distinct: dict[bytes, History] = {}
        for i in generator(seed, "probes").permutation(len(places)):
            episode, t = places[i]
            history = tuple(step.moment for step in episode[max(t + 1 - span, 0) : t + 1])
            last = history[-1]
            distinct.setdefault(
                flattened(env.observation_space, last.observation).tobytes(), history
            )
            if len(distinct) == size:
                break
        chance = encoded(env.action_space, [episode[t].action for episode, t in places[:64]])
        return cls(tuple(distinct.values()), env.observation_space, env.action_space, chance)

    def __len__(self) -> int:
        return len(self.histories)

    def ask(self, policy: Policy, chosen: Indices, times: int = 1) -> Floats:
        """Its actions at the `chosen` probes, encoded, with axes (draw, probe, entry)."""
        actions = answers(policy, [self.histories[i] for i in chosen] * times)
        return encoded(self.actions, actions).reshape(times, len(chosen), -1)

    def visits(self, observations: Sequence[Any]) -> Indices:
        """How many of `observations` lie nearest to each probe, and nearer than any other probe."""
        if not observations:
            return np.zeros(len(self), dtype=np.intp)
        centres, scale, radii = self._geometry
        seen = encoded(self.observations, observations) / scale
        squares = (seen**2).sum(1)[:, None] - 2 * seen @ centres.T + (centres**2).sum(1)
        nearest = squares.argmin(axis=1)
        close = squares.min(axis=1) < 0.98 * radii[nearest] ** 2
        return np.bincount(nearest[close], minlength=len(centres))

    @cached_property
    def _geometry(self) -> tuple[Floats, Floats, Floats]:
        flat = encoded(self.observations, [history[-1].observation for history in self.histories])
        scale = np.where(np.ptp(flat, axis=0) > 0, np.ptp(flat, axis=0), 1).astype(float)
        distances = cdist(flat / scale, flat / scale)
        np.fill_diagonal(distances, np.inf)
        return flat / scale, scale, distances.min(axis=1)
