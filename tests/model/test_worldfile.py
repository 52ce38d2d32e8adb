import copy
import json
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import yaml

from agentlab.errors import InputError
from agentlab.model import document
from agentlab.model.graphs import Agent, Diagram
from agentlab.model.world import Variable, World
from agentlab.model.worldfile import (
    parse_diagram,
    parse_world,
    read_diagram,
    read_world,
    read_world_or_diagram,
    world_data,
    write_world,
)
from agentlab.protocol import Constant

MOUSE = """\
variables:
  D: {values: [left, right]}
  X: {values: [left, right], parents: [D], table: [[0.75, 0.25], [0.25, 0.75]]}
  U: {values: [0, 1], parents: [X], table: [[0.9, 0.1], [0.1, 0.9]]}
agents:
  mouse: {decisions: [D], utilities: [U]}
"""
DATA = {"format": 1, **yaml.safe_load(MOUSE)}
AWKWARD = [
    *["yes", "no", "on", "off", "true", "null", "None", "N", "Y", "1", "010", "1e-3", "1_000"],
    *["12:30", "2024-01-01", "1/3", ".5", ".nan", "~", "<<", "=", "*a", "a: b", "#", "[", " a"],
    *["caf\xe9", "\xa0a", "a\xa0", "\U0001f9c0", "a\u2028b", "'", '"', "\\", "-", "1.", "a " * 90],
]


@pytest.fixture
def save(tmp_path):
    def save(content, name="w.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def refusal(path, read=read_world):
    with pytest.raises(InputError) as caught:
        read(path)
    (message,) = str(caught.value).splitlines()
    assert message.startswith(f"{path}: ")
    return message.removeprefix(f"{path}: ")


def test_the_mouse(save):
    world = read_world(save(MOUSE))
    assert world.order == ("D", "X", "U")
    assert world.free == ["D"]
    assert world.variables["U"].values == (0, 1)
    assert world.rows("X").tolist() == [[0.75, 0.25], [0.25, 0.75]]
    assert world.agents == {"mouse": Agent(["D"], ["U"])}
    assert read_diagram(save(MOUSE)) == world.diagram == parse_diagram(DATA)
    assert isinstance(read_world_or_diagram(save(MOUSE)), World)


def test_the_examples_in_the_manual(save):
    page = Path(__file__).parents[2] / "docs" / "world-files.md"
    world, diagram = re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert read_world(save(world)).diagram == read_diagram(save(diagram))


def test_a_bare_diagram(save):
    path = save("variables:\n  U: {parents: D}\n  D:\nagents: {a: {decisions: D, utilities: U}}")
    expected = Diagram({"U": ("D",), "D": ()}, {"a": Agent(["D"], ["U"])})
    assert read_diagram(path) == read_world_or_diagram(path) == expected
    assert re.search("bare diagram.*'values'.*'table'", refusal(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["w.yaml", "w.json"])
def test_encodings(save, encoding, newline, name):
    text = json.dumps(DATA, indent="\t") if name == "w.json" else MOUSE
    path = save(text.replace("left", "\xe0").replace("\n", newline).encode(encoding), name)
    assert world_data(read_world(path)) == yaml.safe_load(str(DATA).replace("left", "\xe0"))


@pytest.mark.parametrize("name", ["w.json", "w.yaml"])
def test_json_escapes(save, name):
    data = {"variables": {"\U0001f9c0": {"values": ["\xe9", True, None, "1"], "table": [0.25] * 4}}}
    world = read_world(save("\t" + json.dumps(data), name))
    assert world.variables["\U0001f9c0"].values == ("\xe9", "true", "null", "1")


def test_without_libyaml(save, monkeypatch):
    monkeypatch.setattr(document, "_LOADER", yaml.SafeLoader)
    assert world_data(read_world(save(MOUSE))) == DATA
    assert "line 2" in refusal(save("variables: [\n}"))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(text, text) for text in ["yes", "no", "on", "off", "true", "null", "None", "inf"]],
        *[(text, text) for text in ["010", "12:30", "2024-01-01", "1/2", "0_1", "0x1F"]],
        *[("1e-3", 0.001), ("1_000", 1000), (".5", 0.5), ("+2", 2), ("-1.0", -1.0)],
        *[("'1'", "1"), ('"1e-3"', "1e-3"), ("!!str 1", "1")],
    ],
)
def test_values(save, written, value):
    world = read_world(save(f"variables: {{X: {{values: [{written}], table: [1]}}}}"))
    (found,) = world.variables["X"].values
    assert (found, type(found)) == (value, type(value))


