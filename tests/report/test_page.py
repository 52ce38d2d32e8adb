"""The page, in a real browser where there is one."""

import re
import shutil
import subprocess
from dataclasses import replace
from io import BytesIO
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from scipy import ndimage

import agentlab
from agentlab import Agent, Variable, World
from agentlab.report.drawing.pictures import mechanised_picture
from agentlab.report.page.page import Page, Plot, Section, Table

DECISION, STATE, UTILITY = "<script>", "</script><img src=x onerror=window.run=1>", "\"'&amp; $u$"
IDLE, OTHER = '<g id="idle">', "</style><!--"
OPEN = ".edge[open]"
CONDITION = "Condition {} for a terminal edge: {}".format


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
    assert len(tab.each(".sheet svg", "1")) == 2
    assert len(tab.seen("Network.requestWillBeSent")) == 1
    assert tab.problems() == []


@pytest.mark.parametrize("in_notebook", [False, True])
def test_names_stay_text(tab, show, found, in_notebook):
    """A notebook has no content policy to fall back on."""
    show(notebook(found) if in_notebook else found.citable_page().html())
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
    assert tab.each(f"{OPEN} h4")[1:] == [CONDITION(1, "holds"), CONDITION(2, "holds")]
    assert tab.each(".chosen", "e.dataset.edge") == ["mechanism-edge-2-0"]

    tab.click(arrow("mechanism-edge-1-0"))
    assert tab.each(f"{OPEN} h4")[1:] == [CONDITION(1, "fails"), CONDITION(2, "not tested")]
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
    top, _, bottom, _ = sorted(_heights(tab, f"{plot} .grid"))
    for arm in "ab":
        chances = [(bottom - y) / (bottom - top) for y in _heights(tab, f"{plot} .{arm}")]
        assert chances == pytest.approx(test[f"by_seed_{arm}"], abs=0.01)
    ends = "(b => [b.x, b.x + b.width])(e.getBBox())"
    (left, right), interval = tab.each(f"{plot} :is(.band, .interval)", ends)
    shown = [0.5 * (x - left) / (right - left) - 0.25 for x in interval]
    assert shown == pytest.approx([test["low"], test["high"]], abs=0.01)


def _heights(tab, selector):
    return [
        int(y) for y in re.findall(r"M[\d.]+ (\d+)", tab.each(selector, "e.getAttribute('d')")[0])
    ]


def test_the_keyboard_reaches_an_absent_edge_and_all_that_was_tried(tab, show, found):
    show(found.page().html())
    for _ in range(20):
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
    assert tab.each(".graph .view", "e.scrollWidth > e.clientWidth")[0]


def test_printing_unfolds_the_evidence_and_folds_it_again(tab, show, found):
    show(found.page().html())
    tab.run(f"onbeforeprint = () => window.shown = document.querySelectorAll('{OPEN}').length")
    assert tab.pdf().startswith(b"%PDF")
    assert tab.run("shown") == len(tab.each(".edge"))
    assert tab.each(OPEN) == []


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Poppler is not on PATH")
def test_poppler_finds_both_arms_and_the_object_edges_in_the_printed_page(
    tab, show, found, tmp_path
):
    [finding] = [f for f in found.report["findings"] if f["edge"][0] == STATE]
    cited = finding["witness"] + finding["condition_1"]["evidence"]
    scores = {"by_seed_a": [0.9, 1, 0.8, 1, 1], "by_seed_b": [0, 0.2, 0.1, 0, 0.3]}
    tests = [test | scores for test in found.report["comparisons"]]
    section = replace(found.page().sections[0], pictures={}, findings=[finding], comparisons=tests)
    show(Page("", "", [], [section]).html())
    (pdf := tmp_path / "page.pdf").write_bytes(tab.pdf())
    subprocess.run(["pdftoppm", "-r", "60", "-png", pdf, tmp_path / "sheet"], check=True)
    sheets = np.concatenate([imread(file) for file in sorted(tmp_path.glob("sheet*.png"))])
    blue, orange = (
        ndimage.label(abs(sheets - to_rgb(colour)).max(axis=2) < 0.02)[1]
        for colour in ("#0072b2", "#f08a24")
    )
    assert orange == 5 * len(cited)
    assert blue >= 5 * len(cited)  # the words "Arm A" have that colour too
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True).stdout
    assert " ".join(text.split()).count("moved a probability") == len(found.object_edges)


