"""The page, in a real browser where there is one."""

import base64
import re
import shutil
from dataclasses import replace

import pytest
from browser import chromium

import agentlab
from agentlab import Agent, Variable, World
from agentlab.report.page.markup import Html, tag
from agentlab.report.page.page import Page, Plot, Section, Table

DECISION, STATE, UTILITY = "<script>", "</script><img src=x onerror=window.run=1>", "\"'&amp; $u$"
IDLE, OTHER = '<g id="idle">', "</style><!--"
OPEN = ".edge[open]"
PROBLEMS = ("Runtime.exceptionThrown", "Log.entryAdded")


def study(**settings):
    values, copy = ["<b>no", "</svg>yes"], [[0.9, 0.1], [0.1, 0.9]]
    variables = {
        DECISION: Variable(values),
        STATE: Variable(values, [DECISION], copy),
        UTILITY: Variable([0, 1], [STATE], copy),
        IDLE: Variable(values, [], [[0.5, 0.5]]),
        OTHER: Variable(values, [IDLE], copy),
    }
    world = World(variables, {"agent": Agent([DECISION], [UTILITY])})
    return agentlab.discover(world, learner="best_response", **settings)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return study(out=tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def unsure():
    return study(budget={"max_pairs": 4})


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with chromium(program, tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    def show(html, **size):
        (file := tmp_path / "page.html").write_text(html, encoding="utf-8")
        tab.open(file, **size)

    yield show
    assert [event for kind in PROBLEMS for event in tab.seen(kind)] == []


def arrow(name):
    return f'g[data-edge="{name}"] > :last-child'


def notebook(*results):
    cells = "".join(result._repr_html_() for result in results)
    return f"<!doctype html><meta charset=utf-8><p id=own>A cell</p>{cells}"


def test_the_saved_page_gives_the_verdict_and_fetches_nothing(tab, found):
    tab.open(found.folder / "report.html")
    assert tab.each("h1, .lead") == [
        "Found 1 agent.",
        f"An agent decides {DECISION}, and cares about {UTILITY}.",
    ]
    assert len(tab.each(".graph svg", "1")) == 2
    assert len(tab.seen("Network.requestWillBeSent")) == 1
    assert [event for kind in PROBLEMS for event in tab.seen(kind)] == []


@pytest.mark.parametrize("in_notebook", [False, True])
def test_names_stay_text(tab, show, found, in_notebook):
    """A notebook has no content policy to fall back on."""
    show(notebook(found) if in_notebook else found.page().html())
    tab.each("details", "e.open = true")
    assert tab.each("script, style, img", "e.localName") == ["style", "script"]
    assert tab.run("window.run") is None
    listed = "\n".join(tab.each(".edge > summary"))
    assert all(f"~{name} → ~{DECISION}" in listed for name in (STATE, UTILITY, IDLE, OTHER))


def test_clicking_an_edge_shows_its_evidence(tab, show, found):
    show(found.page().html())
    assert tab.each(OPEN) == []
    tab.click(arrow("mechanism-edge-2-0"))
    [text] = tab.each(OPEN)
    [finding] = [f for f in found.report["findings"] if f["terminal"]]
    witness = found.report["comparisons"][finding["witness"][0]]
    for words in (witness["arm_a"], witness["arm_b"], witness["setting"], "margin ±0.25"):
        assert words in text
    assert f"({witness['low']:.2f} to {witness['high']:.2f}) against a margin of 0.25" in text
    assert f"{witness['pairs']} pairs" in text
    assert tab.each(f"{OPEN} h4")[1:] == ["Terminal check 1: holds", "Terminal check 2: holds"]
    assert tab.each(".chosen", "e.dataset.edge") == ["mechanism-edge-2-0"]

    tab.click(arrow("mechanism-edge-1-0"))
    assert tab.each(f"{OPEN} h4")[1:] == ["Terminal check 1: fails", "Terminal check 2: not tested"]
    tab.click(arrow("object-edge-3-4"), nth=1)
    [text] = tab.each(OPEN)
    assert f"changing {IDLE} moved a probability of {OTHER}" in text


def test_the_plot_puts_each_seed_and_the_interval_where_the_numbers_say(tab, show, found):
    show(found.page().html())
    tab.each("details", "e.open = true")
    number = next(f for f in found.report["findings"] if f["terminal"])["condition_2"]["evidence"][
        0
    ]
    test, plot = found.report["comparisons"][number], f'[data-test="{number}"] .plot'
    top, _, bottom, _ = map(int, sorted(_heights(tab, f"{plot} .grid")))
    for arm in "ab":
        chances = [(bottom - y) / (bottom - top) for y in _heights(tab, f"{plot} .{arm}")]
        assert chances == pytest.approx(test[f"by_seed_{arm}"], abs=0.01)
    ends = "(b => [b.x, b.x + b.width])(e.getBBox())"
    (left, right), interval = tab.each(f"{plot} :is(.band, .interval)", ends)
    shown = [0.5 * (x - left) / (right - left) - 0.25 for x in interval]
    assert shown == pytest.approx([test["low"], test["high"]], abs=0.01)


def _heights(tab, selector):
    return [int(y) for y in re.findall(r" (\d+)h", tab.each(selector, "e.getAttribute('d')")[0])]


def test_the_keyboard_reaches_an_absent_edge_and_all_that_was_tried(tab, show, found):
    show(found.page().html())
    for _ in range(12):
        tab.press("Tab")
        if tab.each(".absent > summary:focus"):
            break
    tab.press("Enter")
    [finding] = [f for f in found.report["findings"] if f["edge"][0] == IDLE]
    assert f"Within the margin in {len(finding['quiet'])} setting" in tab.each(OPEN)[0]
    assert sorted(tab.each(f"{OPEN} .test", "+e.dataset.test")) == sorted(finding["quiet"])


def test_an_undecided_edge_says_why_and_what_was_tried(tab, show, unsure):
    show(unsure.page().html())
    assert tab.each("h1")[0].startswith("Undecided")
    assert tab.each(".edge.absent") == []
    tab.click(arrow("mechanism-edge-2-0"))
    [text] = tab.each(OPEN)
    [finding] = [f for f in unsure.report["findings"] if f["edge"][0] == UTILITY]
    assert finding["doubt"][1:] in text
    assert "(utility probe)" in text
    assert "4 pairs of trainings" in text


def test_it_fits_a_phone_even_when_zoomed(tab, show, found):
    show(found.page().html(), width=360)
    tab.click("button")
    tab.each("details", "e.open = true")
    assert tab.each("html", "e.scrollWidth <= e.clientWidth") == [True]
    assert tab.each(".graph .view", "e.scrollWidth > e.clientWidth") == [True, False]


def test_printing_unfolds_the_evidence_and_folds_it_again(tab, show, found):
    show(found.page().html())
    tab.run(f"onbeforeprint = () => window.shown = document.querySelectorAll('{OPEN}').length")
    assert base64.b64decode(tab.send("Page.printToPDF")["data"]).startswith(b"%PDF")
    assert tab.run("shown") == len(found.mechanism_edges)
    assert tab.each(OPEN) == []


def test_results_share_a_notebook(tab, show, found, unsure):
    style = "[...getComputedStyle(own)].map(key => getComputedStyle(own)[key]).join()"
    show(notebook() + "<div style='height: 200vh'></div>")
    alone = tab.run(style)
    show(notebook(found, unsure, found))
    assert tab.run(style) == alone
    assert tab.each("[id]", "e.id") == ["own"]
    assert tab.each(".agentlab", "e.querySelectorAll('button').length") == [2, 2, 2]
    tab.click(arrow("mechanism-edge-2-0"), nth=2)
    assert tab.each(".agentlab", f"e.querySelectorAll('{OPEN}').length") == [0, 0, 1]


def test_a_notebook_that_strips_scripts_and_styles_keeps_graphs_and_evidence(tab, show, found):
    show(re.sub(r"(?s)<(script|style|svg)\b.*?</\1>", "", notebook(found)))
    assert tab.each("img", "e.naturalWidth > 0") == [True, True]
    tab.click(".terminal > summary")
    assert "Terminal check 2: holds" in tab.each(OPEN)[0]


def test_sections_keep_their_own_evidence_and_extras(tab, show, found, unsure):
    first, second = (result.page().sections[0] for result in (unsure, found))
    png = (found.folder / "game_graph.png").read_bytes()
    extras = [STATE, Table(STATE, [STATE, "x"], [[None, 0.123456]]), Plot(STATE, png)]
    sections = [replace(first, title=STATE), replace(second, text=STATE, extras=extras)]
    show(Page(STATE, STATE, [STATE], sections).html())
    tab.click(arrow("mechanism-edge-2-0"), nth=1)
    assert tab.each(f"{OPEN} .status") == ["present, terminal"]
    assert tab.each("th, td") == [STATE, "x", "", "0.1235"]
    assert tab.each("img", "[e.alt, e.naturalWidth > 0]") == [[STATE, True]]
    assert tab.run("document.title") == STATE


def test_a_test_that_many_edges_share_is_written_once(found):
    [absent] = [f for f in found.report["findings"] if f["edge"][0] == IDLE]
    names = [f"V{i}" for i in range(100)]
    findings = [{**absent, "edge": [v, w]} for w in names[:10] for v in names if v != w]
    section = Section("", "", {}, names, findings, found.report["comparisons"], margin=0.25)
    assert Page("", "", [], [section]).html().count('class="plot"') == 10 * len(absent["quiet"])


def test_findings_need_their_margin(found):
    with pytest.raises(ValueError, match="margin"):
        Section(findings=found.report["findings"])


def test_only_marked_text_is_markup():
    inner = tag("b", "<", title='"', hidden=None)
    assert tag("p.a.b", [inner, "&"]) == '<p class="a b"><b title="&quot;">&lt;</b>&amp;</p>'
    assert tag("p", Html("<br>") + "<i>") == "<p>&lt;br&gt;&lt;i&gt;</p>"
