"""The `report.json` of `incentives`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from agentlab.analysis.criteria import Criteria, graphical_incentives
from agentlab.analysis.optimum import Optimum
from agentlab.analysis.valuation import Valuation
from agentlab.discovery.games import mechanised_graph
from agentlab.model.graphs import Diagram
from agentlab.model.world import World
from agentlab.report.discovery.result import Discovery
from agentlab.report.incentives import words
from agentlab.report.result import new_report

if TYPE_CHECKING:
    import numpy as np


KINDS = tuple(kind.name for kind in fields(Criteria))
VALUE_COLUMNS = [
    *("variable", "kind", "decision", "predicted", "exact"),
    *("measured", "low", "high", "missing"),
]
LONGEST_PATH = 40
"""A longer path keeps its ends, with None between: else a chain's report grows quadratically."""
MOST_WITH_LONG_PATHS = 20_000
"""Past this many variables times decisions, a path keeps only two variables at each end."""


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
        "about": _about(model, found),
        "object_edges": list(map(list, diagram.edges)),
        "agents": [
            {"name": key, "decisions": list(agent.decisions), "utilities": list(agent.utilities)}
            for key, agent in diagram.agents.items()
        ],
    }


def _about(model: World | Diagram, found: Discovery | None) -> dict[str, str]:
    if isinstance(model, World):
        return {name: v.about for name, v in model.variables.items() if v.about}
    return dict(found.report.get("about", {})) if found else {}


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
