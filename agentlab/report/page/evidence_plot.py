"""Where the marks of a test's plot lie: both arms' scores, above their difference."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentlab.report.words import Record

LEFT, WIDTH, BOTTOM, HEIGHT = 30, 300, 76, 68


@dataclass(frozen=True)
class EvidencePlot:
    """In the units of the `viewBox` in `templates/evidence.html`.

    Marks are filled shapes: some PDF readers draw nothing for a stroke of no length.
    """

    test: Record
    margin: float

    @staticmethod
    def across(difference: float) -> float:
        return round(LEFT + WIDTH * (difference + 1) / 2, 1)

    @staticmethod
    def up(score: float) -> int:
        return round(BOTTOM - HEIGHT * score)

    @property
    def circles(self) -> str:
        points = self._points(self.test["by_seed_a"])
        return "".join(f"M{x} {y}m0-3.5a3.5 3.5 0 1 0 .1 0z" for x, y in points)

    @property
    def squares(self) -> str:
        return "".join(f"M{x} {y}m-2-2h4v4h-4z" for x, y in self._points(self.test["by_seed_b"]))

    def _points(self, scores: Sequence[float]) -> list[tuple[int, int]]:
        return [
            (round(LEFT + WIDTH * (i + 0.5) / len(scores)), self.up(score))
            for i, score in enumerate(scores)
        ]
