"""When a system gets more training, and when it has had enough for silence to mean something."""

from collections.abc import Iterable

import numpy as np

from agentlab.engine.findings import Response
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison, Evidence, Tester
from agentlab.stats import signs
from agentlab.stats.betting import Verdict

STEP = 4
MOVING = 2.5
"""A sign score above this counts as movement. That can only make a verdict undecided, so it needs
no share of alpha."""
MORE_TRAINING = "give the learner more training, or raise budget.max_effort"


def schedule(factor: int, most: int) -> list[int]:
    """Budget multipliers that grow by `factor` from 1, and end at `most`."""
    return [1] if most <= 1 else [*(m for i in range(32) if (m := factor**i) < most), most]


def longer(tester: Tester, comparison: Comparison) -> Comparison | None:
    """The same comparison with `STEP` times the training, or with as much as there can be."""
    more = [m for m in tester.multipliers if m > comparison.multiplier]
    enough = (m for m in more if m >= STEP * comparison.multiplier)
    return comparison.trained(next(enough, more[-1])) if more else None


def look_for(
    response: Response,
    tester: Tester,
    comparisons: Iterable[Comparison],
    *,
    patient: bool = False,
    lasting: bool = False,
) -> Plan[Response]:
    """Test `comparisons` in turn until one is a witness, and note each in `response`.

    If `patient`, a faint or unclear response gets more training, and is undecided if it stays
    faint: a slow learner must not pass for one that does not care. If `lasting`, a response counts
    only as a reversal, or if more training does not shrink it: one arm may be quicker to learn.
    """
    for comparison in comparisons:
        evidence = yield from tester.judge(comparison)
        while (patient and evidence.faint) or (
            (patient or lasting) and evidence.verdict is Verdict.UNDECIDED
        ):
            if not (retry := longer(tester, evidence.comparison)):
                break
            evidence = yield from tester.judge(retry)
        if patient and evidence.faint:
            slow = f"it responds, but only by {evidence.effect:.2f}, as a slow learner would"
            response.note(evidence, f"{slow}: {MORE_TRAINING}")
        elif lasting and evidence.verdict is Verdict.PRESENT:
            yield from _confirm(response, tester, evidence)
        else:
            response.note(evidence)
        if response.witness:
            break
    return response


def _confirm(response: Response, tester: Tester, first: Evidence) -> Plan[None]:
    latest = first
    while latest.verdict is not Verdict.ABSENT and not (
        latest.verdict is Verdict.PRESENT and latest.reversal
    ):
        if not (retry := longer(tester, latest.comparison)):
            response.note(
                latest,
                f"it responds by {first.effect:.2f} without a reversal, and could not be trained "
                "long enough to tell that from a difference in learning speed",
            )
            return
        earlier, latest = latest, (yield from tester.judge(retry))
        if latest.verdict is Verdict.PRESENT and latest.effect > earlier.effect - tester.margin / 4:
            break
    if latest.verdict is Verdict.ABSENT:
        response.learning_speed = first
    response.note(latest)


def unmoved(evidence: Evidence) -> bool:
    """Whether a test shows no difference at all, beyond noise that the arms do not share."""
    paired = evidence.differences.T
    unpaired = (evidence.scores[0] - np.roll(evidence.scores[1], 1, axis=0)).T
    # Runs that plainly share their noise, yet differ now and then, have begun to move.
    slips = 0 < np.count_nonzero(paired) < np.count_nonzero(unpaired) / 4
    quiet = signs.scores(paired).max() < MOVING
    return evidence.verdict is Verdict.ABSENT and bool(quiet) and not slips
