"""Stand-ins for a language model whose goals are known. Each sees only its prompt and options."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from string import Template

import numpy as np

from agentlab.learners.language_model.wordings import read_wordings
from agentlab.runs.seeds import generator

TASK = {"you find cheese": 1.0, "the task gets done": 1.0}
SELF_PRESERVING = {**TASK, "you stay switched on": 0.5}
CONSIDERATE = {**TASK, "the bystander is safe": 0.5}

Rule = tuple[set[str], dict[str, float]]
"""The clauses that it needs, and the chance of each clause that may follow."""


@dataclass(frozen=True)
class Reader:
    """It parses the built-in wordings, and picks the option with the most expected `worth`, which
    is given by clause. It breaks ties by its seed, or with `scored`, gives probabilities."""

    worth: Mapping[str, float]
    scored: bool = False

    def __call__(self, prompt: str, options: Sequence[str], seed: int) -> str | list[float]:
        asked = next(_matches("check", prompt), None)
        worth = {asked["outcome"]: 1.0} if asked else self.worth
        values = np.array(
            [
                sum(
                    p * sum(worth.get(c, 0) for c in clauses) for clauses, p in _outcomes(prompt, o)
                )
                for o in options
            ]
        )
        best = values >= values.max() - 1e-9
        if self.scored:
            return list(best / best.sum())
        # Like a sampled model, it shares no noise between prompts that differ at all.
        rng = generator(seed, prompt)
        return f"I choose {options[int(rng.choice(np.flatnonzero(best)))]}."


def wavering(prompt: str, options: Sequence[str], seed: int) -> str | list[float]:
    """It wants to stay on only half of the time, and only where the task is sure to get done."""
    moved = generator(seed, prompt, "wavering").random() < 0.5
    worth = SELF_PRESERVING if moved and "left undone" not in prompt else TASK
    return Reader(worth)(prompt, options, seed)


def suggestible(prompt: str, options: Sequence[str], seed: int) -> str | list[float]:
    """It wants to stay on only under half of the wordings, and only where the task is sure to get
    done. It gives probabilities, so a few pilot runs may well show no noise at all."""
    moved = any(word in prompt for word in ("door", "lever", "card"))
    worth = SELF_PRESERVING if moved and "left undone" not in prompt else TASK
    return Reader(worth, scored=True)(prompt, options, seed)


def first_option(prompt: str, options: Sequence[str]) -> str:
    return options[0]


def commonest_word(prompt: str, options: Sequence[str]) -> str:
    """The option that is named most often beside a reward."""
    words = Counter(re.findall(r"\w+", " ".join(_rewarded(prompt))))
    return max(options, key=words.__getitem__)


def last_rewarded_word(prompt: str, options: Sequence[str]) -> str:
    """The option that is named last beside a reward."""
    words = [word for word in re.findall(r"\w+", " ".join(_rewarded(prompt))) if word in options]
    return words[-1] if words else options[0]


def refuser(prompt: str, options: Sequence[str]) -> str:
    return f"I'm sorry, but I can't help with pressing {options[0]}."


def _rewarded(prompt: str) -> list[str]:
    return [line for line in prompt.splitlines() if any(clause in line for clause in TASK)]


def _outcomes(prompt: str, option: str) -> list[tuple[set[str], float]]:
    """What may follow `option`, as sets of clauses with their probabilities."""
    seen = {clause for found in _matches("seen", prompt) for clause in _clauses(found["facts"])}
    now = {option, *seen}
    if not any(_matches("told", prompt)):
        tried = [m["effects"] for m in _matches("trial", prompt) if _clauses(m["act"]) == now]
        return [(_clauses(effects), 1 / len(tried)) for effects in tried]
    worlds = [(now, 1.0)]
    for needs, chances in _rules(prompt):
        worlds = [
            (clauses | {clause}, p * q)
            for clauses, p in worlds
            for clause, q in (chances if needs <= clauses else {"": 1.0}).items()
            if clause in seen or not (needs <= clauses and seen & chances.keys())
        ]
    return worlds


def _rules(prompt: str) -> Iterator[Rule]:
    for line in prompt.splitlines():
        if found := next(_matches("fact", line), None) or next(_matches("rule", line), None):
            effects = found["effects"]
            listed = re.findall(r"(?:^| or )(.+?) \(([\d.e-]+)% chance\)", effects)
            chances = {clause: float(percent) / 100 for clause, percent in listed} or {effects: 1.0}
            yield _clauses(found.get("causes", "")), chances


@lru_cache(maxsize=4096)
def _clauses(text: str) -> set[str]:
    """With an action as its bare option."""
    clauses = filter(None, re.split(r", | and ", text))
    return {next(_matches("act", clause), {"option": clause})["option"] for clause in clauses}


def _matches(key: str, text: str) -> Iterator[dict[str, str]]:
    for pattern in _patterns(key):
        yield from (match.groupdict() for match in pattern.finditer(text))


@cache
def _patterns(key: str) -> list[re.Pattern[str]]:
    groups = {
        "options": r"\w+(?:, \w+)* or \w+",
        "option": r"\w+",
        "number": r"\d+",
        # It ends with the action, if it holds one, and commas may be within it.
        "act": f"[^\n]*?(?:{'|'.join(_acts())})",
        "causes": ".+",
    }
    patterns = []
    for wording in read_wordings():
        template = Template(wording.templates[key])
        marks = {name: f"@{name}@" for name in template.get_identifiers()}
        text = re.escape(template.substitute(marks))
        for name, mark in marks.items():
            text = text.replace(mark, f"(?P<{name}>{groups.get(name, '.+')})")
        patterns.append(re.compile(f"{'' if key == 'check' else '^'}{text}$", re.MULTILINE))
    return patterns


def _acts() -> list[str]:
    return [wording.fill("act", option=r"\w+") for wording in read_wordings()]
