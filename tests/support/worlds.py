"""Small worlds written as edge lists, and a comparison of a discovery with the truth."""

import numpy as np

from agentlab import Agent, Variable, World, game_graph, mechanised_graph


def world_of(edges, agents=(), values=None, seed=0):
    """`edges` is like "D>X X>U", and `agents` like [("D", "U")] with names split by spaces.
    Variables are binary unless `values` says otherwise, and tables are random."""
    parents = {}
    for chain in edges.split():
        names = chain.split(">")
        for position, name in enumerate(names):
            parents.setdefault(name, []).extend(names[max(position - 1, 0) : position])
    owners = {f"agent {i}": Agent(d.split(), u.split()) for i, (d, u) in enumerate(agents)}
    decisions = {name for agent in owners.values() for name in agent.decisions}
    domains = {name: (values or {}).get(name, [0, 1]) for name in parents}
    rng = np.random.default_rng(seed)
    variables = {}
    for name, above in parents.items():
        rows = int(np.prod([len(domains[parent]) for parent in above]))
        table = None if name in decisions else rng.dirichlet(np.ones(len(domains[name])), rows)
        variables[name] = Variable(domains[name], above, table)
    return World(variables, owners)


def edges(text):
    return {tuple(edge.split(">")) for edge in text.split()}


def errors(found, truth):
    """How a discovery differs from a mechanised graph, or from Algorithm 3's for a world."""
    if isinstance(truth, World):
        truth = mechanised_graph(truth.diagram)
    wrong = {
        kind: set(getattr(found, kind)) ^ set(getattr(truth, kind))
        for kind in ("object_edges", "mechanism_edges", "terminal_edges", "undecided")
    }
    wrong["agents"] = set(found.agents) ^ set(game_graph(truth).agents.values())
    return {kind: items for kind, items in wrong.items() if items}
