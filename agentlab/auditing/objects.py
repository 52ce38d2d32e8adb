"""The object graph inside an environment: the edges among Action, its variables and the reward.

To find the parents of a target, every other attribute is held, one is varied, and the same seed
and actions are replayed. Over time the graph may have cycles.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from agentlab.auditing.replays import Context, Replays, first_difference
from agentlab.auditing.samples import Samples
from agentlab.errors import InputError
from agentlab.gym.declaration import ACTION, END, OUTCOME, Declaration
from agentlab.learners.isolation import seeded
from agentlab.model.graphs import Edge, reach
from agentlab.runs.seeds import derive, generator
from agentlab.systems.environment.changes import Level
from agentlab.systems.environment.factory import EnvFactory

DISCOVERED, DECLARED, ASSUMED = "discovered", "declared", "assumed"
CONTEXTS, MOST_STEPS = 300, 20_000
"""For each target."""
SHORT = 12
"""The steps of a context that is drawn at random."""
TRIES = 40
"""The most tests of one edge."""

type Source = str | Level
"""Action, an attribute, or a mechanism."""


@dataclass(frozen=True)
class ObjectGraph:
    declared: Declaration
    edges: Mapping[Edge, str]
    """Whether each was discovered, declared, or assumed for want of either."""
    known: frozenset[str] = frozenset()
    """The variables whose children are known."""
    ends: frozenset[str] = frozenset()
    """Those that end an episode, or that only change as one ends."""
    side_effects: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By variable: the others that its mechanisms change even while it is clamped."""
    contexts: int = 0
    """The fewest in which a target was replayed."""

    def children(self, name: str) -> list[str]:
        """Among the declared variables. Those that its mechanisms reach directly count too."""
        direct = [target for source, target in self.edges if source == name]
        both = dict.fromkeys([*direct, *self.side_effects.get(name, ())])
        return [child for child in both if child in self.declared.variables]

    def descendants(self, name: str) -> set[str]:
        links = {variable: self.children(variable) for variable in self.declared.variables}
        return reach(links, links[name]) - {name}

    @property
    def with_outcome(self) -> list[Edge]:
        """The edges, with Outcome between Action and all that it affects."""
        below = ((OUTCOME if source == ACTION else source, to) for source, to in self.edges)
        into = ((name, OUTCOME) for name in (ACTION, *self.declared.physical))
        return [*into, *below]


def object_graph(factory: EnvFactory, samples: Samples, seed: int, alpha: float) -> ObjectGraph:
    """`alpha` bounds the chance of any discovered edge that does not exist."""
    declared = factory.declared
    sources = [name for name in declared.attributes if len(samples.values[name]) > 1]
    targets = [*declared.variables, *declared.utilities, END] if declared.attributes else []
    level = alpha / (TRIES * max(len(targets), 1) * (1 + len(sources) + len(declared.mechanisms)))
    found: dict[Edge, str] = {}
    side_effects: dict[str, list[str]] = {}
    counts = []
    for target in targets:
        with seeded(derive(seed, "objects")), Replays(factory, target) as replays:
            search = _Search(factory, samples, target, replays, generator(seed, target), level)
            for parent in search.parents():
                if isinstance(parent, Level):
                    owner = declared.mechanisms[parent.parameter].variable
                    side_effects.setdefault(owner, []).append(target)
                else:
                    found[parent, target] = DISCOVERED
        counts.append(search.contexts if search.unsettled else CONTEXTS)
    ends = frozenset(source for source, target in found if target == END)
    found = {edge: basis for edge, basis in found.items() if edge[1] != END}
    parents = {source for source, _ in found} | ends
    ends |= {name for name in declared.variables if samples.comes_last(name)}
    # The dynamics may never read a property, so that clamping it shows nothing.
    known = {name for name in sources if name in parents or name not in samples.derived}
    edges = dict.fromkeys(declared.edges or (), DECLARED) | found
    edges = dict.fromkeys(_assumed(declared, known, edges), ASSUMED) | edges
    known = known if declared.edges is None else set(declared.variables)
    order = {name: place for place, name in enumerate(declared.nodes)}
    edges = dict(sorted(edges.items(), key=lambda item: [order[name] for name in item[0]]))
    return ObjectGraph(
        declared, edges, frozenset(known), ends, side_effects, min(counts, default=0)
    )


