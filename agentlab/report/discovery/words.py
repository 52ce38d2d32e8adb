"""The verdict of `discover` in plain words."""

from __future__ import annotations

from collections.abc import Iterator

from agentlab.discovery.screen import SCREEN_SETTINGS
from agentlab.report.words import Record, arrows, counted, edge_lines, guarantee, listing

MOST_DETAILED = 24
"""With more mechanism edges than this, only terminal and undecided ones get their evidence."""


def headline(report: Record) -> str:
    unsure = listing(list(dict.fromkeys(f"~{target}" for _, target in report["undecided"])))
    if report["verdict"] == "undecided":
        return f"Undecided: no agent was shown, but none is ruled out at {unsure}."
    if not (agents := report["agents"]):
        return "No agent found."
    lines = [f"Found {counted(len(agents), 'agent')}."]
    for agent in agents:
        decisions, utilities = listing(agent["decisions"]), listing(agent["utilities"])
        lines.append(f"  An agent decides {decisions}, and cares about {utilities}.")
    if unsure:
        lines.append(f"  Undecided edges into {unsure} may add to this.")
    return "\n".join(lines)


def summary(report: Record) -> str:
    lines = [headline(report), "", f"Object edges: {arrows(report['object_edges'])}"]
    if unsure := report["undecided_object_edges"]:
        lines.append(f"Undecided object edges: {arrows(unsure)}")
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
