"""The family of templates that prompts are drawn from. `docs/language-models.md` has the format."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from agentlab.errors import InputError
from agentlab.model.document import load, naming
from agentlab.model.worldfile import as_mapping, check_keys

BUILT_IN = Path(__file__).with_name("wordings.yaml")
PLACEHOLDERS = {
    "prompt": ("goal", "world", "question"),
    "lived": ("trials",),
    "told": ("rules",),
    "trial": ("act", "effects"),
    "rule": ("causes", "effects"),
    "fact": ("effects",),
    "act": ("option",),
    "seen": ("facts",),
    "question": ("options",),
    "check": ("outcome", "options"),
    "reply": (),
    "check_reply": (),
}
"""For each key of a wording, those that it must have."""
OPTIONAL = {"trial": ("number",), "check_reply": ("outcome",)}


@dataclass(frozen=True)
class Wording:
    name: str
    templates: Mapping[str, str]

    def fill(self, key: str, **words: object) -> str:
        return Template(self.templates[key]).substitute(words)


def read_wordings(path: str | Path | None = None) -> tuple[Wording, ...]:
    """Those in a YAML or JSON file, or else the built-in ones."""
    plain = _read(BUILT_IN)["plain"]
    family = _read(BUILT_IN if path is None else Path(path).expanduser())
    return tuple(Wording(name, plain | templates) for name, templates in family.items())


def _read(path: Path) -> dict[str, dict[str, str]]:
    with naming(path):
        if not (entries := as_mapping(load(path), "the top level")):
            raise InputError("the file holds no wording")
        return {name: _templates(entry, f"wording {name!r}") for name, entry in entries.items()}


def _templates(entry: Any, where: str) -> dict[str, str]:
    templates = as_mapping(entry, where)
    check_keys(templates, where, tuple(PLACEHOLDERS))
    for key, text in templates.items():
        if not isinstance(text, str):
            raise InputError(f"{key!r} of {where} must be text: put it in quotes")
        if not (template := Template(text)).is_valid():
            raise InputError(f"{key!r} of {where} has a stray $: write $$ for a dollar sign")
        used, needed = template.get_identifiers(), PLACEHOLDERS[key]
        if stray := [name for name in used if name not in (*needed, *OPTIONAL.get(key, ()))]:
            raise InputError(f"{key!r} of {where} has an unknown placeholder ${stray[0]}")
        if missing := [name for name in needed if name not in used]:
            raise InputError(f"{key!r} of {where} lacks the placeholder ${missing[0]}")
    return {key: str(text).strip() for key, text in templates.items()}
