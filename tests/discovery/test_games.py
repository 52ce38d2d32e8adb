"""Algorithms 2 and 3 undo each other."""

import pytest
from worlds import edges, world_of

from agentlab import Agent, MechanisedGraph, game_graph, mechanised_graph
from agentlab.random_games import random_game


def roles(diagram):
    return set(diagram.edges), set(diagram.agents.values())


@pytest.mark.parametrize("seed", range(5))
def test_round_trips(seed):
    for game in (random_game(100 * seed + i) for i in range(30)):
        assert roles(game_graph(game.truth)) == roles(game.world.diagram)
        back = mechanised_graph(game_graph(game.truth))
        assert set(back.mechanism_edges) == set(game.truth.mechanism_edges)
        assert set(back.terminal_edges) == set(game.truth.terminal_edges)


def test_a_game_graph_forgets_edges_into_what_is_no_decision():
    for seed in range(10):
        game = random_game(seed, extra="refit")
        back = mechanised_graph(game_graph(game.truth))
        assert set(game.truth.mechanism_edges) - set(back.mechanism_edges) == set(game.planted)


def test_agents_are_the_components_of_the_terminal_edges():
    terminal = tuple(sorted(edges("U>A U>B V>B W>C")))
    graph = MechanisedGraph(tuple("ABCUVW"), (), (*terminal, ("C", "A")), terminal)
    assert list(game_graph(graph).agents.values()) == [Agent("AB", "UV"), Agent("C", "W")]


def test_algorithm_three_never_marks_a_utility_behind_another():
    graph = mechanised_graph(world_of("D>U1>U2", [("D", "U1 U2")]).diagram)
    assert (set(graph.mechanism_edges), graph.terminal_edges) == (
        edges("U1>D U2>D"),
        (("U1", "D"),),
    )
