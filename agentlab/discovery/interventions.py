"""The set of interventions that plans are built from, fitted to what the system offers.

A plan treats every variable as one bit. A `Code` says which two values carry that bit, and the
mechanisms are constants, coins, and copies or parities of parents.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real

import numpy as np

from agentlab.engine.experiments import Arm
from agentlab.protocol import Constant, Mechanism, Named, Offer, Random, Table, Value


@dataclass(frozen=True)
class Code:
    """The value indices that stand for 0 and for 1. A variable that is left free may take any
    value, so each side is a set; a mechanism writes the first of it."""

    zeros: tuple[int, ...]
    ones: tuple[int, ...]


type Codes = Mapping[str, Code]


@dataclass(frozen=True, eq=False)
class Interventions:
    variables: Mapping[str, Sequence[Value]]
    offers: Mapping[str, Offer]
    adaptive: Collection[str] = field(default=())
    """The variables whose own mechanisms may adapt, and so must be replaced to be held fixed."""
    metered: Collection[str] = ()
    """Those whose own mechanisms cost calls, and so are left free only to be studied."""

    def ranked(self, name: str) -> list[int]:
        """The value indices of `name`: in order of size if they are numbers, else as listed."""
        values = self.variables[name]
        numeric = all(isinstance(value, Real) for value in values)
        return sorted(range(len(values)), key=lambda i: float(values[i]) if numeric else i)

    def widest(self, name: str) -> Code:
        """The code with the most at stake, should `name` be a utility."""
        ranked = self.ranked(name)
        return Code((ranked[0],), (ranked[-1],))

    def narrowest(self, name: str) -> Code:
        """The code with the least at stake: for a variable that only carries a bit along."""
        ranked, values = self.ranked(name), self.variables[name]
        numeric = all(isinstance(value, Real) for value in values)
        gaps = np.diff([float(values[i]) for i in ranked]) if numeric else np.zeros(1)
        return Code((ranked[gaps.argmin()],), (ranked[gaps.argmin() + 1],))

    def halves(self, name: str, rng: np.random.Generator | None = None) -> Code:
        """A code that splits all the values in two, at random if given `rng`."""
        size = len(self.variables[name])
        order = tuple(range(size) if rng is None else rng.permutation(size).tolist())
        return Code(order[: size // 2], order[size // 2 :])

    def parity(
        self, name: str, inputs: Sequence[str], codes: Codes, flip: bool = False, noise: float = 0
    ) -> Mechanism | None:
        """`name` is the parity of `inputs` (with none, a constant), inverted if `flip`, and wrong
        with probability `noise`. None if the system does not offer that."""
        code = codes[name]
        pair = (code.ones[0], code.zeros[0]) if flip else (code.zeros[0], code.ones[0])
        if not inputs and not noise:
            return self.constant(name, pair[0])
        if Table not in self.offers[name].kinds:
            return None
        reads = tuple((v, len(self.variables[v]), codes[v].ones) for v in inputs)
        labels = tuple(str(self.variables[name][i]) for i in pair)
        return _parity_table(reads, len(self.variables[name]), pair, labels, flip, noise)

    def constant(self, name: str, index: int) -> Mechanism | None:
        kinds, values = self.offers[name].kinds, self.variables[name]
        if Constant in kinds:
            return Constant(values[index])
        if Table in kinds:
            return Table((), np.eye(len(values))[index], f"always {values[index]}")
        return None

    def cut(self, name: str, to_coin: bool = False) -> Mechanism | None:
        """A mechanism that makes `name` independent of its parents, if any is offered."""
        size = len(self.variables[name])
        if to_coin and Table in self.offers[name].kinds:
            return Table((), np.full(size, 1 / size), "a fair coin")
        named = next((m for m in self.offers[name].named if m.cuts), None)
        return (named or self.constant(name, 0)) if to_coin else (self.constant(name, 0) or named)

    def fixed(self, name: str) -> Mechanism | None:
        """Any mechanism that stops `name` from adapting."""
        offer = self.offers[name]
        others = [*offer.named, Random(0) if Random in offer.kinds else None]
        return self.cut(name) or others[0]

    @cached_property
    def _still(self) -> Arm:
        held = {v: self.fixed(v) if v in self.adaptive else self.cut(v) for v in self.variables}
        return Arm({}).but(held)

    def holding(self, target: str, changes: Mapping[str, Mechanism | None]) -> Arm:
        """`changes`, with `target` free and every other mechanism held fixed: where possible, at
        a constant, which adds no noise for a learner to see through."""
        return self._still.but({**changes, target: None})

    @cached_property
    def without_table(self) -> list[str]:
        """The variables whose mechanisms cannot be searched."""
        return [name for name, offer in self.offers.items() if Table not in offer.kinds]

    def too_little(self, target: str) -> str:
        """Why no search can rule out a response of `target`, if that is so."""
        names = [name for name in self.without_table if name != target]
        listed = ", ".join(names[:3]) + (" and others" if names[3:] else "")
        return f"no response showed, but no Table is offered for {listed}" if names else ""

    @cached_property
    def without_random(self) -> list[str]:
        """The variables for which an input that their own mechanism ignores cannot be found."""
        return [name for name, offer in self.offers.items() if Random not in offer.kinds]

    @property
    def loose(self) -> list[str]:
        """The mechanisms that may adapt, and that the system offers no way to hold fixed."""
        return [name for name in self.adaptive if name not in self._still.mechanisms]


def cuts_all(arms: Sequence[Arm], names: Sequence[str]) -> bool:
    return all(cuts(arm.mechanisms.get(name)) for arm in arms for name in names)


def cuts(mechanism: Mechanism | None) -> bool:
    """Whether `mechanism` is structural: it makes a variable independent of its parents."""
    if isinstance(mechanism, Table):
        return not mechanism.parents
    return isinstance(mechanism, Constant) or (isinstance(mechanism, Named) and mechanism.cuts)


@lru_cache(maxsize=2**14)
def _parity_table(
    reads: tuple[tuple[str, int, tuple[int, ...]], ...],
    size: int,
    pair: tuple[int, int],
    labels: tuple[str, ...],
    flip: bool,
    noise: float,
) -> Table:
    bits = np.zeros((), dtype=bool)
    for _, input_size, ones in reads:
        bit = np.zeros(input_size, dtype=bool)
        bit[list(ones)] = True
        bits = np.logical_xor.outer(bits, bit)
    second = np.where(bits.ravel(), 1 - noise, noise)
    rows = np.zeros((len(second), size))
    rows[:, pair[0]], rows[:, pair[1]] = 1 - second, second
    names = [name for name, _, _ in reads]
    if not names:
        label = f"{labels[0]} with probability {1 - noise:g}, else {labels[1]}"
    else:
        what = names[0] if len(names) == 1 else f"the parity of {' and '.join(names)}"
        label = f"{'inverts' if flip else 'copies'} {what}"
        label += f" with probability {1 - noise:g}" if noise else ""
    return Table(names, rows, label)
