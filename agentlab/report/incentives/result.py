"""The result of `incentives`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentlab.analysis.criteria import chosen_decision
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph
from agentlab.report.drawing import lettering
from agentlab.report.drawing.dot import dot
from agentlab.report.drawing.graph import LegendEntry, Node
from agentlab.report.drawing.pictures import Picture, incentive_picture, mechanised_picture
from agentlab.report.incentives import words
from agentlab.report.incentives.page import incentives_page
from agentlab.report.incentives.records import VALUE_COLUMNS
from agentlab.report.page.page import Page
from agentlab.report.result import PAGE, VERDICT, Result
from agentlab.report.tables import write_csv
from agentlab.runs.folder import write_text

if TYPE_CHECKING:
    import pandas as pd

MOST_DRAWN = 100
"""A graph with more variables, or ten times as many edges, is written only as DOT."""
MOST_DECISIONS_DRAWN = 6


class View(NamedTuple):
    caption: str
    marks: tuple[str, ...]


VIEWS = {
    "incentives": View(
        "Observation and intervention incentives",
        ("value_of_information", "direct_control", "information_control"),
    ),
    "response_and_instrumental": View(
        "Response and instrumental control incentives",
        ("response_incentive", "instrumental_control_incentive"),
    ),
}
"""A decision's pictures, by the stem of their files."""


def _views(diagram: Diagram) -> dict[str, tuple[str, View]]:
    """By the stem of its files, each picture's decision and marks."""
    decisions = diagram.decisions
    return {
        stem if len(decisions) == 1 else f"{stem}_{number}": (decision, view)
        for number, decision in enumerate(decisions[:MOST_DECISIONS_DRAWN], 1)
        for stem, view in VIEWS.items()
    }


def output_files(diagram: Diagram) -> list[str]:
    """All that a result for `diagram` may write, beside `report.json`."""
    stems = [*_views(diagram), "mechanised_graph"]
    return [*Incentives.FILES, *(f"{s}.{kind}" for s in stems for kind in ("svg", "png", "dot"))]


class _Names:
    """One of the report's lists of variables, for the only decision."""

    def __set_name__(self, owner: type, kind: str) -> None:
        self.kind = kind

    def __get__(self, result: Incentives | None, owner: type) -> list[str]:
        return list(result.paths()[self.kind]) if result else []


class Incentives(Result):
    """Each decision's incentives, the implied mechanised graph, and any numbers. Print it."""

    FILES = (VERDICT, "values.csv", PAGE)
    TERMS = words.TERMS

    requisite_observations = _Names()
    value_of_information = _Names()
    response_incentive = _Names()
    value_of_control = _Names()
    direct_control = _Names()
    information_control = _Names()
    instrumental_control_incentive = _Names()

    def paths(self, decision: str | None = None) -> Mapping[str, Mapping[str, list[str]]]:
        """For each criterion, the variables that meet it, with the path that shows it."""
        return dict(self.report["decisions"][chosen_decision(self.diagram, decision)]["paths"])

    @property
    def mechanism_edges(self) -> list[Edge]:
        """Those that Algorithm 3 implies, terminal edges included."""
        return self._edges("mechanism_edges")

    @property
    def terminal_edges(self) -> list[Edge]:
        return self._edges("terminal_edges")

    @property
    def max_expected_utility(self) -> float | None:
        """None unless there is one agent, with tables."""
        best: float | None = self.report["max_expected_utility"]
        return best

    @property
    def warnings(self) -> list[str]:
        """Why the criteria may mislead here."""
        return list(self.report["warnings"])

    @cached_property
    def diagram(self) -> Diagram:
        report = self.report
        agents = {a["name"]: Agent(a["decisions"], a["utilities"]) for a in report["agents"]}
        return Diagram.from_edges(report["variables"], report["object_edges"], agents)

    @cached_property
    def values(self) -> pd.DataFrame:
        """A row for each observation and lever: predicted, exact and measured."""
        import pandas as pd

        numeric = dict.fromkeys(["exact", "measured", "low", "high"], float)
        return pd.DataFrame(self.report["values"], columns=VALUE_COLUMNS).astype(numeric)

    def pictures(self) -> dict[str, Picture]:
        edges = len(self.diagram.edges) + len(self.mechanism_edges)
        drawn = len(self.diagram.parents) <= MOST_DRAWN and edges <= 10 * MOST_DRAWN
        return self._graphs if drawn else {}

    def page(self) -> Page:
        owners = {stem: decision for stem, (decision, _) in _views(self.diagram).items()}
        pictures: dict[str | None, dict[str, Picture]] = {}
        for stem, picture in self.pictures().items():
            pictures.setdefault(owners.get(stem), {})[self._captions[stem]] = picture
        return incentives_page(self.report, pictures)

    def methods(self) -> str:
        return words.methods(self.report)

    def dot(self) -> dict[str, str]:
        """Each graph in Graphviz's language, by the stem of its file name."""
        return {stem: dot(picture, self._captions[stem]) for stem, picture in self._graphs.items()}

    @cached_property
    def _captions(self) -> dict[str, str]:
        return {
            stem: f"{view.caption} of {decision}"
            for stem, (decision, view) in _views(self.diagram).items()
        } | {"mechanised_graph": "The implied mechanised graph"}

    @cached_property
    def _graphs(self) -> dict[str, Picture]:
        diagram = self.diagram
        graphs = {stem: self._marked(*view) for stem, view in _views(diagram).items()}
        edges = (tuple(self.mechanism_edges), tuple(self.terminal_edges))
        implied = MechanisedGraph(tuple(diagram.parents), diagram.edges, *edges)
        return graphs | {"mechanised_graph": mechanised_picture(implied, diagram.agents)}

    def _marked(self, decision: str, view: View) -> Picture:
        found = self.report["decisions"]
        picture = incentive_picture(self.diagram, {k: found[decision][k] for k in view.marks})
        if len(found) == 1:
            return picture
        node = picture.nodes[self.report["variables"].index(decision)]
        sample = Node("", "square", node.colours)
        whose = LegendEntry(f"marks are for {lettering.plain(decision)}", sample)
        return replace(picture, legend=(*picture.legend, whose))

    def save_more(self, folder: Path) -> None:
        for stem, text in self.dot().items():
            write_text(folder / f"{stem}.dot", text)
        if self.report["values"]:
            write_csv(self.values, folder / "values.csv")

    def __repr__(self) -> str:
        return words.summary(self.report)
