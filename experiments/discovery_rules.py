"""Discovery on systems that are not expected-utility maximisers, against the yardstick."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab.protocol import Extendable, Offer
from agentlab.report.figures import COLOURS, Figure

from . import rule_families, rule_families_held_out
from .rule_systems import Family, RuleSystem, rule_system
from .scoring import Row, share, tabulate
from .yardstick import Effects, algorithm_1, verdict

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

FAMILIES = [*rule_families.FAMILIES, *rule_families_held_out.FAMILIES]
FIRST_SEED, EACH = 30_000, 28
OUTCOMES = {"right": COLOURS[0], "undecided": "#bbbbbb", "wrong": COLOURS[1]}


def scored(system: RuleSystem, truth: Mapping[str, Effects], found: agentlab.Discovery) -> Row:
    """A run is wrong if its verdict is, or if it is sure of a terminal edge the wrong way."""
    margin, decision = found.report["settings"]["margin"], system.layout.decision
    true_verdict = verdict(truth, margin)
    wrong = {true_verdict, found.verdict} == {"agent", "not_agent"}
    wrong |= any(target != decision for _, target in found.terminal_edges)
    wrong_edge = any(target != decision for _, target in found.mechanism_edges)
    for source, effects in truth.items():
        edge = (source, decision)
        if edge not in found.undecided:
            wrong |= effects.terminal(margin) is (edge not in found.terminal_edges)
            wrong_edge |= effects.anywhere >= 2 * margin and edge not in found.mechanism_edges
    general = all(offer.kinds == Offer().kinds for offer in system.offered.values())
    return {
        "variables": len(system.variables),
        "offers_all": general and isinstance(system, Extendable),
        "truth": true_verdict,
        "verdict": found.verdict,
        "wrong": wrong,
        "wrong_mechanism_edge": wrong_edge,
        "trainings": found.trainings,
    }


def _one(family: Family, seed: int) -> Row:
    system = rule_system(family, seed)
    row = scored(system, algorithm_1(system), agentlab.discover(system, seed=seed, workers=1))
    held_out = family in rule_families_held_out.FAMILIES
    return {"family": family.__name__.replace("_", " "), "held_out": held_out, "seed": seed, **row}


def run(quick: bool) -> pd.DataFrame:
    if quick:
        return tabulate(_one, [(rule_families.set_point, 0), (rule_families.alarm, 0)], True)
    seeds = range(FIRST_SEED, FIRST_SEED + EACH)
    return tabulate(_one, [(family, seed) for family in FAMILIES for seed in seeds], False)


def draw(table: pd.DataFrame, canvas: Canvas) -> None:
    undecided = np.where(table["verdict"] == "undecided", "undecided", "right")
    table = table.assign(
        outcome=np.where(table["wrong"], "wrong", undecided),
        family=table["family"] + np.where(table["held_out"], " (held out)", ""),
    )
    families = list(dict.fromkeys(table["family"]))
    titles = {True: "Every kind of mechanism, and longer", False: "Less on offer"}
    for axes, (offers_all, title) in zip(
        canvas.subplots(1, 2, sharey=True), titles.items(), strict=True
    ):
        runs, left = table[table["offers_all"] == offers_all], np.zeros(len(families))
        for outcome, colour in OUTCOMES.items():
            counts = runs[runs["outcome"] == outcome]["family"].value_counts()
            widths = counts.reindex(families, fill_value=0).to_numpy()
            bars = axes.barh(families, widths, left=left, color=colour, label=outcome)
            ink = "black" if outcome == "undecided" else "white"
            axes.bar_label(bars, [str(n or "") for n in widths], label_type="center", color=ink)
            left += widths
        axes.set(title=title, xlabel="systems", ylim=(len(families) - 0.5, -0.5))
        axes.locator_params("x", integer=True)
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3)


def value(table: pd.DataFrame) -> str:
    held_out, full = table[table["held_out"]], table[table["offers_all"]]
    unseen = f", and {share(held_out['wrong'])} in the held-out families" if len(held_out) else ""
    text = f"A wrong verdict or terminal edge in {share(table['wrong'])} runs{unseen}. "
    text += f"A wrong mechanism edge in {share(table['wrong_mechanism_edge'])}."
    if len(full):
        undecided = share(full["verdict"] == "undecided")
        text += f" Undecided in {undecided} of the systems that offer everything."
    return text


FIGURE = Figure(
    title="Discovery on rules that are not maximisers",
    claim="On black-box systems of 2 to 4 variables, agents and look-alikes, with any mix of "
    "interventions on offer, discovery agrees with Algorithm 1 run by brute force, or is "
    "undecided. A call counts as wrong if the true effect is at least twice the margin. The "
    "engine was not tuned on the held-out families.",
    source="Ours. The yardstick is Algorithm 1 of Kenton et al., over a grid of mechanisms.",
    minutes=8,
    run=run,
    draw=draw,
    value=value,
    size=(9, 5.5),
    long=True,
)
