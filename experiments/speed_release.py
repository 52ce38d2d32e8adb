"""`discover` beside another release of agentlab, in one run.

Install that release with `pip install --no-deps --target FOLDER`, and name the folder in
AGENTLAB_BASELINE. Without it, only this release is timed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import Figure, log_axis

from .scoring import Row, tabulate
from .stopwatch import releases

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(60_000, 60_004)
SIZES = (3, 30, 100)
IN_PYTHON = """
import sys, time, agentlab
agentlab.discover("mouse")
begun = time.perf_counter()
agentlab.discover(sys.argv[1], seed=int(sys.argv[2]))
print(time.perf_counter() - begun)
"""


def _timed(size: int, seed: int, installed: dict[str, str]) -> list[Row]:
    """Three variables are the mouse. Larger games have long paths in every other seed."""
    with tempfile.TemporaryDirectory() as folder:
        world = "mouse"
        if size > 3:
            game = agentlab.random_game(seed, size, agents=3, reach=6 if seed % 2 else None)
            agentlab.write_world(game.world, world := str(Path(folder, "game.yaml")))

        def python(path: str, *arguments: str) -> bytes:
            environment = os.environ | ({"PYTHONPATH": path} if path else {})
            return subprocess.check_output(
                [sys.executable, *arguments], cwd=folder, env=environment, stderr=subprocess.DEVNULL
            )

        rows = []
        for release, path in installed.items():
            begun = time.perf_counter()
            python(path, "-m", "agentlab", "discover", world, f"seed={seed}")
            seconds = {"command": time.perf_counter() - begun}
            seconds["Python"] = float(python(path, "-c", IN_PYTHON, world, str(seed)))
            base = {"variables": size, "seed": seed, "release": release}
            rows += [{**base, "through": k, "seconds": round(s, 3)} for k, s in seconds.items()]
    return rows


def run(quick: bool) -> pd.DataFrame:
    jobs = [(size, seed, releases(quick)) for size in SIZES for seed in SEEDS]
    return tabulate(_timed, jobs[:1] if quick else jobs, True)


def _means(table: pd.DataFrame) -> pd.DataFrame:
    return table.pivot_table("seconds", ["through", "variables"], "release", aggfunc="mean")


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    means = _means(table)
    for axes, through in zip(
        canvas.subplots(1, 2, sharey=True), ("command", "Python"), strict=True
    ):
        for release, seconds in means.loc[through].items():
            axes.plot(seconds.index, seconds, "o-", label=f"{release} release")
        log_axis(axes.xaxis)
        log_axis(axes.yaxis)
        axes.set(title=f"Through {through}", xlabel="variables", xticks=SIZES)
    canvas.axes[0].set_ylabel("seconds, mean of the seeds")
    canvas.axes[0].legend()


def value(table: pd.DataFrame) -> str:
    parts = []
    for (through, size), row in zip(
        (means := _means(table)).index, means.to_dict("records"), strict=True
    ):
        ratio = f" ({row['this'] / row['baseline']:.2f} times)" if "baseline" in row else ""
        parts.append(f"{through}, {size} variables: {row['this']:.2f} s{ratio}")
    return "; ".join(parts) + "."


FIGURE = Figure(
    title="Discovery beside another release",
    claim="`discover` with `ppo` takes at most 1.5 times as long as in release 0.1.0 (commit "
    "a443ef4), which searched far fewer settings.",
    source="Ours. The performance page says how to install the baseline.",
    minutes=8,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3),
    long=True,
)
