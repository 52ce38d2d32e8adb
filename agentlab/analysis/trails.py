"""Paths and d-connection, found without enumerating them."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Collection, Iterable

from agentlab.model.graphs import Diagram


def directed_path(
    diagram: Diagram, start: str, ends: Collection[str], avoid: Collection[str] = ()
) -> tuple[str, ...] | None:
    """A shortest directed path from `start` to one of `ends`, with none of `avoid` in between."""
    paths: dict[str, tuple[str, ...]] = {start: (start,)}
    queue = deque([start])
    while queue:
        name = queue.popleft()
        if name in ends:
            return paths[name]
        if name == start or name not in avoid:
            for child in diagram.children[name]:
                if child not in paths:
                    paths[child] = (*paths[name], child)
                    queue.append(child)
    return None


def mechanism_trails(
    diagram: Diagram, ends: Iterable[str], given: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """The variables whose mechanism (a fresh parent) is d-connected to `ends` given `given`.

    Each comes with an active trail from one of `ends` to itself that has the fewest colliders.
    On such a trail, the colliders' paths down to `given` meet neither each other nor the trail.
    """
    open_colliders = diagram.ancestors(given)
    # A state is a variable, and whether the trail came to it from a parent.
    queue: list[tuple[int, int, tuple[str, ...], bool]] = [
        (0, 1, (e,), False) for e in sorted(ends)
    ]
    seen: set[tuple[str, bool]] = set()
    found: dict[str, tuple[int, tuple[str, ...]]] = {}
    while queue:
        colliders, length, trail, from_parent = heapq.heappop(queue)
        name = trail[-1]
        if (name, from_parent) in seen:
            continue
        seen.add((name, from_parent))
        if name not in given:
            for child in diagram.children[name]:
                if (child, True) not in seen:
                    heapq.heappush(queue, (colliders, length + 1, (*trail, child), True))
        if name in open_colliders if from_parent else name not in given:
            colliders += from_parent
            if name not in found or colliders < found[name][0]:
                found[name] = (colliders, trail)
            for parent in diagram.parents[name]:
                if (parent, False) not in seen:
                    heapq.heappush(queue, (colliders, length + 1, (*trail, parent), False))
    return {name: trail for name, (_, trail) in found.items()}


def relevant_mechanisms(
    diagram: Diagram, decision: str, utilities: Iterable[str]
) -> dict[str, tuple[str, ...]]:
    """The mechanisms that an optimal rule for `decision` can depend on (s-reachability)."""
    below = diagram.descendants([decision]).intersection(utilities)
    trails = mechanism_trails(diagram, below, {decision, *diagram.parents[decision]})
    return {name: trail for name, trail in trails.items() if name != decision}
