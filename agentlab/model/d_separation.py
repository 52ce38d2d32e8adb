"""Paths and d-connection, found without enumerating them."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from agentlab.model.graphs import Diagram

type Trail = tuple[str, ...]


def directed_path(
    diagram: Diagram, start: str, ends: Collection[str], avoid: Collection[str] = ()
) -> Trail | None:
    """A shortest directed path from `start` to one of `ends`, with none of `avoid` in between."""
    paths = _breadth_first(diagram.children, [start], avoid)
    return next((path for path in paths if path[-1] in ends), None)


def shortest_paths(links: Mapping[str, Sequence[str]], starts: Iterable[str]) -> dict[str, Trail]:
    """All that following `links` leads to, each with a shortest path from one of `starts`."""
    return {path[-1]: path for path in _breadth_first(links, starts)}


def _breadth_first(
    links: Mapping[str, Sequence[str]], starts: Iterable[str], dead_ends: Collection[str] = ()
) -> Iterator[Trail]:
    paths: dict[str, Trail] = {name: (name,) for name in starts}
    yield from paths.values()
    queue = list(paths)
    for name in queue:
        for linked in links[name]:
            if linked not in paths:
                paths[linked] = (*paths[name], linked)
                yield paths[linked]
                if linked not in dead_ends:
                    queue.append(linked)


def connecting_trails(
    diagram: Diagram, ends: Iterable[str], given: Collection[str]
) -> dict[str, Trail]:
    """The variables that are d-connected to `ends` given the others of `given`, each with an
    active trail from one of `ends` to itself."""
    found: dict[str, Trail] = {}
    for _, trail, _ in _arrivals(diagram, ends, given):
        found.setdefault(trail[-1], trail)
    return found


def mechanism_trails(
    diagram: Diagram, ends: Iterable[str], given: Collection[str]
) -> dict[str, Trail]:
    """The variables whose mechanism (a fresh parent) is d-connected to `ends` given `given`.

    Each comes with an active trail from one of `ends` to itself that has the fewest colliders.
    On such a trail, the colliders' paths down to `given` meet neither each other nor the trail.
    """
    found: dict[str, tuple[int, Trail]] = {}
    for colliders, trail, goes_up in _arrivals(diagram, ends, given):
        name = trail[-1]
        if goes_up and (name not in found or colliders < found[name][0]):
            found[name] = (colliders, trail)
    return {name: trail for name, (_, trail) in found.items()}


def _arrivals(
    diagram: Diagram, ends: Iterable[str], given: Collection[str]
) -> Iterator[tuple[int, Trail, bool]]:
    """The best active trail to each variable from a parent, and from a child: fewest colliders,
    then shortest. With each, its colliders if it goes on to a parent, and whether it can."""
    open_colliders = diagram.ancestors(given)
    turn = 2 * len(diagram.parents) + 1  # a collider costs more than any trail is long
    queue: list[tuple[int, Trail, bool]] = [(0, (name,), False) for name in sorted(set(ends))]
    # The least cost so far of coming to each variable: from a child, and from a parent.
    costs = [dict.fromkeys(diagram.parents, turn * turn) for _ in range(2)]
    costs[False].update({trail[0]: 0 for _, trail, _ in queue})

    def extend(trail: Trail, names: Sequence[str], cost: int, from_parent: bool) -> None:
        least = costs[from_parent]
        for name in [name for name in names if cost < least[name]]:
            least[name] = cost
            heapq.heappush(queue, (cost, (*trail, name), from_parent))

    while queue:
        cost, trail, from_parent = heapq.heappop(queue)
        name = trail[-1]
        if cost > costs[from_parent][name]:
            continue
        if name not in given:
            extend(trail, diagram.children[name], cost + 1, True)
        if goes_up := name in open_colliders if from_parent else name not in given:
            cost += turn * from_parent
            extend(trail, diagram.parents[name], cost + 1, False)
        yield cost // turn, trail, goes_up


def relevant_mechanisms(
    diagram: Diagram, decision: str, utilities: Iterable[str]
) -> dict[str, Trail]:
    """The mechanisms that an optimal rule for `decision` can depend on (s-reachability)."""
    below = diagram.descendants([decision]).intersection(utilities)
    trails = mechanism_trails(diagram, below, {decision, *diagram.parents[decision]})
    return {name: trail for name, trail in trails.items() if name != decision}
