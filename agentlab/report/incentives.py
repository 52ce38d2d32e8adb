"""The result of `incentives`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agentlab.analysis.criteria import Criteria, chosen_decision, graphical_incentives
from agentlab.analysis.games import mechanised_graph
from agentlab.analysis.optimum import Optimum
from agentlab.analysis.valuation import Valuation
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph
from agentlab.model.world import World
from agentlab.report import incentive_words as words
from agentlab.report import lettering
from agentlab.report.discovery import Discovery
from agentlab.report.dot import dot
from agentlab.report.drawing import LegendEntry, Node
from agentlab.report.pictures import Picture, incentive_picture, mechanised_picture
from agentlab.report.result import PAGE, Result, new_report
from agentlab.report.tables import write_csv
from agentlab.runs.folder import write_text

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

KINDS = tuple(kind.name for kind in fields(Criteria))
VALUE_COLUMNS = [
    *("variable", "kind", "decision", "predicted", "exact"),
    *("measured", "low", "high", "missing"),
]
MOST_DRAWN = 100
"""A graph with more variables, or ten times as many edges, is written only as DOT."""
MOST_DECISIONS_DRAWN = 6
LONGEST_PATH = 40
"""A longer path keeps its ends, with None between: else a chain's report grows quadratically."""
MOST_WITH_LONG_PATHS = 20_000
"""Past this many variables times decisions, a path keeps only two variables at each end."""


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


@dataclass(frozen=True)
class Numbers:
    optimum: Optimum | None = None
    occurs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Which contexts of each rule occur under the optimal policy."""
    values: Sequence[Valuation] = ()
    missing: str | None = None


def incentives_report(
    name: str,
    settings: Mapping[str, Any],
    model: World | Diagram,
    numbers: Numbers,
    found: Discovery | None,
) -> dict[str, Any]:
    diagram = model.diagram if isinstance(model, World) else model
    graph = mechanised_graph(diagram)
    names = diagram.decisions
    longest = LONGEST_PATH if len(names) * len(diagram.parents) <= MOST_WITH_LONG_PATHS else 5
    decisions = {name: _findings(graphical_incentives(diagram, name), longest) for name in names}
    sole = next(iter(decisions.values())) if len(decisions) == 1 else {}
    optimum = numbers.optimum
    return {
        **new_report("incentives", settings),
        "world": name,
        **{kind: sole.get(kind) for kind in KINDS},
        "mechanism_edges": sorted(map(list, graph.mechanism_edges)),
        "terminal_edges": sorted(map(list, graph.terminal_edges)),
        "max_expected_utility": optimum and optimum.expected_utility,
        "optimal_policy": _policy(model, numbers) if isinstance(model, World) else None,
        "values": [_value(value) for value in numbers.values],
        "warnings": list(words.warnings(model, graph, found.report if found else None)),
        "notes": [numbers.missing] if numbers.missing else [],
        "decisions": decisions,
        "variables": list(diagram.parents),
        "object_edges": list(map(list, diagram.edges)),
        "agents": [
            {"name": key, "decisions": list(agent.decisions), "utilities": list(agent.utilities)}
            for key, agent in diagram.agents.items()
        ],
    }


def _findings(criteria: Criteria, longest: int) -> dict[str, Any]:
    half = longest // 2
    paths = {
        kind: {
            name: list(path) if len(path) <= longest else [*path[:half], None, *path[-half:]]
            for name, path in sorted(met.items())
        }
        for kind, met in vars(criteria).items()
    }
    return {**{kind: list(met) for kind, met in paths.items()}, "paths": paths}


def _policy(world: World, numbers: Numbers) -> dict[str, Any] | None:
    def values(name: str) -> list[Any]:
        return [v.item() if hasattr(v, "item") else v for v in world.variables[name].values]

    if numbers.optimum is None:
        return None
    policy = {}
    for name, rule in numbers.optimum.policy.items():
        actions = values(name)
        policy[name] = {
            "observed": {parent: values(parent) for parent in rule.parents},
            "actions": [actions[index] for index in rule.rows.argmax(axis=1)],
            "occurs": numbers.occurs[name].tolist(),
        }
    return policy


def _value(value: Valuation) -> dict[str, Any]:
    gain = asdict(value.measured) if value.measured else {}
    row = vars(value) | gain | {"measured": gain.get("mean")}
    return {column: row.get(column) for column in VALUE_COLUMNS}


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

    FILES = ("verdict.txt", "values.csv", PAGE)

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
        return list(map(tuple, self.report["mechanism_edges"]))

    @property
    def terminal_edges(self) -> list[Edge]:
        return list(map(tuple, self.report["terminal_edges"]))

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

    def captioned_pictures(self) -> dict[str, Picture]:
        return {self._captions[stem]: picture for stem, picture in self.pictures().items()}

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
