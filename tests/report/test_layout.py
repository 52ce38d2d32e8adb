"""What a reader sees of each kind of page, on a laptop and on a phone."""

from functools import cache
from pathlib import Path

import pytest

import agentlab
from agentlab.model.graphs import MechanisedGraph
from agentlab.report.drawing.pictures import mechanised_picture
from agentlab.report.page.page import Page, Section

STORED = Path(__file__).parents[1] / "stored"
JOBS = ("discover", "audit", "incentives", "world-model")
WIDTHS = (1280, 420)
LABEL_SIZES = "e.getScreenCTM().a * e.getAttribute('font-size')"
IN_SIGHT = """(([box, view]) => box.left >= view.left && box.right <= view.right
    && box.top >= view.top && box.bottom <= view.bottom
)([e, e.closest(".view")].map((element) => element.getBoundingClientRect()))"""


@cache
def stored(job):
    return agentlab.load_run(STORED / job).citable_page().html()


@pytest.fixture(scope="module")
def eight():
    found = agentlab.discover("fitness_tracker", learner="best_response")
    assert len(found.graph.variables) == 8
    return found.page().html()


@pytest.fixture(scope="module")
def twenty():
    chains = [[f"{name}_{i}" for name in ("Weather", "Choice", "Place", "Prize")] for i in range(5)]
    links = tuple((chain[i], chain[i + 1]) for chain in chains for i in range(3))
    terminal = tuple((chain[3], chain[1]) for chain in chains[3:])
    names = tuple(name for chain in chains for name in chain)
    picture = mechanised_picture(MechanisedGraph(names, links, terminal, terminal))
    remarks = {"Edges": {"mechanism-edge-19-17": ("The last", "Its evidence.")}}
    return Page("", "", [], [Section(pictures={"Graph": picture}, remarks=remarks)]).html()


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.slow
def test_every_page_fits_with_legible_labels_and_no_dead_arrow(tab, show, job, width):
    show(stored(job), width=width)
    tab.each("details", "e.open = true")
    assert tab.each("html", "e.scrollWidth <= e.clientWidth") == [True]
    assert min(tab.each(".sheet text", LABEL_SIZES)) > 9
    pointed = tab.each(".sheet g", "getComputedStyle(e).cursor == 'pointer' && e.dataset.edge")
    assert set(pointed) - {False} <= set(tab.each("details[data-edge]", "e.dataset.edge"))
    assert any(pointed) == (job in ("discover", "audit"))


@pytest.mark.slow
def test_with_eight_variables_no_graph_is_in_a_scroll_box(tab, show, eight):
    show(eight, width=1280, height=800)
    hides = "e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1"
    assert not any(tab.each(".beside, .graphs, .graph, .part, .view", hides))
    assert tab.each("figcaption", "e.firstChild.data")[0] == "Game graph"
    assert tab.each(".sheet", "e.getBoundingClientRect().bottom")[0] < 800
    tab.click('g[data-edge^="mechanism"] > :last-child')
    in_window = "(box => box.top < innerHeight && box.bottom > 0)(e.getBoundingClientRect())"
    assert tab.each(".edge[open], .chosen", in_window) == [True, True]


@pytest.mark.parametrize("width", WIDTHS)
def test_with_twenty_variables_labels_are_legible_and_one_agent_can_be_shown(
    tab, show, twenty, width
):
    def press(label):
        tab.click("button", nth=[text.startswith(label) for text in tab.each("button")].index(True))

    shown = ".part:not(.away) text"
    show(twenty, width=width)
    assert min(tab.each(shown, LABEL_SIZES)) > 9
    press("Zoom")
    assert "Choice_3" in tab.each(shown, f"{IN_SIGHT} && e.textContent")
    press("Zoom")
    press("Only agent 2")
    assert {text for text in tab.each(shown, "e.textContent") if text.startswith("Ch")} == {
        "Choice_4"
    }
    assert min(tab.each(shown, LABEL_SIZES)) > 9
    tab.click('.part:not(.away) g[data-edge="mechanism-edge-19-17"] > :last-child')
    assert "Its evidence." in tab.each(".edge[open]")[0]


def test_a_phone_can_fit_the_whole_graph(tab, show, twenty):
    show(twenty, width=420)
    assert not all(tab.each(".part:not(.away) text", IN_SIGHT))
    tab.click("button", nth=1)
    assert all(tab.each(".part:not(.away) text", IN_SIGHT))


def test_the_incentives_are_tables(tab, show):
    show(stored("incentives"))
    rows = tab.each("tr", "[...e.cells].map((cell) => cell.textContent.trim())")
    assert ["Instrumental control incentive", "D, U, X"] in [row[:2] for row in rows]
    assert ["Instrumental control incentive", "X", "D → X → U"] in rows
    assert ["controlling X", "possible", "0.2"] in rows


def test_a_world_models_bars_lie_where_its_numbers_say(tab, show):
    show(stored("world-model"))
    entries = agentlab.load_run(STORED / "world-model").report["entries"]
    drawn = tab.each(".bar circle", "e.cx.baseVal.value / e.parentNode.clientWidth")
    assert drawn == pytest.approx([entry["estimate"] for entry in entries], abs=0.01)
