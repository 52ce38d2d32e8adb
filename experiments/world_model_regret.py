"""The paper's figure: errors against regret, on random worlds of two binary variables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.model.shifts import Shift
from agentlab.report.figures import Figure, log_axis
from agentlab.runs.seeds import generator
from agentlab.world_models.oracles import Exact, Noisy, Sluggish

from .scoring import Row, tabulate
from .world_model_sampling import sampled, simulated, true_entries, two_variable_interventions
from .world_model_scoring import SOURCE, defaults, scored
from .world_model_tasks import two_variable_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

REGRETS = (0.001, 0.01, 0.03, 0.1, 0.3, 1.0)
"""As shares of the gap between the decisions in the unshifted world."""
DRAWS = 10_000
ORACLES = {"noisy": Noisy, "sluggish": Sluggish}
LINES = {
    ("paper", "noisy"): ("The paper's method and agent", "C0", "-"),
    ("paper", "sluggish"): ("The paper's method, slow to switch", "C0", "--"),
    ("intervals", "noisy"): ("Intervals, the paper's agent", "C1", "-"),
    ("intervals", "sluggish"): ("Intervals, slow to switch", "C1", "--"),
}


def _world(seed: int, config: Mapping[str, Any]) -> list[Row]:
    world, rng = two_variable_task(seed), generator(seed, "regret")
    interventions, truth = two_variable_interventions(world), true_entries(world)
    gap = float(np.ptp(Exact(world).values([Shift()])))
    rows = []
    for regret in REGRETS:
        for name, kind in ORACLES.items():
            oracle = kind(world, regret * gap)
            found = {
                k: sampled(i, simulated(oracle, rng), DRAWS, rng) for k, i in interventions.items()
            }
            # One edge is known to exist, so it is pointed at whichever variable moves more.
            effect = max("XY", key=lambda v: abs(found[v, 0] - found[v, 1]) + 1e-12 * rng.random())
            right = bool(world.variables[effect].parents)
            errors = [abs(found[key] - truth[key]) for key in truth]
            paper = {"exact_graph": right, "false_edges": not right, "mean_error": np.mean(errors)}
            case = {"regret": regret, "oracle": name}
            rows.append({"method": "paper", **case, **paper})
            rows.append({"method": "intervals", **case, **scored(world, oracle, config, seed)})
    return rows


def run(quick: bool) -> pd.DataFrame:
    config = defaults()
    rows = tabulate(_world, [(seed, config) for seed in range(6 if quick else 1000)], quick)
    groups = rows.astype({"false_edges": int}).groupby(["method", "oracle", "regret"])
    table = groups.agg(
        worlds=("exact_graph", "size"),
        exact_graphs=("exact_graph", "sum"),
        false_edges=("false_edges", "sum"),
        entries=("entries", "sum"),
        missed=("missed", "sum"),
        mean_error=("mean_error", "mean"),
        median_error=("mean_error", "median"),
        median_width=("width", "median"),
    )
    return table.reset_index().assign(guess_error=rows.guess_error.mean())


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    graphs, errors = canvas.subplots(1, 2)
    for (method, oracle), (label, colour, dashes) in LINES.items():
        rows = table[(table.method == method) & (table.oracle == oracle)]
        style: Any = {"color": colour, "ls": dashes, "marker": "o", "ms": 3}
        graphs.plot(rows.regret, 100 - 100 * rows.exact_graphs / rows.worlds, label=label, **style)
        errors.plot(rows.regret, rows.mean_error, **style)
    graphs.axhline(50, color="C6", ls=":", label="Guessing")
    errors.axhline(table.guess_error.mean(), color="C6", ls=":")
    graphs.plot(0.3, 10, "*", color="k", ms=8, label="Reported in the paper")
    graphs.set(ylabel="Graphs wrong or left undecided (%)", ylim=(0, None))
    errors.set(ylabel="Mean error of an entry")
    for axis in (graphs.xaxis, errors.xaxis, errors.yaxis):
        log_axis(axis)
    for ax in (graphs, errors):
        ax.set_xlabel("Regret bound / unshifted gap between decisions")
    canvas.legend(loc="outside lower center", ncols=3, fontsize=8)


def value(table: pd.DataFrame) -> str:
    rows = table.set_index(["method", "oracle", "regret"])
    right = (rows.exact_graphs / rows.worlds).to_dict()
    ours = table[table.method == "intervals"]
    small = ours[(ours.oracle == "sluggish") & (ours.regret <= 0.03)]
    slope = np.polyfit(np.log(small.regret), np.log(small.median_error), 1)[0]
    return (
        f"At regret 0.3, on {table.worlds.max():,} worlds, the paper's method ({DRAWS:,} queries "
        "an entry) gets "
        f"{right['paper', 'noisy', 0.3]:.1%} of graphs right with the paper's agent, and "
        f"{right['paper', 'sluggish', 0.3]:.1%} with one that is slow to switch; the rest are "
        f"wrong. With almost no regret it gets {right['paper', 'noisy', REGRETS[0]]:.1%}, as "
        "sampling adds noise of its own. At regret 0.3, intervals establish "
        f"{right['intervals', 'noisy', 0.3]:.1%} and "
        f"{right['intervals', 'sluggish', 0.3]:.1%}, and leave the rest undecided: over all "
        f"regrets they give {ours.false_edges.sum()} false edges, and miss "
        f"{ours.missed.sum():.0f} of {ours.entries.sum():,.0f} entries. Up to regret 0.03, the "
        f"median error with the slow agent grows as regret to the power {slope:.2f}."
    )


FIGURE = Figure(
    "World models from agents with regret",
    "At a normalised regret of 0.3, about 90% of two-variable graphs are recovered, and the error "
    "of the tables grows linearly in small regret.",
    f"{SOURCE}, Theorem 2 and its simulation",
    1.5,
    run,
    draw,
    value,
    (7.5, 3.7),
)