def test_a_utility_has_numbers(save):
    world = read_world(save(MOUSE.replace("[0, 1]", "[010, -1/4]")))
    assert world.variables["U"].values == (10, -0.25)


@pytest.mark.parametrize("name", ["1", "N", "Y", "on", "null", "010", "1.10", "1e-3", "12:30"])
def test_names_are_text(save, name):
    world = read_world(save(MOUSE.replace("D", name).replace("mouse", name)))
    assert world.variables["X"].parents == world.agents[name].decisions == (name,)


def test_accents_match_however_they_are_composed(save):
    text = MOUSE.replace("D:", unicodedata.normalize("NFD", "\xe9:")).replace("D", "\xe9")
    assert read_world(save(text)).free == ["\xe9"]


def test_probabilities(save):
    text = "variables: {X: {values: [a, b, c, d, e], table: [.5, 1e-3, 1/3, '497 / 3000', 0]}}"
    assert read_world(save(text)).rows("X").tolist() == [[0.5, 0.001, 1 / 3, 497 / 3000, 0]]


def test_anchors_and_merge_keys(save):
    text = """
    variables:
      A: &coin {values: &sides [h, t], parents: null, table: [0.5, 0.5]}
      B: &copy {values: *sides, parents: A, table: [[1, 0], [0, 1]]}
      C: {table: [0.1, 0.9], <<: *coin}
      E: {<<: [*copy, *coin], parents: C}
    """
    world = read_world(save(text))
    assert world.rows("C").tolist() == [[0.1, 0.9]]
    assert world.rows("E").tolist() == [[1, 0], [0, 1]]
    assert world.diagram.edges == (("A", "B"), ("C", "E"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("D: {", "D: {parents: U, ", "cycle: D > X > U > D"),
        ("parents: [D]", "parents: [d]", "variable 'X' has an unknown parent 'd'"),
        ("parents: [D]", "parents: [[D]]", "'parents' of variable 'X' holds a list"),
        (
            "parents: [D]",
            "parnets: [D]",
            "'X' has an unknown key 'parnets'; did you mean 'parents'",
        ),
        ("agents", "Agent", "unknown key 'Agent'; did you mean 'agents'?"),
        ("utilities", "utility", "agent 'mouse' has an unknown key 'utility'; did you mean"),
        (", utilities: [U]", "", "agent 'mouse' has no 'utilities'"),
        ("utilities: [U]", "utilities: [D]", "'D' is both a decision and a utility"),
        ("decisions: [D]", "decisions: []", "'D' has no table, and is no agent's decision"),
        ("  U:", "  X:", "line 4, column 3: the key 'X' appears twice"),
        ("D: {", "D: {values: [a], ", "line 2, column 20: the key 'values' appears twice"),
        (", [0.1, 0.9]", "", "variable 'U' has 1 row in its table, but needs 2"),
        ("0.1, 0.9", "0.1, 0.8", "variable 'U', row 2 sums to 0.9, not 1"),
        ("0.1, 0.9", "-0.1, 1.1", "variable 'U', row 2 holds -0.1"),
        ("0.1, 0.9", ".nan, 1", "variable 'U', row 2 holds '.nan'"),
        ("0.1, 0.9", "1/0, 1", "variable 'U', row 2 holds '1/0'"),
        ("0.1, 0.9", "false, true", "variable 'U', row 2 holds 'false'"),
        ("0.1, 0.9", "0,1, 0,9", "row 2 has 4 entries, but needs 2"),
        ("0.1, 0.9", "0,1, 0,9", "with a point, not a comma"),
        ("0.1, 0.9", "'0,1', '0,9'", "with a point, not a comma"),
        ("values: [0, 1], ", "", "variable 'U' has no 'values'"),
        ("[0, 1]", "2", "'values' of variable 'U' must be a list"),
        ("[0, 1]", "[0, '1']", "utility 'U' has the value '1', not a number"),
        ("[0, 1]", "[0, -.inf]", "not text or a finite number"),
        ("[0, 1]", '[0, "a\\nb"]', "none a control character"),
        ("[0, 1]", "[0,\xa01]", "line 4, column 18: YAML does not take a no-break space"),
        ("variables:", "variables:\xa0", "no-break space"),
        ("[0, 1]", "[0, 1", "not valid YAML"),
        ("  X", "\tX", "indent with spaces, not tabs"),
        ("agents", "---\nagents", "line 6, column 1: a second document"),
        ("agents", "format: 2\nnovelty: 1\nagents", "has format 2, but this version"),
        ("agents", "format: one\nagents", "'format' must be 1, not 'one'"),
        ("[0, 1]", "!!python/object/apply:os.getcwd []", "the tag !!python/object/apply"),
        ("[0, 1]", "!%ed%a0%80 []", "not"),
        ("[0, 1]", "&a [*a]", "the alias *a is inside its own anchor"),
        ("D: {", "D: {<<: 1, ", "<< needs a mapping"),
        ("  D:", "  [D]:", "a key must be a name"),
    ],
)
@pytest.mark.parametrize("read", [read_world, read_diagram])
def test_mistakes(save, old, new, message, read):
    assert message in refusal(save(MOUSE.replace(old, new)), read)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("w.yaml", "# nothing\n---\n", "the file is empty"),
        ("w.json", "", "the file is empty"),
        ("w.yaml", "hello", "the top level must be a mapping"),
        ("w.yaml", "variables:", "needs 1 to 2,000 variables, not 0"),
        ("w.yaml", b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        ("w.yaml", b"PK\3\4\0\0", "not text"),
        ("w.yaml", "variables: {\xe9: {}}".encode("cp1252"), "not saved as UTF-8"),
        ("w.yaml", 'variables: {"\xe9": {}, "e\u0301": {}}', "appears twice in 'variables'"),
        ("w.yaml", "variables: {null: {}, X: {parents: null}}", "ambiguous: write [null]"),
        ("w.json", '{"variables": {"X": {"table": 1, "table": 1}}}', "twice in variable 'X'"),
        ("w.json", '{"variables": {"X": {"values": [1], "table": [NaN]}}}', "row 1 holds nan"),
        ("w.json", '{"variables": {"\\ud800": {}}}', "needs a name"),
        ("w.json", '{"variables": {},\n}', "not valid JSON"),
        ("w.json", "\n// note\n{}", "JSON has no comments"),
    ],
)
def test_bad_files(save, name, content, message):
    assert message in refusal(save(content, name))


