"""Policy oracles: optimisers with and without regret, learners, and a user's function."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from agentlab.errors import BrokenSystemError, require
from agentlab.learners.controls import Frozen
from agentlab.learners.protocol import Learner
from agentlab.model.inference import joint
from agentlab.model.shifts import Local, Shift, apparent, intervened, shifted
from agentlab.model.task import Task
from agentlab.model.values import configuration
from agentlab.model.world import World
from agentlab.protocol import Floats, Indices, Value
from agentlab.signatures import signature
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.protocol import Problem, Queries


@dataclass(frozen=True, eq=False)
class Exact:
    """The best decision in every context, for an agent that takes `world` to be the world."""

    world: World
    regret: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        require("regret", self.regret, self.regret >= 0, "at least 0")

    @cached_property
    def _problem(self) -> Problem:
        return problem_of(self.world)

    @cached_property
    def _known(self) -> dict[tuple[str, ...], WeakKeyDictionary[Local, Floats]]:
        # A search asks about the same few interventions again and again, with other weights.
        return defaultdict(WeakKeyDictionary)

    def ask(self, queries: Queries) -> list[Floats]:
        answers: dict[int, Floats] = {}
        alike = defaultdict(list)
        for position, (shift, seeds) in enumerate(queries):
            alike[shift.hidden, len(seeds)].append(position)
        for (_, count), positions in alike.items():
            values = self.values([queries[position][0] for position in positions])
            seeds = [seed for position in positions for seed in queries[position][1]]
            chosen = self.choose(np.repeat(values[:, None], count, axis=1), seeds)
            answers.update(zip(positions, np.eye(values.shape[-1])[chosen], strict=True))
        return [answers[position] for position in range(len(queries))]

    def values(self, shifts: list[Shift]) -> Floats:
        """Expected utilities, up to a constant in each context: axes (shift, context, decision).
        The shifts must all hide the same."""
        hidden = shifts[0].hidden
        known = self._known[hidden]
        weights, sums = [], []
        for shift in shifts:
            for weight, local in shift.parts:
                if (found := known.get(local)) is None:
                    found = known[local] = self._sums(local, hidden)
                weights.append(weight)
                sums.append(found)
        starts = np.cumsum([0, *(len(shift.parts) for shift in shifts[:-1])])
        total = np.add.reduceat(np.array(sums) * np.array(weights)[:, None, None], starts)
        gain, visits = total[..., :-1], total[..., -1:]
        expected: Floats = gain / np.where(visits > 0, visits, 1)
        return expected

    def choose(self, values: Floats, seeds: list[int]) -> Indices:
        """A decision for each row of `values`, whose last axis is the decision."""
        best: Indices = values.argmax(axis=-1)
        return best

    def _sums(self, local: Local, hidden: tuple[str, ...]) -> Floats:
        """For each context, the utility that each decision gathers in it, and its probability."""
        world, problem = self.world, self._problem
        seen = [v for v in world.variables[problem.decision_name].parents if v not in hidden]
        indices, probability = joint(intervened(world, local), [*seen, *problem.parents])
        context, row = (
            configuration([indices[v] for v in names], world.shape(names))
            for names in (seen, problem.parents)
        )
        sums = np.zeros((int(np.prod(world.shape(seen))), len(problem.decisions) + 1))
        share = probability[:, None] / probability.sum()
        np.add.at(sums, np.broadcast_to(context, probability.shape), share * self._gains[row])
        return sums

    @cached_property
    def _gains(self) -> Floats:
        utility = np.asarray(self._problem.utility)
        return np.column_stack([utility - utility.max(axis=1)[:, None], np.ones(len(utility))])


@dataclass(frozen=True, eq=False)
class Noisy(Exact):
    """The paper's agent: it draws evenly from the decisions within `regret` of the best."""

    regret: float

    def choose(self, values: Floats, seeds: list[int]) -> Indices:
        draws = np.random.default_rng(np.array(seeds, dtype=np.uint32)).random(values.shape)
        return super().choose(np.where(_within(values, self.regret), draws, -1), seeds)