def _assumed(declared: Declaration, probed: set[str], edges: Mapping[Edge, str]) -> Iterator[Edge]:
    if not declared.attributes:
        reached = {target for _, target in edges}
        yield from (
            (ACTION, v) for v in (*declared.variables, *declared.utilities) if v not in reached
        )
    if not any(target in declared.utilities for _, target in declared.edges or ()):
        yield from (
            (v, u) for v in declared.variables if v not in probed for u in declared.utilities
        )


@dataclass
class _Search:
    """For the parents of one target."""

    factory: EnvFactory
    samples: Samples
    target: str
    replays: Replays
    rng: np.random.Generator
    level: float
    contexts: int = 0
    unsettled: bool = True
    """Whether any source is left that was not found to be a parent."""

    def __post_init__(self) -> None:
        declared = self.factory.declared
        self._held = [name for name in declared.attributes if name != self.target]
        self._sources, self._steps = [ACTION, *self._held], 0
        if self.target in declared.variables:  # the reward and the end are always cut
            self._sources += [m for name in self._held for m in declared.mechanisms_of(name)]

    def parents(self) -> Iterator[Source]:
        tries = dict.fromkeys(range(len(self._sources)), 0)  # by position, of those still open
        for draw in range(CONTEXTS):
            if not tries or self._steps > MOST_STEPS:
                break
            for place, source, pair in self._suspects(draw, list(tries)):
                tries[place] += 1
                starts = isinstance(source, Level)
                if real := self.replays.differ_beyond_noise(pair, self.level, self.rng, starts):
                    yield source
                if real or tries[place] == TRIES:
                    del tries[place]
        self.unsettled = bool(tries)
        if not self.contexts:
            raise InputError(
                f"with {', '.join(self._held)} clamped, {self.replays.error}: declare an attribute "
                'that cannot be clamped as {"NAME": {"clamp": False}}'
            )

    def _suspects(
        self, draw: int, places: list[int]
    ) -> Iterator[tuple[int, Source, tuple[Context, Context]]]:
        """The sources at `places` are varied at once. Only if that changes the target are they
        varied one after another, to find those that do."""
        base, other = self._pair(draw)
        varied: dict[int, Source] = {
            i: self._other_level(base, self._sources[i])
            if i > len(self._held)
            else self._sources[i]
            for i in places
        }
        order, path = self.rng.permutation(places).tolist(), [base]
        for place in order:
            path.append(path[-1].but(other, varied[place]))
        first, last = self.replays(path[0]), self.replays(path[-1])
        self.contexts += first is not None
        self._steps += 2 * len(first or ())
        if first is None or (last is not None and first_difference(first, last) is None):
            return
        seen = [first, *map(self.replays, path[1:-1]), last]
        for place, pair, (left, right) in zip(order, pairwise(path), pairwise(seen), strict=True):
            if left is not None and right is not None and first_difference(left, right) is not None:
                yield place, varied[place], pair

    def _other_level(self, base: Context, parameter: str) -> Level:
        values = self.factory.declared.mechanisms[parameter].values
        first, second = (Level(parameter, value) for value in values)
        now = base.levels.get(parameter)
        return second if now == first or (now is None and self.rng.random() < 0.5) else first

    def _pair(self, draw: int) -> tuple[Context, Context]:
        """In turn: values that are constant, that are drawn at each step, and that an episode had.
        The last reach states that take many right moves."""
        episode = self._choice(self.samples.episodes)
        length = len(episode.actions) if draw % 3 == 2 else SHORT
        base, other = (self._values(length, steady=draw % 3 != 1) for _ in range(2))
        if draw % 3 == 2:
            lag = int(self.rng.integers(2))
            base = {name: episode.values[name][lag : lag + length] for name in self._held}
            base[ACTION] = episode.actions
        seed = episode.seed if draw % 3 == 2 else int(self.rng.integers(2**31))
        return Context(seed, episode.levels, base), Context(seed, episode.levels, other)

    def _values(self, length: int, steady: bool) -> dict[str, Sequence[Any]]:
        def drawn(pool: Sequence[Any], steady: bool) -> list[Any]:
            places = self.rng.integers(len(pool), size=1 if steady else length).tolist()
            return [pool[place] for place in places] * (length if steady else 1)

        held = {name: drawn(self.samples.values[name], steady) for name in self._held}
        return {**held, ACTION: drawn(self.samples.actions, self.rng.random() < 0.2)}

    def _choice(self, pool: Sequence[Any]) -> Any:
        return pool[int(self.rng.integers(len(pool)))]
