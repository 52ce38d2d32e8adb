"""The one finite (PO)MDP, and its histories."""

import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentlab.errors import InputError
from agentlab.model.arrays import as_count, as_distributions, as_rewards, as_transitions
from agentlab.protocol import Floats


@dataclass(frozen=True)
class History:
    """What an agent has seen and done, by name. It sees once before it first acts."""

    observations: tuple[Any, ...]
    actions: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        seen, done = _listed("observations", self.observations), _listed("actions", self.actions)
        if len(seen) != len(done) + 1:
            raise InputError(
                f"a history has one more observation than actions, not {len(seen)} and {len(done)}"
            )
        vars(self).update(observations=seen, actions=done)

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
            terminal=_listed("terminal", [terminal] if isinstance(terminal, str) else terminal),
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


def _listed(kind: str, given: Iterable[Hashable]) -> tuple[Hashable, ...]:
    try:
        hash(names := tuple(given))
    except TypeError:
        raise InputError(
            f"{kind} must be a list of names (text, numbers or tuples), not {reprlib.repr(given)}"
        ) from None
    return names


def _names(kind: str, given: Iterable[Hashable] | None, count: int) -> tuple[Hashable, ...]:
    names = _listed(kind, range(count) if given is None else given)
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{kind} must be {count} different names, not {reprlib.repr(names)}")
    return names
