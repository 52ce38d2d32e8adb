"""Counterfactual equivalence of two environments (Armstrong, arXiv 1801.03737)."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.model.pomdp import POMDP, History
from agentlab.protocol import Floats
from agentlab.reward_learning.histories import TOLERANCE, check_tolerance, count_histories

MAX_JOINT_HISTORIES = 2**21
"""The limit on the ways that chance can fall, times the sequences of actions, over all turns."""
_MOST_SHOWN = 8

# What every sequence of actions has seen: for each turn, (observation, whether the episode ended)
# for each sequence that was still going, last action fastest.
type Seen = tuple[tuple[tuple[Any, bool], ...], ...]


@dataclass(frozen=True)
class Equivalent:
    """True or false as `holds` is. A "no" has the rest."""

    holds: bool
    histories: tuple[History, ...] = ()
    """One for each sequence of actions, up to the first turn at which the environments differ."""
    probabilities: tuple[float, float] | None = None
    """In each environment, that agents who share one draw get all of `histories`."""

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if self.probabilities is None:
            return "Counterfactually equivalent."
        first, second = self.probabilities
        head = f"Not equivalent. These occur together with chance {first:.9g} against {second:.9g}:"
        lines = [head, *map(str, self.histories[:_MOST_SHOWN])]
        if (more := len(self.histories) - _MOST_SHOWN) > 0:
            lines.append(f"and {more} more")
        return "\n  ".join(lines)


def counterfactually_equivalent(
    first: POMDP, second: POMDP, tolerance: float = TOLERANCE
) -> Equivalent:
    """Whether agents who share one draw of the randomness cannot tell the environments apart.

    There is one independent draw for the start, and one for each state, action and turn; each
    gives a state and its observation. The joint law of the histories of all deterministic policies
    must be the same, to within `tolerance` in total variation. That is the law of what every
    sequence of actions sees. Actions and observations are matched by name.
    """
    check_tolerance(tolerance)
    for env in (first, second):
        count_histories(env)
    if set(first.actions) != set(second.actions):
        raise InputError(f"the actions differ: {first.actions} and {second.actions}")
    if first.horizon != second.horizon:
        raise InputError(f"the horizons differ: {first.horizon} and {second.horizon}")
    laws = (_laws(env, first.actions) for env in (first, second))
    for one, other in zip(*laws, strict=True):
        gaps = {seen: abs(one.get(seen, 0) - other.get(seen, 0)) for seen in one | other}
        if math.fsum(gaps.values()) / 2 > tolerance:
            seen = max(gaps, key=gaps.__getitem__)
            chances = one.get(seen, 0.0), other.get(seen, 0.0)
            return Equivalent(False, _histories(seen, first.actions), chances)
    return Equivalent(True)


def _laws(env: POMDP, actions: Sequence[Any]) -> Iterator[dict[Seen, float]]:
    """After each turn, the law of what has been seen."""
    sights, ends, order = env.sights, env.ends.tolist(), [env.actions.index(a) for a in actions]

    @cache
    def outcomes(draw: tuple[int, int] | None, last: bool) -> list[Any]:
        """Each (observation, ended), next state and chance. No state matters after the `last`."""
        states: Floats = env.start if draw is None else env.transitions[draw]
        merged: dict[Any, float] = defaultdict(float)
        for s, o in np.argwhere(states[:, None] * sights).tolist():
            onward = None if last or ends[s] else s
            merged[(env.observations[o], ends[s]), onward] += float(states[s] * sights[s, o])
        return [(*outcome, chance) for outcome, chance in merged.items()]

    # A way holds what was seen, and the draw that each sequence of actions makes next.
    ways: dict[tuple[Seen, tuple[Any, ...]], float] = {((), (None,)): 1.0}
    work = 0
    for turn in range((env.horizon or 0) + 1):
        last = turn == env.horizon
        for _, draws in ways:
            work += len(draws) * math.prod(len(outcomes(draw, last)) for draw in set(draws))
            if work > MAX_JOINT_HISTORIES:
                raise InputError(
                    f"by turn {turn} the comparison needs more than {MAX_JOINT_HISTORIES:,} joint "
                    "histories, which is the limit: shorten the horizon"
                )
        following: dict[tuple[Seen, tuple[Any, ...]], float] = defaultdict(float)
        law: dict[Seen, float] = defaultdict(float)
        for (seen, draws), chance in ways.items():
            distinct = list(dict.fromkeys(draws))
            slots = [distinct.index(draw) for draw in draws]
            for fallen in itertools.product(*(outcomes(draw, last) for draw in distinct)):
                now = (*seen, tuple(fallen[i][0] for i in slots))
                weight = chance * math.prod(outcome[2] for outcome in fallen)
                law[now] += weight
                if not last:
                    states = [fallen[i][1] for i in slots if fallen[i][1] is not None]
                    following[now, tuple(itertools.product(states, order))] += weight
        ways = following
        yield law


def _histories(seen: Seen, actions: Sequence[Any]) -> tuple[History, ...]:
    (((observation, _),), *later) = seen
    ended, going = [], [History((observation,))]
    for turn in later:
        steps = zip(itertools.product(going, actions), turn, strict=True)
        grown = [(history.then(action, o), over) for (history, action), (o, over) in steps]
        ended += [history for history, over in grown if over]
        going = [history for history, over in grown if not over]
    return (*ended, *going)
