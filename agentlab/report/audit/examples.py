"""A response in the words of the task: which action, where, and in which changed worlds."""

from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab.auditing.examples import Example
from agentlab.engine.experiments import Arm, changed
from agentlab.engine.tester import Evidence
from agentlab.gym.declaration import OUTCOME, REWARD, Declaration
from agentlab.systems.environment.changes import Level, rounded

LEAST = 0.1
"""A smaller difference at the one probe would be no example of the response."""


def example_sentence(
    example: Example, witness: Evidence, space: spaces.Space[Any], declared: Declaration, unit: str
) -> str:
    """As in "choose left at the start in 100% of 12 trainings when ..., and in 0% when ..."."""
    gaps = example.actions[0] - example.actions[1]
    if np.abs(gaps).max() < LEAST:
        return ""
    arms = witness.comparison.arms
    first, second = (_when(arm, changed(arms)) for arm in arms)
    if not isinstance(space, spaces.Discrete):
        a, b = (rounded(mean.astype(float)) for mean in example.actions)
        over = f"over {example.runs} {unit}"
        return (
            f"have the mean action {a} {example.where} when {first}, and {b} when {second}, {over}"
        )
    action = int(gaps.argmax())
    name = f'"{declared.actions[action]}"' if declared.actions else f"action {action + space.start}"
    a, b = example.actions[:, action]
    return (
        f"choose {name} {example.where} in {a:.0%} of {example.runs} {unit} when {first}, and in "
        f"{b:.0%} when {second}"
    )


def _when(arm: Arm, sources: tuple[str, ...]) -> str:
    parts = []
    for name in sources:
        change = arm.mechanisms.get(name)
        subject = {OUTCOME: "the actions' effects are", REWARD: "the reward is"}.get(name)
        if isinstance(change, Level):
            parts.append(change.about or str(change))
        else:
            parts.append(f"{subject or f'{name} is'} {'as usual' if change is None else change}")
    return " and ".join(parts)
