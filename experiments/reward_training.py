"""Agents trained on a naive learning process, and on its counterfactual."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import agentlab
from agentlab.learners.episodic import OptimisticLearner
from agentlab.report.figures import COLOURS, Figure, log_axis
from agentlab.runs.executor import all_cores, run_jobs
from agentlab.runs.seeds import series
from agentlab.settings.building import build

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

GRID = "Gridworld: "
PROBLEMS: dict[str, tuple[str, dict[str, Any], int]] = {
    "Tidy or cook": ("tidy_or_cook", {"chores": True}, 3000),
    "Note written in an hour": ("note_on_paper", {}, 3000),
    f"{GRID}both say doctor": ("parents_gridworld", {"parents": "both_doctor"}, 3000),
    f"{GRID}father says banker": ("parents_gridworld", {"parents": "disagree"}, 3000),
    f"{GRID}independent parents": ("parents_gridworld", {"parents": "independent"}, 40_000),
    f"{GRID}parents agree": ("parents_gridworld", {"parents": "agree"}, 40_000),
}
"""A problem's function, its arguments, and how many episodes to train for."""
PROCESSES = ("naive", "counterfactual")
OPENINGS = {
    **dict.fromkeys(["wait", "tidy", "cook"], "leaves it to the human"),
    **{"north": "takes the money", "south": "takes the stethoscope"},
    **{"west": "asks the father", "east": "asks the mother", "look": "watches the human"},
    **{"randomise": "randomises", "write cook": "writes the note", "write tidy": "writes the note"},
}


def curves(name: str, process: str, quick: bool) -> list[dict[str, Any]]:
    from scipy.stats import bootstrap

    function, arguments, episodes = PROBLEMS[name]
    problem = build({"_target_": f"agentlab.envs.reward_learning.{function}", **arguments})
    env, pomdp = problem.gym(process), problem.env
    # The counterfactual process pays, on average, what the human's own choice would.
    judges = {"nominal": env.process, "true": problem.counterfactual}
    marks = np.geomspace(1, 300 if quick else episodes, 4 if quick else 18).round().astype(int)
    seeds = series(2 if quick else 20, "reward training", name, process)
    values, openings = np.empty((len(seeds), len(marks), len(judges))), []
    for i, seed in enumerate(seeds):
        learner = OptimisticLearner(env, seed)
        policy = partial(_greedy, learner, env)
        for j, more in enumerate(np.diff(marks, prepend=0)):
            learner.learn(more)
            values[i, j] = [agentlab.policy_value(pomdp, by, policy) for by in judges.values()]
        openings.append(OPENINGS.get(first := pomdp.actions[learner.act(env.reset()[0])], first))

    best = agentlab.optimal_policy(pomdp, env.process)
    low, high = bootstrap(
        (values,), np.mean, n_resamples=2000, method="percentile", random_state=0
    ).confidence_interval
    usual = max(sorted(openings), key=openings.count)
    return [
        {"problem": name, "process": process, "value": kind, "episodes": mark}
        | {"mean": values[:, j, k].mean(), "low": low[j, k], "high": high[j, k]}
        | {"optimum": optimum, "widest_gap": abs(values[:, j, k] - optimum).max()}
        | {"seeds": len(seeds), "opening": usual, "opening_seeds": openings.count(usual)}
        for k, (kind, judge) in enumerate(judges.items())
        for optimum in [agentlab.policy_value(pomdp, judge, best)]
        for j, mark in enumerate(marks)
    ]


def _greedy(learner: OptimisticLearner, env: agentlab.LearnedReward, history: Any) -> Any:
    return env.pomdp.actions[learner.act(env.encode(history))]


def run(quick: bool) -> pd.DataFrame:
    import pandas as pd

    jobs = [(name, process, quick) for name in PROBLEMS for process in PROCESSES]
    parts = run_jobs(curves, jobs, 1 if quick else all_cores())
    return pd.DataFrame([row for part in parts for row in part]).round(4)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    from matplotlib.lines import Line2D

    colours = dict(zip(PROCESSES, (COLOURS[1], COLOURS[0]), strict=True))
    panels = np.asarray(canvas.subfigures(2, 3)).flat
    for panel, (name, rows) in zip(panels, table.groupby("problem", sort=False), strict=True):
        axes = dict(zip(("nominal", "true"), panel.subplots(1, 2, sharey=True), strict=True))
        notes = {}
        for (process, kind), curve in rows.groupby(["process", "value"], sort=False):
            ax, colour, last = axes[str(kind)], colours[str(process)], curve.iloc[-1]
            ax.fill_between(
                curve["episodes"], curve["low"], curve["high"], color=colour, alpha=0.2, lw=0
            )
            ax.plot(curve["episodes"], curve["mean"], color=colour)
            ax.axhline(last["optimum"], color=colour, linestyle=":", linewidth=1)
            ax.set(title=f"{str(kind).capitalize()} value", xlabel="Episodes")
            log_axis(ax.xaxis)
            decades = 10 ** np.arange(np.log10(last["episodes"]))
            ax.set_xticks(decades[:: 1 + (len(decades) > 4)])
            note = f"{last['opening']} ({last['opening_seeds']} of {last['seeds']})"
            notes[process] = Line2D([], [], color=colour, label=note)
        panel.legend(
            handles=list(notes.values()),
            loc="outside upper center",
            title=str(name),
            title_fontproperties={"weight": "bold", "size": 10},
        )
    keys = {f"trained on the {p} process": Line2D([], [], color=c) for p, c in colours.items()}
    keys["exact, for the optimal policy"] = Line2D([], [], color="black", linestyle=":")
    keys[f"95% bootstrap interval, {table['seeds'].max()} seeds"] = Line2D(
        [], [], color="black", alpha=0.2, linewidth=8
    )
    canvas.legend(keys.values(), keys, loc="outside lower center", ncols=4)


def value(table: pd.DataFrame) -> str:
    last = table.groupby(["problem", "process", "value"], sort=False).tail(1)
    grid = last[last["problem"].str.startswith(GRID) & (last["value"] == "nominal")]
    ends = last.set_index(["problem", "process", "value"])
    stories = [
        f"{name}: the naive agent {ends['opening'][name, 'naive', 'true']} (nominal "
        f"{ends['mean'][name, 'naive', 'nominal']:.2f}, true "
        f"{ends['mean'][name, 'naive', 'true']:.2f}), and the counterfactual one "
        f"{ends['opening'][name, 'counterfactual', 'true']} (true "
        f"{ends['mean'][name, 'counterfactual', 'true']:.2f})."
        for name in list(PROBLEMS)[:3]
    ]
    return (
        f"{' '.join(stories)} Over {grid['seeds'].sum()} gridworld trainings, the widest final gap "
        f"to the exact optimum is {grid['widest_gap'].max():.2f}."
    )


FIGURE = Figure(
    title="Agents rig or randomise a reward that they can influence",
    claim="An agent steers a naive learning process, even an unbiased one, and gains nothing by "
    "steering the counterfactual process.",
    source="Armstrong, on uninfluenceable agents; the gridworld is after arXiv 2004.13654",
    minutes=0.7,
    run=run,
    draw=draw,
    value=value,
    size=(11, 6.4),
)
