"""Game graphs and mechanised causal graphs as pictures, in the conventions of the paper."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph
from agentlab.report.drawing import lettering
from agentlab.report.drawing.canvas import Stroke
from agentlab.report.drawing.graph import (
    BLACK,
    WHITE,
    Arrow,
    EdgeStyle,
    LegendEntry,
    Node,
    Picture,
    Ring,
    Shape,
)

__all__ = ["Picture", "game_picture", "incentive_picture", "mechanised_picture"]

# Tints of colour-blind-safe hues, light enough for black text. Blue is kept for terminal edges.
AGENT_COLOURS = ("#f5b942", "#5cc4a4", "#e9b3d2", "#f8f09a", "#dd7a4a", "#bdbdbd")

CAUSAL = EdgeStyle(Stroke("#595959", 1.1))
INFORMATION = EdgeStyle(Stroke("#595959", 1.3, (1.3, 2.0)))
GOVERNS = EdgeStyle(Stroke("#949494", 0.8))
MECHANISM = EdgeStyle(Stroke(BLACK, 1.2))
TERMINAL = EdgeStyle(Stroke("#0a66c2", 2.4))
MAY_EXIST = EdgeStyle(Stroke("#707070", 1.0, (5, 3)), hollow=True)
MAY_BE_TERMINAL = EdgeStyle(Stroke(BLACK, 1.0), hollow=True, under=Stroke("#7db8f0", 4.2, (4, 3)))

# The first three are the marks of Everitt's article.
INCENTIVE_MARKS = {
    "value_of_information": Ring("observation incentive", Stroke("#0a66c2", 1.9, (1.9, 2.1))),
    "direct_control": Ring("intervention, for control", Stroke("#d62728", 1.7, (5.5, 2.8))),
    "information_control": Ring(
        "intervention, for information", Stroke("#008a5e", 1.7, (6, 2, 1.7, 2))
    ),
    "response_incentive": Ring("response incentive", Stroke("#a85a00", 1.7, (9, 2.5))),
    "instrumental_control_incentive": Ring("instrumental control", Stroke("#7b3fb3", 1.7)),
}

_EDGE_NAMES = {
    CAUSAL: "causal link",
    INFORMATION: "information link",
    MECHANISM: "mechanism edge",
    TERMINAL: "terminal edge",
    MAY_BE_TERMINAL: "may be terminal",
    MAY_EXIST: "may exist",
}


def game_picture(diagram: Diagram, unsure: Collection[str] = ()) -> Picture:
    """The game graph. Variables in `unsure`, whose role is undecided, have a dashed outline."""
    variables = tuple(diagram.parents)
    nodes = [_variable(name, diagram.agents, unsure=name in unsure) for name in variables]
    return _picture(nodes, _object_arrows(variables, diagram.edges, nodes), diagram.agents)


def incentive_picture(diagram: Diagram, marked: Mapping[str, Collection[str]]) -> Picture:
    """The game graph, with a ring round the variables listed under each of `INCENTIVE_MARKS`."""
    game = game_picture(diagram)
    rings = {INCENTIVE_MARKS[kind]: set(names) for kind, names in marked.items() if names}
    nodes = tuple(
        replace(node, rings=tuple(ring for ring, names in rings.items() if name in names))
        for name, node in zip(diagram.parents, game.nodes, strict=True)
    )
    legend = (*game.legend, *(LegendEntry(ring.label, ring) for ring in rings))
    return Picture(nodes, game.edges, legend)


def mechanised_picture(graph: MechanisedGraph, agents: Mapping[str, Agent]) -> Picture:
    """The mechanised graph. Its nodes are the variables, then their mechanisms in that order.

    A mechanism edge, undecided or not, has the id `mechanism-edge-I-J`, where I and J are the
    positions of its ends in `graph.variables`.
    """
    count = len(graph.variables)
    index = {name: i for i, name in enumerate(graph.variables)}
    nodes = [_variable(name, agents) for name in graph.variables]
    arrows = _object_arrows(graph.variables, graph.object_edges, nodes)
    for name, i in index.items():
        nodes.append(Node(f"~{lettering.plain(name)}", "pill", (BLACK,), beside=i))
        arrows.append(Arrow(count + i, i, GOVERNS))

    styles = dict.fromkeys(graph.mechanism_edges, MECHANISM)
    styles |= {edge: MAY_BE_TERMINAL if edge in styles else MAY_EXIST for edge in graph.undecided}
    styles |= dict.fromkeys(graph.terminal_edges, TERMINAL)
    # Terminal edges come last, so that nothing is drawn over them.
    for (source, target), style in sorted(styles.items(), key=lambda item: item[1] == TERMINAL):
        i, j = index[source], index[target]
        arrows.append(Arrow(count + i, count + j, style, f"mechanism-edge-{i}-{j}"))
    return _picture(nodes, arrows, agents)


def _variable(name: str, agents: Mapping[str, Agent], *, unsure: bool = False) -> Node:
    colour = {agent: AGENT_COLOURS[i % len(AGENT_COLOURS)] for i, agent in enumerate(agents)}
    deciders = [key for key, agent in agents.items() if name in agent.decisions]
    owners = [key for key, agent in agents.items() if name in agent.utilities]
    label = lettering.plain(name)
    if len(agents) > len(AGENT_COLOURS) and (deciders or owners):
        # Colours repeat, so they no longer say whose node this is.
        label += f"\n({', '.join(dict.fromkeys(deciders + owners))})"
    decision = tuple(colour[agent] for agent in deciders)
    utility = tuple(colour[agent] for agent in owners)
    shape: Shape = "square" if decision else "diamond" if utility else "circle"
    return Node(label, shape, decision or utility or (WHITE,), utility if decision else (), unsure)


def _object_arrows(
    variables: Sequence[str], edges: Iterable[Edge], nodes: Sequence[Node]
) -> list[Arrow]:
    index = {name: i for i, name in enumerate(variables)}
    links = [(index[source], index[target]) for source, target in edges]
    return [Arrow(i, j, INFORMATION if nodes[j].shape == "square" else CAUSAL) for i, j in links]


def _picture(nodes: list[Node], arrows: list[Arrow], agents: Mapping[str, Agent]) -> Picture:
    """The picture, with a legend of what occurs in it."""
    kinds = {
        (node.shape, bool(node.inset))
        for node in nodes
        if not node.dashed or node.shape != "circle"
    }
    samples = {
        "chance": Node(""),
        "decision": Node("", "square"),
        "utility": Node("", "diamond"),
        "decision and utility": Node("", "square", inset=(WHITE,)),
        "mechanism": Node("", "pill", (BLACK,)),
    }
    legend = [
        LegendEntry(label, sample)
        for label, sample in samples.items()
        if (sample.shape, bool(sample.inset)) in kinds
    ]
    if any(node.dashed for node in nodes):
        legend.append(LegendEntry("role undecided", Node("", dashed=True)))
    if len(agents) <= len(AGENT_COLOURS):
        for name, colour in zip(agents, AGENT_COLOURS, strict=False):
            label = name if name.lower().startswith("agent") else f"agent {name}"
            legend.append(LegendEntry(label, Node("", "pill", (colour,))))
    styles = {arrow.style for arrow in arrows}
    legend += [LegendEntry(label, style) for style, label in _EDGE_NAMES.items() if style in styles]
    return Picture(tuple(nodes), tuple(arrows), tuple(legend))
