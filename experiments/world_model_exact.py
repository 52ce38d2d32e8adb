"""World models from an exact oracle, on random worlds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.report.figures import Figure, log_axis
from agentlab.world_models.oracles import Exact

from .scoring import Row, share, tabulate
from .world_model_scoring import SOURCE, defaults, scored
from .world_model_tasks import random_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas


def _world(seed: int, config: Mapping[str, Any]) -> Row:
    chance = 2 + seed % 5
    world = random_task(seed, chance)
    return {"seed": seed, "variables": chance} | scored(world, Exact(world), config, seed)


def run(quick: bool) -> pd.DataFrame:
    config = defaults()
    return tabulate(_world, [(seed, config) for seed in range(5 if quick else 200)], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    errors, queries = canvas.subplots(1, 2)
    x = table.variables + np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
    for exact, label in ((True, "graph exact"), (False, "graph not exact")):
        if (rows := table.exact_graph == exact).any():
            style: Any = {"s": 8, "color": "C0" if exact else "C1", "alpha": 0.6, "lw": 0}
            errors.scatter(
                x[rows], table.worst_error[rows], label=f"{label} ({rows.sum()})", **style
            )
            queries.scatter(x[rows], table.queries[rows], **style)
    errors.axhline(1e-6, color="C6", ls="--", lw=1, label="target")
    errors.legend(loc="center left", markerscale=1.5)
    for ax, label in ((errors, "Largest error of any entry"), (queries, "Queries")):
        log_axis(ax.yaxis)
        ax.set(xlabel="Chance variables", ylabel=label, xticks=sorted(set(table.variables)))


def value(table: pd.DataFrame) -> str:
    return (
        f"The graph is exact in {share(table.exact_graph)} worlds. The largest error of any of "
        f"their {table.entries.sum():,} entries is {table.worst_error.max():.1e}, and "
        f"{table.missed.sum()} lie outside their intervals."
    )


FIGURE = Figure(
    "World models from an exact oracle",
    "An optimal policy oracle identifies the graph and the tables of the utility's ancestors, in "
    "almost all worlds. Here, worlds of 2 to 6 chance variables with 2 or 3 values.",
    f"{SOURCE}, Theorem 1",
    0.3,
    run,
    draw,
    value,
    (7, 3),
)