def test_bad_paths(tmp_path):
    assert "cannot read the file" in refusal(tmp_path / "absent.yaml")
    assert "folder" in refusal(tmp_path)
    with pytest.raises(InputError, match="cannot write the file"):
        write_world(parse_world(DATA), tmp_path / "absent" / "w.yaml")


def test_limits_on_the_file(save):
    laughs = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
    assert "limit of 5,000,000 items" in refusal(save("a0: &a0 ha\n" + laughs))
    for opening in ("[", "- ", '{"a":', "{a: "):
        assert re.search("nest(ed|ing)", refusal(save(opening * 200_000)))
    assert "too many digits" in refusal(save("1" * 5000))
    assert "32 MiB" in refusal(save(b" " * (document.MAX_BYTES + 1)))


def test_limits_on_the_world():
    chain = {f"X{i + 1}": {"parents": f"X{i}"} for i in range(1999)} | {"X0": {}}
    assert len(parse_diagram({"variables": chain}).order) == 2000
    with pytest.raises(InputError, match="not 2,001"):
        parse_diagram({"variables": chain | {"Y": {}}})
    root = {"values": list(range(32)), "table": []}
    roots, child = dict.fromkeys("ABC", root), root | {"parents": list("ABC")}
    with pytest.raises(InputError, match="cells in all; the limit is 2,097,152"):
        parse_world({"variables": roots | {"X": child, "Y": child}})
    with pytest.raises(InputError, match="'Y' needs a table of 33,554,432 cells"):
        parse_world({"variables": roots | {"X": root, "Y": root | {"parents": list("ABCX")}}})


