"""What the planners share while they study one adaptive mechanism."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from agentlab.discovery.experiment import Arm, Contexts, Experiment
from agentlab.discovery.repertoire import Code, Repertoire
from agentlab.discovery.tester import Comparison, Tester
from agentlab.model.graphs import Diagram
from agentlab.runs.seeds import derive

Arms: TypeAlias = tuple[Arm, Arm]

VISIT_EPISODES = 1024
RAREST_CONTEXT = 0.01
MOST_CONTEXTS = 4


@dataclass(frozen=True)
class Inquiry:
    target: str
    diagram: Diagram
    """The discovered object graph."""
    repertoire: Repertoire
    tester: Tester

    @property
    def sources(self) -> list[str]:
        return [name for name in self.diagram.parents if name != self.target]

    @property
    def observed(self) -> tuple[str, ...]:
        return self.diagram.parents[self.target]

    @property
    def split(self) -> Code:
        """The two halves of the target's values that planned settings tell apart."""
        return self.repertoire.halves(self.target)

    def every_contrast(self, split: Code) -> tuple[tuple[int, ...], ...]:
        """The probability of each value, and of one half of them."""
        size = len(self.repertoire.variables[self.target])
        singles = [(value,) for value in range(size)] if size > 2 else []
        return tuple(dict.fromkeys([split.ones, *singles]))

    def comparisons(
        self,
        stage: str,
        plans: Sequence[Arms],
        contrasts: tuple[tuple[int, ...], ...] | None = None,
        effort: int = 1,
    ) -> list[Comparison]:
        """A comparison per plan, on contexts that both its arms visit often. What a learner does
        in a context that it never saw is generalisation, not a response to its world."""
        contrasts = contrasts or (self.split.ones,)
        return [
            Comparison(stage, self.target, arms, contexts, contrasts, effort=effort)
            for arms, contexts in zip(plans, self._shared_contexts(plans), strict=True)
        ]

    def _shared_contexts(self, plans: Sequence[Arms]) -> list[Contexts]:
        if not self.observed:
            return [Contexts()] * len(plans)
        seed = derive(self.tester.lab.seed, "visits")
        purpose = f"which contexts does {self.target} meet?"
        # The target cannot affect its own parents, so fixing it saves a training.
        fixed = {self.target: self.repertoire.cut(self.target)}
        experiments = [
            Experiment(
                purpose, a.but(fixed), (seed,), self.observed, Contexts(), VISIT_EPISODES, seed
            )
            for arms in plans
            for a in arms
        ]
        visits = [
            Counter(map(bytes, np.ascontiguousarray(drawn[:, 0, 0].T)))
            for drawn in self.tester.lab.run(experiments)
        ]
        shared = []
        for left, right in zip(visits[::2], visits[1::2], strict=True):
            common = (left & right).most_common(MOST_CONTEXTS)
            floor = max([RAREST_CONTEXT * VISIT_EPISODES, *(count / 2 for _, count in common)])
            rows = [list(context) for context, count in common if count >= floor]
            indices = np.array(rows, dtype=np.intp).reshape(-1, len(self.observed))
            shared.append(Contexts(self.observed, indices))
        return shared
