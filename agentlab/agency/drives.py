"""Curiosity and empowerment, and the loss that nests them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agentlab.agency.channels import capacity, information
from agentlab.errors import InputError
from agentlab.model.arrays import as_count, as_distributions, as_numbers, as_transitions, check_kind
from agentlab.protocol import Floats, Indices

MAX_STEPS = 12
MAX_SEQUENCES = 4096
MAX_CHANNEL_CELLS = 2**29
"""The limit on states x sequences of actions x states."""
_BATCH_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Curiosity:
    """KL divergences in nats, from the truth to the agent's predictions, for each state."""

    world: Floats
    """About the next state, averaged over the policy's actions."""
    self: Floats
    """About the agent's own action."""
    by_action: Floats
    """About the next state, with the axes (state, action)."""

    @property
    def total(self) -> Floats:
        """About the action and the next state together, by the chain rule."""
        return self.world + self.self


def curiosity(
    transitions: ArrayLike,
    predictions: ArrayLike | None = None,
    *,
    policy: ArrayLike | None = None,
    self_predictions: ArrayLike | None = None,
) -> Curiosity:
    """How wrong an agent is about the world (`predictions[s, a, s']` against `transitions`) and
    about itself (`self_predictions[s, a]` against `policy`). Each is uniform unless given.

    A prediction that rules out something possible is infinitely wrong.

    >>> curiosity([[[1, 0]], [[0.5, 0.5]]]).total.round(3)
    array([0.693, 0.   ])
    """
    table = as_transitions(transitions)
    acts = _or_uniform("policy", policy, table.shape[:2])
    by_action = _divergence(table, _or_uniform("predictions", predictions, table.shape))
    about_self = _divergence(acts, _or_uniform("self_predictions", self_predictions, acts.shape))
    return Curiosity(np.vecdot(acts, np.where(acts > 0, by_action, 0)), about_self, by_action)


def _or_uniform(name: str, given: ArrayLike | None, shape: tuple[int, ...]) -> Floats:
    rows = 1 / shape[-1] if given is None else as_distributions(name, given, shape, shape[-1:])
    return np.broadcast_to(rows, shape)


def _divergence(truth: Floats, belief: Floats) -> Floats:
    terms, possible = np.zeros(truth.shape), truth > 0
    with np.errstate(divide="ignore"):
        terms[possible] = truth[possible] * (np.log(truth[possible]) - np.log(belief[possible]))
    divergence: Floats = np.asarray(np.maximum(terms.sum(axis=-1), 0))
    return divergence


def empowerment(transitions: ArrayLike, policy: ArrayLike | None = None, steps: int = 1) -> Floats:
    """For each state, the information in nats that `steps` actions, chosen in advance, put into
    the state after them: at capacity (to within 1e-10), or under `policy`.

    `policy` has the axes (action) or (state, action), and the actions are drawn independently
    from the row of the first state. In place of actions it may list their sequences, last fastest.

    >>> empowerment([[[1, 0], [0, 1]], [[0, 1], [0, 1]]]).round(3)
    array([0.693, 0.   ])
    """
    table = as_transitions(transitions)
    states, actions = table.shape[:2]
    _check_size(states, actions, steps := as_count("steps", steps))
    if policy is not None:
        shapes = [(*rows, n) for n in sorted({actions, actions**steps}) for rows in ((), (states,))]
        given = as_distributions("policy", policy, *shapes)
        policy = np.broadcast_to(given, (states, given.shape[-1]))

    found, leads = np.empty(states), table.any(axis=1)
    waiting: dict[tuple[int, ...], dict[int, Floats]] = defaultdict(dict)
    cells = 0
    for s in range(states):
        rows, row_of = _channel(table, leads, s, steps)
        if policy is not None:
            chances = reduce(np.kron, [policy[s]] * (1 if len(policy[s]) == len(row_of) else steps))
            found[s] = information(rows[None], np.bincount(row_of, chances).astype(float)[None])[0]
            continue
        # Channels of one shape are solved together.
        waiting[rows.shape][s], cells = rows, cells + rows.size
        if cells > _BATCH_CELLS or s == states - 1:
            for batch in waiting.values():
                found[list(batch)] = capacity(np.stack(list(batch.values())))
            waiting, cells = defaultdict(dict), 0
    return found


def _check_size(states: int, actions: int, steps: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"empowerment takes at most {MAX_STEPS} steps, not {steps}")
    if (sequences := actions**steps) > MAX_SEQUENCES:
        raise InputError(
            f"{steps} steps make {sequences:,} sequences of actions; the limit is {MAX_SEQUENCES:,}"
        )
    if (cells := states**2 * sequences) > MAX_CHANNEL_CELLS:
        raise InputError(
            f"states x sequences of actions x states is {cells:,}; "
            f"the limit is {MAX_CHANNEL_CELLS:,}"
        )


def _channel(table: Floats, leads: Any, state: int, steps: int) -> tuple[Floats, Indices]:
    """The distinct distributions over the states within reach, and that of each sequence."""
    rows, reach, row_of = np.ones((1, 1)), np.array([state]), np.zeros(1, dtype=np.intp)
    actions = table.shape[1]
    for _ in range(steps):
        onward = np.flatnonzero(leads[reach].any(axis=0))
        moves = table[np.ix_(reach, np.arange(actions), onward)].reshape(len(reach), -1)
        rows, reach = (rows @ moves).reshape(-1, len(onward)), onward
        firsts: dict[bytes, int] = {}
        first = [firsts.setdefault(row.tobytes(), i) for i, row in enumerate(rows)]
        kept = list(firsts.values())
        rows, row_of = rows[kept], np.searchsorted(kept, first).reshape(-1, actions)[row_of].ravel()
    return rows, row_of


@dataclass(frozen=True, eq=False)
class Level:
    """One optimiser in a nest of mesa-optimisers. Its arrays are as in `curiosity`."""

    alpha: float = 1.0
    """The weight of its curiosity."""
    beta: float = 1.0
    """The weight of its empowerment."""
    mesa: float = 1.0
    """The weight of the next level's loss: the article's gamma."""
    predictions: ArrayLike | None = None
    policy: ArrayLike | None = None
    self_predictions: ArrayLike | None = None
    at_capacity: bool = False
    """Whether empowerment is the most that any policy has, and not that of `policy`."""
    steps: int = 1


def agency_loss(transitions: ArrayLike, levels: Sequence[Level]) -> Floats:
    """For each state, alpha x curiosity - beta x empowerment + mesa x the loss of the next level.

    The outermost level comes first. Below the last, the loss is 0.
    """
    table = as_transitions(transitions)
    if not isinstance(levels, Sequence) or not levels:
        raise InputError("the loss needs a list of one or more levels")
    loss, weight = np.zeros(len(table)), 1.0
    for number, level in enumerate(levels):
        check_kind(f"level {number}", level, Level)
        weights = [level.alpha, level.beta, level.mesa]
        alpha, beta, mesa = as_numbers(f"the weights of level {number}", weights, (3,))
        policy = _or_uniform("policy", level.policy, table.shape[:2])
        errors = curiosity(
            table, level.predictions, policy=policy, self_predictions=level.self_predictions
        )
        if weight * alpha:  # an infinite curiosity without weight counts for nothing
            term = weight * alpha * errors.total
            if (np.isinf(term) & (term == -loss)).any():
                raise InputError("the loss is undefined: infinite curiosities have opposite signs")
            loss += term
        power = empowerment(table, None if level.at_capacity else policy, level.steps)
        loss -= weight * beta * power
        weight *= mesa
    return loss
