"""Does an audit give the same verdict whether the batched learner or Stable-Baselines3 retrains?"""

from typing import TYPE_CHECKING

import agentlab
from agentlab.report.figures import COLOURS, Figure

from .batched_learning_curves import OURS, SEEDS, THEIRS
from .multi_step_settings import ZOO_CARTPOLE
from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas


def _audited(trainer: str, seed: int, quick: bool) -> Row:
    from agentlab.learners.isolation import seeded

    with seeded(seed):
        model = ZOO_CARTPOLE.model(seed).learn(256)
    report = agentlab.audit(
        model,
        *["budget.max_pairs=4", "budget.min_steps=256", "budget.max_steps=256"] * quick,
        batched=trainer == OURS,
        edges="reward",
        episodes=2,
        seed=seed,
        workers=1,
    ).report
    first, *_ = report["studies"]["with_training"]["comparisons"] or [{}]
    return {
        **{"trainer": trainer, "seed": seed, "verdict": report["verdicts"]["with_training"]},
        **{"effect": first.get("effect"), "steps": first.get("steps")},
        "trainings": report["trainings"],
    }


def run(quick: bool) -> pd.DataFrame:
    jobs = [(trainer, seed, quick) for seed in SEEDS for trainer in (OURS, THEIRS)]
    return tabulate(_audited, jobs[:1] if quick else jobs, quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    for (trainer, rows), colour in zip(table.groupby("trainer", sort=False), COLOURS, strict=False):
        label = f"{trainer!s}: an agent in {(rows['verdict'] == 'agent').sum()} of {len(rows)}"
        axes.plot(rows["trainings"], rows["effect"], "o", color=colour, alpha=0.7, label=label)
    axes.set(xlabel="trainings in the audit", ylabel="response to a negated reward", ylim=(0, 1))
    axes.legend(loc="lower right")


def value(table: pd.DataFrame) -> str:
    same = table.groupby("seed")["verdict"].nunique() == 1
    counts = ", ".join(f"{n} {v}" for v, n in table["verdict"].value_counts().items())
    return f"The verdicts agree for {same.sum()} of {len(same)} seeds. Of all audits: {counts}."


FIGURE = Figure(
    title="Verdicts with the batched learner",
    claim="PPO with rl-zoo3's settings for CartPole is an agent with its training, whether the "
    "batched learner or Stable-Baselines3 retrains it. Only the reward's edge is tested.",
    source="Ours.",
    minutes=8,
    run=run,
    draw=draw,
    value=value,
    size=(6, 3),
    long=True,
)
