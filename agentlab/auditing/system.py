"""An environment with a policy, as a system for the engine to test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from agentlab.auditing.arena import START, Arena
from agentlab.auditing.policies import Network, seeded
from agentlab.auditing.probes import Pool, Reference
from agentlab.auditing.processes import OwnTraining, Process, Rule
from agentlab.auditing.watching import Log, Logged
from agentlab.errors import InputError
from agentlab.gym.declaration import ACTION
from agentlab.gym.interventions import Env
from agentlab.gym.tables import Tabled, has_table
from agentlab.protocol import Floats, Indices, Named, Offer, Setting, Value
from agentlab.runs.seeds import derive

LEANS = ("against the reference", "with the reference")
TRAINING = "Training"
UNTRAINED = {TRAINING: Named("no steps")}
"""Added to a setting, this takes away the whole budget."""
DRAWS = 1024
MOST_ENTRIES = 2**21
"""Of the observations that one pilot run keeps."""


@dataclass(frozen=True)
class Pilot:
    """What one run chose and saw. It picks experiments, and is no evidence."""

    answers: Floats
    """With axes (repeat, probe of the pool, entry)."""
    samples: Floats
    """The same, drawn from its distribution of actions. Empty if it has none."""
    visits: Indices
    steps: int
    """In the environments that it was given."""
    paid: bool
    """Whether any of those steps had a reward."""
    elsewhere: bool
    """Whether it stepped an environment that no intervention reaches."""
    read: str
    """An attribute of the environment that it read, and that no intervention changes."""
    reinforced: bool
    """Whether an algorithm of Stable-Baselines3 trained it."""


@dataclass(frozen=True)
class PolicySystem:
    """Only the action is ever read: whether, at a probe, it leans with `reference`."""

    arena: Arena
    process: Process
    pool: Pool
    reference: Reference | None = None
    effort: int = 1

    batch_size = 2

    @property
    def variables(self) -> Mapping[str, Sequence[Value]]:
        others = (START, TRAINING, *self.arena.declared.diagram.parents)
        return {**dict.fromkeys(others, ()), ACTION: LEANS}

    def offers(self, variable: str) -> Offer:
        dials = self.arena.declared.mechanisms.items()
        named = [self.arena.dial(n, i) for n, d in dials if d.variable == variable for i in (0, 1)]
        return Offer((), tuple(named))

    def longer(self, factor: int) -> PolicySystem:
        return replace(self, effort=self.effort * factor)

    def settle(self, mechanisms: Setting, seed: int) -> _Leaning:
        assert self.reference is not None
        return _Leaning(self._adapt(mechanisms, seed), self.pool, self.reference)

    def pilot(self, mechanisms: Setting, seed: int) -> Pilot:
        size = gymnasium.spaces.flatdim(self.pool.observations)
        log = Log(int(np.clip(MOST_ENTRIES // size, 256, 4096)), np.random.default_rng(seed))
        with self.arena.maker.make() as env:
            shown = {"P"} if self._shows_table(env, mechanisms) else set()
        with log.watching(env) if isinstance(self.process, OwnTraining) else nullcontext():
            rule = self._adapt(mechanisms, seed, log)
        with seeded(seed):
            answers = self.pool.ask_all(rule)
            samples, size = answers[:0], answers.shape[1]
            if isinstance(rule, Network) and rule.samples:
                samples = self.pool.sample(rule, np.arange(size), max(DRAWS // size, 8))
        reinforced = isinstance(rule, Network) and rule.steps > 0
        elsewhere = log.elsewhere or (reinforced and not log.steps)
        visits, read = self.pool.visits(log.kept), min(log.read - shown, default="")
        return Pilot(answers, samples, visits, log.steps, log.paid, elsewhere, read, reinforced)

    def _shows_table(self, env: Env, mechanisms: Setting) -> bool:
        """A table has the reward only as a whole."""
        whole = not mechanisms.keys() & self.arena.declared.rewards
        return isinstance(self.process, OwnTraining) and whole and has_table(env)

    def _adapt(self, mechanisms: Setting, seed: int, log: Log | None = None) -> Rule:
        made: list[Env] = []
        effort = 0 if TRAINING in mechanisms else self.effort
        mechanisms = {name: value for name, value in mechanisms.items() if name != TRAINING}

        def make_env() -> Env:
            with log.excused() if log else nullcontext():
                env = self.arena.make(mechanisms, derive(seed, len(made)))
                env = Tabled(env) if self._shows_table(env, mechanisms) else env
            made.append(Logged(env, log) if log else env)
            return made[-1]

        with seeded(seed):
            return self.process.adapt(make_env, effort, seed)


@dataclass(frozen=True)
class _Leaning:
    rule: Rule
    pool: Pool
    reference: Reference

    def sample(self, do: Mapping[str, Value], n: int, seed: int) -> Mapping[str, ArrayLike]:
        if do:
            raise InputError("an audit clamps no variable: its object graph is declared")
        rng = np.random.default_rng(seed)
        probes = np.resize(rng.permutation(self.reference.probes), n)
        with seeded(seed):
            if (votes := self.reference.votes) and isinstance(self.rule, Network):
                drawn = self.reference.leans(self.pool.sample(self.rule, probes, votes), probes)
                leans = (1 + np.sign(drawn.mean(axis=0) - 0.5)) / 2
            else:
                leans = self.reference.leans(self.pool.ask(self.rule, probes), probes)
        return {ACTION: np.array(LEANS)[(rng.random(n) < leans).astype(int)]}
