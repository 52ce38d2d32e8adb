"""Random games whose true mechanised graph is known, to score discovery against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from agentlab.discovery.games import game_graph, mechanised_graph
from agentlab.errors import require
from agentlab.learners.controls import imitate
from agentlab.model.graphs import Agent, Diagram, Edge, MechanisedGraph
from agentlab.model.values import configuration
from agentlab.model.world import Variable, World
from agentlab.protocol import Floats

MOST_PARENTS = 3


@dataclass(frozen=True)
class Game:
    world: World
    truth: MechanisedGraph
    """Algorithm 3's graph, with the `planted` edges added."""
    planted: tuple[Edge, ...] = ()


def random_game(
    seed: int,
    variables: int | None = None,
    agents: int | None = None,
    extra: Literal["imitator", "refit"] | None = None,
    reach: int | None = None,
) -> Game:
    """A game that meets the paper's assumptions, in which no utility lies below another of the
    same agent. Unless given, it has 4 to 12 variables and 1 to 3 agents.

    A variable has 2 to 4 values and up to 3 parents, and an agent 1 or 2 decisions and utilities.
    Tables are uniform on the simplex. `extra` makes one mechanism react to another, which plants
    an edge that Algorithm 3 cannot predict. With `reach`, parents are among that many variables
    just before, which makes long paths. Only the structure decides whether a draw is kept.

    >>> len(random_game(0, variables=6, agents=2).world.agents)
    2
    """
    rng = np.random.default_rng(seed)
    size = variables or int(rng.integers(4, 13))
    count = agents or int(rng.integers(1, min(3, size // 2) + 1))
    require("variables", size, size >= 2 * count, "at least twice the number of agents")
    while not (diagram := _try_diagram(rng, size, count, reach)):
        pass
    sizes = dict(zip(diagram.parents, rng.integers(2, 5, size).tolist(), strict=True))
    built = {}
    for name, parents in diagram.parents.items():
        rows = int(np.prod([sizes[parent] for parent in parents]))
        table = None if name in diagram.decisions else rng.dirichlet(np.ones(sizes[name]), rows)
        built[name] = Variable(range(sizes[name]), parents, table)
    world, truth = World(built, diagram.agents), mechanised_graph(diagram)
    return _plant(rng, world, truth, extra) if extra else Game(world, truth)


def _try_diagram(
    rng: np.random.Generator, size: int, count: int, reach: int | None
) -> Diagram | None:
    # Neither a name nor the order of listing gives away a variable's depth or role.
    names = [f"V{i}" for i in rng.permutation(size)]
    parents = {}
    for i, name in enumerate(names):
        earlier = rng.permutation(names[max(i - (reach or i), 0) : i]).tolist()
        parents[name] = tuple(earlier[: rng.integers(bool(reach), MOST_PARENTS + 1)])
    graph = Diagram({f"V{i}": parents[f"V{i}"] for i in range(size)})
    free, agents = list(graph.parents), {}
    for number in range(count):
        decisions = _take(rng, free, [name for name in free if graph.children[name]])
        utilities = _take(rng, free, [v for v in free if v in graph.descendants(decisions)])
        agents[f"agent {number + 1}"] = Agent(decisions, utilities)
        if not utilities or any(graph.descendants([u]) & {*utilities} != {u} for u in utilities):
            return None
    diagram = Diagram(graph.parents, agents)
    # Each agent must be one component of decisions and the utilities that they reach.
    recovered = game_graph(mechanised_graph(diagram)).agents.values()
    return diagram if set(recovered) == set(agents.values()) else None


def _take(rng: np.random.Generator, free: list[str], candidates: Sequence[str]) -> list[str]:
    places = rng.permutation(len(candidates))[: rng.integers(1, 3)].tolist()
    taken = [candidates[i] for i in sorted(places)]
    free[:] = [name for name in free if name not in taken]
    return taken


def _plant(rng: np.random.Generator, world: World, truth: MechanisedGraph, extra: str) -> Game:
    require("extra", extra, extra in ("imitator", "refit"), "imitator or refit")
    utilities = [name for agent in world.agents.values() for name in agent.utilities]
    sources = utilities if extra == "imitator" else list(world.variables)
    edges = [(s, t) for s in sources for t in world.variables if s != t and t not in world.free]
    source, target = edges[rng.integers(len(edges))]
    if extra == "imitator":
        reaction = partial(imitate, source=source, name=target)
    else:
        rows, size = world.rule_shape(target)
        above = world.variables[source].parents
        cases = {parent: rng.integers(world.shape([parent])[0], size=rows) for parent in above}
        bins = rng.permutation(world.shape([source])[0]) % size
        reaction = partial(
            _refit, source=source, cases=cases, binning=np.eye(size)[bins], rows=rows
        )
    variables = dict(world.variables)
    variables[target] = replace(variables[target], table=None, reaction=reaction)
    planted = replace(truth, mechanism_edges=(*truth.mechanism_edges, (source, target)))
    return Game(World(variables, world.agents), planted, ((source, target),))


def _refit(
    world: World, source: str, cases: dict[str, np.ndarray], binning: Floats, rows: int
) -> Floats:
    """A model of `source`: each row predicts its binned value in one case of its parents."""
    parents = world.variables[source].parents
    row = np.broadcast_to(configuration([cases[v] for v in parents], world.shape(parents)), rows)
    binned: Floats = world.rows(source)[row] @ binning
    return binned
