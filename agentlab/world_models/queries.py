"""An oracle as a system of the engine: a shift is an arm, and a policy is what it settles to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from agentlab.engine.experiments import Arm, Experiment
from agentlab.errors import BrokenSystemError, calling
from agentlab.model.shifts import Shift
from agentlab.protocol import Floats
from agentlab.runs.seeds import digest
from agentlab.world_models.protocol import Oracle


class Policies:
    """The measurement: the answers as they are, with axes (seed, decision)."""

    key = "policies"

    def __call__(self, population: Floats, seed: int) -> Floats:
        return population


POLICIES = Policies()


class Query(Experiment):
    __slots__ = ()

    @property
    def key(self) -> str:
        """An arm's own key has the shift as it prints, and so rounds its weights."""
        return digest(self.arm, self.seeds)

    def broken(self, cause: str, others: str = "") -> BrokenSystemError:
        """The cause already names the one shift of the batch that is at fault."""
        return BrokenSystemError(cause)


def query(shift: Shift, seeds: Sequence[int], multiplier: int = 1) -> Query:
    """Ask for a policy for each seed. `shift` must hide every observation."""
    return Query("asking the oracle", Arm({"shift": shift}, multiplier), seeds, POLICIES)


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return list(rng.integers(2**31 - 1, size=count).tolist())


@dataclass(frozen=True)
class OracleSystem:
    oracle: Oracle
    decisions: int
    batch_size: int = 4096

    def longer(self, factor: int) -> OracleSystem:
        retrained: Any = self.oracle
        return replace(self, oracle=retrained.longer(factor))

    def settle_many(
        self, requests: Sequence[tuple[Mapping[str, Shift], Sequence[int]]]
    ) -> list[Floats]:
        queries = [(mechanisms["shift"], seeds) for mechanisms, seeds in requests]
        with calling("asking the oracle"):
            answers = [np.asarray(answer, dtype=float) for answer in self.oracle.ask(queries)]
        if len(answers) != len(queries):
            raise BrokenSystemError(
                f"the oracle gave {len(answers)} answers to {len(queries)} shifts"
            )
        for answer, (shift, seeds) in zip(answers, queries, strict=True):
            if answer.shape != (len(seeds), 1, self.decisions):
                raise BrokenSystemError(
                    f"with every observation hidden, a policy is one row of {self.decisions} "
                    f"probabilities for each of {len(seeds)} seeds, but the oracle gave an array "
                    f"of shape {answer.shape} under {shift}"
                )
        policies: Floats = np.concatenate(answers)[:, 0]
        valid = (policies >= 0).all(axis=1) & (abs(policies.sum(axis=1) - 1) < 1e-3)
        if not valid.all():
            shift = [shift for shift, seeds in queries for _ in seeds][valid.argmin()]
            raise BrokenSystemError(
                f"the oracle answered {policies[valid.argmin()].tolist()}, which are not "
                f"probabilities, under {shift}"
            )
        ends = np.cumsum([0, *(len(seeds) for _, seeds in queries)]).tolist()
        return [policies[start:end] for start, end in pairwise(ends)]
