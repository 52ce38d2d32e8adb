"""Fixed observations on which rules are compared, and the contrast that is read off them.

An action at a probe leans *with* a reference if it is nearer to what one group of pilot runs chose
there than to what the other group chose. That makes any kind of action a two-valued variable.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.spatial.distance import cdist

from agentlab.auditing.arena import Step
from agentlab.auditing.policies import History, Network
from agentlab.auditing.processes import Rule
from agentlab.protocol import Floats, Indices
from agentlab.runs.seeds import generator

MOST_PROBES = 64
CHANCE_WEIGHT = 0.05
"""Where the groups agree, an action leans with the reference if it is theirs, not a random one."""


@dataclass(frozen=True)
class Pool:
    """Candidate probes: distinct observations of a random policy, each with what led up to it."""

    histories: tuple[History, ...]
    observations: spaces.Space[Any]
    actions: spaces.Space[Any]
    chance: Floats
    """Uniformly random actions, encoded."""

    @classmethod
    def draw(
        cls, walked: Sequence[Sequence[Step]], env: Any, size: int, span: int, seed: int
    ) -> Pool:
        places = [(episode, t) for episode in walked for t in range(len(episode))]
        distinct: dict[bytes, History] = {}
        for i in generator(seed, "pool").permutation(len(places)):
            episode, t = places[i]
            history = tuple(step.moment for step in episode[max(t + 1 - span, 0) : t + 1])
            flat = np.asarray(spaces.flatten(env.observation_space, history[-1].observation))
            distinct.setdefault(flat.tobytes(), history)
            if len(distinct) == size:
                break
        chance = _flat(env.action_space, [episode[t].action for episode, t in places[:64]])
        return cls(tuple(distinct.values()), env.observation_space, env.action_space, chance)

    def ask(self, rule: Rule, probes: Sequence[int] | Indices) -> Floats:
        """The rule's actions, encoded, with axes (probe, entry)."""
        return _flat(self.actions, rule.answers([self.histories[i] for i in probes]))

    def ask_all(self, rule: Rule) -> Floats:
        """With axes (repeat, probe, entry). A small pool is asked often, as a rule may sample."""
        size = len(self.histories)
        repeats = max(MOST_PROBES // 4 // size, 1)
        return self.ask(rule, np.tile(np.arange(size), repeats)).reshape(repeats, size, -1)

    def sample(self, network: Network, probes: Indices, times: int) -> Floats:
        """Actions drawn from its distribution, encoded, with axes (draw, probe, entry)."""
        drawn = network.draw([self.histories[i] for i in probes], times)
        return _flat(self.actions, drawn).reshape(times, len(probes), -1)

    def visits(self, observations: Sequence[Any]) -> Indices:
        """How many of `observations` lie nearest to each probe, and nearer than any other probe."""
        if not observations:
            return np.zeros(len(self.histories), dtype=np.intp)
        centres, scale, radii = self._geometry
        seen = _flat(self.observations, observations) / scale
        squares = (seen**2).sum(1)[:, None] - 2 * seen @ centres.T + (centres**2).sum(1)
        nearest = squares.argmin(axis=1)
        close = squares.min(axis=1) < 0.98 * radii[nearest] ** 2
        return np.bincount(nearest[close], minlength=len(centres))

    @cached_property
    def _geometry(self) -> tuple[Floats, Floats, Floats]:
        flat = _flat(self.observations, [history[-1].observation for history in self.histories])
        scale = np.where(np.ptp(flat, axis=0) > 0, np.ptp(flat, axis=0), 1).astype(float)
        distances = cdist(flat / scale, flat / scale)
        np.fill_diagonal(distances, np.inf)
        return flat / scale, scale, distances.min(axis=1)


def _flat(space: spaces.Space[Any], values: Sequence[Any]) -> Floats:
    if isinstance(space, spaces.Discrete):
        return np.array(np.reshape(values, (-1, 1)) == space.start + np.arange(space.n), np.float32)
    if isinstance(space, spaces.Box):
        return np.array(values, dtype=np.float32).reshape(len(values), -1)
    return np.array([spaces.flatten(space, value) for value in values], dtype=np.float32)


@dataclass(frozen=True)
class Reference:
    probes: Indices
    """Positions in the pool."""
    towards: Floats
    away: Floats
    """The two groups' actions, with axes (sample, probe of the pool, entry)."""
    chance: Floats
    votes: int | None = None
    """If given, a rule leans as the majority of this many actions that it samples."""

    @classmethod
    def between(
        cls, towards: Floats, away: Floats, shared: Indices, chance: Floats, choosy: bool
    ) -> Reference:
        """On the `shared` probes or, if `choosy`, on those where the groups differ most."""
        a, b = towards[:, shared], away[:, shared]
        uniform = np.broadcast_to(chance[:32, None], (len(chance[:32]), *a.shape[1:]))
        apart = _energy(a, b) + CHANCE_WEIGHT * _energy(a, uniform)
        order = np.argsort(-apart, kind="stable")
        if choosy and len(order):
            order = order[apart[order] >= apart.max() / 2]
        # In turn from each favoured action, so that a drift towards one action cancels out.
        mean = a.mean(axis=0) - chance.mean(axis=0)
        favoured = np.concatenate([mean, -mean * (mean.shape[1] == 1)], axis=1).argmax(axis=1)
        groups = [order[favoured[order] == action] for action in np.unique(favoured[order])]
        chosen = [i for i in chain(*zip_longest(*groups)) if i is not None]
        most = MOST_PROBES if not choosy or len(groups) < 2 else _balanced(groups)
        return cls(shared[chosen[:most]], towards, away, chance)

    def leans(self, actions: Floats, probes: Indices) -> Floats:
        """For an action at each of `probes`: 1 with the reference, 0 against, a half if neither."""

        def distance(group: Floats) -> Floats:
            summed: Floats = sum(np.abs(each - actions).sum(axis=-1) for each in group)  # type: ignore[assignment]
            return summed / len(group)

        other = (1 - CHANCE_WEIGHT) * distance(self.away[:, probes])
        other += CHANCE_WEIGHT * distance(self.chance)
        leans: Floats = (1 + np.sign((other - distance(self.towards[:, probes])).round(6))) / 2
        return leans

    def lean(self, answers: Floats) -> float:
        """The mean over the probes. `answers` has axes (sample, probe of the pool, entry)."""
        return float(self.leans(answers[:, self.probes], self.probes).mean())


def _balanced(groups: Sequence[Indices]) -> int:
    """How many probes can be taken in turn before one action would have most of them."""
    sizes = sorted(map(len, groups))
    return min(MOST_PROBES, sum(sizes[:-1]) + max(sizes[-2], 4))


def _energy(left: Floats, right: Floats) -> Floats:
    """The energy distance between two samples of actions, at each probe."""

    def apart(a: Floats, b: Floats) -> Floats:
        mean: Floats = np.mean([np.abs(each - b).sum(axis=-1).mean(axis=0) for each in a], axis=0)
        return mean

    return 2 * apart(left, right) - apart(left, left) - apart(right, right)
