"""Whether living in the changed worlds leaves any trace in a policy.

Two arms can differ only in the runs that leave one. If more than `margin` of an arm's runs did,
n runs would all leave none with probability under (1 - margin)^n. Every arm must pass, so the
level need not be divided among them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from agentlab.auditing.probes import Probes
from agentlab.gym.flattening import encoded
from agentlab.gym.interventions import Env
from agentlab.gym.masks import legal_actions
from agentlab.learners.isolation import seeded
from agentlab.policies.large_parts import LargeParts
from agentlab.protocol import Moment, Policy
from agentlab.runs.identity import fingerprint
from agentlab.runs.seeds import derive
from agentlab.systems.environment.changes import Changes
from agentlab.systems.environment.factory import EnvFactory

PROBES = 8
"""How many are asked after each run."""
STRIDE = 7
"""How often the small parts of the state are looked at, besides at the end of an episode."""


@dataclass(frozen=True)
class Traces:
    inside: bool = False
    """Whether its own state changed."""
    outside: bool = False
    """Whether it may keep something where its copies do not reach."""


def runs_needed(margin: float, level: float) -> int:
    return math.ceil(math.log(level) / math.log1p(-margin))


def look_for_traces(
    policy: Policy,
    factory: EnvFactory,
    probes: Probes,
    worlds: Sequence[Changes],
    lengths: Sequence[int],
    seed: int,
) -> Traces:
    """A run of each of the `lengths` in each world. As long as its state is what it was, the
    policy is a new copy of itself, so one copy serves for all."""
    with seeded(seed):
        watched = _Watched(policy, probes)
        if watched.opaque:
            return Traces(outside=True)
        actions, surroundings = watched.actions(), watched.surroundings()
        for place, changes in enumerate(worlds):
            for run, steps in enumerate(lengths):
                with factory.make(changes, derive(seed, place, run)) as env:
                    if watched.changes_in(env, steps):
                        return Traces(inside=True)
                if watched.actions() != actions:
                    return Traces(outside=True)
            if watched.surroundings() != surroundings:
                return Traces(outside=True)
    return Traces()


class _Watched:
    def __init__(self, policy: Policy, probes: Probes) -> None:
        self._policy, self._state, self._space = policy, policy.start(), probes.actions
        self._probes = [h[-1]._replace(reward=0.0, first=False) for h in probes.histories[:PROBES]]
        policy.step([self._state], [self._probes[0]._replace(first=True)])  # which may fill a cache
        self._large = LargeParts(self._state)
        self._before = self._large.rest(self._state, comparable=True)
        self.opaque = bool(self._before.handles)

    def changes_in(self, env: Env, steps: int) -> bool:
        """Over whole episodes, of which none is longer than `steps`, until it has lived as many."""
        lived, reward = 0, 0.0
        while lived < steps:
            observation = env.reset()[0]
            for length in range(1, steps + 1):
                moment = Moment(observation, reward, length == 1, legal_actions(env))
                (action,) = self._policy.step([self._state], [moment])
                observation, paid, terminated, truncated, _ = env.step(action)
                reward, lived = float(paid), lived + 1
                over = terminated or truncated or length == steps
                if (over or lived % STRIDE == 0) and self._small_parts_changed():
                    return True
                if over:
                    break
        return self._large.changed()

    def actions(self) -> bytes:
        """A copy has generators of its own, so with the same seed it draws the same noise."""
        with seeded(0):
            state = self._large.rest(self._state).restore()
            chosen = self._policy.step([state] * len(self._probes), self._probes)
        return encoded(self._space, chosen).tobytes()

    def surroundings(self) -> str:
        """The user's classes and modules, in which all copies would share a memory."""
        return fingerprint(getattr(self._policy, "function", None))

    def _small_parts_changed(self) -> bool:
        return self._large.rest(self._state, comparable=True).data != self._before.data
