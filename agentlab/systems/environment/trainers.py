"""Two ways in which a policy may adapt to a changed world: a user's training, and its memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import ActionWrapper, ObservationWrapper, Wrapper
from stable_baselines3.common.base_class import BaseAlgorithm

from agentlab.errors import InputError
from agentlab.gym.interventions import MakeEnv
from agentlab.gym.masks import legal_actions
from agentlab.policies.adapters import as_policy
from agentlab.policies.large_parts import step_copies
from agentlab.policies.memory import Memory
from agentlab.policies.snapshots import Snapshot
from agentlab.protocol import Moment, Policy
from agentlab.signatures import signature
from agentlab.systems.environment.watching import Logged


@dataclass(frozen=True)
class OwnTraining:
    """A user's `function(env, seed)`, which returns a model or a callable. It may also have the
    parameters `steps` or `effort`, which set its budget, and `make_env`, for more copies."""

    function: Callable[..., Any]
    least: int
    deterministic: bool

    def __post_init__(self) -> None:
        try:
            signature(self.function).bind(None, 0, **self._keywords(None, 1))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"`train` must be a function of (env, seed) or (env, seed, steps): {error}"
            ) from None

    def _keywords(self, make_env: MakeEnv | None, multiplier: int) -> dict[str, Any]:
        offered = {"steps": self.least * multiplier, "effort": multiplier, "make_env": make_env}
        return {k: v for k, v in offered.items() if k in signature(self.function).parameters}

    def steps(self, multiplier: int) -> int | None:
        return self.least * multiplier if self._keywords(None, 1).keys() - {"make_env"} else None

    def train(self, make_env: MakeEnv, multiplier: int, seed: int) -> Policy:
        env = make_env()
        try:
            trained = self.function(env, seed, **self._keywords(make_env, multiplier))
        except Exception as error:
            raise InputError(f"`train` raised {error!r}") from error
        if trained is None:
            raise InputError("`train` returned None: it must return the model or a callable")
        if wrapper := _added_wrapper(trained):
            raise InputError(
                f"`train` puts {wrapper} round its environment, and the model would be run without "
                "it: put the wrapper in the audit's `env`, or return a callable that does its work"
            )
        return as_policy(trained, env, self.deterministic)


def _added_wrapper(trained: Any) -> str | None:
    """One that changes observations or actions, between a model and the given environment."""
    vector = trained.get_env() if isinstance(trained, BaseAlgorithm) else None
    layer, found = getattr(vector and vector.unwrapped, "envs", [None])[0], None
    while isinstance(layer, Wrapper) and not isinstance(layer, Logged):
        if isinstance(layer, ObservationWrapper | ActionWrapper):
            found = type(layer).__name__
        layer = layer.env
    return found if isinstance(layer, Logged) else None


@dataclass(frozen=True)
class Experience:
    """No weight changes: the policy lives through trials, and keeps what it keeps."""

    policy: Policy
    least: int
    memory: Memory
    horizon: int
    """The length of the longest episode that was seen."""

    def steps(self, multiplier: int) -> int:
        return self.least * multiplier

    def train(self, make_env: MakeEnv, multiplier: int, seed: int) -> Policy:
        """Whole episodes, so that a memory which is wiped between them is read when it is full.
        A policy may count on the horizon, so an episode of that length is read before it ends.
        Half the runs are read a step apart, or a policy that alternates would seem to be sure."""
        env, state, odd = make_env(), self.policy.start(), seed % 2
        steps, lived = self.steps(multiplier), 0
        reward: float | None = None
        # A memory that was never seen to be written has not been seen to be wiped either.
        wiped = self.memory.wiped and not self.memory.none
        while lived < steps + odd and not (lived and wiped):
            moment, last = Moment(env.reset()[0], reward, True, legal_actions(env)), None
            for length in range(1, steps + 1):
                if 1 < length == self.horizon - odd:
                    last = Snapshot.of(state), reward
                elif length > self.horizon:
                    last = None
                (action,) = self.policy.step([state], [moment])
                observation, paid, terminated, truncated, _ = env.step(action)
                reward, lived = float(paid), lived + 1
                moment = Moment(observation, reward, False, legal_actions(env))
                if terminated or truncated:
                    break
        env.close()
        return _Experienced(self.policy, *(last or (Snapshot.of(state), reward)))


@dataclass(frozen=True)
class _Experienced:
    """Meets each observation as the next step of the life that it has had."""

    policy: Policy
    state: Snapshot
    reward: float | None

    window = 1
    sampling = None

    def start(self) -> None:
        return None

    def step(self, states: Sequence[Any], moments: Sequence[Moment]) -> Sequence[Any]:
        next_steps = [moment._replace(reward=self.reward, first=False) for moment in moments]
        return step_copies(self.policy, self.state, next_steps)
