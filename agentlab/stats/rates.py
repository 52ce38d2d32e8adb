"""Intervals for the rates that experiments report."""


def rate_interval(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """The exact (Clopper-Pearson) interval for `count` successes in `total` trials."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci(confidence)
    return float(low), float(high)
