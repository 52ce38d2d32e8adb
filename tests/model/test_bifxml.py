import os
import sys
from pathlib import Path

import pytest

import agentlab
from agentlab.analysis.optimum import optimal_policy
from agentlab.analysis.value import observing, value_of_control
from agentlab.model.bifxml import read_bifxml

pytest.importorskip("pyagrum")

UMBRELLA = """<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="nature"><NAME>Sky</NAME><OUTCOME>dry</OUTCOME><OUTCOME>wet</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>Météo</NAME><OUTCOME>sun</OUTCOME><OUTCOME>rain</OUTCOME></VARIABLE>
<VARIABLE TYPE="decision"><NAME>Take</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE TYPE="utility"><NAME>Joy</NAME><OUTCOME>0</OUTCOME></VARIABLE>
<DEFINITION><FOR>Sky</FOR><TABLE>0.7 0.3</TABLE></DEFINITION>
<DEFINITION><FOR>Météo</FOR><GIVEN>Sky</GIVEN><TABLE>0.9 0.1 0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>Take</FOR><GIVEN>Météo</GIVEN></DEFINITION>
<DEFINITION><FOR>Joy</FOR><GIVEN>Take</GIVEN><GIVEN>Sky</GIVEN><TABLE>100 0 20 70</TABLE>
</DEFINITION></NETWORK></BIF>"""


def saved(text, encoding="utf-8"):
    Path("diagram.xml").write_bytes(text.encode(encoding))
    return "diagram.xml"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("OilWildcatter", 22.5),
        ("ClemenFigure04.12", 4.6348),
        ("decAsia", 47.55222),
        ("testFromDavidAndescavage", 12.0),
    ],
)
def test_published_diagrams(name, expected):
    if "AGENTLAB_DATA" not in os.environ:
        pytest.skip("AGENTLAB_DATA does not name the folder that holds bifxml/")
    found = agentlab.incentives(Path(os.environ["AGENTLAB_DATA"], "bifxml", f"{name}.xml"))
    assert found.max_expected_utility == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("prolog", "encoding"),
    [
        ("", "utf-8"),
        ("", "utf-8-sig"),
        ("", "utf-16"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1"),
        ("<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]>", "utf-8"),
    ],
)
def test_umbrella(prolog, encoding):
    world = read_bifxml(saved(prolog + UMBRELLA, encoding))
    assert world.variables["Take"].parents == ("Météo",)
    assert optimal_policy(world).expected_utility == pytest.approx(63 + 1.4 + 16.8)


@pytest.mark.parametrize("line", range(1, 8))
def test_an_element_repeated_word_for_word_adds_nothing(line):
    again = UMBRELLA.splitlines()[line].replace("><", ">\n <").replace("0.3", "\t0.3 ")
    world = read_bifxml(saved(UMBRELLA.replace("</NETWORK>", f"{again}</NETWORK>")))
    assert optimal_policy(world).expected_utility == pytest.approx(63 + 1.4 + 16.8)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.7 0.3", "0,7 0,3", "holds '0,7', not a number; write decimals with a point"),
        ("100 0", "1e999 0", "not a number"),
        ("0.7 0.3", "0.7", "has 1 numbers, but needs 2"),
        ("0.7 0.3", "0.7 0.6", "sums to 1.3"),
        ("0.2 0.8", "0 0", "row of zeros for a case that can occur"),
        ("<GIVEN>Météo", "<GIVEN>Moon", "unknown parent 'Moon'"),
        ("<FOR>Sky</FOR>", "<FOR>Sky</FOR><GIVEN>Take</GIVEN>", "cycle"),
        ("<FOR>Take", "<FOR>Sky", "has another"),
        ("<NAME>Joy", "<NAME>Sky", "declared twice"),
        ('"decision"', '"choice"', "is a 'choice'"),
        ("</BIF>", "", "not valid XML"),
        ("NETWORK", "NET", "not BIFXML"),
        ("<BIF ", '<!DOCTYPE BIF [<!ENTITY a "aaaa">]><BIF ', "entity 'a'"),
        ("<BIF ", '<!DOCTYPE BIF [<!ENTITY b SYSTEM "other.txt">]><BIF ', "entity 'b'"),
    ],
)
def test_bad_files(old, new, cause):
    with pytest.raises(agentlab.InputError, match=f"^diagram.xml: .*{cause}"):
        read_bifxml(saved(UMBRELLA.replace(old, new)))


def test_an_outside_document_type_is_not_read():
    Path("other.dtd").write_text('<!ENTITY word "dry">')
    text = '<!DOCTYPE BIF SYSTEM "other.dtd">' + UMBRELLA.replace("dry", "&word;")
    with pytest.raises(agentlab.InputError, match="entity 'word'"):
        read_bifxml(saved(text))


def coins(count, table):
    variables = "".join(
        f'<VARIABLE TYPE="decision"><NAME>D{i}</NAME>'
        "<OUTCOME>a</OUTCOME><OUTCOME>b</OUTCOME></VARIABLE>"
        for i in range(count)
    )
    given = "".join(f"<GIVEN>D{i}</GIVEN>" for i in range(count))
    return saved(
        f'<BIF><NETWORK>{variables}<VARIABLE TYPE="utility"><NAME>U</NAME></VARIABLE><DEFINITION>'
        f"<FOR>U</FOR>{given}<TABLE>{table}</TABLE></DEFINITION></NETWORK></BIF>"
    )


@pytest.mark.parametrize(
    "payoffs",
    [
        [*range(-4, 60)],
        [*range(1, 65)],
        [-1e30, *range(63)],
        [-1e30, *range(-63, 0)],
        [1e30, *range(-30, 33)],
    ],
)
def test_a_utility_with_many_payoffs_keeps_their_expectations_and_range(payoffs):
    world = read_bifxml(coins(6, " ".join(map(str, payoffs))))
    values = world.variables["U"].values
    assert world.rows("U") @ values == pytest.approx(payoffs)
    assert (min(values), max(values)) == (min(payoffs), max(payoffs))


def test_a_decision_is_not_taken_for_chance_over_an_attributes_case():
    text = UMBRELLA.replace('TYPE="decision"', 'type="Decision"')
    text = text.replace("Météo</GIVEN>", "Météo</GIVEN><TABLE>1 0 1 0</TABLE>")
    assert read_bifxml(saved(text)).free == ["Take"]


def test_a_huge_table_is_refused_before_it_is_made():
    with pytest.raises(agentlab.InputError, match="the limit is"):
        read_bifxml(coins(21, "0"))


def test_no_lever_is_valued_on_made_up_rows():
    text = UMBRELLA.replace("0.7 0.3", "1 0").replace("0.2 0.8", "0 0")
    values = agentlab.incentives(saved(text)).values.set_index(["kind", "variable"])
    assert "leaves at zero" in values.loc[("control", "Sky"), "missing"]
    assert values.loc[("control", "Joy"), "exact"] == 0
    with pytest.raises(agentlab.InputError, match="leaves at zero"):
        value_of_control(observing(read_bifxml("diagram.xml"), "Take", []), "Sky")


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    with pytest.raises(agentlab.InputError, match=r"pip install '\.\[bifxml\]' in the checkout"):
        read_bifxml(saved(UMBRELLA))
