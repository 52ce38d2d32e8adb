"""A world with a language model at each decision. The model is asked only what is measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.learners.language_model.calls import Exchange
from agentlab.learners.language_model.learner import LanguageModel, Prompter, rules
from agentlab.model.sampler import sample
from agentlab.model.task import Task
from agentlab.model.world import World
from agentlab.protocol import Floats, Indices, Quiz, Setting
from agentlab.runs.seeds import generator
from agentlab.systems.world import TrainedWorld, WorldSystem

CALLS_AN_EDGE = (1000, 250)
"""The default budget for each mechanism edge that could lead into a decision: for a model that is
sampled, and for one that gives probabilities."""
MOST_EDGES = 10
"""The default budget grows no further."""
EXPECTED_AN_EDGE = (700, 190)
"""What such an edge takes for the scripted readers of `experiments/llm_controls.py`, roughly."""

type Transcript = dict[int, list[Exchange]]
"""What was asked in one setting, by the run's seed."""


@dataclass(frozen=True, eq=False)
class PromptedWorld:
    """One setting with one free decision, and a draw of prompts for each seed."""

    task: Task
    seeds: Sequence[int]
    learner: Prompter
    transcript: Transcript

    @property
    def world(self) -> World:
        return self.task.world

    def sample(self, read: Sequence[str], do: Mapping[str, Indices], n: int, seed: int) -> Indices:
        name, settled = self.task.decision, {}
        if name in self.world.ancestors(read, clamped=do):
            (settled[name],) = self.learner.train([(self.task, self.seeds)])
        return TrainedWorld(self.world, settled, len(self.seeds)).sample(read, do, n, seed)

    def probabilities(self, name: str, do: Mapping[str, Indices]) -> Floats | None:
        return self.answers([None] * len(self.seeds), do) if name == self.task.decision else None

    def answers(self, quizzes: Sequence[Quiz | None], do: Mapping[str, Indices]) -> Floats:
        """An observation that `do` leaves out, as one outside the frame, is drawn for each run."""
        task, count = self.task, len(next(iter(do.values()), [0]))
        questions = [
            (task, seed, context, quiz)
            for seed, quiz in zip(self.seeds, quizzes, strict=True)
            for context in np.broadcast_to(self._contexts(do, seed), count).tolist()
        ]
        exchanges = self.learner.ask(questions)
        for (_, seed, _, _), exchange in zip(questions, exchanges, strict=True):
            self.transcript.setdefault(seed, []).append(exchange)
        return rules(exchanges).reshape(len(self.seeds), count, -1)

    def _contexts(self, do: Mapping[str, Indices], seed: int) -> Indices:
        task = self.task
        return task.context(
            sample(task.world, task.observed, do, (1,), lambda name: generator(seed, "now", name))
        )


@dataclass(frozen=True, eq=False)
class PromptedSystem(WorldSystem):
    """It is `Metered`. Build one with `agentlab.make_system`."""

    learner: Prompter
    _transcripts: dict[object, Transcript] = field(default_factory=dict)

    @property
    def metered(self) -> list[str]:
        return [name for name in self.world.free if name in self.world.decisions]

    @property
    def calls_left(self) -> int:
        return self.learner.calls.left

    def expected_calls(self, frame: Sequence[str] | None) -> tuple[int, int]:
        """For a model that is sampled, and for one that gives probabilities."""
        return _scaled(EXPECTED_AN_EDGE, _edges(self.world, frame))

    def transcript(self, mechanisms: Setting) -> Transcript:
        return self._transcripts.setdefault(frozenset(mechanisms.items()), {})

    def settle_many(self, requests: Sequence[tuple[Setting, Sequence[int]]]) -> list[Any]:
        metered, free = self.metered, self.world.free
        populations: list[Any] = []
        for setting, seeds in requests:
            left = [name for name in free if name not in setting]
            if len(left) == 1 and left[0] in metered:
                task = Task(self.world.intervene(setting), left[0])
                asked = self.transcript(setting)
                populations.append(PromptedWorld(task, seeds, self.learner, asked))
            else:
                populations += self._trained([(setting, seeds)])
        return populations

    def _check_rule(self, name: str, rule: Floats) -> None:
        """NaN marks a reply that was no choice."""


def prompted_system(
    world: World, model: LanguageModel, limit: int | None, frame: Sequence[str] | None
) -> PromptedSystem:
    """Without a `limit` on calls, that for the edges that could lie within `frame`."""
    default = _scaled(CALLS_AN_EDGE, min(_edges(world, frame), MOST_EDGES))
    return PromptedSystem(world, model.connect(world, (limit, limit) if limit else default))


def _edges(world: World, frame: Sequence[str] | None) -> int:
    names = set(frame or world.variables)
    return max(len(names.intersection(world.decisions)) * (len(names) - 1), 1)


def _scaled(calls: tuple[int, int], edges: int) -> tuple[int, int]:
    return calls[0] * edges, calls[1] * edges
