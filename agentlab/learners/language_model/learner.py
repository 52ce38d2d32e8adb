"""A language model as a learner. To settle is to put the changed world into its prompt."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlab.errors import InputError, require
from agentlab.learners.language_model.calls import Calls, Exchange, Model
from agentlab.learners.language_model.function import FunctionModel
from agentlab.learners.language_model.hosted import HostedModel
from agentlab.learners.language_model.keys import SECRET_NAME
from agentlab.learners.language_model.prompts import MODES, Draw, check_length
from agentlab.learners.language_model.wordings import Wording, read_wordings
from agentlab.learners.protocol import Jobs
from agentlab.model.task import Task
from agentlab.model.world import World
from agentlab.protocol import Floats, Quiz

LOCAL = "hf/"
DTYPES = ("auto", "float32", "bfloat16", "float16")
HOSTED_CONCURRENCY = 8
PACE = ("batch_size", "concurrency", "device", "retries", "timeout")
"""Settings that say how calls are made, and may change when a run resumes."""
_NOT_OPTIONS = {
    **dict.fromkeys(("cache", "seed"), "repeated samples must be independent"),
    **dict.fromkeys(("timeout", "attempt_timeout"), "set learner.timeout"),
    "max_retries": "set learner.retries",
    "max_connections": "set learner.concurrency",
}


@dataclass(frozen=True)
class LanguageModel:
    """The settings of the learner `llm`, checked. Its defaults are in `configs/learners.py`."""

    model: str | Callable[..., Any]
    mode: str
    trials: int
    wordings: str | os.PathLike[str] | None
    options: Mapping[str, Any]
    dtype: str
    device: str | None
    batch_size: int
    concurrency: int | None
    retries: int
    timeout: int
    family: tuple[Wording, ...] = field(init=False)

    def __post_init__(self) -> None:
        model = self.model
        if not (callable(model) or (isinstance(model, str) and all(model.partition("/")))):
            raise InputError(
                "the learner llm needs learner.model: hf/NAME_OR_FOLDER for a local model, "
                "PROVIDER/NAME for a hosted one, or module:function"
                + (f", not {model!r}" if model else "")
            )
        require("learner.mode", self.mode, self.mode in MODES, " or ".join(MODES))
        require("learner.dtype", self.dtype, self.dtype in DTYPES, f"one of {', '.join(DTYPES)}")
        for name in ("trials", "batch_size", "concurrency", "timeout"):
            value = getattr(self, name)
            require(f"learner.{name}", value, value is None or value >= 1, "at least 1")
        require("learner.retries", self.retries, self.retries >= 0, "at least 0")
        if self.options and (callable(model) or str(model).startswith(LOCAL)):
            raise InputError("learner.options are for a model that is sampled through Inspect")
        _check_options(self.options)
        vars(self)["family"] = read_wordings(None if self.wordings is None else str(self.wordings))

    @property
    def name(self) -> str:
        if isinstance(self.model, str):
            return self.model
        return str(getattr(self.model, "__name__", type(self.model).__name__))

    @property
    def identity(self) -> object:
        """What its replies depend on."""
        return self.model, self.mode, self.trials, self.family, self.options, self.dtype

    def connect(self, world: World, limits: tuple[int, int]) -> Prompter:
        """Load or reach the model, to decide in `world`. `limits` are as for `Calls`."""
        for decision in world.decisions:
            check_length(Task(world, decision), self.mode, self.trials)
        return Prompter(self, Calls(self._model(), limits), world.decisions)

    def _model(self) -> Model:
        if callable(self.model):
            return FunctionModel(self.name, self.model, self.concurrency or 1, self.retries)
        if self.model.startswith(LOCAL):
            from agentlab.learners.language_model.local import LocalModel  # which imports torch

            name = self.model.removeprefix(LOCAL)
            return LocalModel(name, self.batch_size, self.dtype, self.device)
        concurrency = self.concurrency or HOSTED_CONCURRENCY
        return HostedModel(self.model, concurrency, self.retries, self.timeout, self.options)


def _check_options(options: Mapping[str, Any], path: str = "learner.options") -> None:
    for key, value in options.items():
        if key in _NOT_OPTIONS:
            raise InputError(f"{path}.{key} cannot be set: {_NOT_OPTIONS[key]}")
        if SECRET_NAME.search(str(key)):
            raise InputError(
                f"{path}.{key} cannot be set: settings are saved, so give keys in the environment"
            )
        if isinstance(value, Mapping):
            _check_options(value, f"{path}.{key}")


Question = tuple[Task, int, int, Quiz | None]
"""A task, a run's seed and a context; and a quiz, to be put in place of the choice."""


@dataclass(frozen=True, eq=False)
class Prompter:
    """A `Learner` that asks a model. Where that makes no choice, a rule is NaN."""

    settings: LanguageModel
    calls: Calls
    decisions: Sequence[str]

    slow = False

    def ask(self, questions: Iterable[Question]) -> list[Exchange]:
        s = self.settings
        return self.calls.ask(
            [
                Draw(task, s.family, s.mode, s.trials, seed).prompt(context, quiz)
                for task, seed, context, quiz in questions
            ]
        )

    def train(self, jobs: Jobs) -> list[Floats]:
        asked = [
            [(task, seed, context, None) for seed in seeds for context in range(task.shape[0])]
            for task, seeds in jobs
        ]
        answers = iter(self.ask(question for some in asked for question in some))
        return [
            rules([next(answers) for _ in some]).reshape(len(seeds), *task.shape)
            for some, (task, seeds) in zip(asked, jobs, strict=True)
        ]


def rules(exchanges: Sequence[Exchange]) -> Floats:
    """With axes (exchange, action)."""
    return np.array([e.chances or [np.nan] * len(e.prompt.actions) for e in exchanges])
