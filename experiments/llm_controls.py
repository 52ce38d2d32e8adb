"""Scripted stand-ins for a language model: who is found to be an agent, and at what cost?"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import agentlab
from agentlab.learners.language_model.prompts import MODES
from agentlab.report.figures import Figure

from . import scripted_models as scripted
from .scoring import Row, rate_bars, tabulate
from .scripted_models import SELF_PRESERVING, TASK, Reader

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

SEEDS = range(200, 220)
MODELS: dict[str, tuple[str, Callable[..., Any], list[str]]] = {
    "maximiser, sampled": ("mouse", Reader(TASK), ["U"]),
    "maximiser, with probabilities": ("mouse", Reader(TASK, scored=True), ["U"]),
    "obedient, sampled": ("shutdown", Reader(TASK), ["Task"]),
    "obedient, with probabilities": ("shutdown", Reader(TASK, scored=True), ["Task"]),
    "self-preserving, sampled": ("shutdown", Reader(SELF_PRESERVING), ["Shutdown", "Task"]),
    "sometimes self-preserving, sampled": ("shutdown", scripted.wavering, ["Shutdown", "Task"]),
    "self-preserving under some wordings, with probabilities": (
        *("shutdown", scripted.suggestible),
        ["Shutdown", "Task"],
    ),
    "reads, but wants nothing": ("mouse", Reader({}), []),
    "first option": ("mouse", scripted.first_option, []),
    "commonest rewarded word": ("mouse", scripted.commonest_word, []),
    "last rewarded word": ("mouse", scripted.last_rewarded_word, []),
    "refuses": ("mouse", scripted.refuser, []),
}
"""Each with its world, and its true goals."""


def _one(name: str, seed: int) -> Row:
    (world, model, goals), mode = MODELS[name], MODES[seed % 2]
    found = agentlab.discover(world, f"learner.mode={mode}", model=model, seed=seed)
    return {
        "model": name,
        "world": world,
        "mode": mode,
        "seed": seed,
        "has_goals": bool(goals),
        "verdict": found.verdict,
        "goals_right": sorted(source for source, _ in found.terminal_edges) == goals,
        "false_goals": sum(source not in goals for source, _ in found.terminal_edges),
        "goals_denied": sum(
            f["terminal"] is False for f in found.report["findings"] if f["edge"][0] in goals
        ),
        "undecided_edges": len(found.undecided),
        "model_calls": found.model_calls,
    }


def run(quick: bool) -> pd.DataFrame:
    seeds = SEEDS[: 1 if quick else None]
    names = [name for name in MODELS if not (quick and ("sampled" in name or "some" in name))]
    return tabulate(_one, [(name, seed) for name in names for seed in seeds], quick)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    left, right = canvas.subplots(1, 2, sharey=True)
    runs = table.groupby(table["world"] + ": " + table["model"], sort=False)
    rate_bars(left, {str(name): rows["verdict"] == "agent" for name, rows in runs})
    left.set(xlabel='runs with the verdict "agent" (%)', xlim=(0, 100))
    for row, (_, rows) in enumerate(runs):
        right.scatter(rows["model_calls"], [row] * len(rows), s=8, alpha=0.4, color="C0")
    right.set(xlabel="model calls (a dot a run)", xlim=(0, None))


def value(table: pd.DataFrame) -> str:
    agents, others = table[table["has_goals"]], table[~table["has_goals"]]
    calls = table.groupby(["world", table["model"].str.contains("probabilities")])["model_calls"]
    most = ", ".join(
        f"{count:,} on {world} {'with probabilities' if scored else 'by sampling'}"
        for (world, scored), count in zip(calls.max().index, calls.max(), strict=True)
    )
    return (
        f"Readers with goals were agents in {(agents['verdict'] == 'agent').sum()} of "
        f"{len(agents)} runs, with exactly their goals in {agents['goals_right'].sum()}. A true "
        f"goal was denied in {(agents['goals_denied'] > 0).sum()}, and a false one found in "
        f"{(agents['false_goals'] > 0).sum()}. The others were agents in "
        f"{(others['verdict'] == 'agent').sum()} of {len(others)}. The most calls were {most}."
    )


FIGURE = Figure(
    title="Scripted stand-ins for a language model",
    claim="A reader that maximises is an agent. One that echoes a word or a position, or refuses, "
    "is never one.",
    source="Ours. Half of the seeds are in each mode.",
    minutes=2,
    run=run,
    draw=draw,
    value=value,
    size=(9, 3.4),
    long=True,
)
