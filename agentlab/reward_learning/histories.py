"""The tree of every history that can occur, and induction over it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentlab.errors import InputError, require
from agentlab.model.arrays import as_numbers, check_kind
from agentlab.model.learning import Choice, LearningProcess, as_chances
from agentlab.model.pomdp import POMDP, History
from agentlab.protocol import Floats, Indices

MAX_HISTORIES = 100_000
"""Unfinished histories count too."""
MAX_HORIZON = 200
MAX_BELIEF_CELLS = 2**25
"""The limit on histories x initial states x (states + observations)."""
TOLERANCE = 1e-6
"""A verdict's default: any tighter, and rounding to single precision would pass for a "no"."""

type Policy = Callable[[History], Choice] | Choice
"""A function from a history to a choice of action, or the choice to make after every history."""


@dataclass(frozen=True, eq=False)
class Turn:
    """The histories of one length. The arrays have an entry for each."""

    histories: list[History]
    parent: Indices
    action: Indices
    chance: Floats
    """Of the last observation, given all before it."""
    posterior: Floats
    """Over the states that an episode can start in."""
    complete: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays over complete histories are in the order of `complete`."""

    env: POMDP
    turns: list[Turn]

    @cached_property
    def complete(self) -> list[History]:
        return [turn.histories[i] for turn in self.turns for i in np.flatnonzero(turn.complete)]

    @cached_property
    def posterior(self) -> Floats:
        return np.concatenate([turn.posterior[turn.complete] for turn in self.turns])

    @property
    def initial_states(self) -> list[Any]:
        return [self.env.states[s] for s in np.flatnonzero(self.env.start)]

    def reached(self, policy: Policy) -> tuple[Indices, Floats]:
        """Which complete histories `policy` reaches, and their chances. It is asked only about
        histories that it reaches."""
        onward, found = np.ones((1, 1)), []
        for turn in self.turns:
            reach = onward[turn.parent, turn.action] * turn.chance
            found.append(reach[turn.complete])
            onward = np.zeros((len(reach), len(self.env.actions)))
            for i in np.flatnonzero(~turn.complete & (reach > 0)):
                history = turn.histories[i]
                choice = policy(history) if callable(policy) else policy
                onward[i] = reach[i] * as_chances("the policy", history, choice, self.env.actions)
        chances = np.concatenate(found)
        return np.flatnonzero(chances), chances[chances > 0]

    def backward(
        self, final: Floats, merge: Callable[[Floats], Floats]
    ) -> Iterator[tuple[list[History], Floats]]:
        """Backward induction on `final`, which has the axes (complete history, quantity).

        From the last turn to the first it yields the unfinished histories, and the expectations
        with the axes (history, action, quantity). `merge` takes the actions out of those.
        """
        later, ahead, unused = None, final[:0], len(final)
        for turn in reversed(self.turns):
            value = np.empty((len(turn.histories), final.shape[1]))
            first = unused - int(turn.complete.sum())
            value[turn.complete], unused = final[first:unused], first
            if later is not None:
                worth = np.zeros((len(value), len(self.env.actions), final.shape[1]))
                np.add.at(worth, (later.parent, later.action), later.chance[:, None] * ahead)
                going = np.flatnonzero(~turn.complete)
                yield [turn.histories[i] for i in going], worth[going]
                value[going] = merge(worth[going])
            later, ahead = turn, value


def check_tolerance(tolerance: float) -> None:
    within = 1e-10 <= float(as_numbers("tolerance", tolerance, ())) <= 0.1
    require("tolerance", tolerance, within, "from 1e-10 to 0.1")


def count_histories(env: POMDP) -> int:
    """How many histories can occur. Past a limit it raises, without listing any."""
    check_kind("the environment", env, POMDP)
    if env.horizon is None or env.horizon > MAX_HORIZON:
        raise InputError(f"the POMDP needs a horizon of at most {MAX_HORIZON}, not {env.horizon}")
    shows, live = env.sights.T > 0, ~env.ends
    cells = int((env.start > 0).sum()) * sum(shows.shape)
    limit = min(MAX_HISTORIES, MAX_BELIEF_CELLS // cells)
    # What can follow a history depends only on the states that it leaves possible, so histories
    # are counted by that set.
    total, reached = 0, [((env.start > 0)[None], 1)]
    for turn in range(env.horizon + 1):
        groups = Counter[bytes]()
        for possible, count in reached if not turn else _onward(env, reached):
            row, seen = np.nonzero(possible @ shows.T.astype(np.float32))
            if (total := total + count * len(row)) > limit:
                reason = " with so many states" if limit < MAX_HISTORIES else ""
                raise InputError(
                    f"by turn {turn} of {env.horizon} there are more than {limit:,} histories, "
                    f"which is the limit{reason}"
                )
            if turn < env.horizon:
                for states in possible[row] & shows[seen] & live:
                    groups[states.tobytes()] += count
        reached = [(np.frombuffer(key, dtype=bool), n) for key, n in groups.items() if any(key)]
    return total


def _onward(env: POMDP, groups: list[tuple[Any, int]]) -> Iterator[tuple[Any, int]]:
    return ((env.transitions[states].any(axis=0), count) for states, count in groups)


def history_tree(env: POMDP, *processes: LearningProcess) -> Tree:
    """The tree of `env`, once it and the `processes` to be judged in it have been checked."""
    check_kind("the environment", env, POMDP)
    for process in processes:
        check_kind("the process", process, LearningProcess)
    return _grow(env)


@lru_cache(maxsize=2)
def _grow(env: POMDP) -> Tree:
    count_histories(env)
    sights, last_sight = env.sights, env.ends @ env.sights > 0
    first = np.flatnonzero(env.start)
    # Axes (history, initial state, present state).
    joint: Floats = np.diag(env.start)[first][None]
    going, turns = np.zeros(1, dtype=np.intp), list[Turn]()
    while len(going):
        moved = joint[:, None] @ env.transitions.swapaxes(0, 1) if turns else joint[:, None]
        chances = moved.sum(axis=2) @ sights
        node, action, seen = np.nonzero(chances)
        chance = chances[node, action, seen]
        joint = moved[node, action] * (sights.T[seen] / chance[:, None])[:, None]
        histories = [
            turns[-1].histories[h].then(env.actions[a], env.observations[o])
            if turns
            else History((env.observations[o],))
            for h, a, o in zip(going[node], action, seen, strict=True)
        ]
        complete = last_sight[seen] | (len(turns) == env.horizon)
        turns.append(Turn(histories, going[node], action, chance, joint.sum(axis=2), complete))
        going, joint = np.flatnonzero(~complete), joint[~complete]
    return Tree(env, turns)
