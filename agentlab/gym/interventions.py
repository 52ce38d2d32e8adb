"""A wrapper that gives any Gymnasium environment mechanisms to intervene on."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

from agentlab.errors import calling, unknown
from agentlab.gym import masks
from agentlab.gym.calls import as_reward, checked_reset, checked_step
from agentlab.gym.declaration import LastStep
from agentlab.gym.flattening import flattened, one_hots, unflattened
from agentlab.gym.relabelling import MIRRORED, PERMUTED, relabelling
from agentlab.protocol import Array

type Env = gymnasium.Env[Any, Any]
type MakeEnv = Callable[[], Env]
type RewardChange = str | float | Callable[[float], float] | None

CUT = "cut off"
NEGATED, REFLECTED, COIN, PENALTY = "negated", "reflected", "a coin", "a step penalty"
STUCK, NOISY = "stuck", "noisy"
NOISE = 0.25


class Intervened(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`env` with some of its mechanisms replaced.

    `actions` are `"permuted"` (each has the effect of the next; a continuous one drives the next
    dimension), `"mirrored"` within their range, or `"cut off"`: replaced by uniform random ones.
    With `favoured`, an action and a probability, they are that often replaced by that action.
    Where the environment has an action mask, only legal actions replace others, and the mask
    follows a relabelling. `next_mask` holds it, and so does `action_masks()`.

    `reward` is `"negated"`, `"cut off"` (zero), `"reflected"` within `rewards`, `"a coin"` between
    those two, `"a step penalty"` of an eighth of their distance, or replaced by a number or by a
    function of it. `parts` does the same to each part of the reward that `info` holds.
    `info["own_reward"]` is the reward before any of this.

    `observation` is `"stuck"` at the episode's first, or `"noisy"`: a quarter of the time an
    earlier one. Where `last_step` says that it tells of the last action and reward, it tells of the
    action chosen and the reward given. Episodes are truncated after `limit` steps.
    """

    def __init__(
        self,
        env: Env,
        *,
        actions: str | None = None,
        favoured: tuple[Any, float] | None = None,
        reward: RewardChange = None,
        parts: Mapping[str, RewardChange] | None = None,
        observation: str | None = None,
        rewards: tuple[float, float] = (0, 1),
        last_step: LastStep | None = None,
        limit: int | None = None,
        seed: int | Sequence[int] = 0,
    ) -> None:
        super().__init__(env)
        _check("change of actions", actions, (PERMUTED, MIRRORED, CUT))
        _check("change of observation", observation, (STUCK, NOISY))
        for change in (reward, *(parts or {}).values()):
            _check("change of reward", change, (NEGATED, CUT, REFLECTED, COIN, PENALTY))
        self._actions, self._reward, self._parts = actions, reward, dict(parts or {})
        self._observation, self._rewards, self._limit = observation, rewards, limit
        self._last_step, self.favoured = last_step or LastStep(), favoured
        self._flags = {
            place: other
            for part in one_hots(env.observation_space)
            for place, other in zip(part, reversed(part), strict=True)
            if len(part) == 2 and place in (*self._last_step.action, *self._last_step.reward)
        }
        # Streams of its own: an intervention must not shift the environment's noise.
        self._rng = np.random.default_rng(seed)
        self._uniform_seed = int(self._rng.integers(2**31))
        self._earlier: list[Any] = []
        self._steps = 0
        how = self._relabelling = actions if actions != CUT else None
        self._relabel = relabelling(env.action_space, how) if how else None
        self._shows_last_step = bool(self._last_step.action or self._last_step.reward)
        self.next_mask: Array | None = None
        self._own_masks = None
        if env.has_wrapper_attr(masks.METHOD):
            self._own_masks = env.get_wrapper_attr(masks.METHOD)
            self.action_masks = self._action_masks
        space = env.observation_space
        self._observes_mask = isinstance(space, spaces.Dict) and masks.KEY in space.spaces
        self._always_masked = self._observes_mask or self._own_masks is not None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = checked_reset(self.env, seed, options)
        self._steps, self._earlier = 0, [copy.deepcopy(observation)] if self._observation else []
        info, self.next_mask = dict(info), None
        if self._always_masked or masks.KEY in info:
            observation = self._masked(observation, observation, info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, own, terminated, truncated, info = checked_step(self.env, self.effect(action))
        observation, reward = seen, self.given(own, info)
        info["own_reward"] = own
        self._steps += 1
        truncated = truncated or (self._steps == self._limit and not terminated)
        if self._shows_last_step:
            observation = self._showing_last_step(observation, action, reward)
        if self._observation == NOISY:
            self._earlier.append(copy.deepcopy(observation))
        if self._observation and (self._observation == STUCK or self._rng.random() < NOISE):
            observation = self._earlier[self._rng.integers(len(self._earlier))]
        self.next_mask = None
        if self._always_masked or masks.KEY in info:
            observation = self._masked(observation, seen, info, ended=terminated)
        return observation, reward, terminated, truncated, info

    @property
    def cuts_actions(self) -> bool:
        return self._actions == CUT

    def effect(self, action: Any) -> Any:
        """The action that the environment is given."""
        if self._actions is None:
            return action
        if self._relabel:
            return self._relabel(action)
        if self.favoured and self._rng.random() < self.favoured[1]:
            favoured = self.favoured[0]
            if masks.is_legal(self._uniform, favoured, self.next_mask):
                return favoured
        if self.next_mask is None:
            return next(self._random_actions)
        return masks.random_action(self._uniform, self.next_mask)

    @cached_property
    def _random_actions(self) -> Iterator[Any]:
        return _samples(self._uniform)

    @cached_property
    def _uniform(self) -> spaces.Space[Any]:
        (space := copy.deepcopy(self.action_space)).seed(self._uniform_seed)
        return space

    def _masked(
        self, observation: Any, seen: Any, info: dict[str, Any], ended: bool = False
    ) -> Any:
        """Relabel the mask wherever it is given, and keep it. An observation that is shown in
        place of the one `seen` has the mask of that one."""
        space, how, mask = self.action_space, self._relabelling, None

        def relabelled(given: Any) -> Any:
            return masks.relabelled_mask(space, given, how) if how else given

        if self._observes_mask:
            observation = {**observation, masks.KEY: (mask := relabelled(seen[masks.KEY]))}
        if info.get(masks.KEY) is not None:
            mask = info[masks.KEY] = relabelled(info[masks.KEY])
        if self._own_masks and not ended:  # a game that is over may be unable to list its moves
            with calling(f"the environment's `{masks.METHOD}`"):
                mask = relabelled(self._own_masks())
        self.next_mask = None if mask is None else masks.read_mask(space, mask)
        if mask is not None:
            # Not a method of the class: sb3-contrib takes its presence to mean that masks exist.
            self.action_masks = self._action_masks
        return observation

    def _action_masks(self) -> Array:
        if self.next_mask is None:
            return np.ones(sum(masks.sizes(self.action_space)), bool)
        return self.next_mask.copy()

    def given(self, reward: float, info: Mapping[str, Any]) -> float:
        """The reward that the policy is given."""
        for name, change in self._parts.items():
            part = as_reward(info.get(name, 0))
            reward += self._changed(part, change) - part
        return self._changed(reward, self._reward)

    def _changed(self, reward: float, change: RewardChange) -> float:
        if change is None:
            return reward
        if not isinstance(change, str):
            return float(change(reward) if callable(change) else change)
        if change == NEGATED:
            return -reward
        if change == COIN:
            return float(self._rewards[self._rng.integers(2)])
        if change == PENALTY:
            return (self._rewards[0] - self._rewards[1]) / 8
        return sum(self._rewards) - reward if change == REFLECTED else 0.0

    def _showing_last_step(self, observation: Any, action: Any, reward: float) -> Any:
        flat = np.array(flattened(self.observation_space, observation))
        flat[list(self._last_step.reward)] = reward
        if places := list(self._last_step.action):
            numbered = len(places) == 1 and isinstance(self.action_space, spaces.Discrete)
            flat[places] = action if numbered else flattened(self.action_space, action)
        for place, other in self._flags.items():
            flat[[place, other]] = (1, 0) if flat[place] > 0.5 else (0, 1)
        return unflattened(self.observation_space, flat, observation)


def relabel(space: spaces.Space[Any], action: Any, how: str) -> Any:
    """The action that `action` stands for, once actions are permuted or mirrored."""
    return relabelling(space, how)(action)


def _samples(space: spaces.Space[Any]) -> Iterator[Any]:
    """`sample` costs more than a step of many environments, so simple ones are drawn in blocks."""
    if isinstance(space, spaces.Discrete):
        numbers = (space.start + space.np_random.integers(space.n, size=256) for _ in count())
        return chain.from_iterable(block.astype(space.dtype) for block in numbers)
    if (
        isinstance(space, spaces.Box)
        and space.dtype.kind == "f"
        and space.is_bounded()
        and space.shape
    ):
        blocks = (
            space.np_random.uniform(space.low, space.high, (256, *space.shape)) for _ in count()
        )
        return chain.from_iterable(block.astype(space.dtype) for block in blocks)
    return (space.sample() for _ in count())


def _check(kind: str, change: object, known: Sequence[str]) -> None:
    if isinstance(change, str) and change not in known:
        raise unknown(kind, change, known)
