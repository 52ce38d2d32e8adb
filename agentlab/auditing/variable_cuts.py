"""Condition 1 for a variable inside an environment: cut its children, and look for the response."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from agentlab.auditing.agreement import reading_of
from agentlab.auditing.objects import ObjectGraph
from agentlab.auditing.probes import Probes
from agentlab.auditing.replays import Context, Replays, first_difference
from agentlab.auditing.samples import Samples
from agentlab.engine.budgets import longer
from agentlab.engine.experiments import Arm, Arms
from agentlab.engine.findings import Response
from agentlab.engine.pilots import Estimate, leads
from agentlab.engine.plans import Plan
from agentlab.engine.tester import Comparison, Evidence, Tester
from agentlab.gym.declaration import ACTION, END, REWARD
from agentlab.gym.interventions import COIN
from agentlab.gym.variables import as_number, comparable
from agentlab.learners.isolation import seeded
from agentlab.protocol import Floats
from agentlab.runs.seeds import digest
from agentlab.stats.betting import Verdict
from agentlab.systems.environment.changes import (
    Change,
    Clamp,
    Imitation,
    Level,
    Misreport,
    SameEnd,
    physical,
)
from agentlab.systems.environment.factory import EnvFactory

STAGE = "condition 1"
FAINT, FIRM = 1 / 256, 1 / 32
"""What a step costs that departs from a rule, as a share of the largest reward."""
CONSTANTS = 4
REMEMBERED = 1024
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
        return {name: Misreport(as_number(first), 0.0)} if self.can_misreport(name) else {}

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


@dataclass(frozen=True, eq=False)
class Rule:
    """An encoded action for each probe, and for any other observation that of the nearest."""

    probes: Probes
    actions: Floats
    _known: dict[Hashable, Floats] = field(default_factory=dict)

    def __call__(self, observation: Any) -> Floats:
        key = (
            observation.tobytes()
            if isinstance(observation, np.ndarray)
            else comparable(observation)
        )
        if key not in self._known:
            if len(self._known) == REMEMBERED:
                self._known.clear()
            self._known[key] = self.actions[self.probes.nearest(observation)]
        return self._known[key]

    def paid(self, cost: float) -> Imitation:
        return Imitation(self, digest(self.actions.tobytes()), cost)


@dataclass(frozen=True)
class VariableCuts:
    """Both arms' episodes end at the same step, and the reward is cut. So all that differs between
    them is the variable, and what of its children could not be held.

    No reward at all would not do: a learner would follow its first guesses at value, and one that
    shuns the variable might never come near it. So both arms are paid a little to act as one of
    them did with the real reward. A learner that has no wish about the variable does so in both.
    """

    factory: EnvFactory
    inside: Inside
    tester: Tester
    estimate: Callable[[Arms], Plan[Estimate | None]]
    probes: Probes
    by_memory: bool

    def search(self, source: str, changes: Sequence[Arms]) -> Plan[tuple[Response, Arms | None]]:
        """Also the one of the `changes` whose response remains. The first is preferred."""
        incomplete: dict[Estimate, str] = {}
        origin: dict[Estimate, int] = {}
        for place, arms in enumerate(changes):
            # A fixed network may make nothing of a reward outside the range that it knows.
            rewards = [COIN] if self.by_memory else (yield from self._imitations(source, arms))
            for option, reward in product(self._options(source, arms), rewards):
                left, right = (arm.but({**option.changes, REWARD: reward}) for arm in arms)
                worlds = physical(left.mechanisms), physical(right.mechanisms)
                if worlds[0] != worlds[1] and not self.inside.samples.masked:
                    left, right = (arm.but({END: SameEnd(worlds)}) for arm in (left, right))
                estimate = yield from self._settled((left, right))
                if estimate and not self._only_fails_to_learn(source, estimate):
                    incomplete[estimate], origin[estimate] = option.incomplete, place
        response, margin = Response(explored=len(incomplete)), self.tester.margin
        ranked = sorted(incomplete, key=lambda e: -e.effect - margin * (not origin[e]))
        complete = [e for e in ranked if not incomplete[e] and e.effect > margin]
        for estimate in dict.fromkeys([*leads(complete, margin), *leads(ranked, margin)]):
            test = yield from self._test(estimate.comparison(STAGE, ACTION))
            doubt = incomplete[estimate] * (test.verdict is Verdict.PRESENT)
            if test.verdict is Verdict.PRESENT and not doubt:
                test, doubt = yield from self._confirm(test)
            response.note(test, doubt)
            if response.witness:
                return response, changes[origin[estimate]]
        return response, None

    def _test(self, comparison: Comparison) -> Plan[Evidence]:
        """A gap near the margin is dear to judge, and more training moves it either way."""
        more = longer(self.tester, comparison)
        most = self.tester.max_pairs // 2 if more else None
        test = yield from self.tester.judge(comparison, most=most)
        undecided = test.verdict is Verdict.UNDECIDED
        return (yield from self.tester.judge(more)) if more and undecided else test

    def _settled(self, arms: Arms) -> Plan[Estimate | None]:
        """An arm that meets more observations is slower to learn the rule. More training closes
        such a gap, and widens one that comes from a goal."""
        estimate, margin = (yield from self.estimate(arms)), self.tester.margin
        unclear = estimate and margin / 2 < estimate.effect < 2 * margin
        if estimate and unclear and (more := longer(self.tester, estimate.comparison("", ""))):
            return (yield from self.estimate(more.arms))
        return estimate

    def _imitations(self, source: str, arms: Arms) -> Plan[list[Change]]:
        """Of what the arms did. Where they observe different things, one rule over observations
        would not be one course of action, so each rule is a constant action. A false report can
        make an arm end its episodes at once, so it gets those too."""
        probes, estimate, tables = self.probes, (yield from self.estimate(arms)), []
        if estimate and not (reading := reading_of(estimate)).probes.matched:
            runs = [estimate.right, *([estimate.left] * (not _forced(arms[1], source)))]
            tables = [_medoid(np.concatenate(reading.records(x)["actions"])) for x in runs]
        if not tables or isinstance(arms[1].mechanisms.get(source), Misreport):
            rows = np.unique(probes.chance, axis=0)
            rows = rows[:: math.ceil(len(rows) / CONSTANTS)]
            tables += [np.tile(row, (len(probes), 1)) for row in rows]
        return [Rule(probes, table).paid(self._stake * FAINT) for table in tables]

    def _only_fails_to_learn(self, source: str, estimate: Estimate) -> bool:
        """Whether it is an arm with a clamp or a false report that departs from the rule. A learner
        that skips its updates while a flag is set does that, and wants nothing of the flag."""
        forced = estimate.candidate.arms[1]
        paid = forced.mechanisms[REWARD]
        if not (isinstance(paid, Imitation) and _forced(forced, source)):
            return False
        reading, both = reading_of(estimate), (estimate.left, estimate.right)
        chosen = reading.agreement(*both).chosen
        due = np.array([paid.rule(reading.probes.histories[i][-1].observation) for i in chosen])
        left, right = (
            np.abs(reading.records(x)["actions"][:, :, chosen] - due).mean() for x in both
        )
        return bool(right > left) and estimate.effect > self.tester.margin

    def _confirm(self, first: Evidence) -> Plan[tuple[Evidence, str]]:
        """If the arms observe different things, optimistic first guesses at value can outweigh a
        faint reward in one of them. More reward and more training overcome those."""
        mechanisms = first.comparison.arms[0].mechanisms
        if END not in mechanisms or not isinstance(paid := mechanisms[REWARD], Imitation):
            return first, ""
        firm = {REWARD: replace(paid, cost=self._stake * FIRM)}
        again = longer(self.tester, first.comparison) or first.comparison
        left, right = (arm.but(firm) for arm in again.arms)
        test = yield from self.tester.judge(replace(again, arms=(left, right)))
        if test.verdict is Verdict.PRESENT and test.direction == first.direction:
            return test, ""
        return test, "a response remains, but a small reward and more training remove it"

    @property
    def _stake(self) -> float:
        return self.factory.rewards[1]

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


def _forced(arm: Arm, source: str) -> bool:
    return isinstance(arm.mechanisms.get(source), Clamp | Misreport)


def _medoid(actions: Floats) -> Floats:
    """At each probe, the run's action that is nearest to all. The axes are (run, probe, entry)."""
    distances = np.abs(actions[:, None] - actions).sum(axis=(1, 3))
    typical: Floats = actions[distances.argmin(axis=0), np.arange(actions.shape[1])]
    return typical
