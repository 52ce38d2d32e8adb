"""One concrete choice that shows a response: what the runs of its test did at a single probe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentlab.auditing.agreement import Agreement
from agentlab.engine.plans import Plan
from agentlab.learners.isolation import seeded
from agentlab.protocol import Floats
from agentlab.systems.environment.system import Run

NEARLY = 0.7
"""The start is the plainest probe, so it need show only this share of the largest difference."""


@dataclass(frozen=True)
class Example:
    where: str
    actions: Floats
    """Each arm's mean action, encoded: for discrete actions, the share of runs that chose each."""
    runs: int
    """In each arm."""


@dataclass(frozen=True)
class _WithAction:
    """The contrast, followed by the action at one probe."""

    contrast: Agreement
    probe: int

    @property
    def key(self) -> str:
        return f"{self.contrast.key} and probe {self.probe}"

    def __call__(self, population: Sequence[Run], seed: int) -> Floats:
        scores, chosen = self.contrast(population, seed), np.array([self.probe])
        with seeded(seed):
            actions = [self.contrast.probes.of(run).ask(run.policy, chosen) for run in population]
        return np.concatenate([scores, np.reshape(actions, (len(population), -1))], axis=1)


def with_example[Found](test: Plan[Found], contrast: Agreement) -> Plan[tuple[Found, Example]]:
    """Run a test of `contrast`, and read the example from the same runs."""
    probes, chosen = contrast.probes, contrast.chosen
    gaps = np.abs(contrast.towards.mean(axis=0) - contrast.away.mean(axis=0)).sum(axis=1)[chosen]
    starts = np.array([probes.is_start(probe) for probe in chosen])
    probe = int(chosen[np.where(starts, gaps / NEARLY + 1e-9, gaps).argmax()])
    measurement, actions = _WithAction(contrast, probe), list[Floats]()
    scores: Any = None
    while True:
        try:
            experiments = test.send(scores)
        except StopIteration as stop:
            seen = np.concatenate(actions, axis=1)
            return stop.value, Example(probes.places[probe], seen.mean(axis=1), len(seen[0]))
        results = yield [each._replace(measurement=measurement) for each in experiments]
        scores = [result[:, :1] for result in results]
        actions.append(np.stack([result[:, 1:] for result in results]))
