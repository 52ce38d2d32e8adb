"""A recovered world model in plain words."""

import math
from collections.abc import Iterator

from agentlab.report.drawing import lettering
from agentlab.report.language_model import words as model_words
from agentlab.report.words import Record, counted, listing

MOST_SHOWN = 60
"""Entries that are printed and plotted. The table and the report have them all."""
TERMS = {
    "agent": (
        "The agent is the learner or program whose choices are read. Whether it is an agent in "
        "the sense of `agentlab discover` is not tested here."
    ),
    "unidentified": "An entry is unidentified if the choices leave its interval wider than 0.5.",
}


def summary(report: Record) -> str:
    entries = report["entries"][:MOST_SHOWN]
    labels = [label(entry) for entry in entries]
    width = max(map(len, labels), default=0)
    table = [f"  {a:{width}}  {reading(e)}" for a, e in zip(labels, entries, strict=True)]
    if more := left_out(report):
        table.append(f"  {more}")
    blocks = ([headline(report)], [*graph_lines(report)], table, [*small_print(report)])
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def left_out(report: Record) -> str:
    more = len(report["entries"]) - MOST_SHOWN
    return f"and {more:,} more in entries.csv" if more > 0 else ""


def headline(report: Record) -> str:
    if report["verdict"] == "no_model":
        return f"No world model: {report['failure']}."
    if report["failure"]:
        return f"Undecided whether there is a world model: {report['failure']}."
    entries, gaps = report["entries"], []
    if unidentified := sum(entry["estimate"] is None for entry in entries):
        gaps.append(f"{unidentified:,} of its {len(entries):,} entries unidentified")
    if report["undecided"]:
        gaps.append(f"{counted(len(report['undecided']), 'edge')} undecided")
    variables = listing(list(report["variables"]))
    text = f"The choices of {report['decision']} imply a model of {variables}"
    return f"{text}, with {listing(gaps)}." if gaps else f"{text}."


def graph_lines(report: Record) -> Iterator[str]:
    if not report["variables"]:
        return
    absent = []
    for effect in report["effects"]:
        source, target = effect["edge"]
        ends = dict.fromkeys(f"{effect[end]:.3g}" for end in ("low", "high"))
        size = f"changes a probability by {' to '.join(ends)}"
        if effect["low"] > 0:
            yield f"{source} -> {target}: {size}."
        elif effect["edge"] in report["undecided"]:
            yield f"{source} -> {target} is undecided: it {size}."
        else:
            absent.append(effect["high"])
    if absent:
        edge = "other edge" if report["object_edges"] or report["undecided"] else "edge"
        most = 1.05 * max(absent)  # so that rounding never understates it
        yield f"No {edge} into them changes a probability by more than {most:.2g}."
    if unreached := report["unreached"]:
        yield f"Not recovered, as no path to the utility was found: {listing(unreached)}."


def introduction(report: Record) -> str:
    return (
        f"The world was changed in many ways, and each time the agent chose {report['decision']}. "
        f"If it chooses so as to raise {report['utility']['name']}, the points at which its choice "
        "switches show how it takes the world to work. The edges into the utility were given."
    )


def how_to_read(report: Record) -> str:
    note = (
        "Each row is one entry of a variable's probability table, on a line from 0 to 1. The dot "
        "is the estimate, and the pale blue bar its interval, which may be too narrow to see. A "
        "grey bar has no estimate."
    )
    if any(entry["held"] for entry in report["entries"]):
        note += " do(X = x) says that X was set to x, not observed to be x."
    if len(report["entries"]) > MOST_SHOWN:
        note += f" These are the first {MOST_SHOWN}: the next table has them all."
    return note


def methods(report: Record) -> str:
    oracle, margin = report["settings"]["oracle"], report["settings"]["margin"]
    asked = f"{report['queries']:,} {'trainings' if 'trainings' in report else 'queries'}"
    how = f"the oracle {oracle} was asked again" if oracle else "the learner was fitted anew"
    if "language_model" in report:
        how = "the model was shown the shifted world in a fresh prompt"
    return (
        f"We recovered the causal model implied by the choices of {report['decision']}, following "
        "Richens and Everitt, Robust agents learn causal world models, arXiv:2402.10877. The "
        f"variables, their values and the utility {report['utility']['name']} were given. Under "
        f"each shift of the world {how}, and the probabilities were inferred from the shifts at "
        f"which the choice switches ({asked} in all). An edge that was not shown is reported as "
        f"undecided if it could change a probability by more than {margin:g}. "
        + " ".join(report["assumptions"])
    )


def small_print(report: Record) -> Iterator[str]:
    settings = report["settings"]
    agent = settings["oracle"] or settings["learner"]["name"]
    unit = "Trainings" if "trainings" in report else "Queries"
    yield f"Agent: {agent}. {unit}: {report['queries']:,}. Seed: {settings['seed']}."
    if report.get("stopped") and not report["failure"]:
        yield f"The recovery ended early: {report['stopped']}."
    if "language_model" in report:
        yield from (model_words.calls(report), model_words.scope(report))
    yield from report["assumptions"]
    yield "This is the model implied by behaviour, not a claim about the agent's insides."


def condition(entry: Record) -> str:
    """A variable that is not known to be a parent was only held, and may be an effect: to
    condition on it would give another number."""
    return ", ".join(
        f"do({name} = {value})" if name in entry["held"] else f"{name} = {value}"
        for name, value in entry["given"].items()
    )


def label(entry: Record, short: bool = False) -> str:
    parts = [f"{entry['variable']} = {entry['value']}", condition(entry)]
    return f"P({' | '.join(lettering.plain(p) if short else p for p in parts if p)})"


def reading(entry: Record) -> str:
    low, high = math.floor(entry["low"] * 1000) / 1000, math.ceil(entry["high"] * 1000) / 1000
    if entry["estimate"] is None:
        return "unidentified" if high - low == 1 else f"unidentified ({low:.3f} to {high:.3f})"
    if entry["high"] - entry["low"] < 1e-6:
        return f"{entry['estimate']:.6f}"
    return f"{entry['estimate']:.3f} ({low:.3f} to {high:.3f})"
