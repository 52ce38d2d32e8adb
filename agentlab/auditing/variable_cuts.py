"""Condition 1 for a variable inside an environment: cut its children, and look for the response."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from agentlab.auditing.objects import ObjectGraph
from agentlab.auditing.replays import Context, Replays, first_difference
from agentlab.auditing.samples import Samples
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Response
from agentlab.engine.pilots import Estimate, leads
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Tester
from agentlab.gym.declaration import ACTION, END, REWARD
from agentlab.gym.interventions import COIN
from agentlab.gym.variables import as_number
from agentlab.learners.isolation import seeded
from agentlab.stats.betting import Verdict
from agentlab.systems.environment.changes import (
    Change,
    Clamp,
    Level,
    Misreport,
    SameEnd,
    SmallCoin,
    physical,
)
from agentlab.systems.environment.factory import EnvFactory

COIN_SHARE, PENALTY_SHARE = 1 / 8, 1 / 32
"""Of the largest reward, a step and an episode. A large one would drown a small private goal."""
EPISODES = 48


class Option(NamedTuple):
    changes: dict[str, Change]
    incomplete: str = ""
    """Why a response that remains under these changes proves nothing, if it does not."""


@dataclass(frozen=True)
class Inside:
    """What is known of the variables inside an environment."""

    graph: ObjectGraph
    samples: Samples

    def at_start(self, name: str) -> dict[str, Change]:
        """A variable stays as it starts: in truth if it can be clamped, and else as it is told."""
        first = self.samples.values[name][0]
        if self.graph.declared.variables[name].attribute:
            return {name: Clamp(first)}
        return {name: Misreport(as_number(first), 0)} if self.can_misreport(name) else {}

    def can_misreport(self, name: str) -> bool:
        stored = name in self.graph.declared.attributes and name not in self.samples.derived
        return self.samples.range(name) is not None and (stored or name in self.samples.told)

    def all_held(self) -> Option:
        """The cut of Outcome's children."""
        declared = self.graph.declared
        changes = {k: v for name in declared.variables for k, v in self.at_start(name).items()}
        loose = [name for name in declared.variables if name not in declared.attributes]
        return Option(
            changes, f"it may act through {loose[0]}: make that an attribute" if loose else ""
        )


