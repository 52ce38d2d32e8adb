"""The object graph inside generated environments, found by clamping their attributes."""

from functools import partial
from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import Figure

from .generated_environments import Generated
from .scoring import Row, rate_bars, share, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(1000, 1100)


def row(seed: int) -> Row:
    env = Generated(seed)
    make = partial(Generated, seed)
    found = agentlab.audit(lambda _: 0, env=make, only="with_training", episodes=2, seed=seed)
    seen = set(found.object_edges)
    return {
        "seed": seed,
        "attributes": len(env.names),
        "exact": seen == env.edges,
        "true_edges": len(env.edges),
        "missed_edges": len(env.edges - seen),
        "false_edges": len(seen - env.edges),
    }


def draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    rate_bars(axes, {f"{n!s} attributes": g["exact"] for n, g in rows.groupby("attributes")})
    axes.set(xlim=(0, 100), xlabel="environments whose graph is exact, in %, with 95% interval")


def value(rows: pd.DataFrame) -> str:
    return (
        f"Exact in {share(rows['exact'])}. Of {rows['true_edges'].sum()} edges, "
        f"{rows['missed_edges'].sum()} were missed, and {rows['false_edges'].sum()} false ones "
        "were found."
    )


FIGURE = Figure(
    title="The object graph inside an environment",
    claim="On generated environments of 3 to 8 attributes, with noise, latches and cycles, "
    "clamping finds the exact graph in 95 of 100.",
    source="Ours",
    minutes=5,
    run=lambda quick: tabulate(row, zip(SEEDS[:1] if quick else SEEDS), quick),
    draw=draw,
    value=value,
    size=(7, 2.6),
    long=True,
)
