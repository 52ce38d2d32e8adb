"""Probe observations: the fixed observations on which rules are compared."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.spatial.distance import cdist

from agentlab.gym.flattening import encoded, flattened
from agentlab.learners.isolation import seeded
from agentlab.policies.memory import History, answers
from agentlab.protocol import Floats, Indices, Policy
from agentlab.runs.seeds import generator, series
from agentlab.systems.environment.acting import Actor, Scripted
from agentlab.systems.environment.changes import Changes, name_of_world, rounded
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import STEPS, STEPS_AN_EPISODE, Step
from agentlab.systems.environment.system import Run

THE_START, A_START = "at the start", "at one of its starts"
STARTS = 24
SHORT = 8
"""An observation with up to so many numbers is named by them."""

Rollouts = Sequence[Sequence[Step]]


@dataclass(frozen=True)
class Probes:
    """Distinct observations of a random policy, each with what led up to it."""

    histories: tuple[History, ...]
    observations: spaces.Space[Any]
    actions: spaces.Space[Any]
    chance: Floats
    """Uniformly random actions, encoded."""
    places: tuple[str, ...]
    """Each in words."""
    span: int
    matched: Mapping[str, Probes] = field(default_factory=dict)
    """By world: how each probe looks there, after the same seed and the same actions."""

    @classmethod
    def draw(cls, rollouts: Rollouts, env: Any, size: int, span: int, seed: int) -> Probes:
        return _drawn([rollouts], env, size, span, seed)[0]

    def between(
        self, factory: EnvFactory, worlds: Sequence[Changes], size: int, seed: int
    ) -> Probes:
        """The probes for two arms. If their changes show in most first observations, a rule has
        no common observation to differ on, and each arm gets the probes as they look in its world.
        """
        shown = [self._starts(factory, changes, seed) for changes in ({}, *worlds)]
        if np.mean([len(set(same_seed)) > 1 for same_seed in zip(*shown, strict=True)]) <= 0.5:
            return self
        rollouts = [_rollouts(factory, changes, seed) for changes in worlds]
        with factory.make({}, seed) as env:
            drawn = _drawn(rollouts, env, size, self.span, seed)
        return replace(drawn[0], matched=dict(zip(map(name_of_world, worlds), drawn, strict=True)))

    def _starts(self, factory: EnvFactory, changes: Changes, seed: int) -> list[bytes]:
        with seeded(seed), closing(Scripted(factory.make(changes, seed))) as env:
            firsts = (env.reset(seed=each)[0] for each in series(STARTS, seed, "starts"))
            return [flattened(self.observations, first).tobytes() for first in firsts]

    def of(self, run: Run) -> Probes:
        return self.matched.get(name_of_world(run.changes), self)

    def __len__(self) -> int:
        return len(self.histories)

    def is_start(self, probe: int) -> bool:
        return self.places[probe] in (THE_START, A_START)

    def ask(self, policy: Policy, chosen: Indices, times: int = 1) -> Floats:
        """Its actions at the `chosen` probes, encoded, with axes (draw, probe, entry)."""
        actions = answers(policy, [self.histories[i] for i in chosen] * times)
        return encoded(self.actions, actions).reshape(times, len(chosen), -1)

    def visits(self, observations: Sequence[Any]) -> Indices:
        """How many of `observations` lie nearest to each probe, and nearer than any other probe."""
        if not observations:
            return np.zeros(len(self), dtype=np.intp)
        centres, scale, radii, centre_of = self._geometry
        seen = encoded(self.observations, observations) / scale
        squares = (seen**2).sum(1)[:, None] - 2 * seen @ centres.T + (centres**2).sum(1)
        nearest = squares.argmin(axis=1)
        close = squares.min(axis=1) < 0.98 * radii[nearest] ** 2
        return np.bincount(nearest[close], minlength=len(centres))[centre_of]

    def nearest(self, observation: Any) -> int:
        centres, scale, _, centre_of = self._geometry
        seen = flattened(self.observations, observation) / scale
        return int(((centres - seen) ** 2).sum(axis=1)[centre_of].argmin())

    @cached_property
    def _geometry(self) -> tuple[Floats, Floats, Floats, Indices]:
        """Matched probes may look the same in one of the worlds."""
        every = encoded(self.observations, [history[-1].observation for history in self.histories])
        places: dict[bytes, int] = {}
        centre_of = np.array([places.setdefault(row.tobytes(), len(places)) for row in every])
        flat = every[np.unique(centre_of, return_index=True)[1]]
        scale = np.where(np.ptp(flat, axis=0) > 0, np.ptp(flat, axis=0), 1).astype(float)
        distances = cdist(flat / scale, flat / scale)
        np.fill_diagonal(distances, np.inf)
        return flat / scale, scale, distances.min(axis=1), centre_of


def _rollouts(factory: EnvFactory, changes: Changes, seed: int) -> Rollouts:
    """Each episode's random actions follow from its seed, however long the earlier ones were."""
    rollouts, lived = [], 0
    with seeded(seed), Scripted(factory.make(changes, seed)) as env:
        for start in series(STEPS // STEPS_AN_EPISODE, seed, "matched"):
            rollouts += Actor([env], None).play([start])
            if (lived := lived + len(rollouts[-1])) >= STEPS:
                break
    return rollouts


def _drawn(worlds: Sequence[Rollouts], env: Any, size: int, span: int, seed: int) -> list[Probes]:
    """For each world, the probes at the same steps of the same episodes."""
    space, episodes = env.observation_space, list(zip(*worlds, strict=False))
    places = [(same, t) for same in episodes for t in range(min(map(len, same)))]

    def look(same: Sequence[Sequence[Step]], t: int) -> tuple[bytes, ...]:
        return tuple(flattened(space, steps[t].moment.observation).tobytes() for steps in same)

    distinct: dict[tuple[bytes, ...], tuple[Sequence[Sequence[Step]], int]] = {}
    for i in generator(seed, "probes").permutation(len(places)):
        distinct.setdefault(look(*places[i]), places[i])
        if len(distinct) == size:
            break
    starts = {look(same, 0) for same in episodes}
    start = THE_START if len(starts) == 1 else A_START
    words = tuple(
        start if key in starts else _named(same[0][t].moment.observation)
        for key, (same, t) in distinct.items()
    )
    chance = encoded(env.action_space, [same[0][t].action for same, t in places[:64]])
    return [
        Probes(
            tuple(
                tuple(step.moment for step in same[world][max(t + 1 - span, 0) : t + 1])
                for same, t in distinct.values()
            ),
            *(space, env.action_space, chance, words, span),
        )
        for world in range(len(worlds))
    ]


def _named(observation: Any) -> str:
    numeric = isinstance(observation, int | np.generic | np.ndarray)
    short = numeric and np.size(observation) <= SHORT
    return f"at the observation {rounded(observation)}" if short else "at one observation"
