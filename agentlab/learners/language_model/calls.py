"""The one door to a model: it counts calls, holds them to a budget, and saves every reply."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from agentlab.errors import InputError, StorageError, writing
from agentlab.learners.language_model.keys import without_keys
from agentlab.learners.language_model.prompts import Prompt
from agentlab.learners.language_model.replies import Reply, read
from agentlab.protocol import BudgetSpentError, CallFailedError
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import digest
from agentlab.runs.sources import recording

REPLIES = "replies.jsonl"


class Model(Protocol):
    @property
    def exact(self) -> bool | None:
        """Whether it gives probabilities. None if only its replies will show."""

    @property
    def revision(self) -> str:
        """What tells its weights from others of the same name, if that can be known."""

    @property
    def libraries(self) -> Sequence[str]:
        """The packages through which it is reached."""

    def ask(self, prompts: Sequence[Prompt], keep: Callable[[Prompt, Reply], None]) -> None:
        """Hand each reply to `keep` as soon as it comes, in any order and from any thread."""

    def close(self) -> None:
        """Let go of any connection."""


@dataclass(frozen=True)
class Exchange:
    prompt: Prompt
    reply: Reply
    kind: str
    chances: list[float] | None
    """Of each action, in the order of the decision's values. None if it made no choice."""


@dataclass(eq=False)
class Calls:
    """A call is one prompt with one seed. One that a run needs twice is made, and counted, once."""

    model: Model
    limits: tuple[int, int]
    """The most calls for a model that is sampled, and for one that gives probabilities."""
    on_call: Callable[[int], None] = lambda _: None
    used: dict[str, Exchange] = field(default_factory=dict, init=False)
    """The calls that this run rests on, whether made now or before it was interrupted."""
    made: int = field(default=0, init=False)
    _saved: dict[str, Reply] = field(default_factory=dict, init=False)
    _file: Path | None = field(default=None, init=False)
    _journal: Journal | None = field(default=None, init=False)
    _sampled: bool = field(default=False, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def exact(self) -> bool:
        return not self._sampled and bool(self.model.exact or self.used)

    @property
    def limit(self) -> int:
        return self.limits[self.exact]

    @property
    def left(self) -> int:
        return self.limit - len(self.used)

    @property
    def saved(self) -> int:
        return len(self._saved)

    @property
    def kinds(self) -> Counter[str]:
        return Counter(exchange.kind for exchange in self.used.values())

    def save_in(self, folder: Path, journal: Journal | None) -> None:
        """Take up the replies that `folder` holds, and add each new one to them."""
        self._file, self._journal = folder / REPLIES, journal
        with writing(self._file), self._file.open("a+b") as file:
            file.seek(0)
            *lines, unfinished = file.read().split(b"\n")
            for number, line in enumerate(lines, 1):
                self._take_up(line, number)
            file.truncate(file.tell() - len(unfinished))  # what a killed process left half written

    def _take_up(self, line: bytes, number: int) -> None:
        try:
            if line.strip():
                row = json.loads(line)
                chances = row["probabilities"] and tuple(row["probabilities"])
                self._saved[row["call"]] = Reply(
                    row["reply"], chances, row["blocked"], row["cut_off"]
                )
        except ValueError, TypeError, KeyError:
            raise InputError(
                f"line {number} of {self._file} is damaged: delete that line to resume"
            ) from None

    def ask(self, prompts: Sequence[Prompt]) -> list[Exchange]:
        keys = [self._key(prompt) for prompt in prompts]
        new = {key: p for key, p in zip(keys, prompts, strict=True) if key not in self.used}
        if len(new) > self.left:
            raise BudgetSpentError(f"the budget of {self.limit:,} model calls is spent")
        if unsaved := [prompt for key, prompt in new.items() if key not in self._saved]:
            try:
                with self._watching():
                    self.model.ask(unsaved, self._keep)
            except StorageError as error:
                raise CallFailedError(str(error)) from error
            except InputError as error:
                kept = f"The {self.saved:,} replies so far are saved: the same command resumes."
                raise CallFailedError(f"{error}. {kept}" if self._file else str(error)) from None
        for key, prompt in new.items():
            self.used[key] = _exchange(prompt, self._saved[key])
            self._sampled |= self._saved[key].chances is None
        self.on_call(len(self.used))
        return [self.used[key] for key in keys]

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """The journal learns which files a user's function reads, so that a change is noticed."""
        if not (self._journal and self._journal.guarded):
            yield
            return
        with recording() as files:
            yield
        self._journal.save("model", [], files)

    def _key(self, prompt: Prompt) -> str:
        return digest(self.model.revision, prompt.text, prompt.reply, prompt.actions, prompt.seed)

    def _keep(self, prompt: Prompt, reply: Reply) -> None:
        # Through UTF-8, since a reply cut off within a character may hold half of it.
        reply = replace(reply, text=without_keys(reply.text).encode(errors="replace").decode())
        row = {
            "call": self._key(prompt),
            "wording": prompt.wording,
            "prompt": prompt.text,
            "options": prompt.options,
            "reply": reply.text,
            "probabilities": reply.chances,
            "blocked": reply.blocked,
            "cut_off": reply.cut_off,
        }
        with self._lock:
            if self._file:
                with (
                    writing(self._file),
                    self._file.open("a", encoding="utf-8", newline="") as file,
                ):
                    file.write(json.dumps(row, ensure_ascii=False) + "\n")
            self._saved[self._key(prompt)] = reply
            self.made += 1


def _exchange(prompt: Prompt, reply: Reply) -> Exchange:
    kind, chances = read(reply, prompt)
    by_action = chances and [p for _, p in sorted(zip(prompt.actions, chances, strict=True))]
    return Exchange(prompt, reply, kind, by_action)
