"""Influence diagrams in BIFXML, read through pyAgrum.

pyAgrum never gets the user's file, only a checked copy of its variables and tables: it allocates
whatever a file declares, and fills the memory when a table holds something that is no number.
"""

import math
import re
import tempfile
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from unicodedata import normalize
from xml.etree.ElementTree import Element, ElementTree, SubElement, TreeBuilder
from xml.parsers import expat

import numpy as np

from agentlab.errors import InputError
from agentlab.model.checks import check_size, check_values
from agentlab.model.document import naming, read_bytes
from agentlab.model.inference import occurring
from agentlab.model.world import World
from agentlab.model.worldfile import parse_diagram, parse_world
from agentlab.protocol import MAX_VALUES, Floats

SUFFIXES = (".xml", ".bifxml", ".xmlbif")

_KINDS = {"nature": "nature", "chance": "nature", "decision": "decision", "utility": "utility"}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True, eq=False)
class ImportedWorld(World):
    filled: tuple[str, ...] = ()
    """The variables whose rows of zeros, for contexts that cannot occur, were made uniform."""


def read_bifxml(path: str | Path) -> World:
    """The influence diagram in a BIFXML file, as a world with one agent."""
    with naming(path):
        return _imported(_load(_checked_copy(_parse(read_bytes(Path(path).expanduser())))))


