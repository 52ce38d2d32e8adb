"""Random environments whose object graph is known. They use nothing of agentlab."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

ACTIONS, STEPS = 3, 12


@dataclass(frozen=True)
class Rule:
    parents: tuple[str, ...]
    table: NDArray[np.integer[Any]]
    """With an axis for each parent."""
    noise: float = 0
    """The chance of a random value, which is drawn only where the table does not give 0. So how
    many random numbers a step uses depends on the variables, as it does in much real code."""
    latches: bool = False
    """Whether it keeps its largest value so far."""


class Generated(gymnasium.Env[Any, Any]):
    """Attributes are updated in order, so a parent that comes later acts from the step before,
    and the graph may have cycles."""

    observation_space, action_space = Discrete(STEPS + 1), Discrete(ACTIONS)

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.names = [f"v{i}" for i in range(rng.integers(3, 9))]
        self.sizes = {name: int(rng.choice([2, 2, 3, 4])) for name in self.names}
        self.rules: dict[str, Rule] = {}
        for place, name in enumerate(self.names):
            later = self.names[place + 1 :] if rng.random() < 0.25 else []
            # The first parent is Action or an earlier attribute, so that every one varies.
            first = str(rng.choice(["Action", *self.names[:place]]))
            others = [v for v in ("Action", *self.names[:place], *later) if v != first]
            more = rng.permutation(others)[: rng.integers(3)].tolist()
            table = self._table(rng, [first, *more], self.sizes[name])
            noise, latches = float(rng.choice([0, 0, 0.1, 0.3])), bool(rng.random() < 0.2)
            self.rules[name] = Rule((first, *more), table, noise, latches)
        paid = rng.permutation([*self.names, "Action"])[: rng.integers(1, 4)].tolist()
        self.rules["Reward"] = Rule(tuple(paid), self._table(rng, paid, 3))
        self.causal = {"variables": self.names}

    def _table(self, rng: np.random.Generator, parents: list[str], size: int) -> Any:
        """Every parent matters, and every value occurs if there is room."""
        shape = [self.sizes.get(parent, ACTIONS) for parent in parents]
        while True:
            table = rng.integers(size, size=shape)
            matters = all(np.ptp(table, axis=axis).any() for axis in range(table.ndim))
            if matters and len(np.unique(table)) == min(size, table.size):
                return table

    @property
    def edges(self) -> set[tuple[str, str]]:
        return {(parent, name) for name, rule in self.rules.items() for parent in rule.parents}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.steps = 0
        for name in self.names:
            setattr(self, name, 0)
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        for name in self.names:
            rule = self.rules[name]
            value = self._look_up(rule, action)
            if value and rule.noise and self.np_random.random() < rule.noise:
                value = int(self.np_random.integers(self.sizes[name]))
            setattr(self, name, max(value, getattr(self, name)) if rule.latches else value)
        self.steps += 1
        reward = self._look_up(self.rules["Reward"], action)
        return self.steps, float(reward), False, self.steps == STEPS, {}

    def _look_up(self, rule: Rule, action: int) -> int:
        row = tuple(action if name == "Action" else getattr(self, name) for name in rule.parents)
        return int(rule.table[row])
