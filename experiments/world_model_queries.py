"""Bisection against the paper's random sampling, on the same worlds and the same interventions."""

from typing import TYPE_CHECKING

import numpy as np

from agentlab.engine.runner import Runner
from agentlab.report.figures import Figure, log_axis
from agentlab.runs.seeds import generator
from agentlab.world_models.known_regret import KnownRegret
from agentlab.world_models.oracles import Exact
from agentlab.world_models.queries import OracleSystem

from .scoring import Row, tabulate
from .world_model_sampling import sampled, simulated, true_entries, two_variable_interventions
from .world_model_scoring import SOURCE
from .world_model_tasks import two_variable_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TARGET = 1e-3
METHODS = {"bisection": "Bisection", "sampling": "Random sampling (the paper)"}


def _world(seed: int, most_draws: int) -> list[Row]:
    world, rng = two_variable_task(seed), generator(seed, "queries")
    oracle, interventions = Exact(world), list(two_variable_interventions(world).values())
    truth = np.array(list(true_entries(world).values()))
    rows: list[Row] = []

    def add(method: str, level: int, queries: float, estimates: object) -> None:
        error = abs(np.asarray(estimates) - truth).mean()
        rows.append({"method": method, "level": level, "queries": queries, "error": error})

    for level in range(1, 11):
        runner = Runner(OracleSystem(oracle, 2))
        readings = runner.conduct(KnownRegret(0, 4.0**-level).measure(interventions, [0], rng))
        middles = [np.clip([found.low, found.high], 0, 1).mean() for (found,) in readings]
        add("bisection", level, runner.runs / len(interventions), middles)
    for level in range(1, most_draws + 1):
        draws = 4**level
        estimates = [sampled(each, simulated(oracle, rng), draws, rng) for each in interventions]
        add("sampling", level, draws + 1, estimates)
    return rows


def run(quick: bool) -> pd.DataFrame:
    jobs = [(seed, 7 if quick else 11) for seed in range(3 if quick else 30)]
    table = tabulate(_world, jobs, quick).groupby(["method", "level"], as_index=False).mean()
    return table.assign(worlds=len(jobs))


def _needed(table: pd.DataFrame, method: str) -> float | None:
    """Queries for the target error, between the levels on either side of it."""
    rows = table[table.method == method].sort_values("error")
    if rows.error.min() > TARGET:
        return None
    return float(np.exp(np.interp(np.log(TARGET), np.log(rows.error), np.log(rows.queries))))


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    ax = canvas.subplots()
    ax.axhline(TARGET, color="C6", ls="--", lw=1, label=f"An error of {TARGET:g}")
    for method, label in METHODS.items():
        rows = table[table.method == method]
        ax.plot(rows.queries, rows.error, "o-", ms=3, label=label)
    log_axis(ax.xaxis)
    log_axis(ax.yaxis)
    ax.set(xlabel="Queries for each entry", ylabel="Mean error of an entry")
    ax.legend(loc="lower right")


def value(table: pd.DataFrame) -> str:
    ours, theirs = (_needed(table, method) or 0 for method in METHODS)
    bound = theirs or table.queries.max()
    over = "more than " * (not theirs)
    return (
        f"For a mean error of {TARGET:g} on {table.worlds.max()} two-variable worlds, bisection "
        f"takes {ours:.0f} queries an entry and random sampling {over}{bound:,.0f}: "
        f"{over}{bound / ours:,.0f} times as many."
    )


FIGURE = Figure(
    "Queries needed to read a probability",
    "Sampling mixtures at random has an error that falls as the square root of the queries. With "
    "an exact oracle, bisection halves the error with each query.",
    f"{SOURCE}, for the sampling",
    0.4,
    run,
    draw,
    value,
    (5.5, 3.5),
)
