"""A reward learning process: what an agent will believe about its reward, given its history."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.model.arrays import as_distributions, as_numbers
from agentlab.model.pomdp import History
from agentlab.protocol import Floats

type Choice = Any
"""A name, a mapping from names to probabilities, or a list with a probability for every name."""


@dataclass(frozen=True, eq=False)
class LearningProcess:
    """`rewards` names the candidate reward functions, each of a complete history. `belief` gives
    a complete history's distribution over them: one name, or a probability by name or in order."""

    rewards: Mapping[str, Callable[[History], float]]
    belief: Callable[[History], Choice]

    def __post_init__(self) -> None:
        named = isinstance(self.rewards, Mapping) and self.rewards
        if not (named and all(map(callable, [*self.rewards.values(), self.belief]))):
            raise InputError(
                "a learning process needs reward functions by name, and a belief, "
                "all of them functions of a history"
            )

    def probabilities(self, history: History) -> Floats:
        """The belief, in the order of `rewards`."""
        return as_chances("the belief", history, self.belief(history), tuple(self.rewards))

    def by_name(self, probabilities: Floats) -> dict[str, float]:
        return dict(zip(self.rewards, probabilities.tolist(), strict=True))

    def payment(self, history: History) -> float:
        """The reward of `history`, averaged under the belief that it ends with."""
        paid = [reward(history) for reward in self.rewards.values()]
        amounts = as_numbers(f"after {history}, the rewards", paid, (len(paid),))
        return float(self.probabilities(history) @ amounts)


def as_chances(what: str, history: History, choice: Choice, names: Sequence[Any]) -> Floats:
    if isinstance(choice, np.ndarray | np.generic):
        choice = choice.tolist()  # NumPy would compare it with each part of a name that is a tuple
    if not isinstance(choice, list | Mapping) and choice in names:
        return np.equal(range(len(names)), names.index(choice)).astype(float)
    if isinstance(choice, Hashable) and not isinstance(choice, tuple | Mapping):
        choice = {choice: 1}
    if isinstance(choice, Mapping):
        for name in choice:
            if name not in names:
                raise InputError(f"after {history}, {what} names {name!r}, which is not in {names}")
        choice = [choice.get(name, 0) for name in names]
    return as_distributions(f"after {history}, {what}", choice, (len(names),))