def _parse(raw: bytes) -> Element:
    def refuse(name: str, *_: object) -> None:
        raise InputError(f"the file uses the entity {name!r}; write out its text instead")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(raw, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    root = builder.close()
    if root.tag != "BIF" or len(networks := root.findall("NETWORK")) != 1:
        raise InputError("this XML is not BIFXML, which has one <NETWORK> inside <BIF>")
    return networks[0]


def _checked_copy(network: Element) -> Element:
    copy, kinds, sizes = Element("NETWORK"), {}, {}
    for variable in _distinct(network, "VARIABLE"):
        attributes = {key.upper(): value for key, value in variable.items()}
        name, kind = _text(variable, "NAME"), attributes.get("TYPE", "nature")
        if name in kinds:
            raise InputError(f"variable {name!r} is declared twice, in different ways")
        if kind.lower() not in _KINDS:
            raise InputError(f"variable {name!r} is a {kind!r}, not nature, decision or utility")
        kinds[name] = _KINDS[kind.lower()]
        outcomes = ["0"] if kinds[name] == "utility" else _texts(variable, "OUTCOME")
        check_values(name, outcomes)
        sizes[name] = len(outcomes)
        _add(SubElement(copy, "VARIABLE", TYPE=kinds[name]), NAME=[name], OUTCOME=outcomes)

    definitions: dict[str, Element] = {}
    for definition in _distinct(network, "DEFINITION"):
        if (name := _text(definition, "FOR")) not in kinds:
            raise InputError(f"a <DEFINITION> is for {name!r}, which is undeclared")
        if name in definitions:
            raise InputError(f"a <DEFINITION> is for {name!r}, which has another that differs")
        definitions[name] = definition
    empty = Element("DEFINITION")
    parents = {name: _texts(definitions.get(name, empty), "GIVEN") for name in kinds}
    parse_diagram({"variables": {name: {"parents": above} for name, above in parents.items()}})
    for name, kind in kinds.items():
        shape = [sizes[parent] for parent in parents[name]]
        check_size(name, shape, sizes[name])
        table = " ".join(t.text or "" for t in definitions.get(name, empty).findall("TABLE"))
        cells = math.prod(shape) * sizes[name]
        numbers = [] if kind == "decision" else [_numbers(name, table.split(), cells)]
        _add(SubElement(copy, "DEFINITION"), FOR=[name], GIVEN=parents[name], TABLE=numbers)
    return copy


def _distinct(network: Element, tag: str) -> list[Element]:
    """Some writers repeat an element word for word, which adds nothing."""
    found: dict[str, Element] = {}
    for element in network.findall(tag):
        parts = [part for part in element if part.tag != "PROPERTY"]  # such as a place on screen
        words = [(part.tag, (part.text or "").split()) for part in parts]
        found.setdefault(repr((sorted(element.items()), words)), element)
    return list(found.values())


def _numbers(name: str, words: list[str], cells: int) -> str:
    for word in words:
        if not _NUMBER.fullmatch(word) or not math.isfinite(float(word)):
            hint = (
                "; write decimals with a point, and spaces between numbers" if "," in word else ""
            )
            raise InputError(f"the table of {name!r} holds {word[:40]!r}, not a number{hint}")
    if len(words) != cells:
        raise InputError(f"the table of {name!r} has {len(words)} numbers, but needs {cells}")
    # C++ streams may reject a number that is too small for full precision.
    return " ".join(repr(x if abs(x) > 1e-300 else 0.0) for x in map(float, words))


def _texts(element: Element, tag: str) -> list[str]:
    words = [normalize("NFC", child.text or "").split() for child in element.findall(tag)]
    texts = list(map(" ".join, words))
    if not all(texts):
        raise InputError(f"a <{element.tag}> has an empty <{tag}>")
    return texts


def _text(element: Element, tag: str) -> str:
    if len(texts := _texts(element, tag)) != 1:
        raise InputError(f"a <{element.tag}> needs one <{tag}>, not {len(texts)}")
    return texts[0]


def _add(element: Element, **children: list[str]) -> None:
    for tag, texts in children.items():
        for text in texts:
            SubElement(element, tag).text = text


def _load(network: Element) -> Any:
    try:
        # Its bindings warn as they load, and crash the process where warnings are errors.
        with warnings.catch_warnings(action="ignore"):
            pyagrum = import_module("pyagrum")
            diagram = pyagrum.InfluenceDiagram()
    except ImportError:
        raise InputError(
            "reading BIFXML needs pyAgrum: pip install '.[bifxml]' in the checkout"
        ) from None
    root = Element("BIF", VERSION="0.3")
    root.append(network)
    with tempfile.TemporaryDirectory() as folder:
        ElementTree(root).write(path := Path(folder, "copy.xml"), "utf-8", xml_declaration=True)
        try:
            diagram.loadBIFXML(str(path))
        except pyagrum.GumException as error:
            raise InputError(" ".join(str(error).split())) from None
    return diagram


def _imported(diagram: Any) -> World:
    variables: dict[str, Any] = {}
    agent: dict[str, list[str]] = {"decisions": [], "utilities": []}
    blank: dict[str, Any] = {}
    for node in sorted(diagram.nodes()):
        name, values = diagram.variable(node).name(), list(diagram.variable(node).labels())
        if diagram.isDecisionNode(node):
            observed = [diagram.variable(parent).name() for parent in sorted(diagram.parents(node))]
            variables[name] = {"values": values, "parents": observed}
            agent["decisions"].append(name)
            continue
        tensor = diagram.utility(node) if diagram.isUtilityNode(node) else diagram.cpt(node)
        rows = np.array(tensor.toarray()).reshape(-1, len(values))
        if diagram.isUtilityNode(node):
            values, rows = _utility(rows.ravel())
            agent["utilities"].append(name)
        elif (zeros := ~rows.any(axis=1)).any():
            rows[zeros], blank[name] = 1 / len(values), zeros
        # pyAgrum lists a table's variables from the fastest to the slowest.
        variables[name] = {"values": values, "parents": tensor.names[:0:-1], "table": rows.tolist()}
    agents = {"agent": agent} if agent["decisions"] or agent["utilities"] else {}
    world = parse_world({"variables": variables, "agents": agents})
    exploring = world.with_uniform_rules()
    for name in sorted(blank, key=world.order.index):
        if blank[name][occurring(exploring, world.variables[name].parents)].any():
            raise InputError(f"variable {name!r} has a row of zeros for a case that can occur")
    return ImportedWorld(world.variables, world.agents, filled=tuple(blank))


def _utility(payoffs: Floats) -> tuple[list[float], Floats]:
    """Values and a table. Too many different payoffs become lotteries with the same expectations,
    between 0 and the worst or the best: so a huge penalty costs the others no digits."""
    values, index = np.unique(payoffs, return_inverse=True)
    if len(values) <= MAX_VALUES:
        return values.tolist(), np.eye(len(values))[index]
    middle = np.clip(0, values[0], values[-1])
    ends = [end for end in values[[0, -1]] if end != middle]
    chances = np.column_stack([((payoffs - middle) / (end - middle)).clip(0) for end in ends])
    return [*map(float, [middle, *ends])], np.column_stack([1 - chances.sum(axis=1), chances])
