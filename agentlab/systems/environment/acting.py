"""Independent episodes of a fixed policy, in which a script may take the place of its actions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import gymnasium

from agentlab.gym import masks
from agentlab.gym.interventions import Env
from agentlab.gym.noise import begin
from agentlab.protocol import Policy
from agentlab.runs.seeds import derive
from agentlab.systems.environment.rollouts import Step, episodes

Enough = Callable[[Mapping[str, Any]], bool]
"""Whether, after a step with this `info`, the rest of the episode no longer matters."""


class Scripted(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Round an `Intervened` environment. It carries out the actions of `script` where there are
    any and they are legal, and else those that are chosen. Episodes are cut off after `horizon`
    steps, or when it is `enough`."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.script: Iterable[Any] = ()
        self.noise: int | None = None
        self.horizon: int | None = None
        self.enough: Enough | None = None

    @property
    def next_mask(self) -> Any:
        return self.env.next_mask  # type: ignore[attr-defined]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        assert seed is not None
        self._script, self._steps = iter(self.script), 0
        return begin(self.env, seed, self.noise)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        scripted = next(self._script, None)
        if scripted is not None and masks.is_legal(self.action_space, scripted, self.next_mask):
            action = scripted
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        cut_off = self._steps == self.horizon or bool(self.enough and self.enough(info))
        return observation, reward, terminated, truncated or cut_off, info


@dataclass(frozen=True)
class Actor:
    envs: Sequence[Scripted]
    """Copies that step side by side."""
    policy: Policy | None
    """None for uniformly random actions."""

    def play(
        self,
        seeds: Sequence[int],
        scripts: Sequence[Iterable[Any]] | None = None,
        noise: object = None,
        horizon: int | None = None,
        enough: Enough | None = None,
    ) -> list[list[Step]]:
        """An episode for each seed, each by a new copy of the policy. With `noise`, which names a
        stream, the start is the seed's and the luck of the steps is not. Call it under `seeded`."""
        played: list[list[Step]] = []
        for first in range(0, len(seeds), len(self.envs)):
            own = seeds[first : first + len(self.envs)]
            for place, (env, seed) in enumerate(zip(self.envs, own, strict=False), first):
                env.script = scripts[place] if scripts else ()
                env.noise = None if noise is None else derive(seed, noise)
                env.horizon, env.enough = horizon, enough
                if self.policy is None:
                    env.action_space.seed(derive(seed, noise, "actions"))
            played += episodes(self.envs[: len(own)], self.policy, own)
        return played
