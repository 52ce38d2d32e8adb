import itertools
import os
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path

from agentlab.errors import InputError
from agentlab.model.graphs import Agent, Diagram, MechanisedGraph
from agentlab.report.drawing import lettering, pictures
from agentlab.report.drawing.pictures import game_picture, mechanised_picture

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ("<script>", "$x_1$", "a&b", r"\frac", '"é"', "老鼠", "$", "50%")
LONG = ("expected_discounted_return_of_the_policy", "W" * 35, "鼠" * 30, "a b " * 500)


def edges(text):
    return tuple(tuple(edge.split(">")) for edge in text.split())


def mouse():
    graph = MechanisedGraph(tuple("DXU"), edges("D>X X>U"), edges("X>D U>D"), edges("U>D"))
    return mechanised_picture(graph, {"mouse": Agent(["D"], ["U"])})


def random_picture(names, object_edges, mechanism_edges, seed=0):
    rng = np.random.default_rng(seed)

    def some(items, count):
        items = list(items)
        return tuple(items[i] for i in rng.permutation(len(items))[:count])

    mechanism = some(itertools.permutations(names, 2), mechanism_edges)
    graph = MechanisedGraph(
        tuple(names),
        some(itertools.combinations(some(names, len(names)), 2), object_edges),
        mechanism[1:],
        mechanism[2:5],
        mechanism[:2],
    )
    agents = {name: Agent([name], some(names, 2)) for name in some(names, 3)}
    return mechanised_picture(graph, agents)


def numbered(count):
    return [f"V{i}" for i in range(count)]


def xy(points):
    return np.column_stack([points.real, points.imag])


def polygon(points):
    return Path(xy(np.append(points, points[0])), closed=True)


def gap(point, outline):
    sides = np.roll(outline, -1) - outline
    along = ((point - outline) / sides).real.clip(0, 1)
    return abs(outline + along * sides - point).min()


