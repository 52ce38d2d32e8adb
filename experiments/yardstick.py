"""Algorithm 1 of Kenton et al., literally: by brute force over a grid of mechanisms.

It reads a `RuleSystem`'s exact rule under every combination of the others' mechanisms, whatever
the system offers, and with all the time that the rule could want.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from agentlab.protocol import Floats, Table
from agentlab.runs.seeds import generator

from .rule_systems import Facts, RuleSystem

GRID = {1: 600, 2: 110, 3: 30}
"""Mechanisms for each variable, by the number of variables other than the decision."""
FOREVER = 1e6


@dataclass(frozen=True)
class Effects:
    """The largest change in the decision's rule that a change of one mechanism makes."""

    anywhere: float
    source_cut: float
    """With the source's children cut: condition 1 asks that it remain."""
    decision_cut: float
    """With the decision's children cut: condition 2 asks that it be gone."""

    def terminal(self, margin: float) -> bool | None:
        """None if that hangs on an effect between the margin and twice the margin."""
        clear = 2 * margin - 1e-6
        if self.source_cut < margin or self.decision_cut >= clear:
            return False
        return True if self.source_cut >= clear and self.decision_cut < margin else None


def algorithm_1(system: RuleSystem) -> dict[str, Effects]:
    """For each other variable W, the effects of ~W on the decision's mechanism."""
    layout, decision = system.layout, system.layout.decision
    grids = {name: _grid(system, name) for name in layout.others}
    spreads = [[layout.spread(name, table) for table in grids[name]] for name in grids]
    actions = layout.sizes[decision]
    events = np.array(list(itertools.product((0, 1), repeat=actions))[1 : 2 ** (actions - 1)])
    chances = []
    for setting in itertools.product(*spreads):
        spread = dict(zip(grids, setting, strict=True))
        rule = system.policy(spread, FOREVER) @ events.T
        # A rule is compared only in contexts that occur.
        chances.append(np.where(Facts(layout, spread).visits[:, None] > 1e-9, rule, np.nan))
    rules = np.array(chances, dtype=np.float32).reshape(*map(len, spreads), -1)

    def effect(source: str, cut: list[str]) -> float:
        kept = [
            [i for i, table in enumerate(grid) if name not in cut or not table.parents]
            for name, grid in grids.items()
        ]
        chosen, axis = rules[np.ix_(*kept)], layout.others.index(source)
        return float(
            np.fmax.reduce(np.fmax.reduce(chosen, axis) - np.fmin.reduce(chosen, axis), None)
        )

    children = layout.diagram.children
    return {
        source: Effects(
            effect(source, []),
            # A decision that observes the source cannot be both cut and free to adapt.
            0 if decision in children[source] else effect(source, [*children[source]]),
            effect(source, [*children[decision]]),
        )
        for source in grids
    }


def verdict(effects: Mapping[str, Effects], margin: float) -> str:
    """`agent`, `not_agent`, or `borderline` where either would do."""
    terminal = {edge.terminal(margin) for edge in effects.values()}
    return "agent" if True in terminal else "borderline" if None in terminal else "not_agent"


def _grid(system: RuleSystem, name: str) -> list[Table]:
    """Its usual and named tables and its constants; then coins and tables in turn."""
    layout, rng = system.layout, generator("grid", name)
    size, parents, count = layout.sizes[name], layout.parents[name], GRID[len(layout.others)]
    named = [table for (owner, _), table in system.named.items() if owner == name]
    grid = [system.usual[name], *named, *(Table((), row) for row in np.eye(size))]
    biases = itertools.chain((0.5, 0.3, 0.7, 0.1, 0.9), iter(rng.random, None))
    for turn in range(count - len(grid)):
        kind = turn % 5
        if kind == 0 or (not parents and kind % 2):
            grid.append(Table((), _coin(size, next(biases))))
        elif (kind == 1 and size > 2) or not parents:
            grid.append(Table((), rng.dirichlet(np.full(size, 0.7))))
        elif turn % 10 == 3 and size > 2:  # different rows with one mean, which make exact ties
            alike = np.array([np.eye(size)[1], _coin(size, 1 / (size - 1))])
            grid.append(Table(parents, alike[rng.permutation(layout.rows(name)) % 2]))
        elif kind < 3:
            grid.append(Table(parents, np.eye(size)[rng.integers(size, size=layout.rows(name))]))
        else:
            grid.append(Table(parents, rng.dirichlet(np.full(size, 0.7), layout.rows(name))))
    return grid


def _coin(size: int, bias: float) -> Floats:
    return np.array([1 - bias, *[0] * (size - 2), bias])
