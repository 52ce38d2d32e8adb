"""Which ancestors of a decision have an active path to its utilities that is not directed?

A search over walks cannot tell: from P > SC and P > F it would make up P > SC < P > F. But every
collider among a decision's ancestors is open, so there the active paths are the simple paths of
an undirected graph. Those cross a fixed chain of biconnected blocks, and all are directed exactly
when each block is a directed series-parallel network (Duffin's theorem). That takes linear time.
"""

from collections.abc import Collection, Iterator, Mapping

from agentlab.model.graphs import Diagram, reach

type Vertex = str | None
"""A variable; or None, which stands for all the utilities."""
type Links = Mapping[Vertex, set[Vertex]]


def with_detour(diagram: Diagram, decision: str, utilities: Collection[str]) -> set[str]:
    """The ancestors X of `decision` from which a path to `utilities`, which lie below it, is not
    directed, and is active given the decision and its parents other than X."""
    observed = set(diagram.parents[decision])
    above = diagram.ancestors(observed)
    hidden = above - observed  # no active path passes an observation on to its child
    upwards = {**diagram.parents, **dict.fromkeys([decision, *above], ())}
    parents: dict[Vertex, set[Vertex]] = {v: {*hidden & {*diagram.parents[v]}} for v in above}
    children: dict[Vertex, set[Vertex]] = {
        v: {*above.intersection(diagram.children[v])} if v in hidden else set() for v in above
    }
    parents[None], children[None] = {*hidden & reach(upwards, utilities)}, set()
    for name in parents[None]:
        children[name].add(None)

    straight: set[Vertex] = {None}
    connected: set[Vertex] = set()
    for outlet, members in _blocks({v: parents[v] | children[v] for v in parents}):
        connected |= members
        if outlet in straight:
            straight.update(_inlet(members | {outlet}, outlet, parents, children))
    found = above & (connected - straight)
    return found | {name for name in observed if not found.isdisjoint(diagram.children[name])}


def _blocks(neighbours: Links) -> Iterator[tuple[Vertex, set[Vertex]]]:
    """The biconnected blocks around None, nearest first (Hopcroft and Tarjan). Each is the vertex
    through which it is left towards None, and its other members."""
    number: dict[Vertex, int] = {None: 0}
    found_from: dict[Vertex, Vertex] = {}
    stack: list[tuple[Vertex, Iterator[Vertex]]] = [(None, iter(neighbours[None]))]
    while stack:
        vertex, untried = stack[-1]
        for other in untried:
            if other not in number:
                number[other], found_from[other] = len(number), vertex
                stack.append((other, iter(neighbours[other])))
                break
        else:
            stack.pop()
    low = {v: min(map(number.__getitem__, neighbours[v]), default=0) for v in number}
    for vertex, source in reversed(found_from.items()):
        low[source] = min(low[source], low[vertex])
    first: dict[Vertex, Vertex] = {}
    blocks: dict[Vertex, set[Vertex]] = {}
    for vertex, source in found_from.items():
        first[vertex] = vertex if low[vertex] >= number[source] else first[source]
        blocks.setdefault(first[vertex], set()).add(vertex)
    return ((found_from[vertex], members) for vertex, members in blocks.items())


def _inlet(block: set[Vertex], outlet: Vertex, parents: Links, children: Links) -> set[Vertex]:
    """The source of `block` if that is a series-parallel network into `outlet`; else nothing."""
    into = {v: parents[v] & block for v in block}
    out_of = {v: children[v] & block for v in block}
    waiting = list(block)
    while waiting:
        vertex = waiting.pop()
        if vertex != outlet and vertex in into and len(into[vertex]) == len(out_of[vertex]) == 1:
            (before,), (after,) = into.pop(vertex), out_of.pop(vertex)
            out_of[before].remove(vertex)
            out_of[before].add(after)
            into[after].remove(vertex)
            into[after].add(before)
            waiting += [before, after]
    return into[outlet] if len(into) == 2 else set()
