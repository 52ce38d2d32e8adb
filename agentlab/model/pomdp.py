"""The one finite (PO)MDP, its histories, and what makes its arrays valid."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentlab.errors import InputError
from agentlab.protocol import Floats

MAX_TRANSITION_CELLS = 2**25


class History(NamedTuple):
    """What an agent has seen and done, by name. It sees once before it first acts."""

    observations: tuple[Any, ...]
    actions: tuple[Any, ...] = ()

    def then(self, action: Hashable, observation: Hashable) -> History:
        return History((*self.observations, observation), (*self.actions, action))

    def __str__(self) -> str:
        steps = zip(self.actions, self.observations[1:], strict=True)
        return f"[{self.observations[0]}]" + "".join(f" {a} [{seen}]" for a, seen in steps)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class POMDP:
    """Finite states and actions. Without `emissions` the agent sees the state: it is an MDP.

    `start` is uniform and `rewards` are zero unless given. `states`, `actions` and `observations`
    are names, by default the indices. An episode ends after `horizon` actions, or in one of the
    states that `terminal` names, which must be absorbing and pay nothing.
    """

    transitions: Floats
    """Axes (state, action, next state)."""
    start: Floats
    rewards: Floats
    """Axes (state, action, next state)."""
    emissions: Floats | None
    """Axes (state, observation)."""
    horizon: int | None
    terminal: tuple[Any, ...]
    states: tuple[Any, ...]
    actions: tuple[Any, ...]
    observations: tuple[Any, ...]

    def __init__(
        self,
        transitions: ArrayLike,
        start: ArrayLike | None = None,
        *,
        rewards: ArrayLike | None = None,
        emissions: ArrayLike | None = None,
        horizon: int | None = None,
        terminal: Iterable[Hashable] = (),
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        observations: Iterable[Hashable] | None = None,
    ) -> None:
        table = as_transitions(transitions)
        n = len(table)
        seen = None if emissions is None else as_distributions("emissions", emissions, (n, None))
        states = _names("states", states, n)
        if seen is None and observations is None:
            observations = states
        vars(self).update(
            transitions=table,
            start=as_distributions("start", np.full(n, 1 / n) if start is None else start, (n,)),
            rewards=np.broadcast_to(0.0, table.shape)
            if rewards is None
            else as_rewards("rewards", rewards, table.shape),
            emissions=seen,
            horizon=None if horizon is None else as_count("horizon", horizon),
            terminal=tuple(terminal),
            states=states,
            actions=_names("actions", actions, table.shape[1]),
            observations=_names("observations", observations, n if seen is None else len(seen.T)),
        )
        self._check_terminal()

    def _check_terminal(self) -> None:
        for name in self.terminal:
            if name not in self.states:
                raise InputError(f"the terminal state {name!r} is not one of the states")
            s = self.states.index(name)
            if self.transitions[s, :, s].min() < 1 or self.rewards[s, :, s].any():
                raise InputError(f"the terminal state {name!r} must be absorbing, and pay nothing")
            if self.start[s] > 0:
                raise InputError(f"an episode cannot start in the terminal state {name!r}")
        if self.emissions is not None:
            ends = self.ends
            for o in np.flatnonzero(self.emissions[ends].any(0) & self.emissions[~ends].any(0)):
                raise InputError(
                    f"the observation {self.observations[o]!r} comes from a terminal state and "
                    "from another, but an agent sees that its episode has ended"
                )

    @property
    def ends(self) -> NDArray[np.bool_]:
        """Whether each state is terminal."""
        return np.array([name in self.terminal for name in self.states])

    @property
    def sights(self) -> Floats:
        """The chance of each observation in each state, for an MDP too."""
        return np.eye(len(self.states)) if self.emissions is None else self.emissions

    def reachable(self) -> POMDP:
        """The same process without the states that no episode can visit."""
        leads, kept = self.transitions.sum(axis=1) > 0, self.start > 0
        while (wider := kept | leads[kept].any(axis=0)).sum() > kept.sum():
            kept = wider
        states = tuple(self.states[s] for s in np.flatnonzero(kept))
        cells = np.ix_(kept, np.ones(len(self.actions), dtype=bool), kept)
        return replace(
            self,
            transitions=self.transitions[cells],
            start=self.start[kept],
            rewards=self.rewards[cells],
            emissions=None if self.emissions is None else self.emissions[kept],
            terminal=tuple(name for name in self.terminal if name in states),
            states=states,
            observations=self.observations
            if self.emissions is not None
            else tuple(self.observations[s] for s in np.flatnonzero(kept)),
        )

    def __repr__(self) -> str:
        sizes = (f"{len(getattr(self, v))} {v}" for v in ("states", "actions", "observations"))
        return f"POMDP({', '.join(sizes)}, horizon {self.horizon})"


def as_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def as_numbers(name: str, given: ArrayLike, *shapes: Sequence[int | None]) -> Floats:
    """A finite copy of `given`, with one of `shapes` if any are named. None is any length."""
    try:
        array = np.asarray(given).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        kind = "a real number" if shapes == ((),) else "a rectangular array of real numbers"
        raise InputError(f"{name} must be {kind}") from None
    if shapes and not any(_fits(array.shape, shape) for shape in shapes):
        wanted = " or ".join(str(tuple(shape)).replace("None", "any") for shape in shapes)
        raise InputError(f"{name} must have the shape {wanted}, not {array.shape}")
    if not array.size:
        raise InputError(f"{name} is empty")
    if not (finite := np.isfinite(array)).all():
        raise InputError(f"{_cell(name, ~finite)} is {array[~finite][0]}, not a finite number")
    return array


def as_distributions(name: str, given: ArrayLike, *shapes: Sequence[int | None]) -> Floats:
    """Read-only probabilities along the last axis. Single precision is close enough."""
    array = as_numbers(name, given, *shapes)
    if (wrong := (array < 0) | (array > 1 + 1e-5)).any():
        raise InputError(f"{_cell(name, wrong)} is {array[wrong][0]:g}, not a probability")
    sums = array.sum(axis=-1, keepdims=True)
    if (wrong := abs(sums[..., 0] - 1) > 1e-5).any():
        raise InputError(f"{_cell(name, wrong)} sums to {sums[wrong].flat[0]:.10g}, not 1")
    array /= sums
    array.setflags(write=False)
    return array


def as_transitions(given: ArrayLike) -> Floats:
    array = as_distributions("transitions", given, (None, None, None))
    if len(array) != array.shape[2]:
        raise InputError(f"transitions must have the axes (s, a, s'), not the shape {array.shape}")
    return array


def as_rewards(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Read-only, with the axes (s, a, s'). The last may be left out."""
    array = as_numbers(name, given, shape, shape[:2])
    return np.broadcast_to(array.reshape(*shape[:2], -1), shape)


def _fits(found: Sequence[int], shape: Sequence[int | None]) -> bool:
    pairs = zip(found, shape, strict=False)
    return len(found) == len(shape) and all(wanted in (None, n) for n, wanted in pairs)


def _cell(name: str, wrong: Any) -> str:
    return f"{name}{np.argwhere(wrong)[0].tolist() if np.ndim(wrong) else ''}"


def _names(kind: str, given: Iterable[Hashable] | None, count: int) -> tuple[Hashable, ...]:
    names = tuple(range(count) if given is None else given)
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{kind} must be {count} different names, not {len(set(names))}")
    return names