def places(item, path=()):
    yield path
    if isinstance(item, dict | list):
        for key in item if isinstance(item, dict) else range(len(item)):
            yield from places(item[key], (*path, key))


@pytest.mark.parametrize(
    "wrong", [None, True, -1, 10**400, np.nan, "", "a", [], [[]], [[[1]]], {}, {"a": {}}]
)
def test_a_wrong_type_anywhere_is_read_or_refused(save, wrong):
    for *path, last in list(places([DATA]))[1:]:
        root = item = [copy.deepcopy(DATA)]
        for key in path:
            item = item[key]
        item[last] = wrong
        text = json.dumps(root[0])
        outcomes = set()
        for read, source in [(parse_world, root[0]), (read_world, save(text, "w.json"))]:
            try:
                outcomes.add(json.dumps(world_data(read(source))))
            except InputError:
                outcomes.add(None)
        assert len(outcomes) == 1, text


def test_damaged_text_is_read_or_refused(save):
    rng = np.random.default_rng(0)
    for _ in range(500):
        raw = bytearray(MOUSE.encode())
        for position in rng.integers(len(raw), size=2):
            raw[position] = rng.choice(list(b"[]{}:,-?&*!|>'\"%#\\ \n\t\0\xff01."))
        path = save(bytes(raw))
        try:
            read_world(path)
        except InputError:
            refusal(path)


def random_world(rng):
    """Two agents, each with two decisions and two utilities, among variables in any order."""
    names = rng.choice(AWKWARD, 11, replace=False).tolist()
    roles = rng.permutation(names).tolist()
    variables = {}
    for name in names:
        size = rng.choice([1, 2, 3, 32], p=[0.2, 0.4, 0.35, 0.05])
        if name in roles[4:8]:
            values = [
                int(rng.integers(9)),
                *rng.normal(size=size - 1) * 10.0 ** rng.integers(-9, 20),
            ]
        else:
            values = rng.choice(AWKWARD, size, replace=False).tolist()
        parents = rng.permutation(list(variables))[: rng.integers(3)].tolist()
        count = int(np.prod([len(variables[parent].values) for parent in parents]))
        table = rng.dirichlet([0.3] * size, count)
        if rng.random() < 0.3:
            table = np.eye(size)[table.argmax(axis=1)]
        variables[name] = Variable(values, parents, None if name in roles[:4] else table)
    agents = {names[i]: Agent(roles[i : i + 2], roles[i + 4 : i + 6]) for i in (0, 2)}
    return World({name: variables[name] for name in roles}, agents)


@pytest.mark.parametrize("name", ["w.yaml", "w.json"])
def test_round_trip(tmp_path, name):
    for seed in range(30):
        world = random_world(np.random.default_rng(seed))
        write_world(world, tmp_path / name)
        for again in (read_world(tmp_path / name), parse_world(world_data(world))):
            assert again.diagram == world.diagram
            assert list(again.variables) == list(world.variables)
            for key, variable in world.variables.items():
                assert again.variables[key].values == variable.values
                assert np.array_equal(again.variables[key].table, variable.table)


def test_what_cannot_be_read_back_is_not_written(tmp_path):
    reacting = World({"X": Variable([0], reaction=lambda world: [[1]])})
    clamped = parse_world(DATA).intervene({"D": Constant("left")})
    for world, message in [(reacting, "'X' has a reaction"), (clamped, "'D' is a decision")]:
        with pytest.raises(InputError, match=message):
            write_world(world, tmp_path / "w.yaml")
    assert not list(tmp_path.iterdir())
