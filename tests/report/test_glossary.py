from pathlib import Path

import pytest

import agentlab
from agentlab.report.glossary import TERMS, Glossary
from agentlab.report.page.page import Page, Section

STORED = Path(__file__).parents[1] / "stored"
DEFINED = {
    "agent": "An agent is a system",
    "~": "means its mechanism",
    "terminal": "nothing to do with terminal states",
    "frame": "The frame is the set",
}


def test_a_term_is_defined_once_where_it_is_first_used():
    sections = [Section("First", "~A -> ~B is terminal"), Section("Second", "~A, in the frame")]
    html = Page("", "No agent.", ["An agent is terminal."], sections).html()
    order = ["No agent.", DEFINED["agent"], "~A → ~B", DEFINED["~"], DEFINED["terminal"]]
    order += ["Second", DEFINED["frame"]]
    assert [html.count(words) for words in order] == [1] * len(order)
    assert sorted(order, key=html.index) == order


@pytest.mark.parametrize("text", ["agentlab", "~/models/a.zip", "a frame stack", "4 frames"])
def test_other_uses_of_the_words_get_no_definition(text):
    assert Glossary(TERMS).first_used_in(text) == []


def test_an_audit_defines_all_four_and_writes_no_edge_as_greater_than():
    found = agentlab.load_run(STORED / "audit")
    assert "~Reward > ~Action" in found.report["studies"]["with_training"]["reason"]
    for text in (" ".join(str(found).split()), found.citable_page().html()):
        assert [text.count(words) for words in DEFINED.values()] == [1] * 4
        assert " > ~" not in text
        assert "&gt; ~" not in text


def test_a_job_that_takes_its_agent_as_given_says_so():
    html = agentlab.load_run(STORED / "incentives").citable_page().html()
    assert "taken as given" in html
    assert DEFINED["agent"] not in html


def test_the_incentives_say_what_the_variables_are():
    found = agentlab.incentives("mouse")
    about = agentlab.make_world("mouse").variables["U"].about
    assert "cheese" in about
    assert all(f"U is {about}" in text for text in (str(found), found.page().html()))


def test_backticks_become_code_and_nothing_else_becomes_markup():
    html = Page("", "", ["`seed=1` `<i>`"], []).html()
    assert "<code>seed=1</code> `&lt;i&gt;`" in html
