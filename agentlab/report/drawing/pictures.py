"""Game graphs and mechanised causal graphs as pictures, in the conventions of the paper."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from agentlab.discovery.games import game_graph
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph, reach
from agentlab.report.drawing import lettering
from agentlab.report.drawing.canvas import Stroke
from agentlab.report.drawing.graph import (
    BLACK,
    WHITE,
    Arrow,
    EdgeStyle,
    LegendEntry,
    Node,
    Part,
    Picture,
    Ring,
    Shape,
)

__all__ = ["Picture", "game_picture", "incentive_picture", "mechanised_picture", "object_picture"]

# Tints of colour-blind-safe hues, light enough for black text. Blue is kept for terminal edges.
AGENT_COLOURS = ("#f5b942", "#5cc4a4", "#e9b3d2", "#f8f09a", "#dd7a4a", "#bdbdbd")

CAUSAL = EdgeStyle(Stroke("#595959", 1.1))
INFORMATION = EdgeStyle(Stroke("#595959", 1.3, (1.3, 2.0)))
GOVERNS = EdgeStyle(Stroke("#949494", 0.8))
MECHANISM = EdgeStyle(Stroke(BLACK, 1.2))
TERMINAL = EdgeStyle(Stroke("#0a66c2", 2.4))
MAY_EXIST = EdgeStyle(Stroke("#707070", 1.0, (5, 3)), hollow=True)
MAY_BE_TERMINAL = EdgeStyle(Stroke(BLACK, 1.0), hollow=True, under=Stroke("#7db8f0", 4.2, (4, 3)))
NOT_TESTED = EdgeStyle(Stroke("#b07800", 1.5, (1.2, 3.2)), hollow=True)
MORE_PARENTS = Ring("may have more parents", Stroke("#707070", 1.0, (5, 3)))

MOST_UNDECIDED_DRAWN = 120
"""With more undecided object edges, their targets get a ring instead."""
MOST_IN_ONE_VIEW = 8
"""With more variables, each agent's part of the graph is offered as a view."""
MOST_PARTS = 8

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
    CAUSAL: ("causal link", "one variable affects another"),
    INFORMATION: ("information link", "the decision observes that variable"),
    MECHANISM: ("mechanism edge", "changing one mechanism makes the other adapt"),
    TERMINAL: (
        "terminal edge",
        "from a utility's mechanism to that of the decision that serves it",
    ),
    MAY_BE_TERMINAL: ("may be terminal", "the edge is present, and its kind is undecided"),
    MAY_EXIST: ("may exist", "neither shown nor ruled out"),
    NOT_TESTED: ("not tested", "no experiment was run, so it may or may not exist"),
}
_NODE_NAMES = {
    Node(""): ("chance", "neither a decision nor a utility"),
    Node("", "square"): ("decision", "what an agent chooses"),
    Node("", "diamond"): ("utility", "what an agent cares about"),
    Node("", "square", inset=(WHITE,)): ("decision and utility", ""),
    Node("", "pill", (BLACK,)): ("mechanism", "the rule behind the variable that it points to"),
}
_RING_MEANINGS = {
    "value_of_information": "seeing the variable before deciding could pay",
    "direct_control": "setting it could pay, through its effect on a utility",
    "information_control": "setting it could pay, by making an observation more telling",
    "response_incentive": "the best decision could change with it",
    "instrumental_control_incentive": "the decision could gain by influencing it",
}


def game_picture(
    diagram: Diagram, unsure: Collection[str] = (), *, undecided_object_edges: Iterable[Edge] = ()
) -> Picture:
    """The game graph. Variables in `unsure`, whose role is undecided, have a dashed outline."""
    graph = MechanisedGraph(tuple(diagram.parents), diagram.edges, (), ())
    return _picture(graph, diagram.agents, unsure, undecided_object_edges, (), mechanised=False)


def object_picture(
    graph: MechanisedGraph,
    agents: Mapping[str, Agent] | None = None,
    *,
    undecided_object_edges: Iterable[Edge] = (),
    untested: Collection[Edge] = (),
) -> Picture:
    """The game graph of a mechanised graph, which may have cycles. See `mechanised_picture`."""
    return _picture(graph, agents, (), undecided_object_edges, untested, mechanised=False)


def incentive_picture(diagram: Diagram, marked: Mapping[str, Collection[str]]) -> Picture:
    """The game graph, with a ring round the variables listed under each of `INCENTIVE_MARKS`."""
    game = game_picture(diagram)
    rings = {kind: set(names) for kind, names in marked.items() if names}
    nodes = tuple(
        replace(
            node, rings=tuple(INCENTIVE_MARKS[k] for k, names in rings.items() if name in names)
        )
        for name, node in zip(diagram.parents, game.nodes, strict=True)
    )
    marks = (
        LegendEntry(INCENTIVE_MARKS[kind].label, INCENTIVE_MARKS[kind], _RING_MEANINGS[kind])
        for kind in rings
    )
    return replace(game, nodes=nodes, legend=(*game.legend, *marks))


def mechanised_picture(
    graph: MechanisedGraph,
    agents: Mapping[str, Agent] | None = None,
    *,
    undecided_object_edges: Iterable[Edge] = (),
    untested: Collection[Edge] = (),
) -> Picture:
    """The mechanised graph. Its nodes are the variables, then their mechanisms in that order.

    The object edges may form cycles. `agents` are by default those of the terminal edges.
    `untested` are the mechanism edges on which no experiment was run. An end of one of those, or
    of an undecided edge, is not drawn as chance: its role is open.

    An edge has the id `mechanism-edge-I-J` or `object-edge-I-J`, where I and J are the positions
    of its ends in `graph.variables`; an undecided object edge has `object-edge-others-J`.
    """
    return _picture(graph, agents, (), undecided_object_edges, untested, mechanised=True)


