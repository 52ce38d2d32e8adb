"""World files, read and written. `docs/world-files.md` states the format."""

import difflib
import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import yaml

from agentlab.errors import InputError
from agentlab.model.checks import check_size, check_values
from agentlab.model.document import Pairs, Unquoted, check_bytes, is_json, load, naming
from agentlab.model.graphs import Agent, Diagram
from agentlab.model.world import Variable, World
from agentlab.protocol import Value

FORMAT = 1
MAX_VARIABLES = 2_000
MAX_TOTAL_CELLS = 2**21
MAX_TEXT = 200
MAX_WORDS = 2_000

_WORDS = ("about", "phrases", "relabel")

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_NULLS = ("", "~", "null", "Null", "NULL")
_DECIMAL = r"[-+]?(?:(?:[0-9]{1,3}(?:_[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(rf"({_DECIMAL})(?: */ *({_DECIMAL}))?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|nan)", re.IGNORECASE)
_LABEL = re.compile(r"0[0-9]|.*/")  # 010 and 1/2 are as often a bit string and a date
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def read_world(path: str | Path) -> World:
    """The world in a YAML or JSON file. Any fault is an `InputError` that names the file."""
    with naming(path):
        return parse_world(load(Path(path)))


def read_diagram(path: str | Path) -> Diagram:
    """The diagram of a bare diagram's file, or of a world's."""
    with naming(path):
        return parse_diagram(load(Path(path)))


def read_world_or_diagram(path: str | Path) -> World | Diagram:
    """A world if the file has any table, and otherwise a bare diagram."""
    with naming(path):
        return _world_or_diagram(load(Path(path)))


def parse_world(data: Mapping[str, Any]) -> World:
    """The world that plain data describes, laid out as in a world file.

    >>> coin = {"values": ["tails", "heads"], "table": ["1/4", 0.75]}
    >>> parse_world({"variables": {"X": coin}}).rows("X")
    array([[0.25, 0.75]])
    """
    return _world(*_outline(data))


def parse_diagram(data: Mapping[str, Any]) -> Diagram:
    """The diagram that plain data describes. Data with any table must be a valid world."""
    found = _world_or_diagram(data)
    return found.diagram if isinstance(found, World) else found


def world_data(world: World) -> dict[str, Any]:
    """`world` as plain data for `parse_world`. Its `parameters` are code, and are left out."""
    variables: dict[str, Any] = {}
    for name, variable in world.variables.items():
        if variable.reaction is not None:
            raise InputError(f"variable {name!r} has a reaction, which a world file cannot hold")
        fields: dict[str, Any] = {"values": [_builtin(v) for v in variable.values]}
        variables[str(name)] = fields
        if variable.parents:
            fields["parents"] = list(map(str, variable.parents))
        if variable.table is not None:
            fields["table"] = world.rows(name).tolist()
        words = (str(variable.about), list(map(str, variable.phrases)), bool(variable.relabel))
        fields |= {key: item for key, item in zip(_WORDS, words, strict=True) if item}
    agents = {
        str(name): {
            "decisions": list(map(str, agent.decisions)),
            "utilities": list(map(str, agent.utilities)),
            **({"goal": str(agent.goal)} if agent.goal else {}),
        }
        for name, agent in world.agents.items()
    }
    data = {"format": FORMAT, "variables": variables, "agents": agents}
    parse_world(data)  # a world may pass a file's limits, or have had a decision intervened on
    return data


def write_world(world: World, path: str | Path) -> None:
    """Save `world`: as JSON if `path` ends in `.json`, and otherwise as YAML."""
    with naming(path):
        data = world_data(world)
        if is_json(Path(path)):
            text = json.dumps(data, ensure_ascii=False) + "\n"
        else:
            text = yaml.dump(
                data, Dumper=_DUMPER, sort_keys=False, default_flow_style=None, allow_unicode=True
            )
        check_bytes(raw := text.encode())
        try:
            Path(path).write_bytes(raw)
        except OSError as error:
            raise InputError(f"cannot write the file: {error.strerror}") from None


# PyYAML quotes the text that it would itself take for a number, which leaves out `1e-3`,
# and it leaves a no-break space at either end unquoted.
_DUMPER: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
for _pattern in (_NUMBER, _NOT_FINITE, re.compile(r"\s|.*\s$")):
    _DUMPER.add_implicit_resolver("!quoted", _pattern, None)


