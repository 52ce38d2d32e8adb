"""An `incentives` report in plain words."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from agentlab.model.graphs import Diagram, Edge, MechanisedGraph
from agentlab.model.world import World
from agentlab.report.words import Record, arrows, listing, mechanism_arrows

HEADINGS = {
    "requisite_observations": "Requisite observations",
    "value_of_information": "Observation incentive (value of information)",
    "direct_control": "Intervention incentive (value of control), for control",
    "information_control": "Intervention incentive (value of control), for information",
    "value_of_control": "Intervention incentive (value of control), of neither kind",
    "response_incentive": "Response incentive",
    "instrumental_control_incentive": "Instrumental control incentive",
}
MOST_CONTEXTS = 16
MOST_WARNED_EDGES = 6

_MISLEADS = (
    "The graphical criteria can mislead here. They assume that only decision rules adapt, but {}. "
    "So a policy can reach a utility by way of mechanisms, along no path of the game graph, and "
    "an incentive that the criteria deny may be real."
)


def warnings(
    model: World | Diagram, implied: MechanisedGraph, discovery: Record | None
) -> Iterator[str]:
    """What the criteria assume, where that fails or is in doubt."""
    decisions = set(model.decisions)
    if len(decisions) > 1:
        text = (
            "There are several decisions, and each is analysed with the others' rules held fixed."
        )
        if between := [edge for edge in implied.mechanism_edges if edge[0] in decisions]:
            shown = mechanism_arrows(between[:MOST_WARNED_EDGES])
            if len(between) > MOST_WARNED_EDGES:
                shown += ", ..."
            text += (
                f" But rules respond to each other ({shown}), and together they may steer a "
                "variable that no one decision has an incentive on."
            )
        yield text
    if isinstance(model, World) and (
        reacting := [name for name, variable in model.variables.items() if variable.reaction]
    ):
        yield _MISLEADS.format(f"the table of {listing(reacting)} reacts to other mechanisms")
    if discovery is None:
        return
    found = {(source, target) for source, target in discovery["mechanism_edges"]}
    if stray := sorted(edge for edge in found if edge[1] not in decisions):
        cause = f"discovery found {mechanism_arrows(stray)}, into what is no decision"
        yield _MISLEADS.format(cause)
    if extra := sorted(found - {*stray, *implied.mechanism_edges}):
        yield (
            f"Discovery found {mechanism_arrows(extra)}, which this game graph does not imply: "
            "the decision responds to more than an optimiser of these utilities would."
        )
    if undecided := discovery["undecided"]:
        edges = arrows(undecided)
        yield f"Discovery left edges undecided ({edges}), so the graph may lack links or agents."


def summary(report: Record) -> str:
    decisions = list(report["decisions"])
    subject = f"the incentives of {listing(decisions)}" if decisions else "no decision to analyse"
    lines = [f"{report['world']}: {subject}."]
    lines += [f"Warning: {warning}" for warning in report["warnings"]]
    edges = {(source, target) for source, target in report["object_edges"]}
    for agent in report["agents"]:
        for decision in agent["decisions"]:
            lines += ["", f"Decision {decision}, for {listing(agent['utilities']) or 'no utility'}"]
            lines += _findings(report["decisions"][decision]["paths"], edges)
    lines += ["", f"Implied mechanism edges: {mechanism_arrows(report['mechanism_edges'])}"]
    lines.append(f"Terminal: {mechanism_arrows(report['terminal_edges'])}")
    if report["max_expected_utility"] is not None:
        lines += ["", f"Maximum expected utility: {report['max_expected_utility']:.10g}"]
        for decision, rule in report["optimal_policy"].items():
            lines += _rule(decision, rule)
    if report["values"]:
        lines += ["", *_values(report)]
    return "\n".join(lines + [line for note in report["notes"] for line in ("", note)])


def _path(path: Sequence[str | None], edges: Collection[Edge]) -> str:
    """Such as `G < P > F`."""
    text = str(path[0])
    for before, name in itertools.pairwise(path):
        link = "" if None in (before, name) else "> " if (before, name) in edges else "< "
        text += f" {link}{name or '...'}"
    return text


def _findings(paths: Record, edges: Collection[Edge]) -> Iterator[str]:
    sorted_out = {*paths["direct_control"], *paths["information_control"]}
    for kind, heading in HEADINGS.items():
        met = paths[kind]
        if kind == "value_of_control":
            met = {name: path for name, path in met.items() if name not in sorted_out}
            if not met:
                continue
        yield f"  {heading}:{'' if met else ' none'}"
        width = max(map(len, met), default=0)
        for name, path in met.items():
            yield f"    {name:{width}}  {_path(path, edges) if path[1:] else 'is a utility'}"


def _rule(decision: str, rule: Record) -> Iterator[str]:
    """Only the contexts that occur: in the others the action is arbitrary, and no advice."""
    cases = zip(rule["actions"], itertools.product(*rule["observed"].values()), strict=True)
    for action, context in itertools.islice(
        itertools.compress(cases, rule["occurs"]), MOST_CONTEXTS
    ):
        given = ", ".join(f"{v} = {x}" for v, x in zip(rule["observed"], context, strict=True))
        yield f"  {decision} = {action} if {given}" if given else f"  {decision} = {action}"
    if (more := sum(rule["occurs"]) - MOST_CONTEXTS) > 0:
        yield f"  ... and {more:,} more contexts, which the JSON has"
    if not all(rule["occurs"]):
        yield f"  (No other context of {decision} occurs under this policy.)"


def _measured(value: Record) -> str:
    """To about two digits of the interval's width, whatever the utilities' scale."""
    digits = max(0, 1 - math.floor(math.log10(value["high"] - value["low"] or 1)))
    return "{measured:z.{0}f} ({low:z.{0}f} to {high:z.{0}f})".format(digits, **value)


def _values(report: Record) -> Iterator[str]:
    settings = report["settings"]
    rows = [["Value of", "Graph", "Exact", "Measured" if settings["learner"] else ""]]
    for value in report["values"]:
        seer = f" at {value['decision']}" if len(report["decisions"]) > 1 else ""
        name = value["variable"]
        rows.append(
            [
                f"seeing {name}{seer}" if value["kind"] == "information" else f"controlling {name}",
                "possible" if value["predicted"] else "none",
                "-" if value["exact"] is None else f"{value['exact']:.6g}",
                (value["missing"] or "") if value["measured"] is None else _measured(value),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    if settings["learner"]:
        yield (
            f"Measured: the mean gain of {settings['learner']['name']} over {settings['pairs']} "
            f"pairs of trainings, seed {report['seed']}. Each interval holds with probability "
            f"{1 - settings['alpha']:g}."
        )
