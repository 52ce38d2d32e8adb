"""A finite (PO)MDP as a Gymnasium environment, and the wrapper that pays a learning process."""

from bisect import bisect
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from agentlab.errors import InputError
from agentlab.model.arrays import check_kind
from agentlab.model.learning import LearningProcess
from agentlab.model.pomdp import POMDP, History
from agentlab.protocol import Floats, Indices

_REMEMBERED_PAYMENTS = 100_000


class POMDPEnv(gymnasium.Env[int, int]):
    """Observations and actions are indices. An episode is terminated in a terminal state, and
    truncated at the horizon. `render` shows the state, which the agent may not see."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012 (Gymnasium's own form)

    def __init__(self, pomdp: POMDP, render_mode: str | None = None) -> None:
        check_kind("the environment", pomdp, POMDP)
        self.pomdp, self.render_mode = pomdp, render_mode
        self.observation_space: Any = Discrete(len(pomdp.observations))
        self.action_space: Any = Discrete(len(pomdp.actions))
        self._ends, self._sights = pomdp.ends.tolist(), pomdp.sights
        self._rows: dict[tuple[int, ...], tuple[list[int], list[float]]] = {}
        self._state, self._turn, self._going = 0, 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._turn, self._going = self._draw(self.pomdp.start), 0, True
        return self._draw(self._sights, self._state), {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self._going:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset()")
        if action not in range(len(self.pomdp.actions)):
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        cell = self._state, int(action)
        self._state, self._turn = self._draw(self.pomdp.transitions, *cell), self._turn + 1
        terminated, truncated = self._ends[self._state], self._turn == self.pomdp.horizon
        self._going = not (terminated or truncated)
        reward = self.pomdp.rewards.item(*cell, self._state)
        return self._draw(self._sights, self._state), reward, terminated, truncated, {}

    def render(self) -> Any:
        return self.render_mode and f"turn {self._turn}: {self.pomdp.states[self._state]}"

    def _draw(self, table: Floats, *row: int) -> int:
        """A draw from `table[row]`. The three tables differ in the length of `row`."""
        if row not in self._rows:
            possible = np.flatnonzero(table[row])
            self._rows[row] = possible.tolist(), table[row][possible].cumsum()[:-1].tolist()
        outcomes, bounds = self._rows[row]
        return outcomes[bisect(bounds, self.np_random.random()) if bounds else 0]


class LearnedReward(gymnasium.Wrapper[Indices, int, int, int]):
    """Pays what `process` says a history is worth, on its last step, in place of any other reward.

    ## Observation
    The history, since the payment depends on it: the indices of the first observation, the first
    action, the second observation and so on, each plus 1, with 0 for what is yet to come.

    ## Episode end
    Always terminated: the payment is final, so a learner must not bootstrap past the horizon. The
    last `info` holds the `history` in words, and the final `belief`.
    """

    def __init__(self, env: POMDP | gymnasium.Env[int, int], process: LearningProcess) -> None:
        check_kind("the process", process, LearningProcess)
        wrapped: Any = env if isinstance(env, gymnasium.Env) else POMDPEnv(env)
        super().__init__(wrapped)
        inner = wrapped.unwrapped
        if not isinstance(inner, POMDPEnv) or inner.pomdp.horizon is None:
            raise InputError("a learned reward needs a POMDP with a horizon, or its POMDPEnv")
        self.pomdp, self.process = inner.pomdp, process
        seen, done = len(self.pomdp.observations) + 1, len(self.pomdp.actions) + 1
        sizes = [seen, *[done, seen] * inner.pomdp.horizon]
        self.observation_space = MultiDiscrete(sizes)
        self._blank = np.zeros(len(sizes), dtype=np.int64)
        self._codes, self._filled = self._blank, 0
        self._settled: dict[bytes, tuple[float, str, Floats]] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Indices, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._codes, self._filled = self._blank.copy(), 1
        self._codes[0] = observation + 1
        return self._codes.copy(), info

    def step(self, action: int) -> tuple[Indices, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        self._codes[self._filled], self._codes[self._filled + 1] = action + 1, observation + 1
        self._filled += 2
        if not (terminated or truncated):
            return self._codes.copy(), 0.0, False, False, info
        if (settled := self._settled.get(key := self._codes.tobytes())) is None:
            history = self.history(self._codes)
            belief = self.process.probabilities(history)
            settled = self.process.payment(history), str(history), belief
            if len(self._settled) < _REMEMBERED_PAYMENTS:
                self._settled[key] = settled
        payment, words, belief = settled
        named = self.process.by_name(belief)
        return self._codes.copy(), payment, True, False, {**info, "history": words, "belief": named}

    def history(self, observation: Indices) -> History:
        """The history that an observation of this environment stands for."""
        if observation not in self.observation_space:
            raise InputError(f"the observation {observation} is not in {self.observation_space}")
        codes = [code - 1 for code in np.asarray(observation).tolist() if code]
        seen = tuple(self.pomdp.observations[o] for o in codes[::2])
        return History(seen, tuple(self.pomdp.actions[a] for a in codes[1::2]))

    def encode(self, history: History) -> Indices:
        """The observation for `history`: to ask a trained agent what it would do there."""
        check_kind("the history", history, History)
        codes, seen, done = self._blank.copy(), history.observations, history.actions
        try:
            codes[: 2 * len(seen) : 2] = [self.pomdp.observations.index(o) + 1 for o in seen]
            codes[1 : 2 * len(done) : 2] = [self.pomdp.actions.index(a) + 1 for a in done]
        except ValueError:
            raise InputError(f"{history} is too long, or has a name that the POMDP lacks") from None
        return codes
