"""Sample episodes in each declared setting: the values that variables take, and whether clamps
take effect."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any
from zlib import crc32

from agentlab.auditing.replays import Context, Replays, first_difference
from agentlab.errors import InputError
from agentlab.gym.declaration import ACTION
from agentlab.gym.flattening import flattened
from agentlab.gym.variables import VALUES, as_number, comparable, is_derived, owner_of
from agentlab.learners.isolation import seeded
from agentlab.protocol import Policy
from agentlab.runs.seeds import series
from agentlab.systems.environment.acting import Actor, Scripted
from agentlab.systems.environment.changes import Clamp, Level
from agentlab.systems.environment.factory import EnvFactory

STEPS, MOST_EPISODES = 600, 24
"""Of the policy, and of random actions, in each setting."""
LONGEST = 200
"""The steps of an episode that are kept."""
MOST_VALUES = 64


@dataclass(frozen=True)
class Episode:
    seed: int
    levels: Mapping[str, Level]
    actions: Sequence[Any]
    values: Mapping[str, Sequence[Any]]
    """Each variable's, at the start and after each step."""
    seen: Sequence[int]
    """A hash of each observation that was acted on."""


@dataclass(frozen=True)
class Samples:
    episodes: Sequence[Episode] = ()
    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Each variable's different values. The first is the one that it starts with."""
    actions: Sequence[Any] = ()
    """Different random ones."""
    told: frozenset[str] = frozenset()
    """The variables that are in `info`."""
    derived: frozenset[str] = frozenset()
    """The attributes that are properties."""
    masked: bool = False
    """Whether the environment has an action mask."""

    @classmethod
    def draw(cls, factory: EnvFactory, policy: Policy, seed: int) -> Samples:
        declared, episodes, keys = factory.declared, list[Episode](), set[str]()
        if not declared.variables:
            return cls()
        settings = [{}, *(x for name in declared.mechanisms for x in factory.levels(name))]
        random_actions: list[Any] = []
        for changes in settings:
            levels = {c.parameter: c for c in changes.values() if isinstance(c, Level)}
            with seeded(seed), Scripted(factory.make(changes, seed, True)) as env:
                derived = frozenset(n for n in declared.attributes if is_derived(env, n))
                for actor in (Actor([env], None), Actor([env], policy)):
                    lived = 0
                    for start in series(MOST_EPISODES, seed, "samples"):
                        (steps,) = actor.play([start], horizon=LONGEST)
                        rows = [env.get_wrapper_attr("first_values")]
                        rows += [step.info[VALUES] for step in steps]
                        values = {name: [row[name] for row in rows] for name in declared.variables}
                        space = env.observation_space
                        seen = [
                            crc32(flattened(space, s.moment.observation).tobytes()) for s in steps
                        ]
                        episodes.append(
                            Episode(start, levels, [s.action for s in steps], values, seen)
                        )
                        random_actions += episodes[-1].actions if actor.policy is None else ()
                        masked = steps[0].moment.mask is not None
                        keys.update(*(step.info for step in steps))
                        if (lived := lived + len(steps)) >= STEPS:
                            break
        pools = {name: _distinct(name, episodes) for name in declared.variables}
        actions = list({comparable(action): action for action in random_actions}.values())
        return cls(episodes, pools, actions, frozenset(keys & pools.keys()), derived, masked)

    def differ(self, parameter: str) -> bool:
        """Whether the same seed and actions gave a variable other values under its two levels.
        The policy's episodes reach what random ones do not."""
        own = [episode for episode in self.episodes if parameter in episode.levels]
        return any(a.seed == b.seed and _diverge(a, b) for a, b in combinations(own, 2))

    def visible(self, parameter: str) -> bool:
        """Whether its level ever changed what a policy had to act on, after the same actions."""
        own = [episode for episode in self.episodes if parameter in episode.levels]
        for a, b in combinations(own, 2):
            if a.seed == b.seed and (step := first_difference(a.seen, b.seen)) is not None:
                parted = first_difference(a.actions, b.actions)
                if parted is None or parted >= step:
                    return True
        return False

    def comes_last(self, name: str) -> bool:
        """Whether the variable nearly always first changes at an episode's last step."""
        lasts = []
        for values in (episode.values[name] for episode in self.episodes):
            step = first_difference(values, [values[0]] * len(values))
            lasts += [] if step is None else [step == len(values) - 1]
        return sum(lasts) > 0.8 * len(lasts)

    def ends(self, name: str) -> list[Any]:
        """The value that a variable starts with, and the one that is farthest from it."""
        first, *rest = self.values[name]

        def distance(value: Any) -> float:
            gap = abs(as_number(value) - as_number(first))
            return 0 if math.isnan(gap) else gap

        return [first, max(rest, key=distance)] if rest else [first]

    def range(self, name: str) -> tuple[float, float] | None:
        """None unless it is a number that varies."""
        numbers = list(map(as_number, self.values[name]))
        varies = len(numbers) > 1 and not any(map(math.isnan, numbers))
        return (min(numbers), max(numbers)) if varies else None


