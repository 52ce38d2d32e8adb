"""Try a user's oracle on shifts whose gaps are known, before its intervals are relied on.

Each meter rests on one claim about the oracle. A mixture of a balance's two anchors needs no table,
so the claim can be put to the test where it is hardest to keep: close to the switch point.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from agentlab.world_models.balances import Balance
from agentlab.world_models.controls import (
    PILOT_SEEDS,
    ROUND_SEEDS,
    Allowance,
    Controlled,
    lean,
    torn,
)
from agentlab.world_models.protocol import ContradictedError
from agentlab.world_models.search import (
    Bounded,
    Search,
    draw_seeds,
    loss,
    together,
    toward,
)

RUNGS = 16
ARITHMETIC = 1e-5
"""A breach below this share of the largest utility is put down to the oracle's own rounding."""
HEADROOM = 100
"""How much larger than the worst that was seen that rounding is taken to be."""


def within_bound(
    meter: Bounded, scales: Sequence[Balance], largest: float, rng: np.random.Generator
) -> Search[Bounded]:
    """`meter`, with room for the oracle's rounding if any shows. Single precision would otherwise
    pass for edges of 1e-8. `largest` is the size of the largest utility."""
    trials = []
    for balance in scales:
        first, second = balance.pulls
        for pull in balance.pulls:
            if (room := abs(pull) - meter.regret) > 2 * balance.rounding:
                for excess in np.geomspace(2 * balance.rounding, room, RUNGS, endpoint=False):
                    gap = float(np.copysign(meter.regret + excess, pull))
                    share = (first - gap) / (first - second)
                    trials.append(
                        (balance, gap, balance.anchors[0].mixed(balance.anchors[1], share))
                    )
    answers = yield [(shift, draw_seeds(rng, 1)) for _, _, shift in trials]
    breaches = [
        (lost, shift)
        for (balance, gap, shift), answer in zip(trials, answers, strict=True)
        if (lost := loss(balance, gap, answer)) > meter.regret + balance.rounding
    ]
    if not breaches:
        return meter
    lost, shift = max(breaches, key=lambda breach: breach[0])
    meter.check(shift, lost, ARITHMETIC * largest)
    return replace(meter, regret=meter.regret + HEADROOM * (lost - meter.regret))


def steady(meter: Controlled, balance: Balance, rng: np.random.Generator) -> Search[None]:
    """Raise if the oracle keeps leaning less to a decision where that decision is better.

    One that simulates or trains with a fixed seed does: it repeats its errors, which the controls
    would take for evidence. Every other shift is written backwards, which changes a simulation's
    draws and not the task.
    """
    even = balance.anchors[0].mixed(balance.anchors[1], 0.5)
    centre, _ = yield from torn(balance, even, RUNGS + 2, Allowance(meter.queries), rng)
    steps = np.geomspace(2.0**-RUNGS, 2.0**-4, RUNGS)
    positions = [p for p in (centre + np.concatenate([-steps[::-1], steps])).tolist() if abs(p) < 1]
    shifts = [toward(balance, even, position) for position in positions]
    shifts[::2] = [replace(shift, parts=shift.parts[::-1]) for shift in shifts[::2]]
    seeds = draw_seeds(rng, PILOT_SEEDS // 2)
    leans = [lean(balance, answer) for answer in (yield [(shift, seeds) for shift in shifts])]
    suspects = [
        pair
        for pair, (better, worse) in zip(pairwise(shifts), pairwise(leans), strict=True)
        if (better < worse).all()
    ]
    signs = yield from together(
        [meter.compare(balance, [pair], Allowance(4 * ROUND_SEEDS), rng) for pair in suspects]
    )
    if [-1] in signs:
        raise ContradictedError(
            "the oracle repeatedly leans less towards a decision where that decision is better. If "
            "it simulates or trains with a fixed seed, have it use the `seed` that it is given"
        )