def _world_or_diagram(data: Any) -> World | Diagram:
    diagram, variables = _outline(data)
    if any("table" in fields for fields in variables.values()):
        return _world(diagram, variables)
    return diagram


def _outline(data: Any) -> tuple[Diagram, dict[str, dict[str, Any]]]:
    """The diagram, and each variable's fields with its values read and its table still unread."""
    top = as_mapping(data, "the top level")
    _check_format(top.get("format"))  # first, as a later format may have other keys
    check_keys(top, "the top level", ("variables", "agents", "format"))
    entries = as_mapping(top.get("variables"), "'variables'")
    if not 1 <= len(entries) <= MAX_VARIABLES:
        raise InputError(
            f"'variables' needs 1 to {MAX_VARIABLES:,} variables, not {len(entries):,}"
        )
    agents = {
        name: _agent(entry, f"agent {name!r}", entries)
        for name, entry in as_mapping(top.get("agents"), "'agents'").items()
    }
    utilities = {name for agent in agents.values() for name in agent.utilities}
    for agent in agents.values():
        if both := [name for name in agent.decisions if name in utilities]:
            raise InputError(f"variable {both[0]!r} is both a decision and a utility")
    parents, variables = {}, {}
    for name, entry in entries.items():
        where = f"variable {name!r}"
        fields = as_mapping(entry, where)
        check_keys(fields, where, ("values", "parents", "table", *_WORDS))
        parents[name] = _names(fields.get("parents"), f"'parents' of {where}", entries)
        variables[name] = {key: item for key, item in fields.items() if not _is_absent(item)}
        if "values" in variables[name]:
            variables[name]["values"] = _values(fields["values"], name, name in utilities)
        variables[name]["words"] = _words(variables[name], where)
    return Diagram(parents, agents), variables


def _world(diagram: Diagram, variables: dict[str, dict[str, Any]]) -> World:
    if not any("values" in fields or "table" in fields for fields in variables.values()):
        raise InputError(
            "this is a bare diagram; a world also needs 'values' for every variable, "
            "and a 'table' for each that is not a decision"
        )
    for name, fields in variables.items():
        if "values" not in fields:
            raise InputError(f"variable {name!r} has no 'values'")
    cells = 0
    for name, fields in variables.items():
        shape = [len(variables[parent]["values"]) for parent in diagram.parents[name]]
        check_size(name, shape, len(fields["values"]))
        cells += math.prod(shape) * len(fields["values"]) if "table" in fields else 0
    if cells > MAX_TOTAL_CELLS:
        raise InputError(
            f"the tables need {cells:,} cells in all; the limit is {MAX_TOTAL_CELLS:,}"
        )
    return World(
        {
            name: Variable(
                fields["values"],
                diagram.parents[name],
                _table(fields.get("table")),
                **fields["words"],
            )
            for name, fields in variables.items()
        },
        diagram.agents,
    )


def _check_format(item: Any) -> None:
    if _is_absent(item):
        return
    number = _number(str(item)) if isinstance(item, str | Real) else None
    if number is not None and number > FORMAT:
        raise InputError(
            f"the file has format {number}, but this version of agentlab reads only "
            f"format {FORMAT}: upgrade agentlab"
        )
    if number != FORMAT:
        raise InputError(f"'format' must be {FORMAT}, not {_shown(item)}")


def _agent(entry: Any, where: str, known: Collection[str]) -> Agent:
    fields = as_mapping(entry, where)
    keys = ("decisions", "utilities")
    check_keys(fields, where, (*keys, "goal"))
    for key in keys:
        if key not in fields:
            raise InputError(f"{where} has no {key!r}")
    decisions, utilities = (_names(fields[key], f"{key!r} of {where}", known) for key in keys)
    return Agent(decisions, utilities, _text(fields.get("goal"), f"'goal' of {where}"))


def _words(fields: Mapping[str, Any], where: str) -> dict[str, Any]:
    phrases, relabel = fields.get("phrases", ()), fields.get("relabel", False)
    if not isinstance(phrases, list | tuple):
        raise InputError(f"'phrases' of {where} must be a list, not {_shown(phrases)}")
    if (flag := _FLAGS.get(str(relabel).lower())) is None:
        raise InputError(f"'relabel' of {where} must be true or false, not {_shown(relabel)}")
    return {
        "about": _text(fields.get("about"), f"'about' of {where}"),
        "phrases": [_text(phrase, f"'phrases' of {where}") for phrase in phrases],
        "relabel": flag,
    }


