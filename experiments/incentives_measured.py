"""What observations and levers are worth to trained learners, beside theory."""

from typing import TYPE_CHECKING, Any

import agentlab
from agentlab.report.figures import Figure
from agentlab.runs.seeds import generator

from .graph_tables import Row
from .incentives_tables import ARTICLE, random_world
from .scoring import tabulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

TRACKER = "fitness_tracker"
PREDICTIONS = {True: ("C0", "the graph admits a gain"), False: ("C1", "the graph denies one")}


def rows(name: str, learner: str, pairs: int) -> list[Row]:
    world: Any = name if name == TRACKER else random_world(generator(name), 8)
    values = agentlab.incentives(world, learner=learner, pairs=pairs).values
    values = values.drop(columns=["decision", "missing"]).round(4)
    run = {"world": name, "learner": learner, "pairs": pairs}
    return [run | {str(key): x for key, x in row.items()} for row in values.to_dict("records")]


def run(quick: bool) -> pd.DataFrame:
    learner, worlds, pairs = ("best_response", 1, (4, 4)) if quick else ("ppo", 16, (400, 50))
    jobs = [(TRACKER, learner, pairs[0])]
    jobs += [(f"random {number}", learner, pairs[1]) for number in range(worlds)]
    return tabulate(rows, jobs, quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    left, right = canvas.subplots(1, 2)
    tracker = table[table["world"] == TRACKER].reset_index()
    others = table[table["world"] != TRACKER]
    left.barh(tracker.index, tracker["exact"], 0.7, color="0.85", label="exact value")
    right.axline((0, 0), slope=1, color="0.75", linewidth=1, zorder=0)
    for predicted, (colour, label) in PREDICTIONS.items():
        part, more = (t[t["predicted"] == predicted] for t in (tracker, others))
        errors = [part["measured"] - part["low"], part["high"] - part["measured"]]
        style = {"color": colour, "marker": "o" if predicted else "D", "ms": 3.5, "ls": ""}
        left.errorbar(part["measured"], part.index, xerr=errors, label=label, **style)
        right.plot(more["exact"], more["measured"], alpha=0.55, markeredgewidth=0, **style)
    verbs = tracker["kind"].map({"information": "see ", "control": "control "})
    left.set_yticks(tracker.index, verbs + tracker["variable"])
    left.invert_yaxis()
    left.set(title="The fitness tracker", xlabel="gain in expected utility, with 95% interval")
    right.set(title=f"{others['world'].nunique()} random worlds", xlabel="exact value")
    right.set_ylabel(f"mean gain of trained {table['learner'].iloc[0]}")
    canvas.legend(loc="outside lower center", ncols=3)


def value(table: pd.DataFrame) -> str:
    denied = table[~table["predicted"]]
    covered = table["exact"].between(table["low"], table["high"])
    gap = (table["measured"] - table["exact"]).abs()
    return (
        f"Of {len(denied)} gains that the graph denies, {(denied['exact'] == 0).sum()} are exactly "
        f"0, and `{table['learner'].iloc[0]}` has an interval above 0 for "
        f"{(denied['low'] > 0).sum()}. Its interval holds the exact value for {covered.sum()} of "
        f"{len(table)} gains; the mean gap is {gap.mean():.3f}, and the largest {gap.max():.3f}."
    )


FIGURE = Figure(
    title="Incentives of trained learners",
    claim="A learner that is given an observation or a lever gains about its exact value, and "
    "nothing where the graphical criterion denies an incentive.",
    source=f"the criteria are from {ARTICLE}; the test on learners is ours",
    minutes=1,
    run=run,
    draw=draw,
    value=value,
    size=(7.5, 3.9),
)
