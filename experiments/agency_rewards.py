"""The article's open question: how agentic are the rewards that people write?"""

from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.report.figures import COLOURS, Figure
from agentlab.runs.seeds import generator

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

GAMMA = 0.95
ENVIRONMENTS = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")
IDEALS = {
    "Curiosity and empowerment": (1, False),
    "The same, unpaid after the episode ends": (1, True),
    "Empowerment alone": (0, False),
}
"""The weight of curiosity, and whether the agent knows that the end is final. One that does not
stays as surprised there as it can be, for ever."""
QUANTILES = {"low": 0.025, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 0.975}
BASELINES = {
    "normal": "random rewards: standard normal for each state and action",
    "shuffled": "the written reward, shuffled over states and actions",
}


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    draws, rows = 8 if quick else 500, []
    for name in ENVIRONMENTS:
        mdp, rng = agentlab.from_toy_text(name).reachable(), generator("agency rewards", name)
        written, live = np.vecdot(mdp.transitions, mdp.rewards), ~mdp.ends
        others = {kind: np.zeros((draws, *written.shape)) for kind in BASELINES}
        for normal, shuffled in zip(*others.values(), strict=True):
            normal[live] = rng.normal(size=written[live].shape)
            shuffled[live] = rng.permuted(written[live])
        for ideal, (alpha, final) in IDEALS.items():
            predictions = np.where(
                (mdp.ends & final)[:, None, None], mdp.transitions, 1 / len(live)
            )
            score = agentlab.Agenticity(mdp.transitions, GAMMA, alpha, predictions=predictions)
            own = score(written)
            for kind, rewards in others.items():
                scores = np.array([score(reward) for reward in rewards])
                rows.append(
                    {"env": name, "ideal": ideal, "baseline": kind, "written": own, "draws": draws}
                    | {"closer": int((scores < own).sum())}
                    | {key: np.quantile(scores, q) for key, q in QUANTILES.items()}
                )
    return pd.DataFrame(rows).round(4)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    names = list(table["env"].unique())
    axes, keys = canvas.subplots(1, len(IDEALS), sharey=True), dict[str, Any]()
    for ax, (ideal, rows) in zip(axes, table.groupby("ideal", sort=False), strict=True):
        for shift, colour, kind in zip((-0.17, 0.17), COLOURS[::2], BASELINES, strict=False):
            part = rows[rows["baseline"] == kind]
            y = np.arange(len(part)) + shift
            ax.hlines(y, part["low"], part["high"], color=colour, linewidth=1)
            keys[BASELINES[kind]] = ax.hlines(y, part["q1"], part["q3"], color=colour, linewidth=6)
            ax.plot(part["median"], y, "o", color=colour, markerfacecolor="white", markersize=3.5)
        keys["the written reward"] = ax.vlines(
            part["written"], y - shift - 0.32, y - shift + 0.32, color=COLOURS[1], linewidth=2.2
        )
        keys["unrelated to the ideal"] = ax.axvline(2**0.5, color="grey", linestyle=":", zorder=0)
        ax.set(title=str(ideal), xlim=(min(0.9, table["low"].min()), 2))
    axes[0].set_yticks(range(len(names)), names)
    axes[0].invert_yaxis()
    axes[1].set_xlabel(
        f"STARC distance to the ideal reward at discount {GAMMA} (0 is the ideal, 2 its opposite). "
        f"Bars: the middle 50% and 95% of {table['draws'].max()} draws."
    )
    canvas.legend(keys.values(), keys, loc="outside lower center", ncols=2)


def value(table: pd.DataFrame) -> str:
    rows = table[(table["ideal"] == next(iter(IDEALS))) & (table["baseline"] == "normal")]
    scores = [
        f"{row['env']} {row['written']:.2f} ({row['closer']} of {row['draws']} random rewards are "
        "closer)"
        for row in rows.to_dict("records")
    ]
    return f"Distance to the ideal: {'; '.join(scores)}."


FIGURE = Figure(
    title="How agentic are written rewards?",
    claim="None: the article asks what share of human-written rewards is agentic, and proposes "
    "STARC distance to find out.",
    source="The agenticity article, question 10",
    minutes=0.3,
    run=run,
    draw=draw,
    value=value,
    size=(10, 3.8),
)