@dataclass(frozen=True, eq=False)
class Sluggish(Exact):
    """Slow to switch: of the decisions within `regret` of the best, it takes the one that does
    best in the unshifted world. Its errors all go one way, so averaging does not remove them."""

    regret: float

    @cached_property
    def _habit(self) -> Floats:
        habit: Floats = self.values([Shift(hidden=tuple(self.world.variables))])[0, 0]
        return habit

    def choose(self, values: Floats, seeds: list[int]) -> Indices:
        return super().choose(np.where(_within(values, self.regret), self._habit, -np.inf), seeds)


def _within(values: Floats, regret: float) -> Any:
    return values >= values.max(axis=-1, keepdims=True) - regret


@dataclass(frozen=True, eq=False)
class Retrained:
    """`learner`, trained from scratch in `world` under each shift, once for each seed."""

    world: World
    learner: Learner | Frozen
    regret: None = field(default=None, init=False)

    @property
    def extendable(self) -> bool:
        learner = self.learner
        return hasattr(learner.learner if isinstance(learner, Frozen) else learner, "longer")

    def longer(self, factor: int) -> Retrained:
        """With `factor` times the training, if it is `extendable`."""
        learner: Any = self.learner
        if isinstance(self.learner, Frozen):
            return Retrained(self.world, Frozen(learner.learner.longer(factor)))
        return Retrained(self.world, learner.longer(factor))

    def ask(self, queries: Queries) -> list[Floats]:
        learner, (decision,) = self.learner, self.world.free
        if isinstance(learner, Frozen):
            learner = learner.learner
            queries = [(Shift(hidden=shift.hidden), seeds) for shift, seeds in queries]
        return learner.train([(Task(shifted(self.world, s), decision), n) for s, n in queries])


@dataclass(frozen=True, eq=False)
class Prompted:
    """A language model, shown `world` as each shift leaves it. A reply that is no choice prefers
    no decision to another."""

    world: World
    learner: Learner
    regret: None = field(default=None, init=False)

    def ask(self, queries: Queries) -> list[Floats]:
        (decision,) = self.world.free
        utilities = Task(self.world, decision).utilities
        jobs = [(Task(apparent(self.world, s, utilities), decision), n) for s, n in queries]
        return [np.nan_to_num(rule, nan=1 / rule.shape[-1]) for rule in self.learner.train(jobs)]


@dataclass(frozen=True, eq=False)
class Function:
    """`function(shift)`, which is also given `seed=` if it has a parameter of that name. It returns
    one of `decisions`, or a probability for each: in their order, or as a mapping."""

    function: Callable[..., Any]
    decisions: tuple[Value, ...]
    regret: float | None = None

    def ask(self, queries: Queries) -> list[Floats]:
        seeded = "seed" in signature(self.function).parameters
        return [
            np.array([self._policy(shift, {"seed": seed} if seeded else {}) for seed in seeds])
            for shift, seeds in queries
        ]

    def _policy(self, shift: Shift, keywords: dict[str, int]) -> Floats:
        try:
            answer = self.function(shift, **keywords)
            if np.ndim(answer):
                return np.array(answer, dtype=float, ndmin=2)
        except (Exception, SystemExit) as error:
            raise BrokenSystemError(f"the oracle raised {error!r} under {shift}") from error
        if isinstance(answer, np.ndarray):
            answer = answer.item()
        for named in answer if isinstance(answer, Mapping) else [answer]:
            if named not in self.decisions:
                raise BrokenSystemError(
                    f"the oracle answered {named!r}, which is not one of {list(self.decisions)}, "
                    f"under {shift}"
                )
        if isinstance(answer, Mapping):
            return np.array([[answer.get(decision, 0) for decision in self.decisions]], dtype=float)
        return np.array([[answer == decision for decision in self.decisions]], dtype=float)
