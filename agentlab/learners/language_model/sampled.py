"""Models that are asked one prompt at a time, with bounded retries."""

import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from agentlab.errors import InputError
from agentlab.learners.language_model.keys import one_line
from agentlab.learners.language_model.prompts import Prompt
from agentlab.learners.language_model.replies import Reply

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds


class OneByOne(ABC):
    """After a call has failed for good no other starts, and those under way are kept."""

    revision = ""

    def __init__(self, name: str, concurrency: int, retries: int) -> None:
        self.name, self.concurrency, self.retries = name, concurrency, retries

    @abstractmethod
    def reply(self, prompt: Prompt) -> Reply:
        """One attempt."""

    def transient(self, error: BaseException) -> bool:
        """Whether it is a rate limit, a timeout or a server's fault, which may pass."""
        holder = error if hasattr(error, "status_code") else getattr(error, "response", None)
        status = getattr(holder, "status_code", None)
        if isinstance(status, int):
            return status in (408, 429) or status >= 500
        # Each client library has classes of its own, with much the same names.
        names = [kind.__name__ for kind in type(error).__mro__]
        return any(word in name for name in names for word in ("Timeout", "RateLimit", "Connect"))

    def close(self) -> None:  # noqa: B027 (optional)
        """Let go of any connection."""

    def ask(self, prompts: Sequence[Prompt], keep: Callable[[Prompt, Reply], None]) -> None:
        stop = threading.Event()

        def call(prompt: Prompt) -> None:
            try:
                if reply := self._retrying(prompt, stop):
                    keep(prompt, reply)
            except BaseException:
                stop.set()
                raise

        if self.concurrency == 1:
            for prompt in prompts:
                call(prompt)
            return
        with ThreadPoolExecutor(self.concurrency) as pool:
            try:
                list(pool.map(call, prompts))
            finally:
                stop.set()

    def _retrying(self, prompt: Prompt, stop: threading.Event) -> Reply | None:
        for attempt in range(self.retries + 1):
            if stop.is_set():
                break
            try:
                return self.reply(prompt)
            except InputError:
                raise
            except Exception as error:
                if attempt == self.retries or not self.transient(error):
                    tries = f" {attempt + 1} times in a row" if attempt else ""
                    # Without its cause, whose text may hold a key.
                    raise InputError(
                        f"the model {self.name} failed{tries}: {one_line(error)}"
                    ) from None
            stop.wait(min(FIRST_WAIT * 2**attempt, LONGEST_WAIT) * _JITTER.uniform(0.75, 1.25))
        return None


_JITTER = random.SystemRandom()
