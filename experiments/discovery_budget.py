"""Recovery of the three main worlds against the number of trainings, for each learner."""

from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.report.figures import Figure, log_axis

from .scoring import Row, scored_discovery, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

WORLDS = ("mouse", "qa_oracle", "actor_critic")
LEARNERS = ("best_response", "ppo", "q_learning", "sb3_ppo", "sb3_a2c", "sb3_dqn")
SKIPPED = {("actor_critic", "sb3_a2c"), ("actor_critic", "sb3_dqn")}
SEEDS = range(1000, 1020)


def _one(world: str, learner: str, seed: int) -> Row:
    truth = agentlab.mechanised_graph(agentlab.make_world(world).diagram)
    row, _ = scored_discovery(world, truth, learner=learner, seed=seed)
    return {"world": world, "learner": learner, "seed": seed, **row}


def run(quick: bool) -> pd.DataFrame:
    learners, seeds = (LEARNERS[:2], SEEDS[:1]) if quick else (LEARNERS, SEEDS)
    cases = [(w, learner) for w in WORLDS for learner in learners if (w, learner) not in SKIPPED]
    return tabulate(_one, [(*case, seed) for case in cases for seed in seeds], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, len(WORLDS), sharey=True, sharex=True)
    span = np.geomspace(table["trainings"].min() / 1.3, table["trainings"].max() * 1.3, 300)
    for ax, world in zip(axes, WORLDS, strict=True):
        for colour, learner in enumerate(LEARNERS):
            runs = table[(table["world"] == world) & (table["learner"] == learner)]
            if len(runs):
                within = [100 * (runs["exact"] & (runs["trainings"] <= n)).mean() for n in span]
                ax.plot(span, within, color=f"C{colour}", label=learner)
        ax.set(title=world, xlabel="budget (trainings)", ylim=(-3, 103))
        log_axis(ax.xaxis)
        ax.set_xticks([n for n in (300, 1000, 3000, 10_000) if span[0] < n < span[-1]])
    axes[0].set_ylabel("runs that ended with the\nexact graph within it (%)")
    canvas.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")


def value(table: pd.DataFrame) -> str:
    parts = []
    for world, runs in table.groupby("world", sort=False):
        counts = runs.groupby("learner", sort=False)["exact"].agg(["sum", "count"])
        listed = ", ".join(f"{name} {c['sum']}/{c['count']}" for name, c in counts.iterrows())
        parts.append(f"{world}: {listed}")
    return f"Exact object, mechanism and terminal edges and agents. {'; '.join(parts)}."


FIGURE = Figure(
    title="Recovery against budget, for each learner",
    claim="With real learners and samples alone, discovery returns the true graph.",
    source="Ours. Kenton et al. prove it for exact distributions and perfect optimisers.",
    minutes=45,
    run=run,
    draw=draw,
    value=value,
    size=(9, 3),
    long=True,
)
