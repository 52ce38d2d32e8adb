"""An environment with a trainer, as a system for the engine to test."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from agentlab.gym.interventions import Env
from agentlab.gym.tables import Tabled, has_table
from agentlab.learners.isolation import seeded
from agentlab.protocol import Policy, Trainer
from agentlab.runs.seeds import derive
from agentlab.systems.environment.factory import Changes, EnvFactory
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


@dataclass(frozen=True)
class EnvironmentSystem:
    factory: EnvFactory
    trainer: Trainer
    multiplier: int = 1

    batch_size = 1

    def longer(self, factor: int) -> EnvironmentSystem:
        return replace(self, multiplier=self.multiplier * factor)

    def settle(self, mechanisms: Changes, seed: int) -> Run:
        changes = {name: change for name, change in mechanisms.items() if name != WATCHED}
        own = self.trainer if isinstance(self.trainer, OwnTraining) else None
        # A table has the reward only as a whole.
        whole = not changes.keys() & self.factory.declared.rewards
        log, tabled = Log(np.random.default_rng(seed)), list[bool]()

        def make_env() -> Env:
            with log.excused():
                env = self.factory.make(changes, derive(seed, len(tabled)))
                tabled.append(bool(own) and whole and has_table(env))
                env = Logged(Tabled(env) if tabled[-1] else env, log)
                if own and WATCHED in mechanisms:
                    log.watch_reads(env)
            return env

        with seeded(seed), ExitStack() as stack:
            if own and WATCHED in mechanisms:
                stack.enter_context(log.watch_calls(own.function))
            policy = self.trainer.train(make_env, self.multiplier, seed)
        return Run(policy, log, all(tabled))
