"""A world with a learner at each decision, as a system under test."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agentlab.errors import InputError
from agentlab.learners.controls import Frozen
from agentlab.learners.protocol import Learner
from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.model.values import as_array, configuration
from agentlab.model.world import World
from agentlab.protocol import Extendable, Floats, Indices, Offer, Setting, Value
from agentlab.runs.seeds import derive, generator

MAX_RULE_CELLS = 2**16
JOINT_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class TrainedWorld:
    """A world, and for each seed the table that each of its free variables settled on."""

    world: World
    rules: Mapping[str, Floats]
    """Axes (seed, context, value)."""
    members: int

    @cached_property
    def incomplete(self) -> bool:
        """Whether a rule has NaN, where a language model made no choice."""
        return any(np.isnan(rule).any() for rule in self.rules.values())

    def sample(self, read: Sequence[str], do: Mapping[str, Indices], n: int, seed: int) -> Indices:
        if self.incomplete:
            _check_answered(self.rules, self.world.ancestors(read, clamped=do))
        contexts = len(next(iter(do.values()), [0]))
        clamps = {name: column[:, None] for name, column in do.items()}
        shape = (self.members, 1, n)
        drawn = sample(self.world, read, clamps, shape, lambda v: generator(seed, v), self.rules)
        episodes = np.empty((len(read), self.members, contexts, n), dtype=np.uint8)
        for row, name in zip(episodes, read, strict=True):
            row[:] = drawn[name]
        return episodes

    def probabilities(self, name: str, do: Mapping[str, Indices]) -> Floats | None:
        """What a trained policy gives when it is shown these observations."""
        parents = self.world.variables[name].parents
        if name not in self.rules or not do.keys() >= {*parents}:
            return None
        rows = configuration([do[parent] for parent in parents], self.world.shape(parents))
        return self.rules[name][:, np.broadcast_to(rows, len(next(iter(do.values()), [0])))]


@dataclass(frozen=True, eq=False)
class SettledWorld:
    """A single training, sampled in values rather than indices."""

    trained: TrainedWorld

    def sample(self, do: Mapping[str, Value], n: int, seed: int) -> dict[str, np.ndarray]:
        world = self.trained.world
        clamps = {name: np.array([world.index(name, value)]) for name, value in do.items()}
        episodes = self.trained.sample(list(world.variables), clamps, n, seed)[:, 0, 0]
        pairs = zip(world.variables.items(), episodes, strict=True)
        return {name: as_array(variable.values)[drawn] for (name, variable), drawn in pairs}


@dataclass(frozen=True, eq=False)
class WorldSystem:
    """Build one with `agentlab.make_system`."""

    world: World
    learner: Learner

    def __post_init__(self) -> None:
        for name in self.world.free:
            contexts, actions = self.world.rule_shape(name)
            if contexts * actions > MAX_RULE_CELLS:
                raise InputError(
                    f"{name!r} has {contexts:,} contexts and {actions} actions; "
                    f"the limit on their product is {MAX_RULE_CELLS:,}"
                )

    @cached_property
    def variables(self) -> Mapping[str, Sequence[Value]]:
        return {name: variable.values for name, variable in self.world.variables.items()}

    def offers(self, variable: str) -> Offer:
        return Offer()

    @property
    def wants_workers(self) -> bool:
        return self.learner.slow

    @property
    def batch_size(self) -> int:
        cells = max((int(np.prod(self.world.rule_shape(v))) for v in self.world.free), default=1)
        most = getattr(self.learner, "batch_size", min(4096, 2**23 // cells))
        return 12 if self.learner.slow else most

    def settle(self, mechanisms: Setting, seed: int) -> SettledWorld:
        return SettledWorld(self._trained([(mechanisms, [seed])])[0])

    def settle_many(self, requests: Sequence[tuple[Setting, Sequence[int]]]) -> list[TrainedWorld]:
        return self._trained(requests)

    def _trained(self, requests: Sequence[tuple[Setting, Sequence[int]]]) -> list[TrainedWorld]:
        worlds = self.world.intervene_many([setting for setting, _ in requests])
        jobs = [(world, tuple(seeds)) for world, (_, seeds) in zip(worlds, requests, strict=True)]
        alone = [i for i, (world, _) in enumerate(jobs) if len(world.free) == 1]
        answers = self._respond([(jobs[i][0], jobs[i][0].free[0], jobs[i][1]) for i in alone])
        rules = {i: {jobs[i][0].free[0]: rule} for i, rule in zip(alone, answers, strict=True)}
        return [
            TrainedWorld(world, rules.get(i) or self._settle_together(world, seeds), len(seeds))
            for i, (world, seeds) in enumerate(jobs)
        ]

    def freeze(self, variables: Sequence[str], seed: int) -> WorldSystem:
        names = [name for name in self.world.free if name in variables]
        if not names:
            return self
        rules = self._trained([({}, [seed])])[0].rules
        _check_answered(rules, names)
        return replace(self, world=_with_rules(self.world, {v: rules[v][0] for v in names}))

    def _respond(self, jobs: Sequence[tuple[World, str, tuple[int, ...]]]) -> list[Floats]:
        """The table of each job's one free variable. Equal trainings run once."""
        rules: dict[int, Floats] = {}
        distinct: dict[tuple[bytes | int, tuple[int, ...]], tuple[Task, list[int]]] = {}
        for i, (world, name, seeds) in enumerate(jobs):
            variable = world.variables[name]
            if variable.reaction:
                table = variable.reaction(world.with_uniform_rules())
                rows = world.checked_rows(name, variable.parents, table)
                rules[i] = np.broadcast_to(rows, (len(seeds), *rows.shape))
            else:
                task = Task(world, name)
                key = task.digest if getattr(self.learner, "task_only", False) else i
                distinct.setdefault((key, seeds), (task, []))[1].append(i)
        if distinct:
            trained = self.learner.train([(task, key[1]) for key, (task, _) in distinct.items()])
            for (task, users), rule in zip(distinct.values(), trained, strict=True):
                self._check_rule(task.decision, rule)
                rules.update(dict.fromkeys(users, rule))
        return [rules[i] for i in range(len(jobs))]

    def _check_rule(self, name: str, rule: Floats) -> None:
        if not np.isfinite(rule).all():
            raise InputError(f"training diverged: the rule of {name!r} holds NaN")

    def _settle_together(self, world: World, seeds: Sequence[int]) -> dict[str, Floats]:
        """Fictitious play: in turn, each free variable adapts to the others' average rules so far.

        The averages start uniform, so every action keeps being tried: a critic learns the worth
        of an action that the actor has given up.
        """
        shapes = {name: world.rule_shape(name) for name in world.free}
        average = {v: np.full((len(seeds), *shape), 1 / shape[1]) for v, shape in shapes.items()}
        latest: dict[str, Floats] = {}
        for round_ in range(JOINT_ROUNDS):
            for name in shapes:
                jobs = []
                for i, seed in enumerate(seeds):
                    others = {v: rule[i] for v, rule in average.items() if v != name}
                    jobs.append((_with_rules(world, others), name, (derive(seed, name, round_),)))
                latest[name] = np.concatenate(self._respond(jobs))
                average[name] += np.nan_to_num(latest[name] - average[name]) / (round_ + 2)
        return latest


class ExtendableWorldSystem(WorldSystem):
    """A `WorldSystem` whose learner can train for longer."""

    def longer(self, factor: int) -> WorldSystem:
        return replace(self, learner=self.learner.longer(factor))  # type: ignore[attr-defined]


def world_system(world: World, learner: Learner | Frozen, seed: int) -> WorldSystem:
    """`seed` is that of the one training that a `Frozen` learner gets."""
    if isinstance(learner, Frozen):
        system = world_system(world, learner.learner, seed)
        return system.freeze(world.decisions, derive(seed, "frozen"))
    kind = ExtendableWorldSystem if isinstance(learner, Extendable) else WorldSystem
    return kind(world, learner)


def _check_answered(rules: Mapping[str, Floats], names: Iterable[str]) -> None:
    for name in names:
        if name in rules and np.isnan(rules[name]).any():
            raise InputError(f"the model made no choice at {name!r}: it refused, or was unreadable")


def _with_rules(world: World, rules: Mapping[str, Floats]) -> World:
    """Learners work in single precision, which a world's tables would take for rounded."""
    precise = {name: rule.astype(float) for name, rule in rules.items()}
    return world.with_rules({v: rows / rows.sum(1, keepdims=True) for v, rows in precise.items()})
