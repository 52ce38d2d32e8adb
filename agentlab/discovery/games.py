"""Algorithms 2 and 3 of Kenton et al.: between mechanised causal graphs and game graphs."""

from agentlab.model.d_separation import relevant_mechanisms
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph, reach


def game_graph(graph: MechanisedGraph) -> Diagram:
    """Algorithm 2. A terminal edge runs from a utility to a decision, and each weakly connected
    component of the terminal edges is one agent."""
    links: dict[str, list[str]] = {name: [] for name in graph.variables}
    for utility, decision in graph.terminal_edges:
        links[utility].append(decision)
        links[decision].append(utility)
    utilities = {utility for utility, _ in graph.terminal_edges}
    decisions = {decision for _, decision in graph.terminal_edges}
    agents: dict[str, Agent] = {}
    for name in graph.variables:
        if name in decisions and not any(name in agent.decisions for agent in agents.values()):
            component = reach(links, [name])
            members = [member for member in graph.variables if member in component]
            agents[f"agent {len(agents) + 1}"] = Agent(
                [member for member in members if member in decisions],
                [member for member in members if member in utilities],
            )
    return Diagram.from_edges(graph.variables, graph.object_edges, agents)


def mechanised_graph(diagram: Diagram) -> MechanisedGraph:
    """Algorithm 3. ~V>~D is an edge if V is s-reachable from D. It is terminal if V is a utility
    of D's agent, and a directed path from D to V avoids that agent's other utilities."""
    edges: list[Edge] = []
    terminal: list[Edge] = []
    for agent in diagram.agents.values():
        up_to_utilities = {**diagram.children, **dict.fromkeys(agent.utilities, ())}
        for decision in agent.decisions:
            relevant = relevant_mechanisms(diagram, decision, agent.utilities)
            edges += [(name, decision) for name in diagram.parents if name in relevant]
            reached = reach(up_to_utilities, [decision])
            terminal += [(utility, decision) for utility in agent.utilities if utility in reached]
    return MechanisedGraph(tuple(diagram.parents), diagram.edges, tuple(edges), tuple(terminal))
