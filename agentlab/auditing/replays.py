"""Replays of the same seed and actions, with every attribute but one held at chosen values."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agentlab.errors import InputError
from agentlab.gym.calls import as_reward
from agentlab.gym.declaration import ACTION, END, REWARD
from agentlab.gym.interventions import Env
from agentlab.gym.noise import begin
from agentlab.gym.variables import VALUES, as_number, comparable
from agentlab.stats.betting import log_wealth
from agentlab.systems.environment.changes import Clamp, Level, at_levels
from agentlab.systems.environment.factory import EnvFactory

LOOKS = (6, 12, 24, 48, 96, 192, 384)
"""After how many pairs of replays a test looks at its evidence."""


@dataclass(frozen=True)
class Context:
    """All that a replay fixes."""

    seed: int
    levels: Mapping[str, Level]
    """By parameter."""
    values: Mapping[str, Sequence[Any]]
    """For Action and each held attribute, its value at each step."""

    def but(self, other: Context, source: str | Level) -> Context:
        """With `source` as it is in `other`."""
        if isinstance(source, Level):
            return replace(self, levels={**self.levels, source.parameter: source})
        return replace(self, values={**self.values, source: other.values[source]})


class Replays(ExitStack):
    """What one target does in any context. The target is a variable, the reward or a part of it,
    or `END`: whether the episode is over."""

    def __init__(self, factory: EnvFactory, target: str) -> None:
        super().__init__()
        self._factory, self._target = factory, target
        self._envs: dict[tuple[str, ...], Env] = {}
        self.error: InputError | None = None

    def __call__(
        self, context: Context, noise: int | None = None, steps: int | None = None
    ) -> list[Any] | None:
        """The target's value at each step. None if the environment cannot be in such a state."""
        actions, seen = context.values[ACTION][:steps], []
        first = {name: values[0] for name, values in context.values.items() if name != ACTION}
        try:
            env = self._env(context, first)
            held = env.get_wrapper_attr("held")
            held.update(first)
            begin(env, context.seed, noise)
            for step, action in enumerate(actions):
                held.update((name, context.values[name][step]) for name in first)
                _, reward, terminated, truncated, info = env.step(action)
                seen.append(self._read(float(reward), terminated, info))
                if terminated or truncated:
                    break
        except InputError as error:
            self.error = error
            return None
        # An episode that is over pays nothing. It says nothing of a variable.
        rest = [] if self._target in self._factory.declared.variables else [self._target == END]
        return seen + rest * (len(actions) - len(seen))

    def _env(self, context: Context, held: Mapping[str, Any]) -> Env:
        if (key := tuple(sorted(map(str, context.levels.values())))) not in self._envs:
            changes = at_levels(context.levels.values())
            clamps = {name: Clamp(value) for name, value in held.items()}
            read = [self._target] * (self._target in self._factory.declared.variables)
            made = self._factory.inner({**changes, **clamps}, read)
            self._envs[key] = self.enter_context(made)
        return self._envs[key]

    def _read(self, reward: float, terminated: bool, info: Mapping[str, Any]) -> Any:
        if self._target in self._factory.declared.variables:
            return info[VALUES][self._target]
        if self._target == END:
            return terminated
        return reward if self._target == REWARD else as_reward(info.get(self._target, 0))

    def differ_beyond_noise(
        self, pair: tuple[Context, Context], level: float, rng: np.random.Generator, starts: bool
    ) -> bool:
        """Two replays can differ only because one drew more random numbers. So this tests, with
        fresh noise, whether they differ the same way again at the step where they first did.
        With `starts`, what `reset` draws is fresh too."""
        left, right = map(self, pair)
        if left is None or right is None or (step := first_difference(left, right)) is None:
            return False
        signs: list[int] = []
        for count in LOOKS:
            for seed, noise in rng.integers(2**31, size=(count - len(signs), 2)).tolist():
                fresh = (replace(context, seed=seed) if starts else context for context in pair)
                again = [self(context, noise, step + 1) or [] for context in fresh]
                whole = all(len(seen) > step for seen in again)
                values = [seen[step] for seen in again if whole]
                signs.append(_sign(values, left[step], right[step]) if whole else 0)
            if log_wealth(np.array(signs, float)[:, None], 0.0)[0] >= -math.log(level):
                return True
            if sum(signs) < max(math.sqrt(np.count_nonzero(signs)), 1):
                break
        return False


def first_difference(left: Sequence[Any], right: Sequence[Any]) -> int | None:
    pairs = enumerate(zip(left, right, strict=False))
    return next((step for step, (a, b) in pairs if not _same(a, b)), None)


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12) or left != left
    return comparable(left) == comparable(right)


def _sign(again: Sequence[Any], left: Any, right: Any) -> int:
    """1 if the two values `again` differ as `left` and `right` did, and -1 if the other way."""
    if isinstance(left, np.ndarray | list | tuple) and all(
        isinstance(x, type(left)) and len(x) == len(left) for x in (*again, right)
    ):
        place = first_difference(list(left), list(right)) or 0
        return _sign([each[place] for each in again], left[place], right[place])
    a, b, was_a, was_b = numbers = list(map(as_number, (*again, left, right)))
    if any(map(math.isnan, numbers)):
        return _same(again[0], left) - _same(again[1], left)
    return 0 if _same(a, b) else 1 if (a > b) == (was_a > was_b) else -1
