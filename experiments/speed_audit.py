"""Whole audits through the command, beside another release of agentlab, in one run.

AGENTLAB_BASELINE names that release's folder, and AGENTLAB_DATA one that holds rl-zoo3's trained
agents under `policies/`. What is not named is left out.
"""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from agentlab.report.figures import Figure, log_axis
from agentlab.runs.folder import REPORT

from .multi_step_settings import DEFAULT_CARTPOLE
from .scoring import Row, tabulate
from .stopwatch import releases, time_command

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEED, DEFAULT_STEPS = 80_000, 30_000
ZOO = {
    "CartPole, zoo PPO": ("ppo/CartPole-v1_1",),
    "Acrobot, zoo PPO": ("ppo/Acrobot-v1_1", "edges=reward"),
    "Pendulum, zoo A2C": ("a2c/Pendulum-v1_1", "edges=reward"),
}


def _timed(case: str, arguments: Sequence[str], release: str, path: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        line = ["audit", *arguments, f"seed={SEED}", "--out", "run"]
        seconds, megabytes = time_command(line, Path(folder), release=path)
        report = json.loads(Path(folder, "run", REPORT).read_bytes())
    measured = {"seconds": round(seconds, 1), "megabytes": round(megabytes)}
    verdicts = {"trainings": report["trainings"], **report["verdicts"]}
    return {"case": case, "release": release, **measured, **verdicts}


def run(quick: bool) -> pd.DataFrame:
    from agentlab.learners.isolation import seeded

    with tempfile.TemporaryDirectory() as folder:
        with seeded(0):
            model = DEFAULT_CARTPOLE.model(0).learn(0 if quick else DEFAULT_STEPS)
        model.save(path := Path(folder, "default.zip"))
        cases = {"CartPole, default PPO": [str(path), "env=CartPole-v1", *["only=frozen"] * quick]}
        if not quick and (data := os.environ.get("AGENTLAB_DATA")):
            zoo = Path(data, "policies").resolve()
            cases |= {case: [str(zoo / run), *rest] for case, (run, *rest) in ZOO.items()}
        jobs = [(*case, *release) for case in cases.items() for release in releases(quick).items()]
        return tabulate(_timed, jobs, alone=True)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    times, memory = canvas.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    cases = list(table["case"].unique())
    for shift, (release, rows) in enumerate(table.groupby("release", sort=False)):
        place = np.arange(len(cases)) + 0.38 * (shift - 0.5)
        bars = times.barh(place, rows["seconds"], 0.35, label=f"{release} release")
        times.bar_label(bars, fmt="%.0f", padding=2)
        memory.bar_label(memory.barh(place, rows["megabytes"], 0.35), fmt="%.0f", padding=2)
    log_axis(times.xaxis)
    times.set_yticks(range(len(cases)), cases)
    times.set(xlabel="seconds on two cores", xlim=(1, 2 * table["seconds"].max()))
    times.invert_yaxis()
    memory.set(xlabel="peak MB", xlim=(0, 1.25 * table["megabytes"].max()))
    canvas.legend(loc="outside upper center", ncols=2)


def value(table: pd.DataFrame) -> str:
    parts = []
    for case, rows in table.groupby("case", sort=False):
        ours, *baseline = rows["seconds"]
        ratio = f" ({baseline[0] / ours:.1f} times as fast)" if baseline else ""
        parts.append(f"{case!s}: {ours:.0f} s{ratio}")
    agree = table.groupby("case")[["frozen", "with_training"]].nunique().max(axis=1) == 1
    most = table.loc[table["release"] == "this", "megabytes"].max()
    compared = table["release"].nunique() > 1
    verdicts = f" The releases' verdicts agree in {agree.sum()} of {len(agree)}." * compared
    return f"{'; '.join(parts)}. None needs more than {most:,} MB.{verdicts}"


FIGURE = Figure(
    title="Audits beside another release",
    claim="The target is a whole audit 8 times as fast as in release 0.1.0 (commit a443ef4) for a "
    "default PPO on CartPole, and 4 times for rl-zoo3's policies, in under 2 GB. Acrobot and "
    "Pendulum test the reward's edge alone.",
    source="Our targets. The performance page says how to install the baseline.",
    minutes=15,
    run=run,
    draw=draw,
    value=value,
    size=(8, 3.2),
    long=True,
)
