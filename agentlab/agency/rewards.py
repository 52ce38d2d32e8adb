"""STARC distance (Skalse et al., arXiv 2309.15257), and a reward's agenticity by it."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from agentlab.agency.channels import TOLERANCE
from agentlab.agency.drives import curiosity, empowerment
from agentlab.errors import InputError
from agentlab.model.arrays import as_numbers, as_rewards, as_transitions
from agentlab.protocol import Floats

MAX_GAMMA = 1 - 1e-9
_EPSILON = float(np.finfo(float).eps)
_SINGLE = float(np.finfo(np.float32).eps)
_ROUNDINGS = 8
"""How many roundings a reward may have been through."""


class _Starc:
    """Standardises rewards in one MDP."""

    def __init__(self, transitions: ArrayLike, gamma: float) -> None:
        if not 0 <= as_numbers("gamma", gamma, ()) <= MAX_GAMMA:
            raise InputError(f"gamma must be at least 0 and at most 1 - 1e-9, not {gamma!r}")
        table, self._gamma = as_transitions(transitions), float(gamma)
        self._shape, self._possible = table.shape, np.nonzero(table)
        self._chances = table[self._possible]
        self._rows = self._possible[0] * table.shape[1] + self._possible[1]
        self._visits = np.linalg.inv(np.eye(len(table)) - self._gamma * table.mean(axis=1))

    def standardised(self, reward: ArrayLike, name: str = "reward", noise: float = 0) -> Floats:
        """The canonical reward at unit length, with the axes (state, action). It is zero if every
        policy is as good as any other, up to rounding and to an absolute error of `noise`."""
        rewards = as_rewards(name, reward, self._shape)[self._possible]
        # Neither a power of two nor a constant changes the answer, and taking them out is exact.
        size, exponent = np.frexp(abs(rewards).max())
        rewards = np.ldexp(rewards, -exponent)
        centre = (rewards.max() + rewards.min()) / 2
        once, value = self._canonical(self._expected(rewards - centre))
        # An error in the values is itself a potential shaping, which a second pass takes out.
        canonical, _ = self._canonical(once)
        # Half precision is so coarse that allowing for it would take real rewards for rounding.
        epsilon = _SINGLE if np.asarray(reward).dtype == np.float32 else _EPSILON
        # A potential that went into the reward was about as large as the values, and was rounded.
        largest = abs(value).max() + abs(centre) / (1 - self._gamma)
        rounding = epsilon * (size + np.ptp(value)) + _EPSILON * largest
        error = _ROUNDINGS * rounding + np.ldexp(noise, -exponent)
        if abs(canonical).max() <= error * self._amplification:
            return np.zeros(canonical.shape)
        return canonical / float(np.linalg.norm(canonical))

    def _canonical(self, reward: Floats) -> tuple[Floats, Floats]:
        """The advantages under the uniform policy, and its values."""
        value = self._visits @ reward.mean(axis=1)
        onward = self._expected(value[self._possible[2]])
        return reward + self._gamma * onward - value[:, None], value

    def _expected(self, amounts: Floats) -> Floats:
        """From an amount for each possible transition, its mean for each state and action."""
        sums = np.bincount(self._rows, self._chances * amounts)
        return sums.astype(float).reshape(self._shape[:2])

    @cached_property
    def _amplification(self) -> float:
        """How much an error in a reward grows in its canonical form. The worst case, about
        1 / (1 - gamma), would take real rewards for rounding in an MDP that mixes quickly."""
        errors = np.random.default_rng(0).uniform(-1, 1, (8, *self._shape[:2]))
        return max(1.0, *(float(abs(self._canonical(error)[0]).max()) for error in errors))


def _apart(first: Floats, second: Floats) -> float:
    return min(float(np.linalg.norm(first - second)), 2.0)


def starc_distance(r1: ArrayLike, r2: ArrayLike, transitions: ArrayLike, gamma: float) -> float:
    """The L2 STARC distance: 0 for rewards that order all policies alike, 2 for opposites, and 1
    between a trivial reward and any other. The axes are (s, a, s'); a reward may omit the last.

    >>> round(starc_distance([[1, 0, 0]], [[0, 1, 0]], [[[1], [1], [1]]], 0.9) ** 2, 9)
    3.0
    """
    starc = _Starc(transitions, gamma)
    return _apart(starc.standardised(r1, "r1"), starc.standardised(r2, "r2"))


def ideal_reward(
    transitions: ArrayLike,
    alpha: float = 1.0,
    beta: float = 1.0,
    predictions: ArrayLike | None = None,
    steps: int = 1,
) -> Floats:
    """alpha x the curiosity of (s, a) + beta x the empowerment of s', with the axes (s, a, s')."""
    alpha, beta = as_numbers("alpha and beta", [alpha, beta], (2,))
    errors = curiosity(transitions, predictions).by_action
    if alpha and np.isinf(errors).any():
        raise InputError(
            f"predictions{np.argwhere(np.isinf(errors))[0].tolist()} rules out a state that can "
            "follow, so curiosity is infinite"
        )
    surprise = alpha * errors if alpha else np.zeros(errors.shape)
    ideal: Floats = surprise[..., None] + beta * empowerment(transitions, steps=steps)
    return ideal


class Agenticity:
    """Scores many rewards in one MDP: call it with each. The arguments are those of
    `agenticity`."""

    def __init__(
        self,
        transitions: ArrayLike,
        gamma: float,
        alpha: float = 1.0,
        beta: float = 1.0,
        predictions: ArrayLike | None = None,
        steps: int = 1,
    ) -> None:
        self._starc = _Starc(transitions, gamma)
        ideal = ideal_reward(transitions, alpha, beta, predictions, steps)
        noise = abs(beta) * TOLERANCE + abs(alpha) * _EPSILON * len(ideal)
        self._ideal = self._starc.standardised(ideal, noise=noise)
        if not self._ideal.any():
            raise InputError(
                "agenticity is undefined here: every policy gets the same curiosity and "
                "empowerment, so the ideal reward is trivial"
            )

    def __call__(self, reward: ArrayLike) -> float:
        return _apart(self._starc.standardised(reward), self._ideal)


def agenticity(
    reward: ArrayLike,
    transitions: ArrayLike,
    gamma: float,
    alpha: float = 1.0,
    beta: float = 1.0,
    predictions: ArrayLike | None = None,
    steps: int = 1,
) -> float:
    """The STARC distance from `reward` to `ideal_reward`. **Lower is more agentic**: 0 is the
    ideal, about 1.41 is unrelated to it, and 2 is its opposite. A trivial reward gets 1."""
    return Agenticity(transitions, gamma, alpha, beta, predictions, steps)(reward)
