"""Family-wise error control when the number of tests is not known in advance."""

from dataclasses import dataclass


@dataclass
class AlphaSpending:
    """Hands out levels that sum to less than `alpha`, however many are asked for.

    The first `expected` levels lie between a quarter of `alpha / expected` and the whole of it.
    """

    alpha: float
    expected: int
    spent: int = 0

    def next_level(self) -> float:
        self.spent += 1
        position = self.expected + self.spent
        return self.alpha * self.expected / (position * (position - 1))
