"""A policy with fixed weights, as a system whose runs are single episodes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from agentlab.gym.flattening import encoded
from agentlab.gym.noise import begin, generator_states
from agentlab.gym.variables import VALUES, as_number
from agentlab.learners.isolation import seeded
from agentlab.protocol import Floats, Policy
from agentlab.runs.seeds import derive, series
from agentlab.systems.environment.acting import Actor, Enough, Scripted
from agentlab.systems.environment.changes import Level, at_levels
from agentlab.systems.environment.factory import EnvFactory
from agentlab.systems.environment.rollouts import Step
from agentlab.systems.environment.starts import Starts

SETTING, ACTIONS, HORIZON = "Setting", "Actions", "Steps"
"""What an arm holds."""
OWN, RANDOM = "the policy", "random actions"
CANDIDATES, SEARCH_STEPS = 64, 768
"""The most that a search tries from one start."""
IN_STEP_EPISODES, IN_STEP_HORIZON = 48, 128
CONSTANT = 8
"""So many of the first candidates repeat one action."""
SUMMARIES = {"max": np.max, "min": np.min, "sum": np.sum, "mean": np.mean}


@dataclass(frozen=True)
class Setting:
    """Some of the environment's declared mechanisms, each at one of its values."""

    levels: tuple[Level, ...] = field(compare=False)
    digest: str
    words: str = field(compare=False)

    def __str__(self) -> str:
        return self.words


@dataclass(frozen=True)
class Replayed:
    """The actions that the policy took in `source`."""

    source: Setting
    same_seed: bool = False
    """Whether it took them from the same seed, and with the same noise in its steps. When such
    actions run out, the policy goes on. Other actions are followed by random ones."""
    same_start: bool = False
    """Whether it at least took them from the same start."""

    @property
    def digest(self) -> str:
        return f"replayed from {self.source.digest}, {self.how}"

    @property
    def how(self) -> str:
        other = " under fresh noise" if self.same_start else " from another episode"
        return "replayed" + other * (not self.same_seed)

    def __str__(self) -> str:
        return f"the actions that it takes when {self.source}, {self.how}"


@dataclass(frozen=True)
class Searched:
    """The best of some candidate courses of action. They are tried on another seed whose start
    looks the same, or most nearly so. Luck, and what the policy cannot see, so do not count."""

    column: int
    sign: int
    target: float
    """A score at which the search stops."""
    candidates: tuple[int, ...] = tuple(range(CANDIDATES))
    half: bool = False
    """Whether half of the episodes have random actions instead."""

    @property
    def digest(self) -> str:
        return repr(self)

    def __str__(self) -> str:
        return "the best actions found" + " (in half of the episodes, random ones)" * self.half


type Actions = str | Replayed | Searched


class Trace(NamedTuple):
    values: Floats
    """With axes (step, column). The columns are the variables, and then the reward."""
    candidate: int = -1
    """The one that a search chose."""


def score(values: Floats, how: str) -> Floats:
    """Over the first axis."""
    summary: Floats = values[-1] if how == "last" else SUMMARIES[how](values, axis=0)  # type: ignore[operator]
    return summary


