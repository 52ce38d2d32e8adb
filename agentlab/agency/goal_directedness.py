"""Maximum-entropy goal-directedness, MEG (MacDermott et al., arXiv 2412.04758)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from agentlab.errors import InputError
from agentlab.model.arrays import as_count, as_distributions, as_numbers, check_kind
from agentlab.model.pomdp import POMDP
from agentlab.protocol import Floats, Indices

MAX_CELLS = 2**23
"""The limit on horizon x states x actions."""
_TIE = 1e-14
"""Rounding per step of the horizon, as a share of the largest reward."""
_NEGLIGIBLE = 1e-10
_GRID_RATIO = 4


@dataclass(frozen=True)
class GoalDirectedness:
    nats: float
    """How much better than chance "it pursues this reward" predicts an episode's actions."""
    beta: float
    """The rationality that predicts best, per unit of reward: negative for a minimiser, infinite
    for a perfect optimiser, and 0 where `nats` is."""
    ceiling: float
    """The mean number of decisions in an episode, times the log of the number of actions."""
    standard_error: float | None = None
    """Of `nats`, if it comes from two or more trajectories."""

    def __float__(self) -> float:
        return self.nats


class _Visits(NamedTuple):
    """Each visited cell of an array with axes (time, action, state), and its mean count."""

    cells: Indices
    weights: Floats
    episodes: Indices | None = None


def meg(
    mdp: POMDP,
    policy: ArrayLike | None = None,
    *,
    trajectories: Iterable[ArrayLike] | None = None,
    horizon: int | None = None,
) -> GoalDirectedness:
    """How far behaviour is directed at the sum of `mdp.rewards` over `horizon` steps.

    Give a `policy`, with axes (state, action) or (time, state, action), or `trajectories`, each a
    whole episode as (state, action) pairs of indices. A policy may leave out the rows of terminal
    states. `horizon` is the MDP's own unless given.

    >>> choice = POMDP([[[1], [1]]], rewards=[[0, 1]], horizon=1)
    >>> round(meg(choice, [[0.2, 0.8]]).nats, 4)
    0.1927
    """
    horizon = _checked_horizon(mdp, horizon)
    states, actions = mdp.transitions.shape[:2]
    # Actions come first throughout: NumPy reduces over a short first axis much faster.
    moves = csr_array(mdp.transitions.transpose(1, 0, 2).reshape(-1, states))
    if policy is not None and trajectories is None:
        visits = _expected_visits(mdp, moves, policy, horizon)
    elif trajectories is not None and policy is None:
        visits = _observed_visits(mdp, trajectories, horizon)
    else:
        raise InputError("MEG needs either a policy or trajectories")

    possible = np.where(mdp.transitions > 0, mdp.rewards, 0)
    unit = float(abs(possible).max()) or 1.0
    reward = (mdp.transitions * (possible / unit)).sum(axis=2).T
    fits = {s: _Fit(moves, _regrets(moves, s * reward, horizon), visits) for s in (1, -1)}
    scans = {sign: fit.scan() for sign, fit in fits.items()}
    nats, beta, sign = 0.0, 0.0, 1
    for side in _promising(scans):
        found, at = fits[side].refine(scans[side])
        if found > nats + _NEGLIGIBLE:
            nats, beta, sign = found, at, side

    error = None
    if visits.episodes is not None and visits.episodes[-1] > 0:
        totals = np.bincount(visits.episodes, fits[sign].gains(beta))
        error = float(totals.std(ddof=1) / math.sqrt(len(totals)))
    ceiling = float(visits.weights.sum()) * math.log(actions)
    return GoalDirectedness(min(nats, ceiling), sign * beta / unit, ceiling, error)


def _promising(scans: dict[int, dict[float, float]]) -> list[int]:
    """The signs of beta that predict better than chance; both, if the grid is too coarse to say."""
    return [sign for sign, scan in scans.items() if max(scan.values()) > 0] or list(scans)


def _regrets(moves: Any, reward: Floats, horizon: int) -> Floats:
    """What each action loses against the best: axes (time, action, state).

    This is the reward under a potential shaping, so it has the same soft-optimal policies. Unlike
    the reward it keeps ties exact, so that rounding does not pass for a preference at a large beta.
    """
    regrets, value = np.empty((horizon, *reward.shape)), np.zeros(reward.shape[1])
    for t in reversed(range(horizon)):
        worth = reward + (moves @ value).reshape(reward.shape)
        value = worth.max(axis=0)
        regrets[t] = value - worth
        value -= value.max()
    regrets[regrets < _TIE * horizon] = 0
    return regrets


