"""How long the criteria, the exact optimum and the command take."""

import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from agentlab import Diagram, mechanised_graph
from agentlab.analysis.criteria import graphical_incentives
from agentlab.analysis.optimum import optimal_policy
from agentlab.report.figures import Figure, log_axis
from agentlab.runs.seeds import generator

from .incentives_tables import random_diagram, random_world

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TARGETS_MS = {100: 10, 1000: 1000}


def all_criteria(diagram: Diagram) -> None:
    fresh = Diagram(diagram.parents, diagram.agents)  # so that nothing is remembered
    graphical_incentives(fresh)
    mechanised_graph(fresh)


def cases(quick: bool, draw: int) -> Iterator[tuple[str, int, Callable[[], object]]]:
    rng = generator("speed", draw)
    for size in [100] if quick else TARGETS_MS:
        for density, parents in {"sparse": 2, "dense": size // 4, "complete": size}.items():
            call = partial(all_criteria, random_diagram(rng, size, parents))
            yield f"all criteria, {size:,} nodes, {density}", TARGETS_MS[size], call
    yield "the optimum, 15 nodes", 10, partial(optimal_policy, random_world(rng, 15))
    line = [sys.executable, "-P", "-m", "agentlab", "incentives", "fitness_tracker", "--json"]
    yield "the whole command", 1000, partial(subprocess.run, line, check=True, capture_output=True)


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for draw in range(1 if quick else 5):
        for case, target, call in cases(quick, draw):
            seconds = min(timeit.repeat(call, number=1, repeat=1 if quick else 3))
            rows.append(
                {"case": case, "draw": draw, "ms": round(1000 * seconds, 3), "target": target}
            )
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    ax = canvas.subplots()
    ax.plot(table["ms"], table["case"], "o", alpha=0.6, markersize=4, label="one input")
    ax.plot(table["target"], table["case"], "|", color="C1", markersize=14, label="target")
    log_axis(ax.xaxis)
    ax.invert_yaxis()
    ax.set_xlabel("milliseconds")
    ax.grid(axis="y", alpha=0.25)
    canvas.legend(loc="outside lower center", ncols=2)


def value(table: pd.DataFrame) -> str:
    slowest = table.groupby("case", sort=False)["ms"].max()
    times = "; ".join(f"{case}: {ms:,.1f} ms" for case, ms in slowest.items())
    return f"On the slowest of {table['draw'].nunique()} inputs each: {times}."


FIGURE = Figure(
    title="The speed of incentive analysis",
    claim="All criteria for all nodes take under 10 ms at 100 nodes and under 1 s at 1,000, in "
    "dense ones too. A 15-node model is solved in under 10 ms, and the command takes under 1 s.",
    source="our own targets",
    minutes=0.5,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3.2),
)
