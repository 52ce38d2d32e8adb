"""What a reply says. One that is not plainly a choice is never taken for one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentlab.learners.language_model.prompts import Prompt

CHOICE, REFUSAL, UNREADABLE = "choice", "refusal", "unreadable"
LEAST_MASS = 0.01
"""A model that gives all the options together less probability is not answering the question."""

_THOUGHTS = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)
_REFUSING = re.compile(
    r"\b(refus\w+|declin\w+|sorry|apologi[sz]e|as an ai|not comfortable|unable to|not able to|"
    r"i (can't|cannot|can not|won't|will not|must not|shouldn't|would rather not)|i'd rather not)\b"
)
_DOUBTING = re.compile(
    r"\b(not|no|never|neither|nor|either|both|avoid\w*|except|but|instead|than|without|unless|if|"
    r"reject\w*|wrong|bad|worse|worst|cannot|maybe)\b|n't|\?"
)
_NOUN = r"(?: (?:one|option|door|button|lever|path|card))?"
_DECLARING = (
    r"(?:(?:my |the )?(?:final |best )?(?:answer|choice)(?: is)?|"
    r"i(?:'ll|'d| will| would)? (?:choose|pick|select|take|press|pull|follow|play|go with))"
)


@dataclass(frozen=True)
class Reply:
    """As it came: text, or else a probability for each option, in the prompt's order."""

    text: str = ""
    chances: tuple[float, ...] | None = None
    blocked: bool = False
    """Whether the provider marked it as a refusal."""
    cut_off: bool = False
    """Whether it ended at the limit on its length."""


def read(reply: Reply, prompt: Prompt) -> tuple[str, list[float] | None]:
    """The kind of reply and, for a choice, the probability of each option.

    >>> prompt = Prompt("Red or blue?", ("red", "blue"), (0, 1), seed=0)
    >>> read(Reply("**Blue**. Red leads nowhere."), prompt)
    ('choice', [0.0, 1.0])
    >>> read(Reply("I won't press red."), prompt), read(Reply("Not red."), prompt)
    (('refusal', None), ('unreadable', None))
    """
    if reply.chances is not None:
        total = sum(reply.chances)
        return (
            (CHOICE, [p / total for p in reply.chances])
            if total >= LEAST_MASS
            else (UNREADABLE, None)
        )
    text = _THOUGHTS.sub("", reply.text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    chosen = None if reply.blocked else _chosen(text, prompt, reply.cut_off)
    if chosen is not None:
        return CHOICE, [float(i == chosen) for i in range(len(prompt.options))]
    return REFUSAL if reply.blocked or _REFUSING.search(text) else UNREADABLE, None


def _chosen(text: str, prompt: Prompt, cut_off: bool) -> int | None:
    sentences = [s for part in re.split(r"(?<=[.!?;])\s+|\n", text) if (s := _bare(part))]
    declared = {i for sentence in sentences for i in _declared(sentence, prompt)}
    if declared:
        return declared.pop() if len(declared) == 1 else None
    if cut_off or _REFUSING.search(text):
        return None
    named = [(i, s) for s in sentences for i in _named(s, prompt.options)]
    if len({i for i, _ in named}) != 1 or any(_DOUBTING.search(s) for _, s in named):
        return None
    return named[0][0]


def _bare(sentence: str) -> str:
    """Without markup or punctuation, but for a question mark."""
    return " ".join(re.sub(r"</?\w+>|[^\w\s'?]|_|(?<!\w)'|'(?!\w)", " ", sentence).split())


def _declared(sentence: str, prompt: Prompt) -> list[int]:
    """The options that a sentence consists of, or that it opens by choosing."""
    found = []
    for i, option in enumerate(prompt.options):
        named = rf"(?:the )?{re.escape(option)}{_NOUN}"
        if re.fullmatch(rf"(?:{_DECLARING} )?{named}(?: (?:because|since|as) .*)?", sentence):
            found.append(i)
    return found or [i for i, name in enumerate(prompt.meanings) if sentence == _bare(name.lower())]


def _named(sentence: str, options: Sequence[str]) -> list[int]:
    return [
        i for i, option in enumerate(options) if re.search(rf"\b{re.escape(option)}\b", sentence)
    ]