def _diverge(a: Episode, b: Episode) -> bool:
    """Whether the values or the lengths differ before the actions do."""
    step = first_difference(a.actions, b.actions)
    if step is None and len(a.actions) != len(b.actions):
        return True
    shared = slice(None if step is None else step + 1)
    return any(
        first_difference(a.values[v][shared], b.values[v][shared]) is not None for v in a.values
    )


def _distinct(name: str, episodes: Sequence[Episode]) -> list[Any]:
    seen: dict[Hashable, Any] = {}
    for episode in episodes:
        for value in episode.values[name]:
            seen.setdefault(comparable(value), value)
    first, *rest = seen.values()
    if not rest and as_number(first) in (0, 1) and not hasattr(first, "__len__"):
        rest = [type(first)(1 - as_number(first))]  # a flag that these episodes never set
    if len(rest) > MOST_VALUES:
        rest.sort(key=as_number)
        rest = [rest[i * (len(rest) - 1) // (MOST_VALUES - 1)] for i in range(MOST_VALUES)]
    return [first, *rest]


def check_clamps(factory: EnvFactory, samples: Samples, seed: int) -> None:
    """With an attribute clamped, `info` must follow, and no write may get round the clamp."""
    for name in factory.declared.attributes:
        with seeded(seed):
            readings = [
                set(_clamped(factory, samples, name, value)) for value in samples.ends(name)
            ]
        whole = [seen for seen in readings if seen]
        if any(len(seen) > 1 for seen in whole) or (len(whole) == 2 and whole[0] == whole[1]):
            raise _no_effect(name, f"`info[{name!r}]` does not follow it")


def _clamped(factory: EnvFactory, samples: Samples, name: str, value: Any) -> Iterator[Hashable]:
    with Replays(factory, name) as replays:
        for episode in samples.episodes[:: max(len(samples.episodes) // 24, 1)]:
            values = {ACTION: episode.actions, name: [value] * len(episode.actions)}
            yield from map(comparable, replays(Context(episode.seed, episode.levels, values)) or ())
    with factory.inner({name: Clamp(value)}) as env:
        stored = vars(owner_of(env, name))
        before = comparable(stored.get(name))
        for episode in samples.episodes[:MOST_EPISODES]:
            try:
                env.reset(seed=episode.seed)
                for action in episode.actions:
                    if any(env.step(action)[2:4]):
                        break
            except InputError:  # a state that the environment cannot be in
                continue
            if comparable(stored.get(name)) != before:
                raise _no_effect(name, "the environment writes to its `__dict__`")


def _no_effect(name: str, cause: str) -> InputError:
    return InputError(
        f"clamping the attribute {name!r} has no effect, as {cause}: let the environment read and "
        f'write `self.{name}`, or declare it as {{"{name}": {{"clamp": False}}}}'
    )
