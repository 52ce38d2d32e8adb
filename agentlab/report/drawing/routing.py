"""Which way edges go: the least bent curve that misses other nodes and keeps off other edges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agentlab.report.drawing.layout import Grid, Link, Points

# Lengths are in points.
_PIXEL = 2.0
_STEP = 3.0
_CLEARANCE = 5.5  # Covers the error of the pixels and steps, and half of an arrowhead.
_COMFORT = 11.0
_MOST_BEND = 200.0

# How far a cubic's two inner control points lie to the left of its chord, in chords.
_ARCS = [side * bend for bend in (0.08, 0.15, 0.22, 0.3, 0.4, 0.52, 0.7) for side in (1, -1)]
_SKEWED = (-0.45, -0.25, -0.1, 0.1, 0.25, 0.45)
_BENDS = np.array(
    [(0, 0)] + [(a, a) for a in _ARCS] + [(a, b) for a in _SKEWED for b in _SKEWED if a != b]
)
_BRUSH = np.array([complex(x, y) for x in range(-2, 3) for y in range(-2, 3) if x * x + y * y < 6])


def route(grid: Grid, outlines: Sequence[Points], links: Sequence[Link]) -> list[Points]:
    """For each link, a line from its source's outline to its target's.

    Outlines are convex and anticlockwise, and reach over 5 points from their centres.
    """
    thorough = len(links) <= 120
    sheet = _Sheet(grid, outlines, aims=(0, 5, -5) if thorough else (0,))
    mutual = set(links) & {(target, source) for source, target in links}
    lengths = [abs(grid.centres[source] - grid.centres[target]) for source, target in links]
    order = sorted(range(len(links)), key=lambda index: (lengths[index], links[index]))
    lines: dict[int, Points] = {}
    # The second round lets the short links, which chose first, make way for the long ones.
    for index in order * (2 if thorough else 1):
        source, target = links[index]
        if index in lines:
            sheet.add_ink(lines[index], -1)
        line = sheet.best_curve(source, target, bent=links[index] in mutual)
        if line is None:
            line = sheet.best_detour(source, target)
        lines[index] = _cut(_cut(line[::-1], outlines[source])[::-1], outlines[target])
        sheet.add_ink(lines[index], 1)
    return [lines[index] for index in range(len(links))]


def loop(outline: Points) -> Points:
    """A line that leaves an outline at its upper right, and comes back to it."""
    centre = outline.mean()
    ray = centre + np.exp(0.25j * np.pi) * np.linspace(2 * abs(outline - centre).max(), 0, 30)
    middle = _cut(ray, outline)[-1] + 2 + 2j
    circle = middle + 10 * np.exp(1j * np.pi * np.linspace(1.25, -0.75, 40))
    return np.append(_cut(circle[19::-1], outline)[::-1], _cut(circle[20:], outline))


def distance(points: Points, outline: Points) -> NDArray[np.float64]:
    """How far points lie beyond the sides of a convex outline; negative inside it."""
    sides = np.roll(outline, -1) - outline
    beyond = -((points[..., None] - outline) * (sides.conj() / abs(sides))).imag
    farthest: NDArray[np.float64] = beyond.max(axis=-1)
    return farthest


def _cut(line: Points, outline: Points) -> Points:
    """The line up to where it first meets the outline."""
    inside = int(np.argmax(distance(line, outline) < 0))
    last = np.linspace(line[inside - 1], line[inside], 30, dtype=np.complex128)
    return np.append(line[:inside], last[np.argmin(abs(distance(last, outline)))])


def _resample(line: Points, count: int) -> Points:
    along = np.append(0, np.cumsum(abs(np.diff(line))))
    even: Points = np.interp(np.linspace(0, along[-1], count), along, line)
    return even


class _Sheet:
    """A coarse bitmap of what has been drawn, so that testing a curve is a look-up."""

    def __init__(self, grid: Grid, outlines: Sequence[Points], aims: Sequence[float]) -> None:
        self.grid = grid
        self.aims = aims  # How far beside its target's centre a curve may end.
        self.rng = np.random.default_rng(0)
        margin = (1 + 1j) * (_MOST_BEND + 2 * abs(grid.corners).max())
        self.origin = complex(grid.centres.real.min(), grid.centres.imag.min()) - margin
        size = complex(grid.centres.real.max(), grid.centres.imag.max()) + margin - self.origin
        self.columns = int(size.real / _PIXEL) + 2
        count = self.columns * (int(size.imag / _PIXEL) + 2)
        self.ink = np.zeros(count, dtype=np.int16)
        self.nearest = np.zeros(count, dtype=np.int16)
        self.room = np.full(count, _COMFORT, dtype=np.float16)
        for node, (centre, outline) in enumerate(zip(grid.centres, outlines, strict=True)):
            reach = int((abs(outline - centre).max() + _COMFORT) / _PIXEL) + 2
            steps = _PIXEL * np.arange(-reach, reach + 1)
            points = _PIXEL * np.round((centre - self.origin) / _PIXEL) + self.origin
            points = (points + steps + 1j * steps[:, None]).ravel()
            pixels, room = self._pixels(points), distance(points, outline)
            nearer = room < self.room[pixels]
            self.room[pixels[nearer]], self.nearest[pixels[nearer]] = room[nearer], node

    def _pixels(self, points: Points) -> NDArray[np.intp]:
        scaled = (points - self.origin) / _PIXEL
        pixels: NDArray[np.intp] = (
            np.rint(scaled.imag) * self.columns + np.rint(scaled.real)
        ).astype(np.intp)
        return pixels

    def add_ink(self, line: Points, amount: int) -> None:
        self.ink[self._pixels(line[:, None] + _PIXEL * _BRUSH)] += amount
        # An arrowhead needs more room than its line.
        self.ink[self._pixels(line[-3:, None] + 1.5 * _PIXEL * _BRUSH)] += amount

    def best_curve(self, source: int, target: int, *, bent: bool) -> Points | None:
        start, end = self.grid.centres[[source, target]]
        length = abs(end - start)
        bends = _BENDS[abs(_BENDS).min(axis=1) > 0.1] if bent else _BENDS
        aim = np.repeat(self.aims, len(bends))
        bends = np.tile(bends, (len(self.aims), 1)) * min(1, _MOST_BEND / 0.7 / length)
        t = np.linspace(0, 1, int(1.3 * length / _STEP) + 2)
        sideways = bends @ [3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t)] + np.outer(aim / length, t)
        curves: Points = start + (end - start) * (t + 1j * sideways)

        pixels = self._pixels(curves)
        nearest, room = self.nearest[pixels], self.room[pixels].astype(float)
        # Ink matters most under the arrowhead, and not at all beneath the ends.
        weight = np.where((nearest == target) & (room < _COMFORT), 4.0, 1.5) * (room > 0)
        room[(nearest == source) | (nearest == target)] = _COMFORT
        crowding = weight * self.ink[pixels] + 0.25 * (_COMFORT - room)
        cost = (abs(np.diff(curves)) * (1 + crowding[:, 1:])).sum(axis=1)
        cost += 25 * abs(bends).mean(axis=1) + 30 * abs(bends[:, 0] - bends[:, 1])
        cost += 14 * bends.any(axis=1) + 10 * (bends[:, 0] != bends[:, 1]) + 12 * (aim != 0)
        cost[room.min(axis=1) < _CLEARANCE] = np.inf
        return curves[int(cost.round(6).argmin())] if cost.min() < np.inf else None

    def best_detour(self, source: int, target: int) -> Points:
        """A way along the lanes between the cells, which always exists."""
        start, end = self.grid.centres[[source, target]]
        leave, enter = self.grid.corners[[source, target]]
        right, up = np.copysign(1, (end - start).real), np.copysign(1, (end - start).imag)
        first = start + complex(right * leave.real, up * leave.imag)
        last = end - complex(right * enter.real, up * enter.imag)
        lines = []
        for attempt in range(8):
            shift = complex(*self.rng.uniform(-1, 1, 2)) * (self.grid.gap / 2 - _CLEARANCE - 2)
            turn = complex(last.real, first.imag) if attempt % 2 else complex(first.real, last.imag)
            corners = np.array([start, first + shift, turn + shift, last + shift, end])
            line = _resample(corners, int(abs(np.diff(corners)).sum() / _STEP) + 2)
            for _ in range(4):
                line[1:-1] = (line[:-2] + line[1:-1] + line[2:]) / 3
            lines.append(line)
        return min(lines, key=lambda line: int(self.ink[self._pixels(line)].sum()))
