"""How long an audit's trainings will still take, from the pace of those so far."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from agentlab.engine.experiments import Experiment
from agentlab.engine.pilots import Pilots

RUNS_AN_EDGE = 110
SLACK = 2
"""The number of runs is not known in advance, so a forecast is a range as wide as this factor."""
BRIEF = 5
"""Seconds that are not worth a message."""


@dataclass
class Forecast:
    steps: Callable[[int], int | None]
    """Of one training, for each budget multiplier."""
    longest: int
    """The largest multiplier."""
    edges: int
    tell: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    _tested: int = field(default=0, init=False)
    """Runs since the first test began. Until then, the budget is still being chosen."""
    _multiplier: int = field(default=1, init=False)
    _rounds: list[tuple[float, int]] = field(default_factory=list, init=False)
    """The seconds of each, and its work in shortest trainings."""
    _deadline: float = field(default=0, init=False)

    @property
    def share_done(self) -> float:
        return self._tested / (self._tested + self._runs_left)

    @property
    def _runs_left(self) -> float:
        """A test that outlasts what was expected may well go on for a while."""
        return max(RUNS_AN_EDGE * self.edges - self._tested, self._tested / 4)

    @contextmanager
    def timing(self, experiments: Sequence[Experiment]) -> Iterator[None]:
        """Time one round of experiments. A new forecast comes first, if the last would be wrong."""
        runs = sum(len(experiment.seeds) for experiment in experiments)
        self._look_ahead(experiments, runs)
        begun = self.clock()
        yield
        self._rounds.append((self.clock() - begun, runs * self._multiplier))
        self._tested += runs * self._testing(experiments)

    def _testing(self, experiments: Sequence[Experiment]) -> bool:
        return bool(self._tested) or any(e.stage != Pilots.stage for e in experiments)

    def _look_ahead(self, experiments: Sequence[Experiment], runs: int) -> None:
        multiplier = max([1, *(experiment.arm.multiplier for experiment in experiments)])
        grown, self._multiplier = multiplier > self._multiplier, multiplier
        # The first round may also have started the workers.
        if len(self._rounds) < 2 and sum(seconds for seconds, _ in self._rounds) < 4 * BRIEF:
            return
        seconds, work = map(sum, zip(*self._rounds[1:][-3:] or self._rounds, strict=True))
        each = seconds / max(work, 1) * multiplier
        left, steps = each * max(self._runs_left, runs), self.steps(multiplier)
        trainings = f"trainings of {steps:,} steps" if steps else "trainings"
        if not self._testing(experiments):
            most = left * self.longest / multiplier
            if grown and most > BRIEF:
                beyond = f", and {_span(most)} at the longest budget" * (multiplier < self.longest)
                self.tell(
                    f"No clear response yet, so trying {trainings}. If they show one, the tests "
                    f"take {_span(left)}{beyond}."
                )
        elif left > BRIEF and self.clock() + left / SLACK**0.5 > self._deadline:
            self.tell(f"{_span(left).capitalize()} to go, in {trainings}.")
            self._deadline = self.clock() + left * SLACK**0.5


def _span(seconds: float) -> str:
    ends = seconds / SLACK**0.5, seconds * SLACK**0.5
    unit, size = ("s", 1) if ends[1] < 120 else ("min", 60) if ends[1] < 7200 else ("h", 3600)
    low, high = max(int(ends[0] / size), 1), int(ends[1] / size) + 1
    return f"about {low} to {high} {unit}"
