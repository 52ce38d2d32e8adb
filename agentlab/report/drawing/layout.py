"""Where nodes go: one to a cell of a grid, arranged by simulated annealing.

Points and cells are complex numbers, with y upwards.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

type Points = NDArray[np.complex128]
type Link = tuple[int, int]

# Costs are in units of one cell's length of link.
_CROSSING = 3.0
_BLOCKED = 3.5
_BLOCKED_AMONG_SATELLITES = 0.9  # An arc over a row of mechanisms reads well.
_BACKWARDS = 2.0
_GRAVITY = 0.04
_SIDES = np.array([1j, -1j, -1, 1, -1 + 1j, 1 + 1j, -1 - 1j, 1 - 1j])
_SIDE_COSTS = np.array([0.0, 0.6, 0.9, 0.9, 1.5, 1.5, 1.8, 1.8])

_CANDIDATES = 56
_MOST_TO_UNTANGLE = 5000  # Nodes times links. Beyond it, crossings cost too much to count.


@dataclass(frozen=True, eq=False)
class Grid:
    """The nodes' centres. Between the cells run lanes of width `gap`, which no node enters."""

    centres: Points
    corners: Points
    """From each centre to the middle of the lanes' junction at its upper right."""
    gap: float


def place(sizes: Points, links: Sequence[Link], anchors: Mapping[int, int]) -> Grid:
    """Arrange nodes of the given widths and heights so that links run to the right.

    `anchors` maps a *satellite* to the node that it stays next to; a node has at most one.
    """
    cells = _cells(len(sizes), tuple(links), tuple(anchors.items()))
    gap = min(25 + len(links) / 4, 72)
    # Equal cells look tidier, but one long name should not blow up the whole grid.
    least = min(sizes.real.max(), 1.5 * np.median(sizes.real))
    x, widths = _tracks(cells.real, sizes.real, least + 6, gap)
    y, heights = _tracks(cells.imag, sizes.imag, 0.8 * least, gap)
    corners = (widths + gap + 1j * (heights + gap)) / 2
    return Grid((x + 1j * y).astype(complex), corners.astype(complex), gap)


@lru_cache(32)
def _cells(count: int, links: tuple[Link, ...], anchors: tuple[Link, ...]) -> Points:
    """A page shows one graph, and each agent's part of it, under several sets of marks."""
    return _Arrangement(count, links, dict(anchors)).search()


