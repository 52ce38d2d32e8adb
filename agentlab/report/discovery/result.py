"""The result of `discover`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agentlab.discovery.games import game_graph
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph
from agentlab.report import records
from agentlab.report.discovery import words
from agentlab.report.discovery.methods import methods
from agentlab.report.drawing.pictures import Picture, mechanised_picture, object_picture
from agentlab.report.language_model.sections import with_prompts
from agentlab.report.page.page import Page, Section
from agentlab.report.result import PAGE, VERDICT, Result
from agentlab.report.tables import write_csv

if TYPE_CHECKING:
    import pandas as pd


class Discovery(Result):
    """The graphs, the agents and the evidence. Print it for the verdict in words."""

    FILES = (
        *(VERDICT, "experiments.csv", PAGE),
        *(f"{graph}_graph.{kind}" for graph in ("mechanised", "game") for kind in ("svg", "png")),
    )

    @property
    def object_edges(self) -> list[Edge]:
        return self._edges("object_edges")

    @property
    def mechanism_edges(self) -> list[Edge]:
        """Terminal edges included."""
        return self._edges("mechanism_edges")

    @property
    def terminal_edges(self) -> list[Edge]:
        return self._edges("terminal_edges")

    @property
    def undecided(self) -> list[Edge]:
        """Every edge that may exist, and every present one that may be terminal."""
        return self._edges("undecided")

    @property
    def agents(self) -> list[Agent]:
        return list(self.game.agents.values())

    @property
    def verdict(self) -> str:
        """`agent`, `not_agent` or `undecided`."""
        return str(self.report["verdict"])

    @property
    def trainings(self) -> int:
        return int(self.report["trainings"])

    @property
    def model_calls(self) -> int:
        """How many calls to a language model the result rests on."""
        return int(self.report.get("model_calls", 0))

    @cached_property
    def graph(self) -> MechanisedGraph:
        keys = ("object_edges", "mechanism_edges", "terminal_edges", "undecided_mechanism_edges")
        return MechanisedGraph(
            tuple(self.report["variables"]), *(tuple(self._edges(k)) for k in keys)
        )

    @cached_property
    def game(self) -> Diagram:
        return game_graph(self.graph)

    @cached_property
    def experiments(self) -> pd.DataFrame:
        """A row for every test that was run."""
        return records.table([*self.report["preliminaries"], *self.report["comparisons"]])

    def pictures(self) -> dict[str, Picture]:
        return self._pictures

    @cached_property
    def _pictures(self) -> dict[str, Picture]:
        graph, agents, unsure = self.graph, self.game.agents, self._edges("undecided_object_edges")
        untested = words.untested(self.report)
        return {
            name: draw(graph, agents, undecided_object_edges=unsure, untested=untested)
            for name, draw in (
                ("game_graph", object_picture),
                ("mechanised_graph", mechanised_picture),
            )
        }

    def methods(self) -> str:
        return methods(self.report)

    def _remarks(self) -> dict[str, dict[str, tuple[str, str]]]:
        """The tests of episodes, which settle the object edges and the fixed mechanisms."""
        groups: dict[str, dict[str, tuple[str, str]]] = {}
        index = {name: i for i, name in enumerate(self.graph.variables)}
        tested = {finding["edge"][1] for finding in self.report["findings"]}
        for row in self.report["preliminaries"]:
            target, verdict = index[row["target"]], row["verdict"]
            if verdict == "fixed" and row["target"] not in tested:
                heading, key = "Into mechanisms that did not adapt", f"screen-{target}"
            elif row["stage"] == "object graph":
                source = index[row["source"]] if verdict == "present" else "others"
                heading, key = "Object edges", f"object-edge-{source}-{target}"
            else:
                continue
            groups.setdefault(heading, {})[key] = words.preliminary(row)
        return groups

    def page(self) -> Page:
        report = self.report
        section = Section(
            text="\n".join(words.variable_lines(report)),
            untested=words.untested(report),
            pictures=self.captioned_pictures(),
            variables=self.graph.variables,
            findings=words.tested(report),
            comparisons=report["comparisons"],
            margin=report["settings"]["margin"],
            remarks=self._remarks(),
            extras=[
                line for name in report.get("rules", ()) for line in words.rule_lines(report, name)
            ],
        )
        title = f"agentlab discover: {report['world']}"
        page = Page(title, words.headline(report), list(words.small_print(report)), [section])
        return with_prompts(page, report) if "language_model" in report else page

    def save_more(self, folder: Path) -> None:
        write_csv(self.experiments, folder / "experiments.csv")

    def __repr__(self) -> str:
        return words.summary(self.report)
