"""The problem that one decision faces when every other mechanism is fixed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agentlab.model.inference import IntractableError, Joint, joint
from agentlab.model.sampler import sample
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.protocol import Floats, Indices, Table

ESTIMATE_EPISODES = 2**18


class Outcomes(NamedTuple):
    """Every way an episode can go. `probability` is that of context and reward, given action."""

    context: Indices
    action: Indices
    reward: Floats
    probability: Floats


@dataclass(frozen=True, eq=False)
class Task:
    """See the parents of `decision` (the context), act once, and get the sum of the utilities."""

    world: World
    decision: str

    @cached_property
    def utilities(self) -> tuple[str, ...]:
        agents = self.world.agents.values()
        return next(tuple(a.utilities) for a in agents if self.decision in a.decisions)

    @property
    def observed(self) -> tuple[str, ...]:
        return tuple(self.world.variables[self.decision].parents)

    @property
    def shape(self) -> tuple[int, int]:
        """How many contexts and actions there are."""
        return self.world.rule_shape(self.decision)

    @cached_property
    def digest(self) -> bytes:
        """Equal for tasks that differ only in what reaches neither the context nor the reward."""
        content = hashlib.blake2b(repr(self.decision).encode())
        for name in self.world.ancestors([self.decision, *self.utilities]):
            content.update(repr((name, self.world.variables[name].parents)).encode())
            if name != self.decision:
                content.update(self.world.rows(name).tobytes())
        return content.digest()

    def context(self, drawn: Mapping[str, Indices]) -> Indices:
        return configuration([drawn[v] for v in self.observed], self.world.shape(self.observed))

    def reward(self, drawn: Mapping[str, Indices]) -> Floats:
        total: Floats = np.zeros(())
        for name in self.utilities:
            total = total + self.world.payoffs(name)[drawn[name]]
        return total

    @cached_property
    def outcomes(self) -> Outcomes:
        """The law of an episode: exact, unless the world is too dense for exact inference."""
        names = [*self.observed, self.decision, *self.utilities]
        actions = self.shape[1]
        world = self.world.intervene({self.decision: Table((), np.full(actions, 1 / actions))})
        try:
            indices, probability = joint(world, names)
        except IntractableError:
            indices, probability = _estimate(world, names)
        cells = self.context(indices) * actions + indices[self.decision]
        cell, reward, _ = np.broadcast_arrays(cells, self.reward(indices), probability)
        levels, level = np.unique(reward, return_inverse=True)
        merged, owner = np.unique(cell * len(levels) + level, return_inverse=True)
        cell, level = np.divmod(merged, len(levels))
        context, action = np.divmod(cell, actions)
        given_action = np.bincount(owner, probability).astype(float) * actions
        return Outcomes(context, action, levels[level], given_action)

    @cached_property
    def _reward_range(self) -> tuple[float, float]:
        return float(self.outcomes.reward.min()), float(np.ptp(self.outcomes.reward))

    def rescale(self, reward: Floats) -> Floats:
        """Rewards mapped onto [0, 1], so that one learning rate suits utilities in any unit."""
        low, spread = self._reward_range
        return (reward - low) / (spread or 1)


def _estimate(world: World, names: list[str]) -> Joint:
    rng = np.random.default_rng(0)
    drawn = sample(world, names, {}, (ESTIMATE_EPISODES,), lambda _: rng)
    return Joint(drawn, np.full(ESTIMATE_EPISODES, 1 / ESTIMATE_EPISODES))
