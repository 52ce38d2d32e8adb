"""An environment with a trainer, as a system for the engine to test."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from agentlab.gym.interventions import Env, MakeEnv
from agentlab.gym.tables import Tabled, has_table
from agentlab.learners.isolation import seeded
from agentlab.policies.population import PopulationTraining
from agentlab.protocol import Policy, Trainer
from agentlab.runs.seeds import derive
from agentlab.systems.environment.changes import Changes, Clamp, Imitation, SameEnd
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.trainers import OwnTraining
from agentlab.systems.environment.watching import Log, Logged

WATCHED = "Watched"
"""Set in an arm, this changes nothing in the world, and has a user's training closely watched."""


@dataclass(frozen=True)
class Run:
    policy: Policy
    log: Log
    table_shown: bool
    """Whether the environment's toy-text table `P` described the changed world."""
    changes: Changes


@dataclass(frozen=True)
class EnvironmentSystem:
    factory: EnvFactory
    trainer: Trainer
    multiplier: int = 1

    batch_size = 1

    def longer(self, factor: int) -> Self:
        return replace(self, multiplier=self.multiplier * factor)

    def settle(self, mechanisms: Changes, seed: int) -> Run:
        make_env, log, tabled = self._environment(mechanisms, seed)
        with seeded(seed), ExitStack() as stack:
            if isinstance(self.trainer, OwnTraining) and WATCHED in mechanisms:
                stack.enter_context(log.watch_calls(self.trainer.function))
            policy = self.trainer.train(make_env, self.multiplier, seed)
        return Run(policy, log, all(tabled), mechanisms)

    def _environment(self, mechanisms: Changes, seed: int) -> tuple[MakeEnv, Log, list[bool]]:
        """What makes one run's environments, their log, and whether each shows its table."""
        changes = {name: change for name, change in mechanisms.items() if name != WATCHED}
        own = isinstance(self.trainer, OwnTraining)
        # A table has the reward only as a whole, and shows none of these changes.
        hidden = any(isinstance(change, Clamp | SameEnd | Imitation) for change in changes.values())
        whole = not changes.keys() & self.factory.declared.rewards and not hidden
        log, tabled = Log(np.random.default_rng(seed)), list[bool]()

        def make_env() -> Env:
            with log.excused():
                env = self.factory.make(changes, derive(seed, len(tabled)))
                tabled.append(own and whole and has_table(env))
                env = Logged(Tabled(env) if tabled[-1] else env, log)
                if own and WATCHED in mechanisms:
                    log.watch_reads(env)
            return env

        return make_env, log, tabled


@dataclass(frozen=True)
class PopulationSystem(EnvironmentSystem):
    """Its trainer takes many runs at once."""

    trainer: PopulationTraining

    wants_workers = True

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return self.trainer.batch_size

    def settle_many(self, requests: Sequence[tuple[Changes, Sequence[int]]]) -> list[list[Run]]:
        seeds = [seed for _, own in requests for seed in own]
        makers, logs, _ = zip(
            *(self._environment(changes, seed) for changes, own in requests for seed in own),
            strict=True,
        )
        with seeded(derive(*seeds)):
            policies = self.trainer.train_many(makers, self.multiplier, seeds)
        trained = zip(policies, logs, strict=True)
        return [[Run(*next(trained), False, changes) for _ in own] for changes, own in requests]
