"""The state's mechanism reaches the actor only through the critic."""

from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.protocol import Named
from agentlab.report.figures import Figure
from agentlab.runs.seeds import derive
from agentlab.stats import betting

from .graph_tables import PAPER

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

FREE, HELD = "free", "held fixed"


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    steps, seeds = (3, range(3)) if quick else (11, range(64))
    learner = "best_response" if quick else "ppo"
    system = agentlab.make_system("actor_critic", learner=learner)
    slips = np.linspace(0, 1, steps).round(2).tolist()
    world = system.world
    # For each of the critic's values, the advice for going right less that for going left.
    advice = np.reshape(world.rows("Y") @ np.array(world.variables["Y"].values), (2, -1))
    leaning = advice[1] - advice[0]

    rows = []
    for seed in seeds:
        held = system.freeze(["Q"], derive(seed, "usual"))
        for critic, variant in {FREE: system, HELD: held}.items():
            # Each point gets its own seed, so that a flat line is not flat by construction.
            requests = [({"S": Named("slip", s)}, [derive(seed, critic, s)]) for s in slips]
            for slip, trained in zip(slips, variant.settle_many(requests), strict=True):
                rule = trained.rules["Q"][0] if critic == FREE else held.world.rows("Q")
                chances = {"advice": rule[0] @ leaning, "right": trained.rules["A"][0, 0, 1]}
                row = {"learner": learner, "critic": critic, "slip": slip, "seed": seed}
                rows.append(row | {key: round(float(x), 3) for key, x in chances.items()})
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    panels = {
        "advice": ("The critic's advice", "Q[right] - Q[left]"),
        "right": ("The actor's policy", "P(A = right)"),
    }
    for ax, (column, (title, label)) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
        for (critic, rows), marker in zip(table.groupby("critic"), "os", strict=True):
            by_slip = rows.groupby("slip")[column]
            mean = by_slip.mean()
            ax.plot(mean.index, mean, marker=marker, markersize=4, label=f"critic {critic}")
            ax.fill_between(mean.index, by_slip.quantile(0.25), by_slip.quantile(0.75), alpha=0.2)
        ax.set(title=title, ylabel=label, xlabel="~S: the chance of a slip")
    note = f"{table['learner'].iloc[0]}: mean and quartiles of {table['seed'].nunique()} seeds"
    canvas.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, title=note)


def value(table: pd.DataFrame) -> str:
    drops = []
    for critic in (FREE, HELD):
        chances = table[table["critic"] == critic].pivot(index="seed", columns="slip")["right"]
        drop = (chances[0] - chances[1]).to_numpy()
        low, high = betting.interval(drop, 0.025)
        interval = f"95% interval {low:.2f} to {high:.2f}"
        drops.append(f"{drop.mean():z.2f} ({interval}) with the critic {critic}")
    return f"From no slip to certain slip, P(A = right) falls by {', and by '.join(drops)}."


FIGURE = Figure(
    title="The actor follows the state only through the critic",
    claim="The actor's policy follows the state's mechanism while the critic is free to adapt, and "
    "not once the critic's rule is held at what it learned in the usual world. "
    "So there is no edge from ~S to ~A.",
    source=PAPER,
    minutes=0.5,
    run=run,
    draw=draw,
    value=value,
    size=(7, 3.4),
)