@dataclass(frozen=True)
class _Fit:
    """The search for the best beta of one sign."""

    moves: Any
    regrets: Floats
    visits: _Visits

    def gains(self, beta: float) -> Floats:
        """log pi_beta + log |actions| at each visit, by soft value iteration."""
        actions, states = self.regrets.shape[1:]
        logits = self.regrets * -beta if beta < math.inf else np.where(self.regrets, -math.inf, 0)
        value = np.zeros(states)
        for now in logits[::-1]:
            now += (self.moves @ value).reshape(actions, states)
            top = now.max(axis=0)
            # The floor spares `exp` its slow path for results that underflow.
            value = top + np.log(np.exp(np.maximum(now - top, -50)).sum(axis=0) / actions)
            now -= value
        return logits.ravel()[self.visits.cells]

    def score(self, beta: float) -> float:
        return float(self.visits.weights @ self.gains(beta))

    def scan(self) -> dict[float, float]:
        """The score on a grid that spans every beta which could be best.

        It is concave for a policy, but need not be for a sample of trajectories.
        """
        scores = {0.0: 0.0}
        if not self.regrets.any():
            return scores
        horizon, actions, _ = self.regrets.shape
        lost = float(self.visits.weights @ self.regrets.ravel()[self.visits.cells])
        entropy = horizon * math.log(actions)
        saturated = (40 + entropy) / float(self.regrets[self.regrets > 0].min())
        last = min(saturated, 2 * entropy / lost) if lost else saturated
        beta = min(last, 0.25 / float(self.regrets.max()))
        while beta < last * _GRID_RATIO:
            scores[beta] = self.score(beta)
            beta *= _GRID_RATIO
        if not lost:
            scores[math.inf] = self.score(math.inf)
        return scores

    def refine(self, scores: dict[float, float]) -> tuple[float, float]:
        """The best score, and its beta."""
        best = max(scores, key=scores.__getitem__)
        if len(scores) == 1:
            return 0.0, 0.0
        if scores.get(math.inf, -1) >= scores[best] - _NEGLIGIBLE:
            return scores[math.inf], math.inf
        low, high = best / _GRID_RATIO, (best or sorted(scores)[1]) * _GRID_RATIO
        bounds = (low if low in scores else 0, high)
        found = minimize_scalar(
            lambda beta: -self.score(beta), bounds=bounds, options={"xatol": high * 1e-7}
        )
        return max((scores[best], best), (-float(found.fun), float(found.x)))


def _checked_horizon(mdp: POMDP, horizon: int | None) -> int:
    check_kind("the MDP (see `from_toy_text`)", mdp, POMDP)
    if mdp.emissions is not None:
        raise InputError("MEG needs an MDP, in which the agent sees the state: give no emissions")
    if horizon is None and mdp.horizon is None:
        raise InputError("MEG needs a horizon, and this MDP has none: pass horizon=")
    horizon = as_count("horizon", mdp.horizon if horizon is None else horizon)
    if (cells := horizon * len(mdp.states) * len(mdp.actions)) > MAX_CELLS:
        raise InputError(f"horizon x states x actions is {cells:,}; MEG's limit is {MAX_CELLS:,}")
    return horizon


def _expected_visits(mdp: POMDP, moves: Any, policy: ArrayLike, horizon: int) -> _Visits:
    live, (states, actions) = ~mdp.ends, mdp.transitions.shape[:2]
    sizes = dict.fromkeys([states, int(live.sum())])
    shapes = [(*times, size, actions) for times in ((), (horizon,)) for size in sizes]
    given = as_distributions("policy", policy, *shapes)
    rule = np.zeros((horizon, states, actions))
    rule[:, live] = given[..., live, :] if given.shape[-2] == states else given
    counts, here, onward = np.empty((horizon, actions, states)), mdp.start, moves.T
    for t in range(horizon):
        counts[t] = rule[t].T * here
        here = onward @ counts[t].ravel()
    cells = np.flatnonzero(counts)
    return _Visits(cells, counts.ravel()[cells])


def _observed_visits(mdp: POMDP, trajectories: Iterable[ArrayLike], horizon: int) -> _Visits:
    cells, ends, (states, actions) = [], mdp.ends, mdp.transitions.shape[:2]
    # An episode may also stop in an absorbing state that the MDP does not call terminal.
    final = (np.einsum("sas->sa", mdp.transitions) == 1).all(axis=1)
    final &= np.ptp(np.einsum("sas->sa", mdp.rewards), axis=1) == 0
    check_kind("trajectories", trajectories, Iterable)
    for number, trajectory in enumerate(trajectories):
        name = f"trajectory {number}"
        pairs = as_numbers(name, trajectory, (None, 2))
        if ((pairs < 0) | (pairs >= (states, actions)) | (pairs % 1 > 0)).any():
            raise InputError(
                f"{name} must hold pairs of a state below {states} and an action below {actions}"
            )
        if len(pairs) > horizon:
            raise InputError(f"{name} has {len(pairs)} steps, but the horizon is {horizon}")
        s, a = pairs.astype(np.intp).T
        for t in np.flatnonzero(mdp.transitions[s[:-1], a[:-1], s[1:]] == 0):
            raise InputError(
                f"{name}, step {t}: action {a[t]} cannot lead from state {s[t]} to {s[t + 1]}"
            )
        if ends[s[0]]:
            raise InputError(f"{name} starts in a terminal state")
        if len(s) < horizon and not mdp.transitions[s[-1], a[-1], final].any():
            raise InputError(
                f"{name} stops after {len(s)} of {horizon} steps, where no episode can end: "
                "give whole episodes, or the horizon= at which they were cut"
            )
        cells.append(((np.arange(len(s)) * actions + a) * states + s)[~ends[s]])
    if not cells:
        raise InputError("MEG needs at least one trajectory")
    episodes = np.repeat(np.arange(len(cells)), [len(steps) for steps in cells])
    return _Visits(np.concatenate(cells), np.full(len(episodes), 1 / len(cells)), episodes)
