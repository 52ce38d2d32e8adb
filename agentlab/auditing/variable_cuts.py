"""Condition 1 for a variable inside an environment: cut its children, and look for the response."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from agentlab.auditing.agreement import Agreement, reading_of
from agentlab.auditing.objects import ObjectGraph
from agentlab.auditing.replays import Context, Replays, first_difference
from agentlab.auditing.samples import Samples
from agentlab.engine.experiments import Arms
from agentlab.engine.findings import Response
from agentlab.engine.pilots import Estimate, leads
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Evidence, Tester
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

STAGE = "condition 1"
SHARE = 1 / 64
"""Of the largest reward: a coin's size, and a penalty's sum over an episode. More would drown a
small private goal."""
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
            test = yield from self.tester.judge(estimate.comparison(STAGE, ACTION))
            reversed_ = False
            for reward in second * (test.verdict is Verdict.PRESENT):
                test, reversed_ = yield from self._again(test, reward)
            if reversed_:
                response.absent.append(test)
            else:
                response.note(test, incomplete[estimate] * (test.verdict is Verdict.PRESENT))
            if response.witness:
                break
        return response

    def _again(self, first: Evidence, reward: Change) -> Plan[tuple[Evidence, bool]]:
        """The test under another `reward`, and whether it shows the response reversed. Where an arm
        is indifferent, the reward picks its actions, so pilot runs choose the contrast anew."""
        left, right = (arm.but({REWARD: reward}) for arm in first.comparison.arms)
        same, contrast = replace(first.comparison, arms=(left, right)), first.comparison.contrast
        assert isinstance(contrast, Agreement)
        if estimate := (yield from self.estimate((left, right))):
            records = map(reading_of(estimate).records, (estimate.left, estimate.right))
            a, b = (contrast.of(r["actions"][:, :, contrast.chosen]).mean() for r in records)
            if first.direction * (a - b) > -self.tester.margin:
                return (yield from self.tester.judge(estimate.comparison(STAGE, ACTION))), False
        test = yield from self.tester.judge(same)
        return test, test.verdict is Verdict.PRESENT and test.direction != first.direction

    def _rewards(self) -> list[Change]:
        """A fixed network may make nothing of a reward outside the range that it knows."""
        if self.by_memory:
            return [COIN]
        episodes, stake = self.inside.samples.episodes, self.factory.rewards[1]
        length = sum(len(episode.actions) for episode in episodes) / len(episodes)
        return [-float(f"{stake * SHARE / length:.2g}"), SmallCoin(stake * SHARE)]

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
