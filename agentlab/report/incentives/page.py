"""The page of `incentives`."""

from collections.abc import Collection, Iterator, Mapping

from agentlab.model.graphs import Edge
from agentlab.report.drawing.pictures import Picture
from agentlab.report.incentives import words
from agentlab.report.page.page import Page, Section, Table
from agentlab.report.words import Record


def incentives_page(report: Record, pictures: Mapping[str | None, Mapping[str, Picture]]) -> Page:
    """`pictures` are by decision and caption. The mechanised graph is under None."""
    edges = {(source, target) for source, target in report["object_edges"]}
    sections = [
        Section(title, "", pictures.get(name, {}), extras=_criteria(report, name, edges))
        for name, title in words.decision_titles(report).items()
    ]
    if report["max_expected_utility"] is not None:
        best = f"The best policy has an expected utility of {report['max_expected_utility']:.10g}."
        sections.append(Section("What it is worth", best, extras=list(_numbers(report))))
    sections.append(_implied(report, pictures.get(None, {})))
    small_print = list(report["notes"])
    if any(name not in pictures for name in (None, *report["decisions"])):
        small_print.append("Some graphs are not drawn, since they are too large or too many.")
    return Page("agentlab incentives", words.headline(report), small_print, sections)


def _criteria(report: Record, decision: str, edges: Collection[Edge]) -> list[Table]:
    met = words.criteria_met(report, decision)
    found = [(words.HEADINGS[k], ", ".join(met[k]) or "none", words.MEANINGS[k]) for k in met]
    paths = [
        (words.HEADINGS[kind], name, words.path_text(path, edges, ("←", "→")))
        for kind, variables in met.items()
        for name, path in variables.items()
    ]
    note = (
        "These follow from the graph alone. For a variable that is listed, some probability "
        "tables give the incentive. For any other, none do."
    )
    return [
        Table(f"Incentives of {decision}", ("incentive", "variables", "meaning"), found, note=note),
        Table(
            f"The paths that give {decision} these incentives",
            ("incentive", "variable", "path"),
            paths,
            folded=True,
        ),
    ]


def _numbers(report: Record) -> Iterator[Table]:
    for decision, rule in report["optimal_policy"].items():
        cases = [(given or "always", action) for action, given in words.rule_rows(rule)]
        note = " ".join(words.rule_remarks(decision, rule))
        yield Table(f"The best rule for {decision}", ("when", decision), cases, note=note)
    if not (values := report["values"]):
        return
    columns = ["value of", "by the graph", "exact"]
    rows = [[*words.valued(report, value), value["exact"]] for value in values]
    note = (
        "Each row is the gain in expected utility from seeing a variable, or from choosing how it "
        "is set. The graph says whether any tables allow a gain. The exact gain is for this "
        "world's tables."
    )
    learner = report["settings"]["learner"]
    if learner or any(value["missing"] for value in values):
        columns.append("measured" if learner else "why there is no number")
        rows = [[*row, words.measured(value)] for row, value in zip(rows, values, strict=True)]
    if learner:
        note += f" {words.how_measured(report)}"
    yield Table("Values of information and control", columns, rows, note=note)


def _implied(report: Record, pictures: Mapping[str, Picture]) -> Section:
    terminal = {(source, target) for source, target in report["terminal_edges"]}
    rows = [
        (f"~{source} → ~{target}", "yes" if (source, target) in terminal else "no")
        for source, target in report["mechanism_edges"]
    ]
    return Section(
        "What the decisions would respond to",
        "These edges follow from the diagram, for agents that act optimally. No experiment was "
        "run on them: `agentlab discover` does that.",
        pictures,
        extras=[Table("Implied mechanism edges", ("edge", "terminal"), rows, folded=True)],
    )
