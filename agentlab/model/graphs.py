"""The paper's two graphs: the game graph (`Diagram`) and the mechanised causal graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from agentlab.errors import InputError

type Edge = tuple[str, str]


@dataclass(frozen=True)
class Agent:
    """Decisions that are made for the sum of the same utilities."""

    decisions: Sequence[str]
    utilities: Sequence[str]
    goal: str = field(default="", compare=False, repr=False)
    """What a language model at these decisions is told to do, in plain words."""

    def __post_init__(self) -> None:
        vars(self).update(decisions=tuple(self.decisions), utilities=tuple(self.utilities))


@dataclass(frozen=True)
class Diagram:
    """A game graph: an acyclic graph of variables, some of them agents' decisions or utilities."""

    parents: Mapping[str, tuple[str, ...]]
    agents: Mapping[str, Agent] = field(default_factory=dict)
    order: tuple[str, ...] = field(init=False, repr=False, compare=False)
    """The variables, parents first."""

    def __post_init__(self) -> None:
        for name, parents in self.parents.items():
            self._check_names(parents, f"variable {name!r}", "parent")
        owners: dict[str, str] = {}
        for name, agent in self.agents.items():
            self._check_names(agent.decisions, f"agent {name!r}", "decision")
            self._check_names(agent.utilities, f"agent {name!r}", "utility")
            for decision in agent.decisions:
                if owners.setdefault(decision, name) != name:
                    raise InputError(
                        f"decision {decision!r} belongs to both {owners[decision]!r} and {name!r}"
                    )
        try:
            vars(self)["order"] = tuple(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            raise InputError(f"the variables form a cycle: {' > '.join(error.args[1])}") from None

    def _check_names(self, names: Sequence[str], owner: str, role: str) -> None:
        seen: set[str] = set()
        for name in names:
            if name not in self.parents:
                raise InputError(f"{owner} has an unknown {role} {name!r}")
            if name in seen:
                raise InputError(f"{owner} lists the {role} {name!r} twice")
            seen.add(name)

    @classmethod
    def from_edges(
        cls,
        variables: Iterable[str],
        edges: Iterable[Edge],
        agents: Mapping[str, Agent] | None = None,
    ) -> Diagram:
        parents: dict[str, tuple[str, ...]] = dict.fromkeys(variables, ())
        for source, target in edges:
            parents[target] += (source,)
        return cls(parents, agents or {})

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return tuple((parent, name) for name, parents in self.parents.items() for parent in parents)

    @property
    def decisions(self) -> list[str]:
        return decisions_of(self.agents)

    @cached_property
    def children(self) -> Mapping[str, Sequence[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.parents}
        for parent, child in self.edges:
            children[parent].append(child)
        return children

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """`names` and everything above them."""
        return reach(self.parents, names)

    def descendants(self, names: Iterable[str]) -> set[str]:
        """`names` and everything below them."""
        return reach(self.children, names)


@dataclass(frozen=True)
class MechanisedGraph:
    """Object variables and their mechanisms. An edge names the object variables at its ends."""

    variables: tuple[str, ...]
    object_edges: tuple[Edge, ...]
    mechanism_edges: tuple[Edge, ...]
    """Terminal edges included."""
    terminal_edges: tuple[Edge, ...]
    undecided: tuple[Edge, ...] = ()
    """Mechanism edges that may exist; or, if also in `mechanism_edges`, that may be terminal."""


def decisions_of(agents: Mapping[str, Agent]) -> list[str]:
    return [name for agent in agents.values() for name in agent.decisions]


def reach[Node](links: Mapping[Node, Sequence[Node]], starts: Iterable[Node]) -> set[Node]:
    """`starts`, and all that following `links` from them leads to."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for name in links[stack.pop()]:
            if name not in seen:
                seen.add(name)
                stack.append(name)
    return seen
