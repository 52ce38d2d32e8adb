"""The sequential test's error rate and power under early stopping, by simulation."""

from typing import TYPE_CHECKING

import numpy as np

from agentlab.report.figures import Figure
from agentlab.stats import betting
from agentlab.stats.betting import Verdict

from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

MARGIN, LEVEL, MOST_PAIRS = 0.25, 0.05, 1000
EFFECTS = (0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.75, 1)
NOISES = ("all or nothing", "graded")


def _simulate(noise: str, effect: float, runs: int) -> Row:
    """Each arm's probability is 0 or 1, as a DQN's is, or spread about its mean, as a PPO's is."""
    rng = np.random.default_rng([NOISES.index(noise), EFFECTS.index(effect)])
    means = np.clip([(1 + effect) / 2, (1 - effect) / 2], 1e-9, 1 - 1e-9)
    size = (runs, MOST_PAIRS, 2)
    arms = (
        rng.beta(6 * means, 6 - 6 * means, size) if noise == "graded" else rng.random(size) < means
    )
    verdicts, pairs = [], []
    for differences in arms[..., :1].astype(float) - arms[..., 1:]:
        stop, verdict = 0, Verdict.UNDECIDED
        while verdict is Verdict.UNDECIDED and stop < MOST_PAIRS:
            stop = min(stop + 1 + stop // 8, MOST_PAIRS)  # more looks than the engine takes
            verdict = betting.judge(differences[:stop], MARGIN, LEVEL)
        verdicts.append(verdict)
        pairs.append(stop)
    shares = {str(verdict): verdicts.count(verdict) / runs for verdict in Verdict}
    return {"noise": noise, "effect": effect, "runs": runs, **shares, "pairs": np.median(pairs)}


def run(quick: bool) -> pd.DataFrame:
    jobs = [(noise, effect, 5 if quick else 1000) for noise in NOISES for effect in EFFECTS]
    return tabulate(_simulate, jobs, quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, 3, sharex=True)
    for ax, (noise, rows) in zip(axes, table.groupby("noise", sort=False), strict=False):
        for verdict in Verdict:
            ax.plot(rows["effect"], 100 * rows[str(verdict)], "o-", markersize=3, label=verdict)
        ax.axhline(100 * LEVEL, color="C6", linestyle=":", label="level")
        ax.set(title=f"{noise} noise", ylabel="verdicts (%)")
        axes[2].plot(
            rows["effect"],
            rows["pairs"],
            "o-",
            markersize=3,
            label=noise,
            color=f"C{3 + NOISES.index(str(noise))}",
        )
    for ax in axes:
        ax.axvline(MARGIN, color="C6", linestyle="--", linewidth=0.8)
        ax.set_xlabel("true effect (dashed: margin)")
    axes[2].set(title="cost", ylabel="pairs of trainings (median)")
    axes[0].legend(loc="center right")
    axes[2].legend()


def value(table: pd.DataFrame) -> str:
    false_present = table[table["effect"] <= MARGIN]["present"].max()
    false_absent = table[table["effect"] >= MARGIN]["absent"].max()
    return (
        f'At level {LEVEL}, over {table["runs"].min():,} runs a point: a false "present" in at '
        f'most {false_present:.1%}, and a false "absent" in at most {false_absent:.1%}. Power: at '
        f"least {table[table['effect'] >= 0.5]['present'].min():.1%} for an effect of 0.5 or more, "
        f"and {table[table['effect'] == 0]['absent'].min():.1%} for none."
    )


FIGURE = Figure(
    title="Error rate and power of the sequential test",
    claim="Stopping as soon as the answer is clear keeps each wrong verdict under the level.",
    source="Ville's inequality.",
    minutes=0.7,
    run=run,
    draw=draw,
    value=value,
    size=(9, 2.8),
)
