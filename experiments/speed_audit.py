"""How long an audit of CartPole takes from the command line."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import COLOURS, Figure

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TARGET = 120
"""In seconds."""


def checkpoint(path: Path, steps: int) -> None:
    """PPO with the settings that rl-zoo3 tunes for CartPole, without its schedules."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import Logger

    from agentlab.auditing.policies import seeded

    with seeded(0):
        model = PPO(
            "MlpPolicy",
            make_vec_env("CartPole-v1", 8),
            0.001,
            n_steps=32,
            batch_size=256,
            n_epochs=20,
            gamma=0.98,
            gae_lambda=0.8,
            seed=0,
            device="cpu",
        )
        model.set_logger(Logger(None, []))
        model.learn(steps).save(path)


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    rows = []
    with TemporaryDirectory() as folder:
        checkpoint(path := Path(folder, "model.zip"), 0 if quick else 30_000)
        for seed in range(1 if quick else 3):
            out, begun = Path(folder, str(seed)), time.perf_counter()
            if quick:
                agentlab.audit(path, env="CartPole-v1", only="frozen", episodes=2, out=out)
            else:
                line = ["audit", path, "--env", "CartPole-v1", "--seed", seed, "--out", out]
                subprocess.run(
                    [sys.executable, "-m", "agentlab", *map(str, line)],
                    check=True,
                    capture_output=True,
                )
            seconds, report = time.perf_counter() - begun, agentlab.load_run(out).report
            rows.append(
                {
                    "seed": seed,
                    "seconds": round(seconds, 1),
                    "cores": os.cpu_count(),
                    "trainings": report["trainings"],
                    "verdict": report["verdicts"]["with_training"],
                }
            )
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    bars = axes.barh([f"seed {seed}" for seed in table["seed"]], table["seconds"])
    axes.bar_label(bars, [f"{count} trainings" for count in table["trainings"]], padding=3)
    axes.axvline(TARGET, color=COLOURS[1], linestyle="--", label="target")
    axes.set(xlabel="seconds", xlim=(0, 1.25 * max(TARGET, table["seconds"].max())))
    axes.invert_yaxis()
    axes.legend()


def value(table: pd.DataFrame) -> str:
    return (
        f"{table['seconds'].median():.0f} s at the median and {table['seconds'].max():.0f} s at "
        f"most, on {table['cores'].iloc[0]} cores."
    )


FIGURE = Figure(
    title="The speed of an audit",
    claim=f"Auditing PPO on CartPole takes at most {TARGET} s on two cores.",
    source="Ours",
    minutes=4,
    run=run,
    draw=draw,
    value=value,
    size=(6, 2.2),
    long=True,
)
