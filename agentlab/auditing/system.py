"""An environment with a policy, as a system for the engine to test."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from agentlab.auditing.arena import START, Arena
from agentlab.auditing.policies import Network, seeded
from agentlab.auditing.probes import Pool, Reference
from agentlab.auditing.processes import OwnTraining, Process, Rule
from agentlab.errors import InputError
from agentlab.gym.declaration import ACTION
from agentlab.gym.interventions import Env
from agentlab.gym.tables import Tabled
from agentlab.protocol import Floats, Indices, Offer, Setting, Value
from agentlab.runs.seeds import derive

LEANS = ("against the reference", "with the reference")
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
    elsewhere: bool
    """Whether it stepped an environment that no intervention reaches, and none of ours."""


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
        others = (START, *self.arena.declared.diagram.parents)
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
        log = _Log(int(np.clip(MOST_ENTRIES // size, 256, 4096)), np.random.default_rng(seed))
        with self._watching(log):
            rule = self._adapt(mechanisms, seed, log)
        with seeded(seed):
            answers = self.pool.ask_all(rule)
            samples, size = answers[:0], answers.shape[1]
            if isinstance(rule, Network) and rule.samples:
                samples = self.pool.sample(rule, np.arange(size), max(DRAWS // size, 8))
        elsewhere = not log.steps and bool(
            log.anywhere or (isinstance(rule, Network) and rule.steps)
        )
        return Pilot(answers, samples, self.pool.visits(log.kept), log.steps, elsewhere)

    def _adapt(self, mechanisms: Setting, seed: int, log: _Log | None = None) -> Rule:
        made: list[Env] = []

        def make_env() -> Env:
            env = self.arena.make(mechanisms, derive(seed, len(made)))
            if isinstance(self.process, OwnTraining) and hasattr(env.unwrapped, "P"):
                env = Tabled(env)
            made.append(_Logged(env, log) if log else env)
            return made[-1]

        with seeded(seed):
            return self.process.adapt(make_env, self.effort, seed)

    @contextmanager
    def _watching(self, log: _Log) -> Iterator[None]:
        """A user's function that makes its own environment would look like a rock."""
        if not isinstance(self.process, OwnTraining):
            yield
            return
        with self.arena.maker.make() as env:
            kind: Any = next(k for k in type(env.unwrapped).__mro__ if "step" in vars(k))
        step = kind.step

        def counted(*arguments: Any, **keywords: Any) -> Any:
            log.anywhere += 1
            return step(*arguments, **keywords)

        kind.step = counted
        try:
            yield
        finally:
            kind.step = step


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


@dataclass
class _Log:
    """A uniform sample of the observations that were acted on."""

    room: int
    rng: np.random.Generator
    kept: list[Any] = field(default_factory=list)
    steps: int = 0
    anywhere: int = 0

    def add(self, observation: Any) -> None:
        self.steps += 1
        if len(self.kept) < self.room:
            self.kept.append(copy.deepcopy(observation))
        elif (place := int(self.rng.random() * self.steps)) < self.room:
            self.kept[place] = copy.deepcopy(observation)


class _Logged(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, log: _Log) -> None:
        super().__init__(env)
        self._log, self._last = log, None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._last, info = self.env.reset(seed=seed, options=options)
        return self._last, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._last is not None:
            self._log.add(self._last)
        result = self.env.step(action)
        self._last = result[0]
        return result