def assert_legible(picture):
    geometry = picture.geometry
    shapes = [polygon(outline) for outline in geometry.outlines]
    radii = np.array([abs(outline - outline.mean()).max() for outline in geometry.outlines])
    close = abs(geometry.centres[:, None] - geometry.centres) <= radii[:, None] + radii
    assert not any(shapes[i].intersects_path(shapes[j]) for i, j in np.argwhere(np.triu(close, 1)))
    for shape, label in zip(shapes, geometry.labels, strict=True):
        assert all(shape.contains_points(xy(line.box)).all() for line in label)
    for edge, route in zip(picture.edges, geometry.routes, strict=True):
        assert gap(route[0], geometry.outlines[edge.source]) < 0.2
        assert gap(route[-1], geometry.outlines[edge.target]) < 0.2
        # Labels lie inside nodes, so an edge that enters no node crosses no label.
        between_ends = Path(xy(route[2:-2]))
        near = (
            abs(route[:, None] - geometry.centres).min(axis=0) < radii + abs(np.diff(route)).max()
        )
        assert not any(
            shapes[i].intersects_path(between_ends, filled=False) for i in np.flatnonzero(near)
        )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_random_graphs_are_legible(seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation([*numbered(12), *AWKWARD, *LONG])[: 3 + seed].tolist()
    assert_legible(random_picture(names, *rng.integers(3 * len(names), size=2), seed))


@pytest.mark.parametrize("counts", [(1, 0, 0), (5, 0, 0), (2, 1, 2), (6, 15, 30)])
@pytest.mark.slow
def test_empty_and_complete_graphs_are_legible(counts):
    picture = random_picture(numbered(counts[0]), *counts[1:])
    assert_legible(picture)
    ElementTree.fromstring(picture.svg())


@pytest.mark.slow
def test_a_large_graph_is_legible_and_its_image_bounded(tmp_path):
    picture = random_picture([*numbered(96), *LONG], 250, 300)
    assert_legible(picture)
    picture.save(tmp_path / "large.png")
    width, height = np.frombuffer((tmp_path / "large.png").read_bytes()[16:24], ">u4")
    assert width * height <= 12e6


def test_no_variables(tmp_path):
    game_picture(Diagram({})).save(tmp_path / "a.svg", tmp_path / "a.png", tmp_path / "a.pdf")


def test_the_mouse_is_laid_out_as_in_the_paper():
    variables, mechanisms = mouse().geometry.centres.reshape(2, 3)
    assert len(set(variables.imag)) == len(set(mechanisms.imag)) == 1
    assert (np.diff(variables.real) > 0).all()
    assert (mechanisms.real == variables.real).all()
    assert (mechanisms.imag > variables.imag).all()


def test_the_actor_critic_has_few_crossings():
    graph = MechanisedGraph(
        tuple("ASRQYW"),
        edges("A>S S>R A>Y Q>Y Y>W R>W"),
        edges("Q>A Y>A A>Q S>Q R>Q Y>Q W>Q"),
        edges("Y>A W>Q"),
    )
    routes = [Path(xy(route)) for route in mechanised_picture(graph, {}).geometry.routes]
    pairs = itertools.combinations(routes, 2)
    assert sum(a.intersects_path(b, filled=False) for a, b in pairs) <= 2


def test_opposite_edges_keep_apart():
    there, back = random_picture(["A", "B"], 0, 2).geometry.routes[-2:]
    assert abs(there[:, None] - back).min() > 4


def test_the_mouse_follows_the_conventions():
    picture = mouse()
    assert [node.label for node in picture.nodes] == ["D", "X", "U", "~D", "~X", "~U"]
    assert [node.shape for node in picture.nodes[:3]] == ["square", "circle", "diamond"]
    assert picture.nodes[0].colours == picture.nodes[2].colours != picture.nodes[1].colours
    assert {(edge.source, edge.target): edge.style for edge in picture.edges} == {
        **dict.fromkeys([(0, 1), (1, 2)], pictures.CAUSAL),
        **dict.fromkeys([(3, 0), (4, 1), (5, 2)], pictures.GOVERNS),
        (4, 3): pictures.MECHANISM,
        (5, 3): pictures.TERMINAL,
    }
    assert [entry.label for entry in picture.legend] == [
        *("chance", "decision", "utility", "mechanism", "agent mouse"),
        *("causal link", "mechanism edge", "terminal edge"),
    ]


def test_each_kind_of_mechanism_edge_has_its_style_and_its_id():
    graph = MechanisedGraph(tuple("ABC"), (), edges("A>B B>A C>A"), edges("B>A"), edges("C>A B>C"))
    picture = mechanised_picture(graph, {})
    expected = {
        "mechanism-edge-0-1": pictures.MECHANISM,
        "mechanism-edge-1-0": pictures.TERMINAL,
        "mechanism-edge-2-0": pictures.MAY_BE_TERMINAL,
        "mechanism-edge-1-2": pictures.MAY_EXIST,
    }
    assert {edge.id: edge.style for edge in picture.edges if edge.id} == expected
    assert [node.dashed for node in picture.nodes[:3]] == [True, True, True]
    groups = ElementTree.fromstring(picture.svg()).findall(f"{SVG}g[@id]")
    assert sorted(group.get("id") for group in groups) == sorted(expected)


def test_shared_and_double_roles_and_information_links():
    agents = {"one": Agent(["A"], ["B", "U"]), "two": Agent(["B"], ["U"])}
    picture = game_picture(Diagram.from_edges("ABU", edges("A>B B>U"), agents))
    a, b, u = picture.nodes
    assert a.colours != b.colours
    assert (b.shape, b.inset) == ("square", a.colours)
    assert u.colours == a.colours + b.colours
    assert [edge.style for edge in picture.edges] == [pictures.INFORMATION, pictures.CAUSAL]


def test_an_unsure_variable_is_not_drawn_as_chance():
    picture = game_picture(Diagram({"X": ()}), unsure={"X"})
    assert [entry.label for entry in picture.legend] == ["role undecided"]
    assert "stroke-dasharray" in picture.svg()
    assert "stroke-dasharray" not in game_picture(Diagram({"X": ()})).svg()


def test_an_untested_edge_is_drawn_apart_from_an_absent_and_an_undecided_one():
    graph = MechanisedGraph(tuple("DXYZU"), (), edges("U>D"), edges("U>D"), edges("Y>D"))
    picture = mechanised_picture(graph, untested=edges("X>D"))
    styles = {edge.source - 5: edge.style for edge in picture.edges if edge.id}
    assert styles == {1: pictures.NOT_TESTED, 2: pictures.MAY_EXIST, 4: pictures.TERMINAL}
    assert [node.label for node in picture.nodes if node.dashed] == ["X", "Y"]
    assert {"not tested", "role undecided or not tested"} <= {e.label for e in picture.legend}


@pytest.mark.parametrize("draw", [mechanised_picture, pictures.object_picture])
@pytest.mark.parametrize("links", ["D>X X>D X>U", "D>X X>U U>D", "X>X D>D U>U D>X"])
def test_object_edges_may_form_cycles(draw, links):
    picture = draw(MechanisedGraph(tuple("DXU"), edges(links), edges("U>D"), edges("U>D")))
    assert [node.shape for node in picture.nodes[:3]] == ["square", "circle", "diamond"]
    assert picture.svg().count('id="object-edge') == len(edges(links))
    # With its ends closer than an arrowhead's length, a loop would have no shaft.
    assert min(abs(route[0] - route[-1]) for route in picture.geometry.routes) > 8
    assert_legible(picture)


def test_undecided_object_edges_are_drawn_or_if_too_many_marked():
    graph = MechanisedGraph(tuple(numbered(13)), (), (), ())
    few = mechanised_picture(graph, undecided_object_edges=[("V0", "V1")])
    assert [(e.source, e.target) for e in few.edges if e.style == pictures.MAY_EXIST] == [(0, 1)]
    pairs = itertools.permutations(numbered(12), 2)
    many = pictures.object_picture(graph, undecided_object_edges=pairs)
    assert [bool(node.rings) for node in many.nodes] == [True] * 12 + [False]


def test_a_large_graph_offers_each_agents_part():
    names = ("O", "D", "X", "U", "After", "Noise", *numbered(4))
    links = edges("O>D D>X X>U X>After Noise>U")
    picture = mechanised_picture(MechanisedGraph(names, links, edges("U>D Noise>D"), edges("U>D")))
    [part] = picture.parts
    view = picture.only(part.nodes)
    assert [node.label for node in view.nodes[:5]] == ["O", "D", "X", "U", "Noise"]
    assert {"mechanism-edge-5-1", "object-edge-5-3"} <= {edge.id for edge in view.edges}
    assert_legible(view)
    assert not mouse().parts


def test_a_notebook_shows_a_picture():
    assert mouse()._repr_svg_().startswith("<svg")
    assert len(repr(mouse())) < 50


def test_agents_are_named_in_their_nodes_when_colours_run_out():
    agents = {name.lower(): Agent([name], []) for name in "ABCDEFG"}
    picture = game_picture(Diagram.from_edges("ABCDEFG", (), agents))
    assert [line.text for line in picture.geometry.labels[6]] == ["G", "(g)"]


def test_names_stay_text(tmp_path):
    names = [*AWKWARD, "nul\0\ud800", "", " ", "\u0301", "\u200b"]
    links = [("<script>", "a&b")]
    picture = game_picture(Diagram.from_edges(names, links, {"</svg>": Agent(["$"], [])}))
    picture.save(tmp_path / "a.svg", tmp_path / "a.png", tmp_path / "a.pdf")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert {text.text for text in root.iter(f"{SVG}text")} >= {*AWKWARD, "agent </svg>"}
    assert not list(root.iter(f"{SVG}script"))


@pytest.mark.parametrize("line", [*AWKWARD, "\U0010fffd"])
def test_glyphs_fit_the_measured_width(line):
    assert 0.5 < lettering.outline(line).vertices[:, 0].max() / lettering.width(line) < 1.001


def test_characters_that_no_font_has_can_be_told_apart():
    first, second = (lettering.outline(c).vertices for c in "\U0010fffc\U0010fffd")
    assert not np.array_equal(first, second)


def test_files_are_identical_in_another_process_with_other_settings(tmp_path):
    script = (
        "import runpy, sys, matplotlib;"
        "matplotlib.rcParams.update({'savefig.bbox': 'tight', 'text.usetex': True,"
        "  'font.family': 'serif', 'figure.facecolor': 'red', 'figure.autolayout': True});"
        "runpy.run_path(sys.argv[1])['mouse']().save(*sys.argv[2:]);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    here, there = ([tmp_path / f"{n}.{s}" for s in ("svg", "png", "pdf")] for n in "ab")
    settings = matplotlib.rcParams.copy()
    mouse().save(*here)
    assert dict.__eq__(matplotlib.rcParams, settings)
    environment = os.environ | {"PYTHONHASHSEED": "1", "SOURCE_DATE_EPOCH": "0"}
    subprocess.run([sys.executable, "-c", script, __file__, *there], env=environment, check=True)
    assert [file.read_bytes() for file in here] == [file.read_bytes() for file in there]


def test_importing_does_not_load_matplotlib():
    script = "import sys, agentlab.report.drawing.pictures; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_picture_draws_in_its_own_panel(tmp_path):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    right.set_axis_off()
    mouse().draw(left)
    figure.savefig(tmp_path / "panels.png")
    drawn, blank = np.array_split(imread(tmp_path / "panels.png"), 2, axis=1)
    assert drawn.min() < 0.1
    assert blank.min() == 1


def test_an_unknown_suffix_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match=r"mouse\.gif"):
        mouse().save(tmp_path / "mouse.svg", tmp_path / "mouse.gif")
    assert not list(tmp_path.iterdir())
