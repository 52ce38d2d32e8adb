"""Do two experiments draw a variable from the same law?

Here no learner's drift stands between the question and the episodes, so the null is exact and an
episode is the unit. Where shared noise makes all paired episodes agree, a few of them settle it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentlab.discovery.measurements import Contexts, Episodes, Variables
from agentlab.engine.experiments import Arm, Experiment
from agentlab.engine.plans import Plan
from agentlab.protocol import MAX_VALUES, Indices
from agentlab.runs.seeds import derive
from agentlab.stats import signs

MAX_SHIFT_TESTS = 2**24
"""More pairs of contexts than a run within the limit on variables can compare."""


@dataclass(frozen=True)
class ShiftTest:
    """All of a run's tests for a shift err, together, with probability under `alpha`."""

    variables: Variables
    seed: int
    margin: float
    alpha: float

    @property
    def level(self) -> float:
        return self.alpha / (MAX_SHIFT_TESTS * MAX_VALUES)

    @property
    def few(self) -> int:
        """So many episodes that all agree show that any shift is within the margin."""
        return signs.episodes_to_match(self.margin, self.level)

    @property
    def many(self) -> int:
        """So many episodes without a clear shift show the same."""
        return signs.episodes_to_detect(self.margin, self.level)

    def clear(self, left: Indices, right: Indices) -> np.ndarray:
        """Whether paired episodes, along the last axis, come from different laws."""
        return signs.shift_scores(left, right) > signs.threshold(self.level)

    def varies(
        self,
        stage: str,
        name: str,
        contexts: Contexts,
        runs: Sequence[tuple[Arm, int]],
        closely: bool = False,
    ) -> Plan[bool]:
        """Whether the law of `name`, in any of `runs`, differs from that in the first. A run is an
        arm and a seed. Looking `closely` finds changes far below the margin too."""
        for count in (self.few, self.many)[closely:]:
            episodes = Episodes(self.variables, (name,), contexts, count)
            noise = derive(self.seed, "shift", count)
            experiments = [Experiment(stage, arm, (seed,), episodes, noise) for arm, seed in runs]
            drawn = np.stack((yield experiments))
            first = np.broadcast_to(drawn[0], drawn.shape)
            if (drawn == first).all():
                return False
            if self.clear(first, drawn).any():
                return True
        return _slips(first, drawn)


def _slips(first: Indices, drawn: Indices) -> bool:
    """Whether episodes that plainly share their noise yet differ now and then: the mark of a
    change too small for the sign test, such as an untrained network's initial weights."""
    paired = (drawn != first).mean()
    return bool(0 < paired < (drawn != np.roll(first, 1, axis=-1)).mean() / 10)