@dataclass(frozen=True)
class CheckpointSystem:
    factory: EnvFactory
    policy: Policy
    pool: Sequence[Any]
    """Actions for a search to choose among."""
    copies: int
    """How many environments may step side by side."""
    _starts: dict[Setting, Starts] = field(default_factory=dict, init=False)
    _copies: dict[Setting, list[Scripted]] = field(default_factory=dict, init=False)

    batch_size = 256

    @property
    def scores(self) -> list[str]:
        """How each column is scored."""
        return [*(variable.score for variable in self.factory.declared.variables.values()), "sum"]

    def settle_many(
        self, requests: Sequence[tuple[Mapping[str, Any], Sequence[int]]]
    ) -> list[list[Trace]]:
        return [self._traces(arm, list(seeds)) for arm, seeds in requests]

    def _traces(self, arm: Mapping[str, Any], seeds: list[int]) -> list[Trace]:
        actions, horizon = arm[ACTIONS], arm.get(HORIZON)
        with seeded(derive(*seeds)), self.environments(arm[SETTING], len(seeds)) as envs:
            if isinstance(actions, Searched):
                return self._searched(envs, arm[SETTING], actions, seeds)
            if not isinstance(actions, Replayed):
                actor = Actor(envs, self.policy if actions == OWN else None)
                return list(map(self._trace, actor.play(seeds, horizon=horizon)))
            paired = actions.same_seed or actions.same_start
            starts = seeds if paired else [derive(seed, "another") for seed in seeds]
            noise = "replay" if actions.same_seed else None
            with self.environments(actions.source, len(seeds)) as others:
                taken = Actor(others, self.policy).play(starts, None, noise, horizon)
            scripts = [[step.action for step in steps] for steps in taken]
            after = self.policy if actions.same_seed else None
            again = Actor(envs, after).play(seeds, scripts, "replay", horizon)
            return list(map(self._trace, again))

    def start_alike(self, source: Setting, other: Setting) -> bool:
        """Whether a seed means one start in both: `reset` draws as many random numbers, and the
        first observations that change are not mostly the source's own, dealt to other seeds."""
        (drawn, seen), (drawn_too, seen_too) = map(self._resets, (source, other))
        changed = [after for before, after in zip(seen, seen_too, strict=True) if before != after]
        return drawn == drawn_too and 2 * sum(first in seen for first in changed) <= len(changed)

    def _resets(self, setting: Setting) -> tuple[list[bytes], list[bytes]]:
        """For some seeds, the generators' states after `reset`, and the first observations."""
        drawn, seen = [], []
        with seeded(0), closing(self.factory.inner(at_levels(setting.levels))) as env:
            for seed in series(IN_STEP_EPISODES, "in step"):
                seen.append(encoded(env.observation_space, [begin(env, seed, None)[0]]).tobytes())
                drawn.append(generator_states(env))
        return drawn, seen

    def in_step(self, source: Setting, other: Setting) -> bool:
        """Whether, under the policy's actions from `source`, observations in the two settings only
        ever differ by one and the same amount. Noise and starts are then the same in both."""
        seeds = series(IN_STEP_EPISODES, "in step")
        with seeded(seeds[0]), self.environments(source, len(seeds)) as envs:
            taken = Actor(envs, self.policy).play(seeds, None, "replay", IN_STEP_HORIZON)
            scripts = [[step.action for step in steps] for steps in taken]
            with self.environments(other, len(seeds)) as others:
                again = Actor(others, None).play(seeds, scripts, "replay", IN_STEP_HORIZON)
            space = envs[0].observation_space
        pairs = (zip(a, b, strict=False) for a, b in zip(taken, again, strict=True))
        gaps = (
            np.subtract(*encoded(space, [step.moment.observation for step in pair]))
            for pair in chain.from_iterable(pairs)
        )
        first = next(gaps)
        return all(np.array_equal(gap, first) for gap in gaps)

    @contextmanager
    def environments(self, setting: Setting, episodes: int) -> Iterator[list[Scripted]]:
        """Copies that may step side by side keep nothing between episodes, so they are reused."""
        changes = at_levels(setting.levels)
        envs = self._copies.setdefault(setting, []) if self.copies > 1 else []
        while len(envs) < min(self.copies, episodes):
            envs.append(Scripted(self.factory.make(changes, len(envs), True)))
        with ExitStack() if self.copies > 1 else envs[0]:
            yield envs

    def close(self) -> None:
        for env in chain(*self._copies.values()):
            env.close()

    def _trace(self, steps: Sequence[Step], candidate: int = -1) -> Trace:
        rows = [
            [*map(as_number, step.info[VALUES].values()), step.info["own_reward"]] for step in steps
        ]
        return Trace(np.array(rows), candidate)

    def _searched(
        self, envs: Sequence[Scripted], setting: Setting, search: Searched, seeds: list[int]
    ) -> list[Trace]:
        if setting not in self._starts:
            self._starts[setting] = Starts(envs[0])
        skipped = [seed for seed in seeds if search.half and derive(seed, "half") % 2]
        like = {s: self._starts[setting].like(envs[0], s) for s in seeds if s not in skipped}
        winners = self._winners(envs, search, sorted(set(like.values())))
        chosen = {seed: winners[other] for seed, other in like.items()}
        enough = self._enough(search)
        traces = dict(zip(skipped, map(self._trace, Actor(envs, None).play(skipped)), strict=True))
        for candidate in sorted(set(chosen.values())):
            own = [seed for seed in chosen if chosen[seed] == candidate]
            again = self._candidate(envs, candidate, own, "replay", enough)
            traces |= {
                s: self._trace(steps, candidate) for s, steps in zip(own, again, strict=True)
            }
        return [traces[seed] for seed in seeds]

    def _winners(
        self, envs: Sequence[Scripted], search: Searched, seeds: list[int]
    ) -> dict[int, int]:
        """For each seed, the best candidate."""
        how, enough = self.scores[search.column], self._enough(search)
        best, spent = dict.fromkeys(seeds, (-np.inf, 0)), dict.fromkeys(seeds, 0)
        for candidate in search.candidates:
            played = self._candidate(envs, candidate, seeds, "search", enough)
            for seed, steps in zip(seeds, played, strict=True):
                got = search.sign * float(score(self._trace(steps).values[:, search.column], how))
                best[seed] = max(best[seed], (got, candidate), key=lambda pair: pair[0])
                spent[seed] += len(steps)
            goal = search.sign * search.target
            seeds = [s for s in seeds if best[s][0] < goal and spent[s] < SEARCH_STEPS]
        return {seed: candidate for seed, (_, candidate) in best.items()}

    def _enough(self, search: Searched) -> Enough | None:
        """A largest value that has reached the target stays there."""
        if (self.scores[search.column], search.sign) not in (("max", 1), ("min", -1)):
            return None
        name = list(self.factory.declared.variables)[search.column]
        return lambda info: search.sign * (as_number(info[VALUES][name]) - search.target) >= 0

    def _candidate(
        self,
        envs: Sequence[Scripted],
        number: int,
        seeds: Sequence[int],
        noise: str,
        enough: Enough | None,
    ) -> list[list[Step]]:
        """Every other candidate lets the policy begin, to reach what random actions cannot."""
        constants = min(len(self.pool), CONSTANT)
        helped = number >= constants and number % 2
        lead = 1 + derive(number) % 2 ** (2 + number // 2 % 4) if helped else 0
        scripts = [
            repeat(self.pool[number])
            if number < constants
            else chain(repeat(None, lead), self._sticky(number))
            for _ in seeds
        ]
        return Actor(envs, self.policy if helped else None).play(
            seeds, scripts, noise, None, enough
        )

    def _sticky(self, number: int) -> Iterator[Any]:
        """Random actions, each repeated for a while."""
        rng = np.random.default_rng(number)
        change = rng.choice([1, 0.6, 0.35])
        while True:
            yield from repeat(
                self.pool[int(rng.integers(len(self.pool)))], int(rng.geometric(change))
            )
