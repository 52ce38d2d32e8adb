"""Marked diagrams as rows of a table, and random diagrams, for the figures on incentives."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

import agentlab
from agentlab import Agent, Diagram, Variable, World
from agentlab.report.drawing.pictures import INCENTIVE_MARKS, Picture, incentive_picture

from .graph_tables import Row, draw_panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure as Canvas

ARTICLE = "Everitt et al., Understanding Agent Incentives (arXiv 1902.09980)"
OBSERVATION = ("value_of_information",)
INTERVENTION = ("direct_control", "information_control")
INSTRUMENTAL = ("instrumental_control_incentive",)


def marked_rows(
    panel: str, world: World, kinds: Iterable[str], decision: str | None = None
) -> list[Row]:
    """The diagram of a world with one agent, and the variables that meet these criteria."""
    diagram = world.diagram
    ((name, agent),) = diagram.agents.items()
    paths = agentlab.incentives(diagram).paths(decision)
    items: list[tuple[str, str, str | None]] = [("variable", v, None) for v in diagram.parents]
    items += [("object_edges", *edge) for edge in diagram.edges]
    items += [(role, v, name) for role, members in vars(agent).items() for v in members]
    items += [(kind, v, None) for kind in kinds for v in paths[kind]]
    return [
        dict(zip(("panel", "kind", "source", "target"), (panel, *i), strict=True)) for i in items
    ]


def listed(table: pd.DataFrame, panel: str, kind: str, column: str = "source") -> list[str]:
    return list(table.loc[(table["panel"] == panel) & (table["kind"] == kind), column])


def names(table: pd.DataFrame, panel: str, kind: str) -> str:
    return ", ".join(listed(table, panel, kind)) or "none"


def marked(table: pd.DataFrame, panel: str) -> Picture:
    agent = Agent(listed(table, panel, "decisions"), listed(table, panel, "utilities"))
    ends = (listed(table, panel, "object_edges", end) for end in ("source", "target"))
    diagram = Diagram.from_edges(
        listed(table, panel, "variable"),
        zip(*ends, strict=True),
        {listed(table, panel, "decisions", "target")[0]: agent},
    )
    return incentive_picture(diagram, {k: listed(table, panel, k) for k in INCENTIVE_MARKS})


def draw_marked(table: pd.DataFrame, canvas: Canvas) -> None:
    panels = [(panel, marked(table, panel)) for panel in table["panel"].unique()]
    draw_panels(canvas, panels, len(panels))


def random_diagram(rng: np.random.Generator, size: int, parents: int) -> Diagram:
    """One decision in the middle of the order, and two utilities at its end, one of which it
    affects. Each variable has `parents` parents, or all that come before it."""
    order = [f"V{i}" for i in range(size)]
    links = {
        name: [order[j] for j in rng.permutation(min(i, size - 2))[:parents]]
        for i, name in enumerate(order)
    }
    decision = order[size // 2]
    if decision not in links[order[-1]]:
        links[order[-1]][0] = decision
    agent = Agent([decision], order[-2:])
    return Diagram({name: tuple(above) for name, above in links.items()}, {"agent": agent})


def random_world(rng: np.random.Generator, size: int) -> World:
    """Binary variables with two parents each, and tables that are often nearly certain."""
    diagram = random_diagram(rng, size, 2)
    variables = {}
    for name, parents in diagram.parents.items():
        is_decision = name in diagram.agents["agent"].decisions
        table = None if is_decision else rng.dirichlet([0.3, 0.3], 2 ** len(parents))
        variables[name] = Variable([0, 1], parents, table)
    return World(variables, diagram.agents)
