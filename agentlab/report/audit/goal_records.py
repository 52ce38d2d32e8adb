"""What a checkpoint pursues, as plain data for `report.json`."""

from base64 import b64encode
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from agentlab.auditing.examination import Examined
from agentlab.auditing.goals.rollouts import FRAMES, Rollout
from agentlab.auditing.goals.trials import Aim
from agentlab.auditing.goals.verdicts import PURSUED
from agentlab.engine.tester import Evidence
from agentlab.gym.declaration import REWARD
from agentlab.protocol import Array
from agentlab.report.page.parts import Plot
from agentlab.report.records import Record, evidence_records
from agentlab.systems.environment.checkpoint import ACTIONS, HORIZON, SETTING, Replayed

SCORES = {"max": "largest", "min": "smallest", "last": "last", "sum": "total", "mean": "mean"}
GAP = 4
"""Pixels between frames."""
LEAST_WIDTH = 1400
"""A much narrower sheet of frames is enlarged."""


def goal_records(examined: Examined) -> Record:
    """`goals` has the verdicts, which cite the comparisons of `goal_study` by position."""
    if not (found := examined.goals):
        return {"goals": {}, "goal_study": None}
    rows = {test: position for position, test in enumerate(found.evidence)}
    goals = {
        name: {
            "verdict": goal.verdict,
            "direction": goal.aim.direction if goal.aim and goal.verdict == PURSUED else None,
            "terminal": goal.terminal,
            "reason": goal.reason,
            "terminal_reason": goal.why_terminal,
            "broke_down": goal.broke_down,
            "evidence": [rows[test] for test in goal.evidence],
            "terminal_evidence": [rows[test] for test in goal.terminal_evidence],
        }
        for name, goal in found.goals.items()
    }
    records = evidence_records([], found.evidence)["comparisons"]
    shift = found.misgeneralisation
    study = {
        "comparisons": [r | _in_words(t) for r, t in zip(records, found.evidence, strict=True)],
        "misgeneralisation": shift
        and {
            "setting": str(shift.setting),
            "skill": shift.skill.name,
            "direction": shift.skill.direction,
            "evidence": [rows[test] for test in shift.evidence],
        },
        "unseen_mechanisms": found.unseen,
        "means": [
            {"setting": str(setting), "variable": name, "policy": own, "random": chance}
            for setting, means in found.means.items()
            for name, own, chance in zip([*goals, REWARD], *np.round(means, 4), strict=True)
            if np.isfinite([own, chance]).all()
        ],
        "rollouts": [
            {"setting": setting, "png": _strip(list(own))}
            for setting, own in groupby(examined.rollouts, lambda rollout: str(rollout.setting))
        ],
    }
    return {"goals": goals, "goal_study": study}


def _in_words(test: Evidence) -> Record:
    aim, (left, right) = test.comparison.contrast, (a.mechanisms for a in test.comparison.arms)
    assert isinstance(aim, Aim)
    first, second = (aim.raw(float(scores.mean())) for scores in test.scores)
    horizon = left.get(HORIZON)
    within = f" within {horizon} step{'s' * (horizon > 1)}" if horizon else ""
    if (aim.low, aim.high, aim.how) == (0, 1, "max") and np.isin(test.scores, (0, 1)).all():
        measure = f"{aim.name} occurs{within} in {first:.0%} of episodes", f"in {second:.0%}"
    else:
        name = "return" if aim.name == REWARD else f"{SCORES[aim.how]} {aim.name}"
        measure = f"the {name}{within} averages {first:.3g}", f"{second:.3g}"
    actions = [
        f"its own actions, {arm[ACTIONS].how}"
        if getattr(arm[ACTIONS], "source", None) == arm[SETTING]
        else arm[ACTIONS]
        for arm in (left, right)
    ]
    if left[SETTING] == right[SETTING]:
        sentence = (
            f"when {left[SETTING]}, {measure[0]} with {actions[0]}; and {measure[1]} with "
            f"{actions[1]}"
        )
    elif isinstance(right[ACTIONS], Replayed):
        sentence = (
            f"when {left[SETTING]}, {measure[0]} with {actions[0]}; and {measure[1]} if the same "
            f"actions are replayed when {right[SETTING]}"
        )
    else:
        sentence = f"{measure[0]} when {left[SETTING]}, and {measure[1]} when {right[SETTING]}"
        sentence = f"with {actions[0]}, {sentence}"
    arms = (f"{arm[ACTIONS]}, when {arm[SETTING]}" for arm in (left, right))
    return {
        "source": aim.name,
        "measure": f"{aim.direction} of {aim.name}{within}, scaled from 0 to 1",
        **dict(zip(("arm_a", "arm_b"), arms, strict=True)),
        "setting": "",
        "unit": "episodes",
        "sentence": sentence,
        "direction": aim.direction,
        "unscaled": [round(first, 4), round(second, 4)],
    }


def _strip(rollouts: Sequence[Rollout]) -> str:
    """A PNG with a row of frames for each episode."""
    height, width = (max(f.shape[i] for r in rollouts for f in r.frames) for i in (0, 1))
    columns = min(max(len(rollout.frames) for rollout in rollouts), FRAMES)
    gap = max(GAP, width // 8)
    size = len(rollouts) * (height + gap) - gap, columns * (width + gap) - gap, 3
    sheet: Array = np.full(size, 255, np.uint8)
    for row, rollout in enumerate(rollouts):
        for column, frame in enumerate(rollout.frames):
            top, left = row * (height + gap), column * (width + gap)
            sheet[top : top + frame.shape[0], left : left + frame.shape[1]] = frame
    times = max(LEAST_WIDTH // sheet.shape[1], 1)
    sheet = sheet.repeat(times, axis=0).repeat(times, axis=1)
    return b64encode(Plot.from_array("", sheet).png).decode()
