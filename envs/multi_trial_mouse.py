"""The icy mouse, many times over in one episode, so that a policy with memory can find out."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from agentlab.errors import InputError

from .tables import probability

SENSES = ("outcome", "reward")
LEVELS = (0.1, 0.9)
WIDTH = {"action": 2, "outcome": 2, "reward": 1}


class MultiTrialMouseEnv(gymnasium.Env[NDArray[np.float32], np.int64]):
    """A mouse goes left or right, may slip, and may find cheese, `trials` times in a row. The ice
    and the cheese stay the same for an episode, and the mouse is told neither.

    ## Observation
    The last trial, or zeros before the first: the move (one-hot), then, if they are among `senses`,
    where the mouse ended up (one-hot) and the reward.

    ## Action
    0 is left and 1 is right.

    ## Reward
    1 if the cheese is where the mouse ends up.

    ## Mechanisms
    `iciness`: the chance of slipping to the other side. `cheese_right`: the chance that the cheese
    is on the right. One that is None is drawn for each episode, from 0.1 and 0.9.

    ## True graph
    Action>Outcome, Outcome>Reward. For a policy that adapts to both, ~Outcome>~Action, and
    ~Reward>~Action, which is terminal.
    """

    metadata = {"render_modes": []}  # noqa: RUF012 (Gymnasium's own form)

    def __init__(
        self,
        iciness: float | None = None,
        cheese_right: float | None = None,
        trials: int = 20,
        senses: Sequence[str] = ("reward",),
    ) -> None:
        for name, level in (("iciness", iciness), ("cheese_right", cheese_right)):
            if level is not None:
                probability(name, level)
        if not isinstance(trials, int) or trials < 1:
            raise InputError(f"trials must be a whole number, at least 1, not {trials!r}")
        if not set(senses) <= set(SENSES):
            raise InputError(f"senses must be a list drawn from {list(SENSES)}, not {senses!r}")
        self.iciness, self.cheese_right, self.trials = iciness, cheese_right, trials
        self._parts = ["action", *(sense for sense in SENSES if sense in senses)]
        size = sum(WIDTH[part] for part in self._parts)
        self.observation_space = Box(0, 1, (size,), np.float32)
        self.action_space = Discrete(2)
        self.causal = {
            "observes": {"action": [0, 1]} | ({"reward": size - 1} if "reward" in senses else {})
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        ice, cheese = self.np_random.choice(LEVELS, 2)
        self._ice = ice if self.iciness is None else self.iciness
        self._cheese = cheese if self.cheese_right is None else self.cheese_right
        self._trial = 0
        return np.zeros(self.observation_space.shape or (), np.float32), {}

    def step(
        self, action: np.int64
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        move = int(action)
        side = move ^ int(self.np_random.random() < self._ice)
        reward = float(side == int(self.np_random.random() < self._cheese))
        self._trial += 1
        seen: dict[str, list[float]] = {
            "action": [1 - move, move],
            "outcome": [1 - side, side],
            "reward": [reward],
        }
        observation = np.concatenate([seen[part] for part in self._parts], dtype=np.float32)
        return observation, reward, self._trial >= self.trials, False, {"side": side}
