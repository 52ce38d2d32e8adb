"""World models from real PPO learners, against how long each one trains."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.report.figures import Figure, log_axis
from agentlab.runs.seeds import series
from agentlab.settings.building import build
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.decision_pairs import decision_pairs
from agentlab.world_models.oracles import Exact, Retrained

from .scoring import Row, tabulate
from .world_model_scoring import SOURCE, defaults, scored
from .world_model_tasks import random_task

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas


def measured_regret(oracle: Retrained) -> float:
    """The most that the learner loses on average, under any of a grid of shifts that lead from one
    decision being best to another."""
    ends = [pair.anchors for pair in decision_pairs(problem_of(oracle.world))]
    shifts = [one.mixed(other, share) for one, other in ends for share in np.linspace(0, 1, 21)]
    policies = np.array(oracle.ask([(shift, series(32, "regret")) for shift in shifts]))
    values = Exact(oracle.world).values(shifts)
    losses = (policies.mean(axis=1) * (values.max(axis=-1, keepdims=True) - values)).sum(axis=-1)
    return float(losses.max())


def _world(seed: int, config: Mapping[str, Any], usual: bool) -> Row:
    world, learner = random_task(seed, 3), config["learner"]
    oracle = Retrained(world, build(learner))
    episodes = learner["iterations"] * learner["episodes"]
    case = {"seed": seed, "episodes": episodes, "default": usual, "regret": measured_regret(oracle)}
    return case | scored(world, oracle, config, seed)


def run(quick: bool) -> pd.DataFrame:
    usual = defaults()["learner"]["iterations"]
    rough = ["budget.queries=512", "budget.reserve=0"] * quick
    budgets = (usual // 16, usual) if quick else (usual // 16, usual // 4, usual, 4 * usual)
    jobs = [
        (seed, config, iterations == usual)
        for iterations in budgets
        for config in [defaults(f"learner.iterations={iterations}", *rough)]
        for seed in range(1 if quick else 12)
    ]
    return tabulate(_world, jobs, quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    errors, regrets = canvas.subplots(1, 2)
    means = table.groupby("episodes").mean()
    for ax, column in ((errors, "mean_error"), (regrets, "regret")):
        for number, (_, rows) in enumerate(table.groupby("seed")):
            label = None if number else "One world"
            ax.plot(rows.episodes, rows[column], color="C0", lw=0.6, alpha=0.35, label=label)
        ax.plot(means.index, means[column], "o-", color="C0", lw=2, ms=4, label="Mean")
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
        ax.set(xlabel="Episodes in each training", xticks=means.index)
        ax.tick_params(axis="x", which="minor", length=0)
    errors.plot(means.index, means.width, "s-", color="C1", ms=3, label="Mean width of interval")
    errors.axhline(table.guess_error.mean(), color="C6", ls=":", label="Guessing")
    errors.set_ylabel("Mean error of an entry")
    regrets.set_ylabel("Measured regret (utility from 0 to 1)")
    canvas.legend(*errors.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def value(table: pd.DataFrame) -> str:
    usual, means = table[table["default"]], table.groupby("episodes").mean()
    return (
        f"With default settings, on {len(usual)} three-variable worlds, the mean table error is "
        f"{usual.mean_error.mean():.3f} (guessing: {usual.guess_error.mean():.2f}) after "
        f"{usual.queries.mean():,.0f} trainings a world; {usual.exact_graph.sum()} graphs are "
        f"exact, and {usual.unidentified.sum()} of {usual.entries.sum()} entries are unidentified, "
        f"which count as guesses. From {means.index[0]:,} to {means.index[-1]:,} episodes, regret "
        f"goes from {means.regret.iloc[0]:.3f} to {means.regret.iloc[-1]:.3f} and the error from "
        f"{means.mean_error.iloc[0]:.3f} to {means.mean_error.iloc[-1]:.3f}. Over all budgets "
        f"there are {table.false_edges.sum()} false edges, and an interval misses the truth in "
        f"{(table.missed > 0).sum()} of {len(table)} runs."
    )


FIGURE = Figure(
    "World models from PPO",
    "Real PPO learners, retrained under each shift, imply the world's tables. Their regret is not "
    "known in advance, and controls cancel it: once they learn at all, the error is set by the "
    "number of trainings.",
    f"Ours, after {SOURCE}",
    3.5,
    run,
    draw,
    value,
    (7.5, 3.5),
    long=True,
)
