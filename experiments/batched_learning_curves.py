"""Does the batched learner learn as Stable-Baselines3 does, on tasks of many steps?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from scipy import stats

from agentlab.report.figures import COLOURS, Figure

from .multi_step_settings import PPO_PENDULUM, ZOO_ACROBOT, ZOO_CARTPOLE, ZOO_PENDULUM, Settings
from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

OURS, THEIRS = "batched learner", "Stable-Baselines3"
SEEDS, POINTS = range(70_000, 70_020), 8
CASES = {
    "CartPole, PPO": (ZOO_CARTPOLE, 16_384),
    "Acrobot, PPO": (ZOO_ACROBOT, 65_536),
    "Pendulum, PPO": (PPO_PENDULUM, 49_152),
    "Pendulum, A2C": (ZOO_PENDULUM, 64_000),
}


class _Recorded(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Notes each episode's return, and the step of this copy at which it ended."""

    def __init__(self, settings: Settings, episodes: list[tuple[int, float]]) -> None:
        super().__init__(settings.make_env())
        self._episodes, self._steps, self._return = episodes, 0, 0.0

    def step(self, action: Any) -> Any:
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self._steps, self._return = self._steps + 1, self._return + float(reward)
        if terminated or truncated:
            self._episodes.append((self._steps, self._return))
            self._return = 0.0
        return result


def _curves(case: str, trainer: str, seeds: Sequence[int], steps: int) -> list[Row]:
    from agentlab.learners.isolation import seeded
    from agentlab.policies.batching import learner_like

    settings = CASES[case][0]
    records: list[list[tuple[int, float]]] = [[] for _ in seeds]
    with seeded(0):
        if trainer == OURS:
            envs = [[_Recorded(settings, r) for _ in range(settings.copies)] for r in records]
            learner_like(settings.model(0)).train(envs, steps, seeds)
        else:
            for seed, record in zip(seeds, records, strict=True):
                # It seeds its copies with the next few numbers, which no other run may share.
                settings.model(100 * seed, lambda r=record: _Recorded(settings, r)).learn(steps)
    rows = []
    for seed, record in zip(seeds, records, strict=True):
        ends, returns = np.array(record).T
        parts = np.ceil(ends * settings.copies / steps * POINTS)
        for part in np.unique(parts):
            place = {"case": case, "trainer": trainer, "seed": seed, "steps": part * steps / POINTS}
            rows.append(place | {"return": round(float(returns[parts == part].mean()), 2)})
    return rows


def run(quick: bool) -> pd.DataFrame:
    if quick:
        return tabulate(
            _curves, [("CartPole, PPO", t, SEEDS[:2], 512) for t in (OURS, THEIRS)], True
        )
    halves = SEEDS[:10], SEEDS[10:]
    jobs = [
        (c, t, s, steps) for c, (_, steps) in CASES.items() for t in (OURS, THEIRS) for s in halves
    ]
    return tabulate(_curves, jobs, False)


def _bands(table: pd.DataFrame) -> pd.DataFrame:
    """The mean over seeds, and its 95% t-interval."""
    bands = table.groupby(["case", "trainer", "steps"])["return"].agg(["mean", "sem", "count"])
    half = (bands["sem"] * stats.t.ppf(0.975, bands["count"] - 1)).fillna(np.inf)
    return bands.assign(low=bands["mean"] - half, high=bands["mean"] + half)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    bands, cases = _bands(table), table["case"].unique()
    for axes, case in zip(canvas.subplots(1, len(cases), squeeze=False)[0], cases, strict=True):
        for trainer, colour in zip((OURS, THEIRS), COLOURS, strict=False):
            band = bands.xs((case, trainer))
            steps = band.index / 1000
            axes.plot(steps, band["mean"], color=colour, label=trainer)
            axes.fill_between(steps, band["low"], band["high"], color=colour, alpha=0.2, lw=0)
        axes.set(title=case, xlabel="thousands of steps")
    canvas.axes[0].set_ylabel("return in training, with its 95% interval")
    canvas.legend(*canvas.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)


def value(table: pd.DataFrame) -> str:
    bands = _bands(table)
    ours, theirs = (bands.xs(trainer, level="trainer") for trainer in (OURS, THEIRS))
    ours, theirs = ours.align(theirs, join="inner")
    overlap = (ours["low"] <= theirs["high"]) & (theirs["low"] <= ours["high"])
    last = [side["mean"].groupby("case").last() for side in (ours, theirs)]
    ends = "; ".join(f"{c} {last[0][c]:.0f} and {last[1][c]:.0f}" for c in table["case"].unique())
    return (
        f"Over {table['seed'].nunique()} seeds, the intervals overlap at {overlap.sum()} of "
        f"{len(overlap)} points. Final returns, ours and theirs: {ends}."
    )


FIGURE = Figure(
    title="Learning curves of the batched learner",
    claim="With rl-zoo3's settings, a population learns as Stable-Baselines3 does.",
    source="Ours.",
    minutes=6,
    run=run,
    draw=draw,
    value=value,
    size=(10, 3.3),
    long=True,
)
