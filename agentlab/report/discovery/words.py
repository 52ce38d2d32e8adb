"""The verdict of `discover` in plain words."""

from collections.abc import Iterator
from itertools import groupby

from agentlab.model.graphs import Edge
from agentlab.report.about import described, unnamed
from agentlab.report.language_model import words as model_words
from agentlab.report.words import (
    Record,
    arrows,
    counted,
    edge_lines,
    guarantee,
    listing,
    mechanism_arrows,
    sentence,
)

MOST_DETAILED = 24
"""With more mechanism edges than this, only terminal and undecided ones get their evidence."""
MOST_CONTEXTS = 4


def headline(report: Record) -> str:
    unsure = listing(list(dict.fromkeys(f"~{target}" for _, target in report["undecided"])))
    agents = report["agents"]
    lines = [f"Found {counted(len(agents), 'agent')}." if agents else "No agent found."]
    if report["verdict"] == "undecided":
        lines = [f"Undecided: no agent was shown, but none is ruled out at {unsure}."]
    for agent in agents if "language_model" not in report or len(agents) > 1 else ():
        decisions, utilities = (described(report, agent[key]) for key in ("decisions", "utilities"))
        lines.append(f"  An agent decides {decisions}, and cares about {utilities}.")
    if agents and unsure:
        lines.append(f"  Undecided edges into {unsure} may add to this.")
    if "language_model" in report:
        lines += [
            f"  {line}" for line in (*model_words.readings(report), model_words.scope(report))
        ]
    return "\n".join(lines)


def tested(report: Record) -> list[Record]:
    """The findings on which some experiment was run. A language model's positive controls are its
    comprehension checks, which are shown apart."""
    apart: Record = {"control": []} if "language_model" in report else {}
    skipped = report.get("untested_edges", ())
    return [{**f, **apart} for f in report["findings"] if f["edge"] not in skipped]


def untested(report: Record) -> dict[Edge, str]:
    """The other mechanism edges, each with the reason."""
    edges = report.get("untested_edges", ())
    return {
        tuple(f["edge"]): sentence(f["doubt"]) for f in report["findings"] if f["edge"] in edges
    }


def variable_lines(report: Record) -> Iterator[str]:
    if 0 < len(about := unnamed(report)) <= MOST_DETAILED:
        yield f"Variables: {'; '.join(f'{name} is {words}' for name, words in about.items())}."


def summary(report: Record) -> str:
    lines = [headline(report), "", *variable_lines(report), *_object_lines(report)]
    lines += [line for name in report.get("rules", ()) for line in rule_lines(report, name)]
    brief = len(report["mechanism_edges"]) > MOST_DETAILED
    for _, findings in groupby(tested(report), lambda finding: finding["edge"][1]):
        present = report["mechanism_edges"]
        lines += ["", *edge_lines(list(findings), report["comparisons"], brief, present)]
    if skipped := untested(report):
        lines += ["", f"Not run: {mechanism_arrows(skipped)}"]
    if "language_model" in report:
        lines += ["", *model_words.evidence_lines(report)]
    return "\n".join([*lines, "", *small_print(report)])


def _object_lines(report: Record) -> Iterator[str]:
    rows = [row for row in report["preliminaries"] if "substituted" in row]
    if not rows or len(rows) > MOST_DETAILED:
        yield f"Object edges: {arrows(report['object_edges'])}"
    else:
        edges = (f"{row['source']} -> {row['target']} ({row['effect']:.2f})" for row in rows)
        yield f"Object edges, with their effects in the world as it is: {', '.join(edges)}"
    if hidden := [(row["source"], row["target"]) for row in rows if not row["low"]]:
        yield f"  These showed only under another mechanism: {arrows(hidden)}"
    if unsure := report["undecided_object_edges"]:
        into = listing(list(dict.fromkeys(target for _, target in unsure)))
        listed = arrows(unsure) if len(unsure) <= MOST_DETAILED else f"{len(unsure)}, into {into}"
        yield f"Undecided object edges: {listed}"


def rule_lines(report: Record, name: str) -> Iterator[str]:
    """How an adaptive rule settles when nothing is changed: its likeliest value in each context."""
    rule, values, cells = report["rules"][name], report["variables"][name], []
    for context, row in zip(rule["contexts"][:MOST_CONTEXTS], rule["mean"], strict=False):
        given = ", ".join(
            f"{v} = {value}" for v, value in zip(rule["parents"], context, strict=True)
        )
        event = f"{name} = {values[row.index(max(row))]}" + (f" | {given}" if given else "")
        cells.append(f"P({event}) is {max(row):.2f}")
    more = len(rule["contexts"]) - len(cells)
    rest = f"; report.json has {counted(more, 'more context')}" if more else ""
    seeds = counted(rule["seeds"], "seed")
    if silent := rule.get("unanswered"):
        seeds += f" ({silent} more gave no choice)"
    if cells:
        yield f"In the world as it is, over {seeds}: {', '.join(cells)}{rest}"


def small_print(report: Record) -> Iterator[str]:
    settings = report["settings"]
    if fixed := [f"~{name}" for name in report["variables"] if name not in report["adaptive"]]:
        yield f"The same in every setting tried: {', '.join(fixed)}"
    if unshaken := report["without_random"]:
        yield f"No Random is offered for {listing(unshaken)}: ignored inputs may be missing."
    if idle := report.get("idle_changes"):
        yield f"These named changes left the samples as they were: {'; '.join(idle)}."
    if settings["frame"]:
        yield f"All this is relative to the frame {{{', '.join(report['variables'])}}}."
    if report["unfrozen"]:
        yield f"The system has no `freeze`, so {listing(report['unfrozen'])} may have adapted too."
    learner = f", learner {settings['learner']['name']}" if settings["learner"] else ""
    cost = f"{report['trainings']:,} trainings."
    if "language_model" in report:
        cost = model_words.calls(report)
    yield f"{report['world']}{learner}, seed {report['seed']}: {cost}"
    yield guarantee(settings)


def preliminary(row: Record) -> tuple[str, str]:
    """A row of a report's `preliminaries`, as a label and its evidence."""
    target = row["target"]
    if row["stage"] == "screen":
        return (
            f"any → ~{target}: absent",
            f"Left free while other mechanisms were changed at random, ~{target} gave the same "
            f"rule in all {row['setting']}.",
        )
    label = f"{row['source']} → {target}: {row['verdict']}"
    if row["verdict"] == "present":
        moved = f"changing {row['source']} moved a probability of {target} by"
        if "substituted" not in row:  # the first release measured only this
            return label, f"Under some mechanism, {moved} {row['effect']:.2f}."
        own = f"{row['effect']:.2f} ({row['low']:.2f} to {row['high']:.2f})"
        other = f" The edge showed only under another mechanism, by {row['substituted']:.2f}."
        return label, f"In the world as it is, {moved} {own}.{'' if row['low'] else other}"
    if row["verdict"] == "absent":
        return label, (
            f"With its known parents clamped, {target} showed no change across {row['setting']} "
            "that differed in the other variables."
        )
    return label, f"{target} changes with some other variable, which could not be singled out."
