"""Worlds that are awkward for a planner, and random ones."""

import pytest
from worlds import edges, errors, world_of

from agentlab import discover
from agentlab.random_games import random_game

ZIGZAG = " ".join(f"F{i}>O{i}>D F{i + 1}>O{i}" for i in range(4)) + " F4>U D>U"
SHAPES = {
    "long chain": world_of(">".join(["D", *(f"X{i}" for i in range(14)), "U"]), [("D", "U")]),
    "32 values": world_of("O>D>X>U O>U Z>O", [("D", "U")], dict.fromkeys("ODXUZ", range(32))),
    "four colliders": world_of(ZIGZAG, [("D", "U")]),
    "collider seen from afar": world_of("W>C>M>O>D>U F>C F>U", [("D", "U")]),
    "utilities in any unit": world_of(
        "O>D>U1 D>U2 Y>U2", [("D", "U1 U2")], {"U1": [-1e6, 5], "U2": [1e-3, 2e-3]}
    ),
    "a utility is observed": world_of("D1>U1>D2>U2 D1>U2", [("D1", "U1"), ("D2", "U2")]),
    "a way around a greater utility": world_of(
        "D>U1>U2 D>X>Y>U2", [("D", "U1 U2")], {"U1": [0, 3]}
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_awkward_shapes(shape):
    learner = "best_response" if shape == "32 values" else "ppo"  # which takes seconds there
    assert not errors(discover(SHAPES[shape], learner=learner), SHAPES[shape])


@pytest.mark.parametrize(
    ("values", "terminal"), [({"U2": [0, 3]}, "U1>D U2>D"), ({"U1": [0, 3]}, "U1>D")]
)
def test_a_utility_behind_another_is_terminal_if_it_can_outweigh_it(values, terminal):
    found = discover(world_of("D>U1>U2", [("D", "U1 U2")], values), learner="best_response")
    assert set(found.terminal_edges) == edges(terminal)


@pytest.mark.parametrize(
    ("learner", "extra", "games"),
    [
        ("best_response", None, 8),
        ("ppo", None, 3),
        ("best_response", "imitator", 3),
        ("best_response", "refit", 3),
    ],
)
@pytest.mark.slow
def test_random_games(learner, extra, games):
    drawn = [random_game(seed, extra=extra) for seed in range(games)]
    wrong = [errors(discover(game.world, learner=learner), game.truth) for game in drawn]
    assert sum(map(bool, wrong)) <= 1, wrong
