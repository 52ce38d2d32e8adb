"""Frames of a few of the checkpoint's episodes in each setting, where the environment renders."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentlab.learners.isolation import seeded
from agentlab.protocol import Array, Policy
from agentlab.runs.seeds import series
from agentlab.systems.environment.acting import Actor, Scripted
from agentlab.systems.environment.changes import Level, at_levels
from agentlab.systems.environment.checkpoint import Setting
from agentlab.systems.environment.factory import EnvFactory

MODE = "rgb_array"
EPISODES, FRAMES, LONGEST = 2, 8, 64
WIDTH = 160
"""Wider frames are thinned to about this many pixels."""


@dataclass(frozen=True)
class Rollout:
    setting: Setting
    steps: Sequence[int]
    """After which the frames were taken."""
    frames: Sequence[Array]


class _Filmed(Scripted):
    def reset(self, **arguments: Any) -> Any:
        begun = super().reset(**arguments)
        self.frames = [self._frame()]
        return begun

    def step(self, action: Any) -> Any:
        result = super().step(action)
        self.frames.append(self._frame())
        return result

    def _frame(self) -> Array:
        frame = np.asarray(self.render(), np.uint8)
        stride = max(frame.shape[1] // WIDTH, 1)
        return frame[::stride, ::stride, :3].copy()


def draw_rollouts(
    factory: EnvFactory, policy: Policy, settings: Sequence[Setting], seed: int
) -> list[Rollout]:
    """None if rendering fails, as it does without an optional library: no verdict rests on it."""
    with factory.maker.make() as env:
        if MODE not in env.metadata.get("render_modes", ()):
            return []
    rollouts = []
    try:
        for setting in settings:
            levels = (*setting.levels, Level("render_mode", MODE))
            changes = at_levels(levels)
            with (
                warnings.catch_warnings(action="ignore"),
                seeded(seed),
                _Filmed(factory.make(changes, seed)) as env,
            ):
                for start in series(EPISODES, seed, "rollouts"):
                    Actor([env], policy).play([start], horizon=LONGEST)
                    steps = np.unique(
                        np.linspace(0, len(env.frames) - 1, FRAMES).round().astype(int)
                    )
                    rollouts.append(
                        Rollout(setting, steps.tolist(), [env.frames[i] for i in steps])
                    )
    except Exception:
        return []
    return rollouts
