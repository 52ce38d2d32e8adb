"""The figures say what their tables hold, and notice a wrong graph."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from agentlab.experiments import actor_mediation, mouse_policy, paper_algorithms
from agentlab.experiments import graph_tables as graphs

from agentlab.report.figures import plot
from agentlab.report.tables import read_csv, write_csv


@pytest.fixture(scope="module")
def mouse():
    return paper_algorithms.run(True)


def test_a_graph_survives_its_table():
    graph = replace(graphs.true_graph("reacting_overseer"), undecided=(("D", "A"),))
    assert ("D", "A") in graph.mechanism_edges
    write_csv(pd.DataFrame(graphs.graph_rows(graph, "panel", "truth")), Path("graph.csv"))
    assert graphs.graph_of(read_csv(Path("graph.csv")), "panel", "truth") == graph


def test_the_mouse_is_found(mouse):
    assert paper_algorithms.value(mouse).endswith(
        "equals the true one: agent (D; U). Algorithms 2 and 3 invert each other on it."
    )


@pytest.mark.parametrize("kind", ["object_edges", "mechanism_edges", "terminal_edges"])
def test_a_lost_edge_is_reported(mouse, kind):
    lost = mouse[(mouse["origin"] == "discovered") & (mouse["kind"] == kind)].index[0]
    assert "differs from the true one" in paper_algorithms.value(mouse.drop(lost))
    assert "do not invert" in paper_algorithms.value(mouse.drop(lost))


def test_a_gallery_marks_a_graph_with_an_undecided_edge(mouse):
    other = mouse.assign(panel="other")
    doubt = other.iloc[[0]].assign(kind="undecided", source="D", target="X")
    table = pd.concat([mouse, other, doubt])
    assert graphs.agreement(table).endswith(
        "1 of 2 graphs equal the true ones. These differ: other."
    )
    with plot((7, 4)) as canvas:
        graphs.draw_gallery(table, canvas, columns=3)
    assert ["not as expected" in text.get_text() for text in canvas.texts] == [False, True]


def test_the_mouse_gains_what_the_formula_says():
    table = mouse_policy.run(True)
    gain = (1 - 2 * table["iciness"]) * (2 * table["cheese_right"] - 1)
    assert list(table["gain"]) == pytest.approx(list(gain))
    assert "16 of 16" in mouse_policy.value(table)
    assert "0 of 16" in mouse_policy.value(table.assign(right=1 - table["right"]))


def test_the_actor_turns_round_only_while_the_critic_is_free():
    right = actor_mediation.run(True).groupby(["critic", "slip"])["right"].mean()
    assert (right["free", 0], right["free", 1]) == (1, 0)
    assert set(right["held fixed"]) == {1}
