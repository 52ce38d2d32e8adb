"""From the utility alone: pairs of decisions that a shift can tip the agent between.

A *state* is a configuration of the utility's parents. The *gap* of a shift is how much more
expected utility it gives the first decision of a pair than the second.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from agentlab.errors import InputError
from agentlab.model.shifts import Local, Shift
from agentlab.protocol import Floats
from agentlab.world_models.protocol import Problem

TIE = 1e-12
"""Differences below this share of the largest difference between decisions count as none."""
ROUNDING = 2e-14
"""The share of the largest utility that arithmetic may lose, in the oracle or here."""


@dataclass(frozen=True, eq=False)
class DecisionPair:
    """Two decisions, and known shifts between which no third does better than their average."""

    sides: Floats
    """Axes (decision, side): how far choosing each decision counts as the first or the second."""
    gaps: Floats
    """The gap of each state, with an axis for each variable."""
    anchors: tuple[Shift, Shift]
    """Known shifts that favour the first decision, and the second."""
    anchor_gaps: tuple[float, float]
    """The anchors' gaps: one positive and one negative."""
    indifference: Shift
    """The indifference mixture: a known shift with no gap, at which other decisions are as far
    behind as they can be."""
    max_share: Floats
    """For each state, its most weight beside `indifference` before a third decision comes up."""
    rounding: float
    """The utility that arithmetic may lose, with all by which the claims above fall short."""

    def toward_anchor(self, shift: Shift, position: float) -> Shift:
        """The first anchor at position -1, `shift` itself at 0, and the second anchor at 1.
        The paper's q, the weight of `shift`, is 1 - |position|."""
        return shift.mixed(self.anchors[position > 0], abs(position))


def decision_pairs(problem: Problem) -> list[DecisionPair]:
    """Every pair of decisions that are the two best under some shift."""
    utility = problem.payoffs.reshape(-1, len(problem.decisions))
    behind = utility - utility.max(axis=1, keepdims=True)
    rounding = ROUNDING * float(abs(utility).max())
    tie = max(TIE * float(-behind.min()), rounding)
    # The solver's tolerances are absolute, so it is given units of a typical difference. In units
    # of the largest, one huge penalty would make all other differences vanish.
    unit = float(np.median(-behind[behind < -tie])) if (behind < -tie).any() else 1.0
    behind, tie = behind / unit, tie / unit
    undominated, substitutes = _undominated(behind, tie)
    if len(undominated) == 1:
        raise InputError(
            f"{problem.decision_name} = {problem.decisions[undominated[0]]} is best in every state "
            "of the world, so no shift changes the agent's choice, and its choices reveal nothing"
        )
    found = []
    overrated = (behind - behind @ substitutes.T).max()
    shape = problem.payoffs.shape[:-1]
    for first, second in combinations(undominated, 2):
        gaps = utility[:, first] - utility[:, second]
        average = (behind[:, [first]] + behind[:, [second]]) / 2
        leads = average - behind[:, [d for d in undominated if d not in (first, second)]]
        ends = [_best_mixture(sign * gaps / unit, leads, tie) for sign in (1, -1)]
        if ends[0] is None or ends[1] is None:
            continue
        indifference, max_share, shortfall = ends[0], np.ones(len(gaps)), overrated
        if leads.size:
            indifference = _maximin(leads, level=gaps / unit)
            if (lead := indifference @ leads).min() <= tie:
                continue
            worst_lead = (np.stack([ends[0], ends[1]]) @ leads).min(initial=0)
            shortfall += abs(indifference @ gaps) / unit - worst_lead
            # Just short of the limit, so that rounding never brings the third decision in.
            limits = 0.999 * lead / (lead - leads.clip(max=0))
            max_share = np.where(leads < 0, limits, 1).min(axis=1)
        sides = np.full((len(problem.decisions), 2), 0.5)
        sides[[first, second]] = np.eye(2)
        found.append(
            DecisionPair(
                substitutes @ sides,
                np.broadcast_to(gaps.reshape(shape), problem.sizes),
                (_holding(problem, ends[0]), _holding(problem, ends[1])),
                (float(ends[0] @ gaps), float(ends[1] @ gaps)),
                _holding(problem, indifference),
                np.broadcast_to(max_share.reshape(shape), problem.sizes),
                rounding + float(shortfall) * unit,
            )
        )
    return found


def _undominated(utility: Floats, tie: float) -> tuple[list[int], Floats]:
    """The decisions that some shift makes the only best one, and for every decision a mixture of
    those that does at least as well in each state. An answer is read as that mixture."""
    count = utility.shape[1]
    undominated, substitutes = list(range(count)), np.eye(count)
    for decision in reversed(range(count)):
        others = [other for other in undominated if other != decision]
        excess = utility[:, others] - utility[:, [decision]]
        if not others or excess.max(axis=1).min() < -tie:
            continue
        mixture: Floats = np.eye(len(others))[excess.min(axis=0).argmax()]
        if (excess @ mixture).min() < -tie:
            mixture = _maximin(excess.T)
        if (excess @ mixture).min() >= -tie:
            undominated.remove(decision)
            substitutes[:, others] += np.outer(substitutes[:, decision], mixture)
            substitutes[:, decision] = 0
    return undominated, substitutes


def _best_mixture(gains: Floats, leads: Floats, tie: float) -> Floats | None:
    """The mixture of states with the most gain and no negative lead, if that gain is positive."""
    mixture = (np.arange(len(gains)) == gains.argmax()).astype(float)
    if (mixture @ leads < 0).any():
        from scipy.optimize import linprog

        solved = linprog(-gains, -leads.T, np.zeros(leads.shape[1]), [np.ones(len(gains))], [1])
        if not solved.success:
            return None
        mixture = _probabilities(solved.x)
    return mixture if mixture @ gains > tie else None


def _maximin(payoffs: Floats, level: Floats | None = None) -> Floats:
    """The mixture of rows whose worst column is best, among those that average `level` to 0."""
    from scipy.optimize import linprog

    rows, columns = payoffs.shape
    equations = [np.append(np.ones(rows), 0), *([] if level is None else [np.append(level, 0)])]
    solved = linprog(
        np.append(np.zeros(rows), -1),
        np.column_stack([-payoffs.T, np.ones(columns)]),
        np.zeros(columns),
        equations,
        [1, 0][: len(equations)],
        bounds=[(0, 1)] * rows + [(None, None)],
    )
    # Callers check what a mixture achieves, so any will do where the solver gives up.
    return _probabilities(solved.x[:-1] if solved.success else np.ones(rows))


def _probabilities(solution: Floats) -> Floats:
    kept = np.where(solution > 1e-14, solution, 0)
    probabilities: Floats = kept / kept.sum()
    return probabilities


def _holding(problem: Problem, mixture: Floats) -> Shift:
    """The shift that holds the utility's parents at each state as often as `mixture` says."""
    parts = []
    for state in np.flatnonzero(mixture):
        cell = np.unravel_index(state, problem.payoffs.shape[:-1])
        held = {
            name: problem.value(axis, int(cell[axis]))
            for axis, name in enumerate(problem.names)
            if name in problem.parents
        }
        parts.append((float(mixture[state]), Local(held)))
    return Shift(tuple(parts), problem.names)
