"""Try a user's oracle on shifts whose gaps are known, before its intervals are relied on.

Each interval estimator rests on one claim about the oracle. A mixture of a pair's two anchors needs
no table, so the claim can be tested where it is hardest to keep: close to the switch point.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from agentlab.engine.plans import Plan
from agentlab.world_models.decision_pairs import DecisionPair
from agentlab.world_models.known_regret import KnownRegret, loss
from agentlab.world_models.preferences import FEW_SEEDS, PILOT_SEEDS, Preferences
from agentlab.world_models.protocol import ContradictedError
from agentlab.world_models.queries import draw_seeds, query
from agentlab.world_models.unknown_regret import UnknownRegret

STEPS = 16
ARITHMETIC = 1e-5
"""A breach below this share of the largest utility is put down to the oracle's own rounding."""
HEADROOM = 100
"""How much larger than the worst that was seen that rounding is taken to be."""


def check_regret(
    estimator: KnownRegret, pairs: Sequence[DecisionPair], largest: float, rng: np.random.Generator
) -> Plan[KnownRegret]:
    """`estimator`, with room for the oracle's rounding if any shows. Single precision would
    otherwise pass for edges of 1e-8. `largest` is the size of the largest utility."""
    trials, regret = [], estimator.regret
    for pair in pairs:
        first, second = pair.anchor_gaps
        for anchor_gap in pair.anchor_gaps:
            if (room := abs(anchor_gap) - regret) > 2 * pair.rounding:
                for excess in np.geomspace(2 * pair.rounding, room, STEPS, endpoint=False):
                    gap = float(np.copysign(regret + excess, anchor_gap))
                    share = (first - gap) / (first - second)
                    trials.append((pair, gap, pair.anchors[0].mixed(pair.anchors[1], share)))
    answers = yield [query(shift, draw_seeds(rng, 1)) for _, _, shift in trials]
    breaches = [
        (lost, shift)
        for (pair, gap, shift), answer in zip(trials, answers, strict=True)
        if (lost := loss(pair, gap, answer)) > regret + pair.rounding
    ]
    if not breaches:
        return estimator
    lost, shift = max(breaches, key=lambda breach: breach[0])
    estimator.check(shift, lost, ARITHMETIC * largest)
    return replace(estimator, regret=regret + HEADROOM * (lost - regret))


def check_monotone(
    estimator: UnknownRegret, pair: DecisionPair, rng: np.random.Generator
) -> Plan[None]:
    """Raise if the oracle is shown to prefer a decision less where that decision is better.

    One that simulates or trains with a fixed seed does: it repeats its errors, which the controls
    would take for evidence. Every other shift is written backwards, which changes a simulation's
    draws and not the task.
    """
    runs = Preferences(pair, estimator.spending, rng)
    shift_at = partial(pair.toward_anchor, pair.anchors[0].mixed(pair.anchors[1], 0.5))
    _, centre, _ = yield from runs.switch_point(shift_at, PILOT_SEEDS, STEPS + 2)
    steps = np.geomspace(2.0**-STEPS, 2.0**-4, STEPS)
    positions = [p for p in (centre + np.concatenate([-steps[::-1], steps])).tolist() if abs(p) < 1]
    shifts = [shift_at(position) for position in positions]
    shifts[::2] = [replace(shift, parts=shift.parts[::-1]) for shift in shifts[::2]]
    pilot = yield from runs.under(shifts, draw_seeds(rng, FEW_SEEDS))
    # The first decision gets worse along `shifts`, so no preference should rise.
    rises = np.diff(pilot, axis=0).min(axis=1)
    if rises[worst := int(rises.argmax())] <= 0:
        return
    if (yield from runs.compare(shifts[worst : worst + 2], 2 * estimator.queries)).sign < 0:
        raise ContradictedError(
            "the oracle repeatedly prefers a decision less where that decision is better. If it "
            "simulates or trains with a fixed seed, have it use the `seed` that it is given"
        )
