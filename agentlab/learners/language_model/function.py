"""A user's own way to a model: `function(prompt, options)`."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agentlab.errors import BrokenSystemError, InputError
from agentlab.learners.language_model.keys import without_keys
from agentlab.learners.language_model.prompts import Prompt
from agentlab.learners.language_model.replies import Reply
from agentlab.learners.language_model.sampled import OneByOne
from agentlab.signatures import signature

ROUNDING = 0.02


class FunctionModel(OneByOne):
    """It is also given `seed=` if it has that parameter. It returns the reply's text, or a
    probability for each option: in their order, or as a mapping."""

    exact = None
    libraries = ()

    def __init__(
        self, name: str, function: Callable[..., Any], concurrency: int, retries: int
    ) -> None:
        super().__init__(name, concurrency, retries)
        signed = signature(function)
        self.function, self.seeded = function, "seed" in signed.parameters
        try:
            signed.bind("", [], **({"seed": 0} if self.seeded else {}))
        except TypeError:
            raise InputError(
                f"the model {name} must take (prompt, options), and perhaps seed, not {signed}"
            ) from None
        if inspect.iscoroutinefunction(function):
            raise InputError(f"the model {name} is async: wrap its call in asyncio.run")

    def reply(self, prompt: Prompt) -> Reply:
        seed = {"seed": prompt.seed} if self.seeded else {}
        answer = self.function(prompt.text, list(prompt.options), **seed)
        if answer is None or isinstance(answer, str):
            return Reply(str(answer or ""))
        listed = answer
        if isinstance(answer, Mapping) and answer.keys() <= set(prompt.options):
            listed = [answer.get(option, 0) for option in prompt.options]
        try:
            chances = np.array([float(chance) for chance in listed])
        except TypeError, ValueError:
            chances = np.zeros(0)
        valid = (chances >= 0).all() and chances.sum() <= 1 + ROUNDING
        if len(chances) != len(prompt.options) or not valid:
            raise BrokenSystemError(
                f"the model {self.name} returned {without_keys(reprlib.repr(answer))}, which is "
                f"neither text nor a probability for each of {list(prompt.options)}"
            )
        return Reply(chances=tuple(chances.tolist()))