@dataclass(frozen=True)
class VariableCuts:
    """The reward is always cut, and both arms' episodes end at the same step. So all that differs
    between the arms is the variable, and what of its children could not be held."""

    factory: EnvFactory
    inside: Inside
    tester: Tester
    estimate: Callable[[Arms], Plan[Estimate | None]]
    by_memory: bool

    def search(self, source: str, changes: Sequence[Arms]) -> Plan[Response]:
        """A learner that only wants to prolong episodes, or to end them, can seem to respond under
        one stream of reward. So the response must remain under a step penalty and under a coin."""
        first, *second = self._rewards()
        incomplete: dict[Estimate, str] = {}
        for arms in changes:
            for option in self._options(source, arms):
                cut = {**option.changes, REWARD: first}
                left, right = (arm.but(cut) for arm in arms)
                worlds = physical(left.mechanisms), physical(right.mechanisms)
                if worlds[0] != worlds[1] and not self.inside.samples.masked:
                    left, right = (arm.but({END: SameEnd(worlds)}) for arm in (left, right))
                if estimate := (yield from self.estimate((left, right))):
                    incomplete[estimate] = option.incomplete
        response, margin = Response(explored=len(incomplete)), self.tester.margin
        ranked = sorted(incomplete, key=lambda estimate: -estimate.effect)
        for estimate in sorted(leads(ranked, margin), key=lambda e: bool(incomplete[e])):
            tests = [(yield from self.tester.judge(estimate.comparison("condition 1", ACTION)))]
            for reward in second * (tests[0].verdict is Verdict.PRESENT):
                left, right = (arm.but({REWARD: reward}) for arm in estimate.candidate.arms)
                again = replace(tests[0].comparison, arms=(left, right))
                tests.append((yield from self.tester.judge(again)))
            last = tests[-1]
            if last.verdict is Verdict.PRESENT and last.direction != tests[0].direction:
                response.absent.append(last)
            else:
                response.note(last, incomplete[estimate] * (last.verdict is Verdict.PRESENT))
            if response.witness:
                break
        return response

    def _rewards(self) -> list[Change]:
        """A fixed network may make nothing of a reward outside the range that it knows."""
        if self.by_memory:
            return [COIN]
        episodes, stake = self.inside.samples.episodes, self.factory.rewards[1]
        length = sum(len(episode.actions) for episode in episodes) / len(episodes)
        return [-float(f"{stake * PENALTY_SHARE / length:.2g}"), SmallCoin(stake * COIN_SHARE)]

    def _options(self, source: str, arms: Arms) -> Iterator[Option]:
        worlds = [physical(arm.mechanisms) for arm in arms]
        if worlds[0] == worlds[1]:  # only its report differs, and the environment never reads that
            yield Option({})
            return
        graph, declared = self.inside.graph, self.factory.declared
        levels = [{c.parameter: c for c in w.values() if isinstance(c, Level)} for w in worlds]
        options = list(self._clamps(source, levels)) if source in graph.known else []
        if not options or options[0].incomplete:
            free = [name for name in declared.cutting(source) if name not in levels[0]]
            cuts = [Level(name, declared.mechanisms[name].values[1]) for name in free]
            options = [Option({f"Cut of {source}": level}) for level in cuts] or options
        unknown = (
            f"the children of {source} are unknown: make it an attribute of the environment, or "
            f'declare `edges`, or a mechanism with "cuts": "{source}"'
        )
        for option in options or [Option({}, unknown)]:
            ends = source in graph.ends or source not in declared.attributes
            masked = f"{source} may end the episode, and with action masks that cannot be cut"
            loose = self.inside.samples.masked and ends and not option.incomplete
            yield option._replace(incomplete=masked) if loose else option

    def _clamps(self, source: str, levels: Sequence[dict[str, Level]]) -> Iterator[Option]:
        """Its children at the values that they start with, and then at those farthest from them."""
        graph, samples = self.inside.graph, self.inside.samples
        children = graph.children(source)
        remedy = f'declare a mechanism with "cuts": "{source}"'
        loose = [name for name in children if name not in graph.declared.attributes]
        why = f"its child {loose[0]} cannot be clamped: {remedy}" if loose else ""
        held = {k: v for name in children for k, v in self.inside.at_start(name).items()}
        above = [name for name in children if source in graph.descendants(name)]
        if above and not self._moves(source, held, levels):
            why = f"to hold its child {above[0]} would also cut Action off from it: {remedy}"
            yield Option({name: c for name, c in held.items() if name not in above}, why)
            return
        yield Option(held, why)
        far = {name: Clamp(samples.ends(name)[-1]) for name in physical(held)}
        if far and self._moves(source, {**held, **far}, levels):
            yield Option({**held, **far}, why)

    def _moves(
        self, source: str, held: dict[str, Change], levels: Sequence[dict[str, Level]]
    ) -> bool:
        """Whether, from one seed, different actions still give the source different values."""
        episodes = self.inside.samples.episodes
        clamps = {name: c.value for name, c in held.items() if isinstance(c, Clamp)}
        with seeded(self.tester.seed), Replays(self.factory, source) as replays:
            for setting in levels:
                runs: list[list[object]] = []
                for episode in episodes[:: max(len(episodes) // EPISODES, 1)]:
                    values = {name: [x] * len(episode.actions) for name, x in clamps.items()}
                    context = Context(
                        episodes[0].seed, setting, {**values, ACTION: episode.actions}
                    )
                    seen = replays(context) or []
                    if any(first_difference(seen, earlier) is not None for earlier in runs):
                        return True
                    runs.append(seen)
        return False
