"""What discovery measures of a settled system, checking all that comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from agentlab.errors import InputError
from agentlab.model.values import as_array, as_indices
from agentlab.protocol import Floats, Indices, Population, Settled, Value
from agentlab.runs.seeds import derive, digest

type Variables = Mapping[str, Sequence[Value]]

MOST_CELLS = 4


@dataclass(frozen=True, eq=False)
class Contexts:
    """Clamps to try one after another: `indices` has axes (context, variable of `names`)."""

    names: tuple[str, ...] = ()
    indices: Indices = field(default_factory=lambda: np.zeros((1, 0), dtype=np.intp))

    @classmethod
    def some(
        cls, variables: Variables, names: Sequence[str], most: int, rng: np.random.Generator
    ) -> Contexts:
        """Every configuration of `names`, last one fastest, or a random `most` of them."""
        sizes = [len(variables[name]) for name in names]
        if np.prod(sizes, dtype=float) <= most:
            return cls(tuple(names), np.array(list(np.ndindex(*sizes)), dtype=np.intp))
        return cls(tuple(names), rng.integers(sizes, size=(most, len(names))))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: Any) -> Contexts:
        return Contexts(self.names, self.indices[rows])

    @cached_property
    def key(self) -> str:
        return digest(self.names, self.indices.astype(np.uint8).tobytes())

    @cached_property
    def do(self) -> dict[str, Indices]:
        return dict(zip(self.names, self.indices.T, strict=True))


@dataclass(frozen=True, eq=False)
class Episodes:
    """Value indices, with axes (run, variable of `read`, context, episode)."""

    variables: Variables
    read: tuple[str, ...]
    contexts: Contexts
    count: int

    @cached_property
    def key(self) -> str:
        return digest("episodes", self.read, self.contexts.key, self.count)

    def __call__(self, population: Population | list[Settled], seed: int) -> Indices:
        if isinstance(population, list):
            return np.array([self._one(run, derive(seed, i)) for i, run in enumerate(population)])
        drawn = np.asarray(population.sample(self.read, self.contexts.do, self.count, seed))
        expected = (len(self.read), *drawn.shape[1:2], len(self.contexts), self.count)
        if drawn.shape != expected or drawn.dtype.kind not in "iu":
            raise InputError(
                f"expected indices of shape {expected}, got {drawn.dtype}{drawn.shape}"
            )
        for name, indices in zip(self.read, drawn, strict=True):
            if indices.min() < 0 or indices.max() >= len(self.variables[name]):
                raise InputError(f"{name!r} took an index outside its values")
        return drawn.astype(np.uint8, copy=False).swapaxes(0, 1)

    def _one(self, settled: Settled, seed: int) -> Indices:
        drawn = np.empty((len(self.read), len(self.contexts), self.count), dtype=np.uint8)
        for context, row in enumerate(self.contexts.indices):
            do = {v: self.variables[v][i] for v, i in zip(self.contexts.names, row, strict=True)}
            samples = settled.sample(dict(do), self.count, seed)
            for name, value in do.items():
                if name in samples and (as_array(samples[name]) != value).any():
                    self._indices(name, samples)  # a stray value is the better message
                    raise InputError(f"{name!r} ignored being clamped to {value!r}")
            drawn[:, context] = [self._indices(name, samples) for name in self.read]
        return drawn

    def _indices(self, name: str, samples: Mapping[str, object]) -> Indices:
        if name not in samples:
            raise InputError(f"`sample` returned nothing for {name!r}")
        indices = as_indices(name, self.variables[name], cast(np.ndarray, samples[name]))
        if indices.shape != (self.count,):
            raise InputError(
                f"`sample` returned shape {indices.shape} for {name!r}, not ({self.count},)"
            )
        return indices


@dataclass(frozen=True, eq=False)
class Rule:
    """The probabilities of a variable's values, with axes (run, context, value). They are exact
    where the system gives them, and else frequencies in `episodes` episodes."""

    variables: Variables
    name: str
    contexts: Contexts
    episodes: int

    @cached_property
    def key(self) -> str:
        return digest("rule", self.name, self.contexts.key, self.episodes)

    def __call__(self, population: Any, seed: int) -> Floats:
        exact = getattr(population, "probabilities", None)
        if exact and (rule := exact(self.name, self.contexts.do)) is not None:
            return np.asarray(rule, dtype=np.float32)
        drawn = Episodes(self.variables, (self.name,), self.contexts, self.episodes)(
            population, seed
        )
        values = np.arange(len(self.variables[self.name]), dtype=np.uint8)
        frequencies: Floats = (drawn[:, 0, :, None] == values[:, None]).mean(-1, dtype=np.float32)
        return frequencies

    def scores(self, left: Floats, right: Floats) -> Floats:
        left, right = _answered(left, right)
        gains = (left - right).sum(axis=0)
        context = gains.clip(min=0).sum(axis=1).argmax()
        scores: Floats = np.array([left[:, context], right[:, context]]) @ (gains[context] > 0)
        return scores

    def contrast(self, left: Floats, right: Floats) -> Events:
        """In the contexts where the arms differ most, the values that the first arm favours. Where
        pilot runs saw no difference, the commonest value."""
        left, right = _answered(left, right)
        gains = (left - right).sum(axis=0)
        kept = np.argsort(-gains.clip(min=0).sum(axis=1), kind="stable")[:MOST_CELLS]
        commonest = left.sum(axis=0).argmax(axis=1)
        events = [np.flatnonzero(gains[i] > 1e-6).tolist() or [int(commonest[i])] for i in kept]
        return Events(replace(self, contexts=self.contexts[kept]), events)


def _answered(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Pilot runs in which either arm gave no answer show no difference."""
    if not (lost := np.isnan(left + right)).any():
        return left, right
    return np.where(lost, 0, left), np.where(lost, 0, right)


class SteadyRule(Rule):
    """A reading under which arms differ only if, within each, every seed gives the same rule."""

    def scores(self, left: Floats, right: Floats) -> Floats:
        scores = super().scores(left, right)
        return np.zeros_like(scores) if np.ptp(scores, axis=1).any() else scores


@dataclass(frozen=True, eq=False)
class Events:
    """A contrast: in each of the rule's contexts, the probability of one set of values."""

    rule: Rule
    events: Sequence[Sequence[int]]

    @cached_property
    def key(self) -> str:
        return digest(self.rule.key, self.events)

    def __call__(self, population: Any, seed: int) -> Floats:
        rules = self.rule(population, seed)
        return np.stack([rules[:, i, list(e)].sum(axis=1) for i, e in enumerate(self.events)], 1)

    @cached_property
    def cells(self) -> list[tuple[str, float]]:
        """Such as `P(D = right | O = 1)`."""
        variables, name, cells = self.rule.variables, self.rule.name, []
        for context, event in enumerate(self.events):
            chosen = [str(variables[name][i]) for i in sorted(event)]
            words = f"= {chosen[0]}" if len(chosen) == 1 else f"in {{{', '.join(chosen)}}}"
            if len(chosen) > 3:
                words = f"is one of {len(chosen)} values, such as {chosen[-1]}"
            given = [f"{v} = {variables[v][c[context]]}" for v, c in self.rule.contexts.do.items()]
            condition = f" | {', '.join(given)}" if given else ""
            cells.append((f"P({name} {words}{condition})", len(event) / len(variables[name])))
        return cells
