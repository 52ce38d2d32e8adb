"""Try a user's oracle on shifts whose gaps are known, before its intervals are relied on.

Each estimator rests on one claim about the oracle. A mixture of a pair's two anchors needs no table,
so the claim can be put to the test where it is hardest to keep: close to the switch point.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.known_regret import (
    KnownRegret,
    Search,
    draw_seeds,
    loss,
    together,
    toward_anchor,
)
from agentlab.world_models.protocol import ContradictedError
from agentlab.world_models.unknown_regret import (
    PILOT_SEEDS,
    ROUND_SEEDS,
    Allowance,
    UnknownRegret,
    preference,
    switch_point,
)

STEPS = 16
ARITHMETIC = 1e-5
"""A breach below this share of the largest utility is put down to the oracle's own rounding."""
HEADROOM = 100
"""How much larger than the worst that was seen that rounding is taken to be."""


def within_bound(
    estimator: KnownRegret, pairs: Sequence[DecisionPair], largest: float, rng: np.random.Generator
) -> Search[KnownRegret]:
    """`estimator`, with room for the oracle's rounding if any shows. Single precision would otherwise
    pass for edges of 1e-8. `largest` is the size of the largest utility."""
    trials = []
    for pair in pairs:
        first, second = pair.anchor_gaps
        for anchor_gap in pair.anchor_gaps:
            if (room := abs(anchor_gap) - estimator.regret) > 2 * pair.rounding:
                for excess in np.geomspace(2 * pair.rounding, room, STEPS, endpoint=False):
                    gap = float(np.copysign(estimator.regret + excess, anchor_gap))
                    share = (first - gap) / (first - second)
                    trials.append((pair, gap, pair.anchors[0].mixed(pair.anchors[1], share)))
    answers = yield [(shift, draw_seeds(rng, 1)) for _, _, shift in trials]
    breaches = [
        (lost, shift)
        for (pair, gap, shift), answer in zip(trials, answers, strict=True)
        if (lost := loss(pair, gap, answer)) > estimator.regret + pair.rounding
    ]
    if not breaches:
        return estimator
    lost, shift = max(breaches, key=lambda breach: breach[0])
    estimator.check(shift, lost, ARITHMETIC * largest)
    return replace(estimator, regret=estimator.regret + HEADROOM * (lost - estimator.regret))


def monotone(
    estimator: UnknownRegret, pair: DecisionPair, rng: np.random.Generator
) -> Search[None]:
    """Raise if the oracle keeps preferring a decision less where that decision is better.

    One that simulates or trains with a fixed seed does: it repeats its errors, which the controls
    would take for evidence. Every other shift is written backwards, which changes a simulation's
    draws and not the task.
    """
    even = pair.anchors[0].mixed(pair.anchors[1], 0.5)
    centre, _ = yield from switch_point(pair, even, STEPS + 2, Allowance(estimator.queries), rng)
    steps = np.geomspace(2.0**-STEPS, 2.0**-4, STEPS)
    positions = [p for p in (centre + np.concatenate([-steps[::-1], steps])).tolist() if abs(p) < 1]
    shifts = [toward_anchor(pair, even, position) for position in positions]
    shifts[::2] = [replace(shift, parts=shift.parts[::-1]) for shift in shifts[::2]]
    seeds = draw_seeds(rng, PILOT_SEEDS // 2)
    preferences = [
        preference(pair, answer) for answer in (yield [(shift, seeds) for shift in shifts])
    ]
    suspects = [
        shifts
        for shifts, (better, worse) in zip(pairwise(shifts), pairwise(preferences), strict=True)
        if (better < worse).all()
    ]
    signs = yield from together(
        [estimator.compare(pair, [two], Allowance(4 * ROUND_SEEDS), rng) for two in suspects]
    )
    if [-1] in signs:
        raise ContradictedError(
            "the oracle repeatedly prefers a decision less where that decision is better. If "
            "it simulates or trains with a fixed seed, have it use the `seed` that it is given"
        )
