"""The sentences that define a report's terms. A report shows those of the terms that it uses."""

import re
import textwrap
from collections.abc import Collection, Mapping

TERMS = {
    "agent": (
        "An agent is a system that would change its policy if its actions had other consequences. "
        "Acting well is not enough."
    ),
    "~": (
        "A ~ before a variable's name means its mechanism: the rule that produces it, such as a "
        "policy, a reward function or the dynamics. An arrow between two mechanisms says that when "
        "the first is changed, the second adapts."
    ),
    "terminal": (
        '"Terminal" means cared about for its own sake, not as a means to something else. It has '
        "nothing to do with terminal states."
    ),
    "frame": (
        "The frame is the set of variables that the study models. A verdict is relative to it: "
        "what is a goal in one frame may be only a means in a larger one."
    ),
    "object edge": "An object edge says that one variable affects another, with nothing retrained.",
    "condition": (
        "An edge is terminal if the response survives when its source affects nothing else "
        "(condition 1), and is gone when its target affects nothing (condition 2)."
    ),
    "witness": "The witness of an edge is the test that showed it.",
    "cut": "To cut a variable's children is to stop it from affecting any other variable.",
}
"""Defined both in the terminal and on pages."""

PAGE_TERMS = {
    "arm": "A test compares two arms, A and B: two versions of the system, each run on many seeds.",
    "margin": (
        "The margin is the least difference in probability that counts as a response. An edge is "
        "present if a test shows a larger one, and absent if every test shows a smaller one."
    ),
    "undecided": '"Undecided" means neither shown nor ruled out. It never counts as a no.',
    "clamped": "A clamped variable is held at one value, whatever its causes do.",
    "pilot run": "Pilot runs only choose what to test, and are never evidence.",
    "positive control": (
        "A positive control tests that the system has had time to learn, so that a lack of "
        "response means something."
    ),
}

_USES = {
    "~": r"(?<![\w/])~[^\s/]",
    "condition": r"\bcondition [12]\b",
    "frame": r"\b(?:the|this|that|its|a|one) frame\b(?! stack)",
    "cut": r"\bcut(?:ting)? [^.()]{1,80} children|\bchildren [^.()]{0,80}\bcut\b",
}
"""Where the word alone would not do: a frame of a video is another thing."""


class Glossary:
    """Follows a text from its top, so that each term is defined once."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._undefined = dict(terms)

    def first_used_in(self, text: str, among: Collection[str] = ()) -> list[str]:
        """The definitions that `text` calls for: of any term, or of those `among`."""
        used = [
            term
            for term in self._undefined
            if (term in among or not among)
            and re.search(_USES.get(term, rf"\b{re.escape(term)}s?\b"), text, re.IGNORECASE)
        ]
        return [self._undefined.pop(term) for term in used]


def with_definitions(text: str, terms: Mapping[str, str]) -> str:
    """For the terminal, where the end of the output is what stays in view."""
    lines = [
        textwrap.fill(definition, 100, initial_indent="  ", subsequent_indent="    ")
        for definition in Glossary(terms).first_used_in(text)
    ]
    return "\n".join([text, "", "Terms", *lines]) if lines else text
