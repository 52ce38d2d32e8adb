"""Mechanisms and settings drawn without a plan."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from agentlab.discovery.interventions import Code, Codes, Interventions
from agentlab.model.graphs import Diagram
from agentlab.protocol import Constant, Floats, Mechanism, Random, Table

MOST_ROWS = 64
MOST_CELLS_SHOWN = 16
MOST_MIXTURES = 28
WEAK = 0.25
BIASES = (0.5, 0.3, 0.7, 0.1, 0.9, 0.4, 0.6, 0.2, 0.8)


@dataclass(frozen=True)
class RandomSettings:
    offered: Interventions
    diagram: Diagram
    rng: np.random.Generator

    def codes(self) -> dict[str, Code]:
        return {name: self.offered.halves(name, self.rng) for name in self.diagram.parents}

    def mechanism(self, name: str, cut: bool = False) -> Mechanism | None:
        """A constant, a coin, a function of some parents, a noisy one, or a named change, as far as
        they are offered. If `cut`, it ignores the parents. None if there is no such thing."""
        offer, rng = self.offered.offers[name], self.rng
        size = len(self.offered.variables[name])
        named = [change for change in offer.named if change.cuts or not cut]
        if Table not in offer.kinds:
            options: list[Mechanism] = [*named]
            if Constant in offer.kinds:
                options += [Constant(value) for value in self.offered.variables[name]]
            if Random in offer.kinds and not cut:
                options += [Random(seed) for seed in rng.integers(2**31, size=size).tolist()]
            return options[rng.integers(len(options))] if options else None
        kind = rng.random()
        if named and kind < 0.1:
            return named[rng.integers(len(named))]
        parents = [] if cut or rng.random() < 0.3 else self._some_parents(name)
        rows = math.prod(len(self.offered.variables[parent]) for parent in parents)
        if kind < 0.55 and not parents:
            return self.offered.constant(name, self._value(name))
        if kind < 0.55:
            table = np.eye(size)[rng.integers(size, size=rows)]
        else:
            table = rng.dirichlet(np.full(size, 0.7), rows)
        return _labelled(parents, table)

    def constants(self) -> dict[str, Mechanism]:
        drawn = {v: self.offered.constant(v, self._value(v)) for v in self.diagram.parents}
        return {name: constant for name, constant in drawn.items() if constant}

    def weakened(self, mechanisms: Mapping[str, Mechanism]) -> dict[str, Mechanism]:
        """About half of the tables now give one value most of the time. So a variable can pass a
        signal on, and yet stay on one side of a threshold."""
        changed = dict(mechanisms)
        for name, table in mechanisms.items():
            if isinstance(table, Table) and self.rng.random() < 0.5:
                values, index = self.offered.variables[name], self._value(name)
                rows = WEAK * table.rows + (1 - WEAK) * np.eye(len(values))[index]
                changed[name] = Table(
                    table.parents, rows, f"mostly {values[index]}, else {table.label}"
                )
        return changed

    def _value(self, name: str) -> int:
        """Any index, with the extremes favoured."""
        ranked = self.offered.ranked(name)
        options = ranked if self.rng.random() < 0.5 else [ranked[0], ranked[-1]]
        return options[int(self.rng.random() * len(options))]

    def _some_parents(self, name: str) -> list[str]:
        """All of them, as far as the table stays small; or just one."""
        parents, chosen, rows = self.diagram.parents[name], [], 1
        for i in self.rng.permutation(len(parents))[: 1 if self.rng.random() < 0.3 else None]:
            if (rows := rows * len(self.offered.variables[parents[i]])) <= MOST_ROWS:
                chosen.append(parents[i])
        return [parent for parent in parents if parent in chosen]

    def opposite(self, name: str, mechanism: Mechanism | None, cut: bool) -> Mechanism | None:
        """A table with its high and low values exchanged. For any other, a fresh draw."""
        if not isinstance(mechanism, Table):
            return self.mechanism(name, cut)
        ranked = self.offered.ranked(name)
        rows = np.empty_like(mechanism.rows)
        rows[:, ranked] = mechanism.rows[:, ranked[::-1]]
        return _labelled(mechanism.parents, rows)

    def setting(self, share: float, cut: Collection[str] = ()) -> dict[str, Mechanism]:
        """Random mechanisms for about `share` of the variables, and for all that are `cut`."""
        chosen = [v for v in self.diagram.parents if v in cut or self.rng.random() < share]
        return {name: m for name in chosen if (m := self.mechanism(name, name in cut))}

    def relay(self, start: str, codes: Codes) -> dict[str, Mechanism]:
        """Every descendant of `start` copies it, along some path."""
        below = self.diagram.descendants([start])
        relays = {}
        for name in self.diagram.order:
            if name in below and name != start:
                feeds = [parent for parent in self.diagram.parents[name] if parent in below]
                feed = feeds[self.rng.integers(len(feeds))]
                if relay := self.offered.parity(name, [feed], codes) or self.mechanism(name):
                    relays[name] = relay
        return relays

    def levels(self, name: str, tables: Sequence[Mechanism | None] = ()) -> list[Mechanism]:
        """Cuts that cover its range: each value; coins between the extremes, between other pairs
        and among all; and a coin for some rows of `tables`."""
        offered, code = self.offered, {name: self.offered.widest(name)}
        lowest, *middle, highest = (offered.constant(name, i) for i in offered.ranked(name))
        coins = [offered.parity(name, (), code, noise=bias) for bias in BIASES]
        if name not in offered.without_table:
            sure = np.eye(len(offered.variables[name]))[offered.ranked(name)]
            rows = [row for t in tables if isinstance(t, Table) for row in t.rows[:4]]
            mixed = [(a + b) / 2 for a, b in combinations(sure, 2)]
            rows += [mixed[i] for i in self.rng.permutation(len(mixed))[:MOST_MIXTURES]]
            coins += [_labelled((), row[None]) for row in rows if row.max() < 1]
        named = [change for change in offered.offers[name].named if change.cuts]
        cuts = [lowest, highest, *coins, *middle, offered.cut(name, to_coin=True), *named]
        return [mechanism for mechanism in dict.fromkeys(cuts) if mechanism]


def _labelled(parents: Sequence[str], rows: Floats) -> Table:
    what = f"a table of {' and '.join(parents)}" if parents else "a coin"
    shown = (rows if parents else rows[0]).round(2).tolist()
    return Table(
        parents, rows, f"{what}, {shown}" if rows.size <= MOST_CELLS_SHOWN else f"{what}, at random"
    )
