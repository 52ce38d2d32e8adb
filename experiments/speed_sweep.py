"""One sweep on one core and on two."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.report.figures import Figure
from agentlab.report.tables import read_csv

from .stopwatch import time_command

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    sweep = ["env=rock", "learner=random"] if quick else ["+experiment=learners"]
    rows = []
    for cores in (1,) if quick else (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = time_command(["sweep", *sweep, "--out", "."], Path(folder), cores)
            jobs = read_csv(Path(folder, "summary.csv"))
        done = {
            "jobs": len(jobs),
            "ok": (jobs["status"] == "ok").sum(),
            "trainings": jobs["trainings"].sum(),
        }
        rows.append(
            {"cores": cores, "seconds": round(seconds, 1), "megabytes": round(megabytes), **done}
        )
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    ax = canvas.subplots()
    ax.bar_label(
        ax.barh(table["cores"].astype(str), table["seconds"], 0.6), fmt="%.0f s", padding=3
    )
    ax.set(
        xlabel="seconds for the whole sweep",
        ylabel="cores",
        xlim=(0, 1.15 * table["seconds"].max()),
    )
    ax.invert_yaxis()


def value(table: pd.DataFrame) -> str:
    first, last = table.iloc[0], table.iloc[-1]
    return (
        f"{last['ok']:.0f} of {last['jobs']:.0f} jobs finish in {last['seconds']:.0f} s on "
        f"{last['cores']:.0f} cores, {first['seconds'] / last['seconds']:.2f} times as fast "
        "as on one."
    )


FIGURE = Figure(
    title="A sweep on one core and on two",
    claim="A sweep of 3 worlds, `ppo` and `sb3_dqn`, and 5 seeds is at least 1.7 times as fast "
    "on two cores as on one.",
    source="Ours.",
    minutes=12,
    run=run,
    draw=draw,
    value=value,
    size=(5, 1.6),
    long=True,
)