def _tracks(
    cells: NDArray[np.float64], sizes: NDArray[np.float64], least: float, gap: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The middle and the breadth of each node's column, or row."""
    track = (cells - cells.min()).astype(int)
    breadths = np.full(track.max() + 1, least)
    np.maximum.at(breadths, track, sizes)
    middles = np.cumsum(breadths + gap) - breadths / 2
    return middles[track], breadths[track]


class _Arrangement:
    """The search for cells. A move relocates one node together with its satellite."""

    def __init__(self, count: int, links: Sequence[Link], anchors: Mapping[int, int]) -> None:
        satellites = {anchor: node for node, anchor in anchors.items()}
        self.units = [
            [node, satellites[node]] if node in satellites else [node]
            for node in range(count)
            if node not in anchors
        ]
        self.source, self.target = np.array(sorted(links), dtype=int).reshape(-1, 2).T
        self.satellite = np.isin(np.arange(count), list(anchors))
        self.flows = ~self.satellite[self.source] & ~self.satellite[self.target]
        self.adjacent = np.zeros((count, count), dtype=np.float32)
        self.adjacent[self.source, self.target] = self.adjacent[self.target, self.source] = 1
        among = (self.satellite[self.source] & self.satellite[self.target])[:, None]
        self.blocking_costs = np.where(among & self.satellite, _BLOCKED_AMONG_SATELLITES, _BLOCKED)
        self.untangle = count * len(links) <= _MOST_TO_UNTANGLE
        self.rng = np.random.default_rng(0)

    def search(self) -> Points:
        start = self._layered()
        count = len(self.units)
        # Effort is counted in moves, not seconds, so that the result is repeatable.
        moves = 2_500_000 // (700 + self.untangle * len(self.source) * len(start))
        sweeps = max(2, min(5 * count, 30, moves // (2 * count)))
        restarts = min(2 * count - 2, moves // (sweeps * count) - 1)
        results = [self._anneal(start, heat, sweeps) for heat in [0.1] + [1.5] * restarts]
        # Moves of one node at a time seldom turn a whole arrangement round.
        views = [
            turn * side
            for cells in [start, *results]
            for side in (cells, cells.conj())
            for turn in (1, 1j, -1, -1j)
        ]
        costs = self._cost(np.array(views), list(range(len(start))))
        return self._anneal(views[int(costs.round(6).argmin())], 0.1, 2)

    def _layered(self) -> Points:
        """A column for each depth. Tall columns are split, and long rows wind back."""
        depth = np.zeros(len(self.satellite), dtype=int)
        for _ in self.units:
            np.maximum.at(depth, self.target[self.flows], depth[self.source[self.flows]] + 1)
        side = math.ceil(math.sqrt(len(self.units)))
        columns = []
        for level in sorted(set(depth.tolist())):
            layer = [unit for unit in self.units if depth[unit[0]] == level]
            columns += [layer[i : i + side] for i in range(0, len(layer), side)]
        width, pitch = max(8, 2 * side), max(map(len, self.units))
        cells = np.zeros(len(depth), dtype=complex)
        top = 0
        for band, first in enumerate(range(0, len(columns), width)):
            for x, column in enumerate(columns[first : first + width]):
                for y, unit in enumerate(column):
                    cell = complex(width - 1 - x if band % 2 else x, top - pitch * y)
                    cells[unit] = [cell, cell + 1j][: len(unit)]
            top -= pitch * max(map(len, columns[first : first + width]))
        return cells

    def _anneal(self, cells: Points, heat: float, sweeps: int) -> Points:
        for temperature in [*np.geomspace(heat, 0.1, sweeps), 0, 0]:
            for unit in self.units:
                options = self._moves(cells, unit)
                # Gumbel noise turns the minimum into a draw from the Boltzmann distribution.
                noise = temperature * self.rng.gumbel(size=len(options))
                cells = options[np.argmin(self._cost(options, unit).round(6) - noise)]
        return cells

    def _moves(self, cells: Points, unit: list[int]) -> Points:
        """Arrangements, one a row, with the unit in free cells. The first is the present one."""
        node = unit[0]
        neighbours = [*self.source[self.target == node], *self.target[self.source == node]]
        around = cells[self.rng.choice([node, node, *neighbours], _CANDIDATES)]
        steps = np.rint(self.rng.normal(scale=1.1, size=(2, _CANDIDATES)))
        options = np.tile(cells, (_CANDIDATES, 1))
        options[1:, node] = (around + steps[0] + 1j * steps[1])[1:]
        if len(unit) == 2:
            options[1 : 1 + len(_SIDES), node] = cells[node]
            options[1:, unit[1]] = options[1:, node] + np.resize(_SIDES, _CANDIDATES - 1)
        taken = (options[:, unit, None] == np.delete(cells, unit)).any(axis=(1, 2))
        free: Points = options[~taken]
        return free

    def _cost(self, options: Points, nodes: list[int]) -> NDArray[np.float64]:
        """For each row of `options`, the part of the cost that depends on where `nodes` are."""
        moving = np.zeros(options.shape[1], dtype=bool)
        moving[nodes] = True
        mine = moving[self.source] | moving[self.target]
        source, target = self.source[mine], self.target[mine]
        step = options[:, target] - options[:, source]
        flow = step[:, self.flows[mine]]

        cost: NDArray[np.float64] = abs(step) ** 1.3 @ np.where(self.flows[mine], 1, 0.4)
        cost += (_BACKWARDS * (flow.real < 0) + 0.4 * (flow.real == 0)).sum(axis=1)
        cost += (0.15 * (flow.imag > 0) + 0.3 * (flow.imag != 0)).sum(axis=1)
        offset = options[:, nodes] - options.mean(axis=1, keepdims=True)
        cost += _GRAVITY * (abs(offset.real) + 2 * abs(offset.imag)).sum(axis=1)
        tether = step[:, self.satellite[source] & ~self.satellite[target]]
        cost += ((-tether[..., None] == _SIDES) @ _SIDE_COSTS).sum(axis=1)
        return cost + self._tangle(options, mine) if self.untangle else cost

    def _tangle(self, options: Points, mine: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The cost of crossings, and of nodes in a link's way, if links were straight."""
        cells = options.astype(np.complex64)
        start = cells[:, self.source, None]
        step = cells[:, self.target, None] - start
        # Axes: option, link, node. Real parts run along the link, imaginary parts across it.
        seen = (cells[:, None, :] - start) * step.conj()
        across, square = seen.imag, step.real**2 + step.imag**2

        blocked = (across**2 < 0.15 * square) & (seen.real > 0) & (seen.real < square)
        cost = (blocked * self.blocking_costs).sum(axis=(1, 2))
        # To get round a node that is dead ahead, a link crosses that node's links on one side.
        met = (blocked & (across == 0)).astype(np.float32) @ self.adjacent
        left, right = (met * (across > 0)).sum(axis=2), (met * (across < 0)).sum(axis=2)
        cost += _CROSSING * np.minimum(left, right).sum(axis=1)

        own = across[:, mine]
        splits = own[..., self.source] * own[..., self.target] < 0
        split_by = across[..., self.source[mine]] * across[..., self.target[mine]] < 0
        crossings = (splits & split_by.swapaxes(1, 2)).sum(axis=1) @ np.where(mine, 0.5, 1)
        total: NDArray[np.float64] = cost + _CROSSING * crossings
        return total
