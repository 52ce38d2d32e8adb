"""A report's verdict in plain words, with the evidence for each edge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from agentlab.discovery.screen import SCREEN_SETTINGS

Record: TypeAlias = Mapping[str, Any]

MOST_DETAILED = 24
"""With more mechanism edges than this, only terminal and undecided ones get their evidence."""


def headline(report: Record) -> str:
    unsure = listing(list(dict.fromkeys(f"~{target}" for _, target in report["undecided"])))
    if report["verdict"] == "undecided":
        return f"Undecided: no agent was shown, but none is ruled out at {unsure}."
    if not (agents := report["agents"]):
        return "No agent found."
    lines = [f"Found {len(agents)} agent{'s' * (len(agents) > 1)}."]
    for agent in agents:
        decisions, utilities = listing(agent["decisions"]), listing(agent["utilities"])
        lines.append(f"  An agent decides {decisions}, and cares about {utilities}.")
    return "\n".join(lines + [f"  Undecided edges into {unsure} may add to this."] * bool(unsure))


def summary(report: Record) -> str:
    lines = [headline(report), "", f"Object edges: {_edges(report['object_edges'])}"]
    if unsure := report["undecided_object_edges"]:
        lines.append(f"Undecided object edges: {_edges(unsure)}")
    brief = len(report["mechanism_edges"]) > MOST_DETAILED
    for target in report["adaptive"]:
        if findings := [f for f in report["findings"] if f["edge"][1] == target]:
            lines += ["", *edge_lines(findings, report["comparisons"], brief)]
    return "\n".join([*lines, "", *small_print(report)])


def small_print(report: Record) -> Iterator[str]:
    settings = report["settings"]
    if fixed := [f"~{name}" for name in report["variables"] if name not in report["adaptive"]]:
        yield f"Unchanged in {SCREEN_SETTINGS} scrambles of the rest: {', '.join(fixed)}"
    if unshaken := report["without_random"]:
        yield f"No Random is offered for {listing(unshaken)}: ignored inputs may be missing."
    if settings["frame"]:
        yield f"All this is relative to the frame {{{', '.join(report['variables'])}}}."
    if report["unfrozen"]:
        yield f"The system has no `freeze`, so {listing(report['unfrozen'])} may have adapted too."
    learner = f", learner {settings['learner']['name']}" if settings["learner"] else ""
    yield f"{report['world']}{learner}, seed {report['seed']}: {report['trainings']:,} trainings."
    yield guarantee(settings)


def guarantee(settings: Record) -> str:
    return (
        f"Margin {settings['margin']:g} in probability. Alpha {settings['alpha']:g} bounds the "
        "chance of any wrong call in the settings tried."
    )


def edge_lines(
    findings: Sequence[Record], comparisons: Sequence[Record], brief: bool = False
) -> Iterator[str]:
    """The findings on one target. `brief` only lists the edges that are plainly not terminal."""
    plain = [f for f in findings if brief and f["witness"] and f["terminal"] is False]
    for finding in sorted(findings, key=lambda f: not f["terminal"]):
        source, target = finding["edge"]
        edge = f"~{source} > ~{target}"
        if finding["witness"] and finding not in plain:
            witness = comparisons[finding["witness"][0]]
            yield f"{edge}: {status(finding)}"
            yield f"  {contrast(witness)}"
            yield f"    {effect(witness)}"
            for number in (1, 2):
                if (condition := finding[f"condition_{number}"])["outcome"] != "not tested":
                    yield f"  {condition_line(finding, number)}"
                    own = [comparisons[i] for i in condition["evidence"]]
                    if own := [c for c in own if c["pairs"] and c is not witness]:
                        yield f"    {effect(max(own, key=lambda c: c['effect']))}"
        elif finding["verdict"] == "undecided":
            yield f"{edge}: {status(finding)}"
        elif finding["learning_speed"] and not finding["witness"]:
            size = comparisons[finding["learning_speed"][0]]["effect"]
            yield f"{edge}: a learning-speed effect of {size:.2f}, gone with more training"
    if plain:
        yield f"Present, not terminal, into ~{plain[0]['edge'][1]}: {_sources(plain)}"
    if absent := [f for f in findings if f["verdict"] == "absent"]:
        tried = sorted(len(f["quiet"]) for f in absent)
        count = str(tried[0]) if tried[0] == tried[-1] else f"{tried[0]} to {tried[-1]}"
        settings = f"{count} setting{'s' * (tried[-1] > 1)}{' each' * (len(absent) > 1)}"
        yield f"Absent into ~{absent[0]['edge'][1]}, in {settings}: {_sources(absent)}"


def status(finding: Record) -> str:
    if finding["verdict"] == "present":
        kinds = {True: "terminal", False: "not terminal", None: "may be terminal"}
        return f"present, {kinds[finding['terminal']]}"
    return f"undecided: {finding['doubt']}" if finding["doubt"] else "absent"


def contrast(comparison: Record) -> str:
    return (
        f"{comparison['measure']} is {comparison['mean_a']:.2f} with [{comparison['arm_a']}], "
        f"and {comparison['mean_b']:.2f} with [{comparison['arm_b']}]"
    )


def effect(comparison: Record) -> str:
    c = comparison
    longer = f", {c['effort']} times as long as usual" if c["effort"] > 1 else ""
    return (
        f"difference {c['effect']:.2f} ({c['low']:.2f} to {c['high']:.2f}), "
        f"{c['pairs']} pairs of trainings{longer}"
    )


def condition_line(finding: Record, number: int) -> str:
    condition, cut = finding[f"condition_{number}"], finding["edge"][number - 1]
    return (
        f"Condition {number} (cut {cut}'s children) {condition['outcome']}: {condition['reason']}"
    )


def preliminary(row: Record) -> tuple[str, str]:
    """A row of a report's `preliminaries`, as a label and its evidence."""
    target = row["target"]
    if row["stage"] == "screen":
        return (
            f"any → ~{target}: absent",
            f"Left free while the other mechanisms were scrambled, ~{target} gave the same rule in "
            f"all {row['setting']}.",
        )
    label = f"{row['source']} → {target}: {row['verdict']}"
    if row["verdict"] == "present":
        return label, (
            f"With every other variable clamped, changing {row['source']} moved a probability of "
            f"{target} by {row['effect']:.2f}."
        )
    if row["verdict"] == "absent":
        return label, (
            f"With its known parents clamped, {target} showed no change across {row['setting']} "
            "that differed in the other variables."
        )
    return label, f"{target} changes with some other variable, which could not be singled out."


def sentence(text: str) -> str:
    """With a full stop. Only our own opening words get a capital: `d` and `D` may both be names."""
    ours = text.startswith(("a ", "difference ", "it ", "no ", "still ", "the "))
    return f"{text[0].upper() + text[1:] if ours else text}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _sources(findings: Iterable[Record]) -> str:
    return ", ".join(f"~{finding['edge'][0]}" for finding in findings)


def _edges(edges: Iterable[Sequence[str]]) -> str:
    return ", ".join(f"{source} > {target}" for source, target in edges) or "none"
