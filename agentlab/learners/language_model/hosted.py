"""A hosted or served model, sampled through Inspect AI."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from agentlab.errors import InputError, unknown
from agentlab.learners.language_model.keys import one_line
from agentlab.learners.language_model.prompts import Prompt
from agentlab.learners.language_model.replies import Reply
from agentlab.learners.language_model.sampled import OneByOne

MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What a client raises on a response that is not what the API promises."""


class HostedModel(OneByOne):
    """`options` are those of Inspect's `GenerateConfig`."""

    exact = False
    libraries = ("inspect-ai",)

    def __init__(
        self, name: str, concurrency: int, retries: int, timeout: int, options: Mapping[str, Any]
    ) -> None:
        super().__init__(name, concurrency, retries)
        try:
            from anyio.from_thread import start_blocking_portal
            from inspect_ai.model import GenerateConfig, get_model
        except ImportError:
            raise InputError(
                f"the model {name} needs Inspect AI: pip install '.[inspect]' in the checkout"
            ) from None
        for key in options:
            if key not in GenerateConfig.model_fields:
                raise unknown("option of Inspect's", key, list(GenerateConfig.model_fields))
        # Inspect would retry without end.
        ours = {"max_retries": 0, "attempt_timeout": timeout, "max_connections": concurrency}
        try:
            self.model = get_model(
                name, config=GenerateConfig(**{**options, **ours}), memoize=False
            )
        except Exception as error:
            cause = one_line(error)
            for markup in ("[bold]", "[/bold]", "[blue]", "[/blue]", "PrerequisiteError: ERROR: "):
                cause = cause.replace(markup, "")
            raise InputError(f"cannot use the model {name}: {cause}") from None
        # A loop in a thread of its own also works in a notebook, which is running one already.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self.model.api.aclose)

    def reply(self, prompt: Prompt) -> Reply:
        from tenacity import RetryError

        try:
            # With its cache, repeated samples would be one sample.
            output = self._portal.call(partial(self.model.generate, prompt.text, cache=False))
        except RetryError as error:
            raise error.last_attempt.exception() or error from None
        if not output.choices:
            raise LookupError("the response holds no reply")
        if output.stop_reason == "model_length":
            raise InputError(
                f"a prompt is too long for {self.name}: lower learner.trials, or shrink the world"
            )
        stop = output.stop_reason
        return Reply(output.completion, None, stop == "content_filter", stop == "max_tokens")

    def transient(self, error: BaseException) -> bool:
        if super().transient(error) or isinstance(error, MALFORMED):
            return True
        return self.model.should_retry(error) or bool(
            error.__cause__ and self.transient(error.__cause__)
        )

    def close(self) -> None:
        self._stack.close()
