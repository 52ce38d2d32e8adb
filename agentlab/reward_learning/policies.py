"""Exact values and optimal policies, over histories."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.model.learning import LearningProcess
from agentlab.model.pomdp import POMDP, History
from agentlab.protocol import Floats
from agentlab.reward_learning.histories import Policy, Tree, history_tree

_TIE = 1e-12


def policy_value(env: POMDP, process: LearningProcess, policy: Policy) -> float:
    """What `process` pays `policy`, on average."""
    tree = history_tree(env, process)
    reached, chances = tree.reached(policy)
    return float(chances @ [process.payment(tree.complete[h]) for h in reached])


def optimal_policy(env: POMDP, process: LearningProcess) -> Callable[[History], dict[Any, float]]:
    """The policy that `process` pays most. It picks evenly among equally good actions."""
    tree = history_tree(env, process)
    paid = np.array([process.payment(history) for history in tree.complete])
    return _maximiser(tree, paid, _TIE * float(abs(paid).max()))


def pure_learning_policy(env: POMDP) -> Callable[[History], dict[Any, float]]:
    """The policy whose history carries the most information about the initial state. It picks
    evenly among equally informative actions."""
    tree = history_tree(env)
    logs = np.log(np.where(tree.posterior > 0, tree.posterior, 1))
    return _maximiser(tree, np.vecdot(tree.posterior, logs), _TIE)


def _maximiser(tree: Tree, final: Floats, tie: float) -> Callable[[History], dict[Any, float]]:
    best: dict[History, Any] = {}
    for histories, expected in tree.backward(final[:, None], lambda q: q.max(axis=1)):
        worth = expected[..., 0]
        best.update(zip(histories, worth >= worth.max(axis=1, keepdims=True) - tie, strict=True))

    def policy(history: History) -> dict[Any, float]:
        if history not in best:
            raise InputError(f"{history} is no unfinished history of this policy's environment")
        actions = np.flatnonzero(best[history])
        return {tree.env.actions[a]: 1 / len(actions) for a in actions}

    return policy