def test_results_share_a_notebook(tab, show, found, unsure):
    style = "[...getComputedStyle(own)].map(key => getComputedStyle(own)[key]).join()"
    show(notebook() + "<div style='height: 200vh'></div>")
    alone = tab.run(style)
    show(notebook(found, unsure, found))
    assert tab.run(style) == alone
    assert tab.each("[id]", "e.id") == ["own"]
    assert tab.each(".agentlab", "e.querySelectorAll('button').length") == [4, 4, 4]
    tab.click(arrow("mechanism-edge-2-0"), nth=2)
    assert tab.each(".agentlab", f"e.querySelectorAll('{OPEN}').length") == [0, 0, 1]


def test_a_notebook_that_strips_scripts_and_styles_keeps_graphs_and_evidence(tab, show, found):
    show(re.sub(r"(?s)<(script|style|svg)\b.*?</\1>", "", notebook(found)))
    assert tab.each("img", "e.naturalWidth > 0") == [True, True]
    tab.click(".terminal > summary")
    assert CONDITION(2, "holds") in tab.each(OPEN)[0]


def test_sections_keep_their_own_evidence_and_extras(tab, show, found, unsure):
    first, second = (result.page().sections[0] for result in (unsure, found))
    png = (found.folder / "game_graph.png").read_bytes()
    extras = [STATE, Table(STATE, [STATE, "x"], [[None, 0.123456]]), Plot(STATE, png)]
    sections = [replace(first, title=STATE), replace(second, text=STATE, extras=extras)]
    show(Page(STATE, STATE, [STATE], sections).html())
    tab.click(arrow("mechanism-edge-2-0"), nth=1)
    assert tab.each(f"{OPEN} .status") == ["present, terminal"]
    assert tab.each(".table[open] :is(th, td)") == [STATE, "x", "", "0.1235"]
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


def test_an_untested_edge_is_neither_absent_nor_undecided(tab, show, found):
    [terminal] = [f for f in found.report["findings"] if f["terminal"]]
    untested = {(STATE, DECISION): "Only the reward was asked for."}
    graph = replace(found.graph, mechanism_edges=found.graph.terminal_edges)
    section = replace(
        found.page().sections[0],
        pictures={"Graph": mechanised_picture(graph, untested=untested)},
        findings=[terminal],
        untested=untested,
        unit="episodes",
    )
    show(Page("", "", [], [section]).html())
    tab.click(arrow("mechanism-edge-1-0"))
    assert tab.each(f"{OPEN} .status") == ["not tested"]
    assert "Only the reward was asked for." in tab.each(OPEN)[0]
    assert "1 present, 1 not tested" in tab.each(".target > summary")[0]
    tab.click(arrow("mechanism-edge-2-0"))
    [text] = tab.each(OPEN)
    assert "pairs of episodes" in text
    assert "episodes in each arm" in text
    assert "training" not in text


def test_an_absent_edge_names_the_mechanism_that_it_runs_through(found):
    by_source = {f["edge"][0]: f for f in found.report["findings"]}
    present, absent = by_source[STATE], by_source[IDLE]
    findings = [
        {**f, "edge": list(e)} for f, e in ((present, "SQ"), (present, "QA"), (absent, "SA"))
    ]
    section = Section("", "", {}, "SQA", findings, found.report["comparisons"], margin=0.25)
    assert Page("", "", [], [section]).html().count("~S may still reach ~A through ~Q") == 1
    assert "may still reach" not in found.page().html() + str(found)


@pytest.mark.parametrize("scale", [255, 1.0])
def test_an_array_is_shown_with_its_colours_and_its_top_row_first(scale):
    pixels = scale * np.array([[[1, 0, 0]], [[0, 0, 1]]])
    image = imread(BytesIO(Plot.from_array("A frame", pixels).png))
    assert image.shape[:2] == (240, 120)
    assert image[[0, -1], 0, :3].tolist() == [[1, 0, 0], [0, 0, 1]]
    with pytest.raises(ValueError, match="shape"):
        Plot.from_array("A batch", pixels[None])


def test_the_content_policy_lets_a_reader_download(tab, show, found, tmp_path):
    show(found.page().html())
    tab.send("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    tab.click(".downloads a", nth=1)
    tab.wait_for("Page.downloadProgress", state="completed")
    assert (tmp_path / "game_graph.pdf").read_bytes() == found.pictures()["game_graph"].pdf()


def test_a_plot_can_be_saved_by_itself(tab, show, found):
    show(found.page().html())
    tab.each("details", "e.open = true")
    tab.run("addEventListener('click', (event) => event.preventDefault())")
    tab.click(".save")
    saved = ElementTree.fromstring(unquote(tab.each(".save", "e.href")[0].partition(",")[2]))
    assert saved.tag == "{http://www.w3.org/2000/svg}svg"
    assert {mark.get("fill") for mark in saved} >= {"#0072b2", "#f08a24"}
