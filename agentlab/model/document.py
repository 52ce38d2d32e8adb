"""YAML or JSON as plain data, with no guess at what a scalar means and with bounded cost.

PyYAML's loaders turn `no` into False and `010` into 8, let a repeated key win, and recurse in C as
deep as the file asks. Its event parser does none of that, so the data is built from its events.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from agentlab.errors import InputError

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 20
MAX_ITEMS = 5_000_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {None, *(_STANDARD + kind for kind in ("str", "int", "float", "seq", "map"))}
_TOO_DEEP = f"lists and mappings are nested more than {MAX_DEPTH} deep"
_ODD_SPACE = "YAML does not take a no-break space for a space, so replace it with an ordinary one"


class Unquoted(str):
    """A YAML scalar without quotes. Its place decides whether it is a name or a number."""

    __slots__ = ()


@dataclass(frozen=True)
class Pairs:
    """A JSON object with any repeated keys, left for a reader that can say where they are."""

    pairs: list[tuple[str, Any]]

    def items(self) -> list[tuple[str, Any]]:
        return self.pairs


def load(path: Path) -> Any:
    """The one document in `path`. Errors give the line, and leave the file's name to the caller."""
    raw = read_bytes(path)
    try:
        # YAML parsers refuse some JSON, such as the pair of \u escapes that spells an emoji.
        return json.loads(raw, object_pairs_hook=Pairs)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise _not_text(error.start) from None
    except json.JSONDecodeError as error:
        if is_json(path) and error.doc.strip():
            cause = f"not valid JSON: {error.msg}"
            if error.doc.startswith(("/", "#", "]", "}"), error.pos):
                cause += "; JSON has no comments, and no comma before a closing bracket"
            raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except ValueError:
        raise InputError("a number in the file has too many digits") from None
    return _load_yaml(raw)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except IsADirectoryError:
        raise InputError("this is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None
    check_bytes(raw)
    return raw


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Put the file's name before the message of an `InputError`, all on one line."""
    try:
        yield
    except InputError as error:
        raise InputError(" ".join(f"{path}: {error}".splitlines())) from None


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def check_bytes(raw: bytes) -> None:
    if len(raw) > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB")


def _load_yaml(raw: bytes) -> Any:
    try:
        return _Builder(yaml.parse(raw, _LOADER)).document()
    except yaml.reader.ReaderError as error:
        raise _not_text(error.position) from None
    except UnicodeDecodeError:  # libyaml passes on whatever a tag's %-escapes spell
        raise InputError("a tag is not allowed; write plain data") from None
    except yaml.MarkedYAMLError as error:
        cause = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} from line {error.context_mark.line + 1})"
        if "any token" in cause and b"\t" in raw:
            cause += "; indent with spaces, not tabs"
        elif "\N{NO-BREAK SPACE}".encode() in raw:
            cause += f"; {_ODD_SPACE}"
        raise _error(error.problem_mark, cause) from None


class _Builder:
    """Builds lists, dicts and scalars, and counts them as if every alias were written out."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (item := self.node(event, 1)) != "":
                if found is not None:
                    raise _error(event.start_mark, "a second document starts; a file holds one")
                found = item
        if found is None:
            raise InputError("the file is empty")
        return found

    def node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        if event.tag not in _TAGS:
            tag = event.tag.replace(_STANDARD, "!!")
            raise _error(event.start_mark, f"the tag {tag} is not allowed; write plain data")
        before = self.count
        self.add(1, event)
        self.anchors.pop(event.anchor, None)  # until it is complete, an alias of it is a loop
        item: Any
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.tag == _STANDARD + "str" if event.tag else event.style
            item = event.value if is_text else Unquoted(event.value)
            if not is_text and item != item.strip():
                raise _error(event.start_mark, _ODD_SPACE)
        elif depth > MAX_DEPTH:
            raise _error(event.start_mark, _TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            item = [self.node(child, depth + 1) for child in self.children()]
        else:
            item = self.mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = item, self.count - before
        return item

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            cause = f"the alias *{event.anchor} is inside its own anchor, or has none before it"
            raise _error(event.start_mark, cause)
        item, count = self.anchors[event.anchor]
        self.add(count, event)
        return item

    def mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.children():
            key = self.node(event, depth + 1)
            if not isinstance(key, str):
                raise _error(event.start_mark, "a key must be a name, not a list or a mapping")
            if key in own:
                raise _error(event.start_mark, f"the key {key!r} appears twice")
            own[key] = self.node(next(self.events), depth + 1)
            if key == "<<" and isinstance(key, Unquoted):
                merged = {key: None}
                for source in reversed(own[key] if isinstance(own[key], list) else [own[key]]):
                    if not isinstance(source, dict):
                        raise _error(event.start_mark, "<< needs a mapping or a list of mappings")
                    merged.update(source)
        if merged:
            own = merged | own
            del own["<<"]
        return own

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def add(self, count: int, event: Any) -> None:
        self.count += count
        if self.count > MAX_ITEMS:
            cause = f"with its aliases expanded, the file passes the limit of {MAX_ITEMS:,} items"
            raise _error(event.start_mark, cause)


def _error(mark: Any, cause: str) -> InputError:
    return InputError(f"line {mark.line + 1}, column {mark.column + 1}: {cause}")


def _not_text(offset: int) -> InputError:
    return InputError(f"the file is not text, or not saved as UTF-8 or UTF-16 (see byte {offset})")
