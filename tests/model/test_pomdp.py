import pickle
from fractions import Fraction

import numpy as np
import pytest

from agentlab import POMDP, History, InputError, LearningProcess

STAY = [[[1, 0]], [[0, 1]]]


@pytest.mark.parametrize(
    ("transitions", "arguments", "cause"),
    [
        ([[1, 0], [0, 1]], {}, r"shape \(any, any, any\), not \(2, 2\)"),
        ([[[1, 0]]], {}, r"axes \(s, a, s'\)"),
        ([[[1, 0]], [[1]]], {}, "rectangular"),
        ([[["1"]]], {}, "real numbers"),
        (np.ones((0, 1, 0)), {}, "empty"),
        ([[[1, 0]], [[0.5, 0.4]]], {}, r"transitions\[1, 0\] sums to 0.9"),
        ([[[1, 0]], [[-0.5, 1.5]]], {}, r"transitions\[1, 0, 0\] is -0.5"),
        (STAY, {"start": [1, 1]}, "start sums to 2"),
        (STAY, {"rewards": [[0], [np.nan]]}, r"rewards\[1, 0\] is nan"),
        (STAY, {"horizon": 1.5}, "whole number"),
        (STAY, {"states": "aa"}, "2 different names"),
        (STAY, {"states": "aab"}, r"names, not \('a', 'a', 'b'\)"),
        (STAY, {"states": 2}, "list of names"),
        (STAY, {"states": [[0], [1]]}, "list of names"),
        (STAY, {"terminal": 1}, "list of names"),
        (STAY, {"terminal": "end"}, "'end' is not one of"),
        (STAY, {"rewards": [[0], [10**400]]}, "real numbers"),
        (STAY, {"rewards": [[0], [None]]}, "real numbers"),
        (STAY, {"terminal": [2]}, "not one of the states"),
        (STAY, {"terminal": [1]}, "cannot start"),
        (STAY, {"terminal": [1], "rewards": [[0], [1]]}, "pay nothing"),
        (STAY, {"terminal": [1], "start": [1, 0], "emissions": [[1], [1]]}, "has ended"),
    ],
)
def test_bad_input(transitions, arguments, cause):
    with pytest.raises(InputError, match=cause):
        POMDP(transitions, **arguments)


def test_fractions_and_remainders_are_probabilities():
    mdp = POMDP([[[0.9, 0.1, 1 - 0.9 - 0.1]]] * 3, [Fraction(1, 4), Fraction(3, 4), 0])
    assert (mdp.transitions[0, 0].tolist(), mdp.start.tolist()) == ([0.9, 0.1, 0], [0.25, 0.75, 0])


def test_a_history_is_a_value():
    assert History(["o", "p"], ["a"]) in {History(("o",)).then("a", "p")}
    with pytest.raises(InputError, match="one more observation"):
        History(("o", "p"))


def test_it_owns_its_arrays_and_pickles():
    table = np.array(STAY, dtype=float)
    mdp = POMDP(table)
    table[:] = 0
    assert pickle.loads(pickle.dumps(mdp)).transitions.tolist() == STAY
    assert not mdp.transitions.flags.writeable


def test_reachable_keeps_names_and_rewards():
    table = np.eye(3)[[[2], [0], [2]]]
    mdp = POMDP(table, [1, 0, 0], rewards=[[5], [6], [0]], states="abc", terminal="c").reachable()
    assert (mdp.states, mdp.observations, mdp.terminal) == (("a", "c"), ("a", "c"), ("c",))
    assert mdp.rewards[:, 0, 1].tolist() == [5, 0]


def process(belief, worth=4):
    return LearningProcess({"x": lambda _: 0, "y": lambda _: worth}, lambda _: belief)


@pytest.mark.parametrize("belief", ["y", {"y": 1}, [0, 1], (0, 1), np.array([0, 1]), np.array("y")])
def test_every_form_of_belief(belief):
    assert process(belief).payment(History(("o",))) == 4


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (process("z"), "names 'z'"),
        (process(None), "names None"),
        (process({"x": 0.5}), "sums to 0.5"),
        (process({"x", "y"}), "real numbers"),
        (process([1]), "shape"),
        (process("x", np.inf), "not a finite"),
    ],
)
def test_a_bad_belief_or_reward_names_its_history(wrong, cause):
    with pytest.raises(InputError, match=rf"after \[o\] a \[p\].*{cause}"):
        wrong.payment(History(("o",)).then("a", "p"))