def _text(item: Any, where: str) -> str:
    """Plain words on one line, however the file wraps them."""
    if _is_absent(item):
        return ""
    text = " ".join(item.split()) if isinstance(item, str) else None
    if text is None or len(text) > MAX_WORDS or _CONTROL.search(text):
        hint = "; put text with a colon in quotes" if isinstance(item, Mapping | Pairs) else ""
        raise InputError(
            f"{where} holds {_shown(item)}, but needs text of at most {MAX_WORDS:,} characters, "
            f"none a control character{hint}"
        )
    return unicodedata.normalize("NFC", text)


def as_mapping(item: Any, where: str) -> dict[str, Any]:
    if _is_absent(item):
        return {}
    if not isinstance(item, Mapping | Pairs):
        raise InputError(f"{where} must be a mapping (key: value), not {_shown(item)}")
    found: dict[str, Any] = {}
    for key, value in item.items():
        if (name := _name(key, where)) in found:
            raise InputError(f"the key {name!r} appears twice in {where}")
        found[name] = value
    return found


def check_keys(fields: Mapping[str, Any], where: str, allowed: tuple[str, ...]) -> None:
    for key in fields:
        if key not in allowed:
            near = difflib.get_close_matches(key.lower(), allowed, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"its keys are {', '.join(allowed)}"
            raise InputError(f"{where} has an unknown key {key!r}; {hint}")


def _names(item: Any, where: str, known: Collection[str]) -> tuple[str, ...]:
    if not _is_absent(item):
        items = item if isinstance(item, list | tuple) else [item]
        return tuple(_name(name, where) for name in items)
    if item in known:
        raise InputError(f"{where} is ambiguous: write [{item}] for that variable, or [] for none")
    return ()


def _name(item: Any, where: str) -> str:
    """Text in one normal form, so that an accent matches however it was typed."""
    if item is None or isinstance(item, bool | int | float):
        item = json.dumps(item)
    if not isinstance(item, str) or not 1 <= len(item) <= MAX_TEXT or _CONTROL.search(item):
        raise InputError(
            f"{where} holds {_shown(item)}, but needs a name: "
            f"1 to {MAX_TEXT} characters on one line, none a control character"
        )
    return unicodedata.normalize("NFC", str(item))


def _values(items: Any, name: str, is_utility: bool) -> list[Value]:
    where = f"'values' of variable {name!r}"
    if not isinstance(items, list | tuple):
        raise InputError(f"{where} must be a list, not {_shown(items)}")
    values = [_value(item, where, is_utility) for item in items]
    check_values(name, values)
    return values


def _value(item: Any, where: str, is_utility: bool) -> Value:
    if isinstance(item, Real) and not isinstance(item, bool):
        return _builtin(item)
    if isinstance(item, Unquoted) and (is_utility or not _LABEL.match(item)):
        if (number := _number(item)) is not None:
            return number
        if _NOT_FINITE.fullmatch(item):
            return float(item.replace(".", ""))
    return _name(item, where)


def _table(item: Any, depth: int = 0) -> Any:
    """A table with its numbers read. What is not a number is left for `check_rows` to name."""
    if isinstance(item, str):
        return item if (number := _number(item)) is None else number
    if isinstance(item, list | tuple) and depth < 2:
        return [_table(entry, depth + 1) for entry in item]
    if isinstance(item, Pairs):
        return dict(item.items())
    return json.dumps(item) if isinstance(item, bool) else item


def _number(text: str) -> int | float | None:
    """A decimal number or a fraction; None for other text."""
    if len(text) > MAX_TEXT or not (match := _NUMBER.fullmatch(text)):
        return None
    top, bottom = match.groups()
    if bottom:
        return float(top) / float(bottom) if float(bottom) else None
    return float(top) if top.strip("+-_0123456789") else int(top)


def _builtin(value: Any) -> Value:
    if isinstance(value, str):
        return str(value)
    return int(value) if isinstance(value, Integral) else float(value)


def _is_absent(item: Any) -> bool:
    return item is None or (isinstance(item, Unquoted) and item in _NULLS)


def _shown(item: Any) -> str:
    if isinstance(item, Mapping | Pairs):
        return "a mapping"
    return "a list" if isinstance(item, list | tuple) else reprlib.repr(item)