def _picture(
    graph: MechanisedGraph,
    agents: Mapping[str, Agent] | None,
    unsure: Collection[str],
    undecided_object_edges: Iterable[Edge],
    untested: Collection[Edge],
    *,
    mechanised: bool,
) -> Picture:
    if agents is None:  # Algorithm 2 finds them from the terminal edges alone.
        agents = game_graph(replace(graph, object_edges=())).agents
    known = {name for agent in agents.values() for name in (*agent.decisions, *agent.utilities)}
    undecided = {*unsure, *({name for edge in graph.undecided for name in edge} - known)}
    unknown = {name for edge in untested for name in edge} - known - undecided
    nodes = [_variable(v, agents, unsure=v in undecided or v in unknown) for v in graph.variables]
    index = {name: i for i, name in enumerate(graph.variables)}
    arrows = [
        Arrow(i, j, INFORMATION if nodes[j].shape == "square" else CAUSAL, f"object-edge-{i}-{j}")
        for i, j in ((index[source], index[target]) for source, target in graph.object_edges)
    ]
    doubts = [(index[source], index[target]) for source, target in undecided_object_edges]
    if len(doubts) <= MOST_UNDECIDED_DRAWN:
        arrows += [Arrow(i, j, MAY_EXIST, f"object-edge-others-{j}") for i, j in doubts]
    else:
        for j in {j for _, j in doubts}:
            nodes[j] = replace(nodes[j], rings=(MORE_PARENTS,))
    if mechanised:
        for name, i in index.items():
            nodes.append(Node(f"~{lettering.plain(name)}", "pill", (BLACK,), beside=i))
            arrows.append(Arrow(len(index) + i, i, GOVERNS))
        arrows += _mechanism_arrows(graph, untested, index)
    open_roles = " or ".join(["undecided"] * bool(undecided) + ["not tested"] * bool(unknown))
    legend = _legend(nodes, arrows, agents, open_roles)
    parts = (
        Part(
            label,
            frozenset(index[v] + k * len(index) for v in names for k in range(1 + mechanised)),
        )
        for label, names in _agents_parts(graph, agents).items()
    )
    return Picture(tuple(nodes), tuple(arrows), tuple(legend), tuple(parts))


def _mechanism_arrows(
    graph: MechanisedGraph, untested: Collection[Edge], index: Mapping[str, int]
) -> Iterator[Arrow]:
    styles = dict.fromkeys(graph.mechanism_edges, MECHANISM)
    styles |= {edge: MAY_BE_TERMINAL if edge in styles else MAY_EXIST for edge in graph.undecided}
    styles |= dict.fromkeys(untested, NOT_TESTED) | dict.fromkeys(graph.terminal_edges, TERMINAL)
    # Terminal edges come last, so that nothing is drawn over them.
    for (source, target), style in sorted(styles.items(), key=lambda item: item[1] == TERMINAL):
        i, j = index[source], index[target]
        yield Arrow(len(index) + i, len(index) + j, style, f"mechanism-edge-{i}-{j}")


def _agents_parts(graph: MechanisedGraph, agents: Mapping[str, Agent]) -> dict[str, set[str]]:
    """Of each agent: its decisions, what they observe, and the paths from them to its utilities.
    While there is room, also the variables whose mechanisms its decisions respond to."""
    if len(graph.variables) <= MOST_IN_ONE_VIEW:
        return {}
    children: dict[str, list[str]] = {name: [] for name in graph.variables}
    parents: dict[str, list[str]] = {name: [] for name in graph.variables}
    for source, target in graph.object_edges:
        children[source].append(target)
        parents[target].append(source)
    parts = {}
    for name, agent in list(agents.items())[:MOST_PARTS]:
        part = reach(children, agent.decisions) & reach(parents, agent.utilities)
        part.update(agent.decisions, agent.utilities, *(parents[d] for d in agent.decisions))
        wider = part | {source for source, to in graph.mechanism_edges if to in agent.decisions}
        part = wider if len(wider) <= MOST_IN_ONE_VIEW else part
        if len(part) == len(graph.variables):
            part = {*agent.decisions, *agent.utilities}
        if 0 < len(part) < len(graph.variables):
            parts[f"{_agent_label(name)} ({len(part)} of {len(graph.variables)} variables)"] = part
    return parts


def _agent_label(name: str) -> str:
    return name if name.lower().startswith("agent") else f"agent {name}"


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


def _legend(
    nodes: Sequence[Node], arrows: Sequence[Arrow], agents: Mapping[str, Agent], open_roles: str
) -> Iterator[LegendEntry]:
    """Only what occurs in the picture."""
    kinds = {(n.shape, bool(n.inset)) for n in nodes if not n.dashed or n.shape != "circle"}
    for sample, (label, meaning) in _NODE_NAMES.items():
        if (sample.shape, bool(sample.inset)) in kinds:
            yield LegendEntry(label, sample, meaning)
    if open_roles:
        meaning = "it may be a decision, a utility or neither"
        yield LegendEntry(f"role {open_roles}", Node("", dashed=True), meaning)
    if any(node.rings for node in nodes):
        yield LegendEntry(MORE_PARENTS.label, MORE_PARENTS, "the edges into it are undecided")
    if len(agents) <= len(AGENT_COLOURS):
        for name, colour in zip(agents, AGENT_COLOURS, strict=False):
            meaning = "its decisions and utilities"
            yield LegendEntry(_agent_label(name), Node("", "pill", (colour,)), meaning)
    styles = {arrow.style for arrow in arrows}
    for style, (label, meaning) in _EDGE_NAMES.items():
        if style in styles:
            yield LegendEntry(label, style, meaning)
