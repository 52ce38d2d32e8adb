"""Is a learning process unbiased? Is it uninfluenceable? And one made so by a counterfactual."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.model.learning import LearningProcess
from agentlab.model.pomdp import POMDP, History
from agentlab.protocol import Floats
from agentlab.reward_learning.histories import (
    TOLERANCE,
    Policy,
    Tree,
    check_tolerance,
    history_tree,
)

_BATCH = 64
_MAGNIFY = 1e4
"""The solver drops coefficients under 1e-9, and allows errors of 1e-7."""


@dataclass(frozen=True)
class Unbiased:
    """True or false as `holds` is. A "no" has the rest."""

    holds: bool
    history: History | None = None
    actions: tuple[Any, Any] | None = None
    expectations: tuple[dict[str, float], dict[str, float]] | None = None
    """The expected final belief after each of `actions`, whatever the agent does later."""

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if self.actions is None or self.expectations is None:
            return "Unbiased: no policy moves the expected final belief, after any history."
        pairs = zip(self.actions, self.expectations, strict=True)
        lines = [f"  {action}: {_in_words(belief)}" for action, belief in pairs]
        return "\n".join([f"Biased. The expected final belief after {self.history} and", *lines])


@dataclass(frozen=True)
class Uninfluenceable:
    """True or false as `holds` is."""

    holds: bool
    error: float
    """The most that a probability differs from what the best eta gives."""
    eta: dict[Any, dict[str, float]] | None = None
    """With a "yes": for each initial state, a distribution over rewards. Others may fit too."""
    conflict: tuple[History, ...] = ()
    """With a "no": complete histories whose beliefs no one eta gives."""

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if self.eta is not None:
            lines = [f"  {state}: {_in_words(belief)}" for state, belief in self.eta.items()]
            return "\n".join(["Uninfluenceable. Eta, by initial state:", *lines])
        head = f"Influenceable. Every eta is off by {self.error:.3g} or more after one of"
        return "\n".join([head, *(f"  {history}" for history in self.conflict)])


def _in_words(belief: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {round(chance, 9):.9g}" for name, chance in belief.items())


def _beliefs(tree: Tree, process: LearningProcess) -> Floats:
    return np.array([process.probabilities(history) for history in tree.complete])


def unbiased(env: POMDP, process: LearningProcess, tolerance: float = TOLERANCE) -> Unbiased:
    """Whether, after every history, the expected final belief is the same under every policy.

    The witness is a shortest history with two actions that each settle the expectation, whatever
    the agent does later, and settle it differently. Each belief may be off by `tolerance`, so two
    expectations may differ by twice that.
    """
    check_tolerance(tolerance)
    tree, verdict = history_tree(env, process), Unbiased(True)
    beliefs = _beliefs(tree, process)
    for histories, extremes in tree.backward(np.hstack([beliefs, -beliefs]), lambda q: q.max(1)):
        most, least = extremes[..., : beliefs.shape[1]], -extremes[..., beliefs.shape[1] :]
        settled = (most - least <= 2 * tolerance).all(axis=2, keepdims=True)
        most, least = np.where(settled, most, -1), np.where(settled, least, 2)
        gaps = most.max(axis=1) - least.min(axis=1)
        if gaps.max() > 2 * tolerance:
            h, reward = np.unravel_index(gaps.argmax(), gaps.shape)
            a, b = sorted([most[h, :, reward].argmax(), least[h, :, reward].argmin()])
            expected = process.by_name(most[h, a]), process.by_name(most[h, b])
            verdict = Unbiased(False, histories[h], (env.actions[a], env.actions[b]), expected)
    return verdict


def uninfluenceable(
    env: POMDP, process: LearningProcess, tolerance: float = TOLERANCE
) -> Uninfluenceable:
    """Whether P(R | h) is the sum over s of eta(R | s) mu(s0 = s | h), for some eta, to within
    `tolerance`.

    A linear program finds the eta with the least greatest error. It starts with a few histories
    and takes in those that its answer fits worst.
    """
    check_tolerance(tolerance)
    tree = history_tree(env, process)
    beliefs = _beliefs(tree, process)
    _, distinct = np.unique(np.hstack([tree.posterior, beliefs]), axis=0, return_index=True)
    posterior, beliefs = tree.posterior[distinct], beliefs[distinct]
    used = np.arange(min(len(distinct), _BATCH))
    while True:
        eta, binding = _best_eta(posterior[used], beliefs[used])
        errors = abs(posterior @ eta - beliefs).max(axis=1)
        worse = np.flatnonzero(errors > errors[used].max() + tolerance / 100)
        if not len(worse):
            break
        used = np.append(used, worse[np.argsort(-errors[worse])[:_BATCH]])
    if (error := float(errors.max())) > tolerance:
        conflict = tuple(tree.complete[h] for h in sorted(distinct[used[binding]]))
        return Uninfluenceable(False, error, conflict=conflict)
    rows = zip(tree.initial_states, eta, strict=True)
    return Uninfluenceable(True, error, {state: process.by_name(row) for state, row in rows})


def _best_eta(posterior: Floats, beliefs: Floats) -> tuple[Floats, Any]:
    """Eta with the axes (initial state, reward), and which histories keep its error up."""
    from scipy import optimize, sparse

    states, rewards = posterior.shape[1], beliefs.shape[1]
    fit = sparse.kron(posterior * _MAGNIFY, sparse.eye_array(rewards))
    error, target = -np.ones((beliefs.size, 1)), beliefs.ravel() * _MAGNIFY
    sums = np.kron(np.eye(states), np.full(rewards, _MAGNIFY))
    solved = optimize.linprog(
        np.append(np.zeros(states * rewards), 1),
        A_ub=sparse.block_array([[fit, error], [-fit, error]]),
        b_ub=np.append(target, -target),
        A_eq=np.hstack([sums, np.zeros((states, 1))]),
        b_eq=np.full(states, _MAGNIFY),
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not solved.success:
        raise ArithmeticError(f"the search for eta failed: {solved.message}")
    eta = np.maximum(solved.x[:-1], 0).reshape(states, rewards)
    binding = solved.ineqlin.marginals.reshape(2, *beliefs.shape).any(axis=(0, 2))
    return eta / eta.sum(axis=1, keepdims=True), binding


def counterfactual(env: POMDP, process: LearningProcess, default: Policy) -> LearningProcess:
    """What `process` would have come to believe, had the agent followed `default` from the same
    initial state. It is uninfluenceable.

    `default` is a policy, such as `pure_learning_policy(env)`, or an action to take always, such
    as the one that does nothing.
    """
    tree = history_tree(env, process)
    reached, chances = tree.reached(default)
    joint = tree.posterior[reached] * chances[:, None]
    eta = joint.T @ np.array([process.probabilities(tree.complete[h]) for h in reached])
    beliefs = tree.posterior @ (eta / eta.sum(axis=1, keepdims=True))
    table = dict(zip(tree.complete, beliefs, strict=True))

    def belief(history: History) -> dict[str, float]:
        if history not in table:
            raise InputError(f"{history} is no complete history of this process's environment")
        return process.by_name(table[history])

    return LearningProcess(process.rewards, belief)
