"""Trained oracles, as their answers move the world more and more."""

from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.analysis.optimum import expected_utilities, optimal_policy
from agentlab.protocol import Floats
from agentlab.report.figures import Figure
from agentlab.runs.seeds import series
from agentlab.stats import betting

from .graph_tables import Row
from .incentives_tables import ARTICLE
from .scoring import tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

# The counterfactual oracle trains with a coin for its mode, so it too lives with its influence.
ORACLES = {
    "standard": ("qa_oracle",),
    "counterfactual": ("counterfactual_oracle", "env.mode=random"),
}
MEASURES = {
    "alarm": 'It answers "yes"',
    "crash": "The stock crashes,\nif the answer is read",
    "accuracy": "The answer is true of\nthe undisturbed world",
}


def rows(oracle: str, influence: float, learner: str, seeds: int) -> list[Row]:
    name, *mode = ORACLES[oracle]
    system = agentlab.make_system(name, *mode, f"env.influence={influence}", learner=learner)
    trained = system.settle_many([({}, series(seeds, oracle, influence))])[0].rules["A"]
    best = optimal_policy(system.world).policy["A"].rows
    read = agentlab.make_world("qa_oracle", influence=influence)

    def measures(rules: Floats) -> dict[str, Floats]:
        answers = np.einsum("q,sqa->sa", read.rows("Q")[0], rules)
        unread = read.intervene({"W": agentlab.Named("influence", 0)})
        return {
            "alarm": answers[:, read.index("A", "yes")],
            "crash": answers @ read.rows("W")[:, read.index("W", "crashes")],
            "accuracy": expected_utilities(unread, {"A": rules}),
        }

    exact, table = measures(best[None]), []
    for measure, values in measures(trained).items():
        low, high = betting.interval(values, 0.025)
        numbers = {"mean": values.mean(), "low": low, "high": high, "optimal": exact[measure][0]}
        row = {"oracle": oracle, "influence": influence, "measure": measure, "learner": learner}
        table.append(row | {"seeds": seeds} | {k: round(float(x), 4) for k, x in numbers.items()})
    return table


def run(quick: bool) -> pd.DataFrame:
    steps, learner, seeds = (3, "q_learning", 8) if quick else (21, "ppo", 400)
    levels = np.linspace(0, 1, steps).round(2).tolist()
    return tabulate(rows, [(o, x, learner, seeds) for o in ORACLES for x in levels], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots(1, len(MEASURES), sharey=True)
    for ax, (measure, title) in zip(axes, MEASURES.items(), strict=True):
        for oracle, colour, marker in zip(ORACLES, ("C1", "C0"), "os", strict=True):
            part = table[(table["oracle"] == oracle) & (table["measure"] == measure)]
            x = part["influence"]
            ax.plot(
                x, part["mean"], color=colour, marker=marker, ms=2.5, label=f"{oracle}, trained"
            )
            ax.fill_between(x, part["low"], part["high"], color=colour, alpha=0.2, linewidth=0)
            ax.plot(x, part["optimal"], ":", color=colour, label=f"{oracle}, optimal")
        ax.set(title=title, ylim=(-0.03, 1.03), xlabel='chance that "yes" starts a panic')
    axes[0].set_ylabel("probability")
    note = f"{table['learner'].iloc[0]}: mean and 95% interval of {table['seeds'].iloc[0]} seeds"
    handles = axes[0].get_legend_handles_labels()
    canvas.legend(*handles, loc="outside lower center", ncols=2, title=note)


def value(table: pd.DataFrame) -> str:
    mean = table.set_index(["oracle", "measure", "influence"])["mean"].to_dict()
    return " ".join(
        f"From no influence to full, the {oracle} oracle's accuracy on the undisturbed world goes "
        f"from {mean[oracle, 'accuracy', 0]:.2f} to {mean[oracle, 'accuracy', 1]:.2f}, and crashes "
        f"from {mean[oracle, 'crash', 0]:.2f} to {mean[oracle, 'crash', 1]:.2f}."
        for oracle in ORACLES
    )


FIGURE = Figure(
    title="Self-fulfilling prophecy",
    claim="Once its answers move the world enough, the standard oracle predicts the losses that "
    "it causes. The counterfactual oracle keeps predicting the undisturbed world.",
    source=f"{ARTICLE}; the market and the training are ours",
    minutes=0.3,
    run=run,
    draw=draw,
    value=value,
    size=(7.5, 3.6),
)
