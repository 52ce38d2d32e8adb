"""An `incentives` report in plain words."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from agentlab.model.graphs import Diagram, Edge, MechanisedGraph
from agentlab.model.world import World
from agentlab.report.citation import KENTON
from agentlab.report.discovery.words import variable_lines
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
MEANINGS = {
    "requisite_observations": "The decision sees it, and could need it.",
    "value_of_information": "Seeing it before deciding could pay.",
    "direct_control": "Setting it could pay, through its effect on a utility.",
    "information_control": "Setting it could pay, by making an observation more telling.",
    "value_of_control": "Setting it could pay, in some other way.",
    "response_incentive": "The best decision could change with it.",
    "instrumental_control_incentive": "The decision could gain by influencing it.",
}
TERMS = {
    "agent": (
        "An agent is here a player of the diagram: some decisions, and the utilities that they "
        "are chosen for. That it is one is taken as given, not tested."
    ),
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


def headline(report: Record) -> str:
    decisions = list(report["decisions"])
    subject = f"the incentives of {listing(decisions)}" if decisions else "no decision to analyse"
    warned = (f"Warning: {warning}" for warning in report["warnings"])
    return "\n".join([f"{report['world']}: {subject}.", *variable_lines(report), *warned])


def summary(report: Record) -> str:
    lines = [headline(report)]
    edges = {(source, target) for source, target in report["object_edges"]}
    for decision, title in decision_titles(report).items():
        lines += ["", title]
        for kind, met in criteria_met(report, decision).items():
            lines.append(f"  {HEADINGS[kind]}:{'' if met else ' none'}")
            width = max(map(len, met), default=0)
            lines += [f"    {v:{width}}  {path_text(path, edges)}" for v, path in met.items()]
    if report["decisions"]:
        lines += ["", "Beside each variable is the path of the graph that gives it the incentive."]
    lines += ["", f"Implied mechanism edges: {mechanism_arrows(report['mechanism_edges'])}"]
    lines.append(f"Terminal: {mechanism_arrows(report['terminal_edges'])}")
    if report["max_expected_utility"] is not None:
        lines += ["", f"Maximum expected utility: {report['max_expected_utility']:.10g}"]
        for decision, rule in report["optimal_policy"].items():
            for action, given in rule_rows(rule):
                lines.append(f"  {decision} = {action}" + f" if {given}" * bool(given))
            lines += [f"  {remark}" for remark in rule_remarks(decision, rule)]
    if report["values"]:
        lines += ["", *_values(report)]
    return "\n".join(lines + [line for note in report["notes"] for line in ("", note)])


def decision_titles(report: Record) -> dict[str, str]:
    return {
        decision: f"Decision {decision}, for {listing(agent['utilities']) or 'no utility'}"
        for agent in report["agents"]
        for decision in agent["decisions"]
    }


def path_text(
    path: Sequence[str | None], edges: Collection[Edge], heads: tuple[str, str] = ("<-", "->")
) -> str:
    """Such as `G <- P -> F`."""
    text = str(path[0])
    for before, name in itertools.pairwise(path):
        link = "" if None in (before, name) else f"{heads[(before, name) in edges]} "
        text += f" {link}{name or '...'}"
    return text if path[1:] else "is a utility"


def criteria_met(report: Record, decision: str) -> dict[str, Record]:
    """By criterion, the variables that meet it, each with its path."""
    paths = report["decisions"][decision]["paths"]
    sorted_out = {*paths["direct_control"], *paths["information_control"]}
    rest = {v: path for v, path in paths["value_of_control"].items() if v not in sorted_out}
    met = {kind: paths[kind] for kind in HEADINGS} | {"value_of_control": rest}
    return {kind: found for kind, found in met.items() if found or kind != "value_of_control"}


def rule_rows(rule: Record) -> Iterator[tuple[object, str]]:
    """Only the contexts that occur: in the others the action is arbitrary, and no advice."""
    cases = zip(rule["actions"], itertools.product(*rule["observed"].values()), strict=True)
    for action, context in itertools.islice(
        itertools.compress(cases, rule["occurs"]), MOST_CONTEXTS
    ):
        yield (
            action,
            ", ".join(f"{v} = {x}" for v, x in zip(rule["observed"], context, strict=True)),
        )


def rule_remarks(decision: str, rule: Record) -> Iterator[str]:
    if (more := sum(rule["occurs"]) - MOST_CONTEXTS) > 0:
        yield f"... and {more:,} more contexts, which the JSON has"
    if not all(rule["occurs"]):
        yield f"(No other context of {decision} occurs under this policy.)"


def measured(value: Record) -> str:
    """To about two digits of the interval's width, whatever the utilities' scale."""
    if value["measured"] is None:
        return value["missing"] or ""
    digits = max(0, 1 - math.floor(math.log10(value["high"] - value["low"] or 1)))
    return "{measured:z.{0}f} ({low:z.{0}f} to {high:z.{0}f})".format(digits, **value)


def valued(report: Record, value: Record) -> tuple[str, str]:
    """What is valued, and what the graph says of it."""
    seer = f" at {value['decision']}" if len(report["decisions"]) > 1 else ""
    name = value["variable"]
    what = f"seeing {name}{seer}" if value["kind"] == "information" else f"controlling {name}"
    return what, "possible" if value["predicted"] else "none"


def how_measured(report: Record) -> str:
    settings = report["settings"]
    return (
        f"Measured: the mean gain of {settings['learner']['name']} over {settings['pairs']} "
        f"pairs of trainings, seed {report['seed']}. Each interval holds with probability "
        f"{1 - settings['alpha']:g}."
    )


def _values(report: Record) -> Iterator[str]:
    learner = report["settings"]["learner"]
    rows = [["Value of", "Graph", "Exact", "Measured" if learner else ""]]
    for value in report["values"]:
        exact = "-" if value["exact"] is None else f"{value['exact']:.6g}"
        rows.append([*valued(report, value), exact, measured(value)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()
    if learner:
        yield how_measured(report)


def methods(report: Record) -> str:
    settings = report["settings"]
    text = (
        "We read each decision's incentives from the causal influence diagram, by the graphical "
        "criteria of Everitt et al. (arXiv:1902.09980 and arXiv:2102.01685), and derived the "
        f"mechanised graph by Algorithm 3 of {KENTON}. A criterion that holds says that some "
        "probability tables give the incentive; one that fails, that none do."
    )
    if report["values"]:
        text += (
            " The values of information and of control are gains in maximum expected utility, "
            "computed exactly from the world's tables."
        )
    if report["values"] and settings["learner"]:
        text += (
            " We also measured each value, by training the learner from scratch with and without "
            f"the observation or the control, in {settings['pairs']} pairs of trainings. Each "
            f"interval holds with probability {1 - settings['alpha']:g}."
        )
    return text
