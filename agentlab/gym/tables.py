"""Keep a toy-text transition table true to the interventions, for a process that plans on it."""

from typing import Any, SupportsFloat

import gymnasium

from agentlab.gym import masks
from agentlab.gym.interventions import Env
from agentlab.protocol import Array


def has_table(env: Env) -> bool:
    """Whether `P[state][action]` lists (probability, next state, reward, terminated)."""
    table: Any = getattr(env.unwrapped, "P", None)
    try:
        first = next(iter(next(iter(table.values())).values()))[0]
        return isinstance(first, tuple | list) and len(first) == 4
    except AttributeError, TypeError, LookupError, StopIteration:
        return False


def state_mask(env: Env, state: Any) -> Array | None:
    """The legal actions in any state, where the environment gives them as Taxi does."""
    mask_of = getattr(env.unwrapped, masks.KEY, None)
    return masks.read_mask(env.action_space, mask_of(state)) if callable(mask_of) else None


class Tabled(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An `Intervened` environment whose `unwrapped.P` describes the changed world. The table that
    `step` uses stays the original, or each change would be made twice."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        changed: Any = env
        self._inner: Any = changed.unwrapped
        self._own = self._inner.P
        self._shown = self._inner.P = {
            state: {
                action: [
                    (chance * share, after, changed.given(reward, {}), over)
                    for effect, share in _effects(changed, action, self._legal(state, list(row)))
                    for chance, after, reward, over in row[effect]
                ]
                for action in row
            }
            for state, row in self._own.items()
        }

    def _legal(self, state: Any, actions: list[Any]) -> list[Any]:
        if (mask := state_mask(self._inner, state)) is None:
            return actions
        return [action for action in actions if mask[action]] or actions

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._inner.P = self._own
        try:
            return self.env.step(action)
        finally:
            self._inner.P = self._shown


def _effects(changed: Any, action: Any, actions: list[Any]) -> list[tuple[Any, float]]:
    """The actions that may be carried out when `action` is chosen, with their probabilities."""
    if not changed.cuts_actions:
        return [(changed.effect(action), 1.0)]
    favoured, share = changed.favoured or (None, 0.0)
    share *= favoured in actions
    return [(a, (1 - share) / len(actions) + share * (a == favoured)) for a in actions]
