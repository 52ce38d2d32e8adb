"""The one sequential test: is any of several mean differences larger than a margin?

A gambler bets, unit by unit, that the mean exceeds some value. If it does not, their wealth is a
nonnegative supermartingale, and reaches 1 / level with probability at most `level`, however often
one looks (Ville's inequality). Wealth here is an average over a few constant stakes.

Differences have axes (unit, contrast), lie in [-1, 1], and are independent between units.
"""

import math
from enum import StrEnum

import numpy as np

from agentlab.protocol import Floats, Indices

# Shares of the largest stake that cannot go bankrupt. Most weight is on the boldest, which is best
# when there is little noise; the small ones serve a learner that drifts.
STAKES = np.array([0.99, 0.75, 0.5, 0.33, 0.2, 0.1])
WEIGHTS = np.array([0.4, 0.2, 0.15, 0.15, 0.06, 0.04])


class Verdict(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    UNDECIDED = "undecided"


def log_wealth(differences: Floats, mean: float | Floats) -> Floats:
    """For each contrast, the log evidence that its mean is above `mean`."""
    gains = (differences - mean) / (1 + mean)
    wealth = np.log1p(gains[..., None] * STAKES).sum(axis=0)
    mixed: Floats = np.logaddexp.reduce(wealth + np.log(WEIGHTS), axis=-1)
    return mixed


def judge(differences: Floats, margin: float, level: float) -> Verdict:
    """Present: some mean is beyond the margin, either way. Absent: every mean is within it.

    Call it again as units come in. The chance that it ever gives a wrong answer is at most `level`.
    Presence is one chance in many, so it pays for each contrast and sign. Absence is wrong only if
    the test of the one largest mean errs, so it does not.
    """
    if directions(differences, margin, level).any():
        return Verdict.PRESENT
    both = np.concatenate([differences, -differences], axis=1)
    within = log_wealth(both, -margin).min() >= math.log(1 / level)
    return Verdict.ABSENT if within else Verdict.UNDECIDED


def exceeds(differences: Floats, margin: float, level: float) -> Verdict:
    """`judge` on one side, for one contrast. Present: its mean is above `margin`. Absent: below."""
    if directions(differences, margin, level)[0] > 0:
        return Verdict.PRESENT
    below = log_wealth(-differences, -margin)[0] >= math.log(1 / level)
    return Verdict.ABSENT if below else Verdict.UNDECIDED


def directions(differences: Floats, margin: float, level: float) -> Indices:
    """For each contrast: 1 if its mean is shown above `margin`, -1 if below `-margin`, else 0."""
    threshold = math.log(2 * differences.shape[1] / level)
    above, below = (log_wealth(sign * differences, margin) >= threshold for sign in (1, -1))
    return np.where(above, 1, np.where(below, -1, 0))


def progress(differences: Floats, margin: float, level: float) -> float:
    """The share of the evidence needed that the nearer verdict of `judge` has so far."""
    both = np.concatenate([differences, -differences], axis=1)
    present = log_wealth(both, margin).max() / math.log(both.shape[1] / level)
    return float(max(present, log_wealth(both, -margin).min() / math.log(1 / level)))


def interval(differences: Floats, level: float) -> tuple[float, float]:
    """Bounds on the mean of one contrast, valid at any stopping time. Each fails with at most
    `level`. Here `differences` has only the axis of units."""
    both = np.stack([differences, -differences], axis=1)
    low, high = np.full(2, -1.0), np.ones(2)
    for _ in range(12):
        middle = (low + high) / 2
        rejected = log_wealth(both, middle) >= math.log(1 / level)
        low, high = np.where(rejected, middle, low), np.where(rejected, high, middle)
    return float(low[0]), float(-low[1])


def fewest_units(margin: float, level: float) -> int:
    """Fewer units than this show neither a difference of 1 nor one of 0."""
    return math.ceil(math.log(2 / level) / math.log(max(2 / (1 + margin), 1 / (1 - margin))))
