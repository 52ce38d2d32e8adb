"""The share of all functions into [0, bound] that are within eps of an ideal at every point."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agentlab.errors import InputError, require
from agentlab.model.arrays import as_count, as_numbers
from agentlab.protocol import Floats
from agentlab.stats.rates import rate_interval

MAX_SAMPLES = 10**7
MAX_DRAWS = 10**9


@dataclass(frozen=True)
class Share:
    log10: float
    """Still exact where `value` underflows to 0, as it does on a few hundred points."""

    @property
    def value(self) -> float:
        return math.pow(10, self.log10)

    def __float__(self) -> float:
        return self.value


class SampledShare(NamedTuple):
    """An estimate, with its exact 95% interval."""

    value: float
    low: float
    high: float


def agentic_share(ideal: ArrayLike, eps: float, bound: float) -> Share:
    """The exact eps-agentic share. Every cell of `ideal` is a point.

    >>> round(agentic_share([0.5] * 10, eps=0.005, bound=1).log10, 9)
    -20.0
    """
    _, lengths = _intervals(ideal, eps, bound)
    if lengths.min() <= 0:
        return Share(-math.inf)
    return Share(min(float((np.log10(lengths) - math.log10(bound)).sum()), 0.0))


def sampled_agentic_share(
    ideal: ArrayLike, eps: float, bound: float, samples: int = 100_000, seed: int = 0
) -> SampledShare:
    """The eps-agentic share among `samples` functions drawn uniformly."""
    (points, lengths), left = _intervals(ideal, eps, bound), as_count("samples", samples)
    require("samples", samples, samples <= MAX_SAMPLES, f"at most {MAX_SAMPLES:,}")
    seed = as_count("seed", seed, least=0)
    points, lengths = points[lengths < bound], lengths[lengths < bound]  # the rest cannot miss
    if (draws := samples * np.cumprod(lengths / bound).sum()) > MAX_DRAWS:
        raise InputError(f"sampling needs about {draws:.0e} draws; the limit is {MAX_DRAWS:.0e}")
    rng = np.random.default_rng(seed)
    for point in points:  # a function that has missed once needs no further values
        if not (left := int((abs(rng.uniform(0, bound, left) - point) <= eps).sum())):
            break
    return SampledShare(left / samples, *rate_interval(left, samples))


def _intervals(ideal: ArrayLike, eps: float, bound: float) -> tuple[Floats, Floats]:
    """The ideal at each point, and how much of [0, bound] is within eps of it."""
    as_numbers("eps and bound", [eps, bound], (2,))
    require("eps", eps, eps >= 0, "at least 0")
    require("bound", bound, bound > 0, "above 0")
    points = as_numbers("ideal", ideal).ravel()
    # Measured from the ideal, so that an eps far below its rounding still counts.
    return points, np.maximum(np.minimum(eps, bound - points) + np.minimum(eps, points), 0)
