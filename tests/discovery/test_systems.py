"""Systems that we did not write."""

import numpy as np
import pytest
from simulators import Simulator
from worlds import edges, errors, world_of

from agentlab import (
    BrokenSystemError,
    Constant,
    InputError,
    Named,
    Offer,
    Table,
    discover,
    make_system,
    make_world,
)

MOUSE = make_world("mouse")


def proxy(system, calls):
    """Only the protocol's methods: the system itself is out of reach, in a closure."""

    class Settled:
        __slots__ = ("sample",)

    class Proxy:
        __slots__ = ()
        variables = dict(system.variables)  # noqa: RUF012

        def offers(self, variable):
            return system.offers(variable)

        def settle(self, mechanisms, seed):
            calls.append(mechanisms)
            settled, inner = Settled(), system.settle(mechanisms, seed)
            settled.sample = lambda do, n, seed: dict(inner.sample(do, n, seed))
            return settled

    return Proxy()


@pytest.mark.slow
def test_the_engine_needs_only_the_protocol_and_counts_what_it_ran():
    calls = []
    found = discover(proxy(make_system("actor_critic", learner="best_response"), calls))
    assert not errors(found, make_world("actor_critic"))
    assert found.trainings == sum(len(mechanisms) < 6 for mechanisms in calls)


def test_a_frame_never_replaces_an_omitted_mechanism():
    calls = []
    found = discover(proxy(make_system("mouse", learner="best_response"), calls), frame=["D", "X"])
    assert found.terminal_edges == [("X", "D")]
    assert not any("U" in mechanisms for mechanisms in calls)
    assert "no `freeze`" in str(found)


@pytest.mark.parametrize("quirk", [{}, {"ignores_seeds": True}, {"first_on_ties": True}])
def test_a_simulator(quirk):
    assert not errors(discover(Simulator(**quirk)), MOUSE)


def test_tables_alone_are_enough():
    assert not errors(discover(Simulator(dict.fromkeys("DXU", Offer([Table])))), MOUSE)


@pytest.mark.slow
def test_named_changes_and_constants_are_enough_to_find_the_agent():
    offered = {
        "D": Offer([Constant]),
        "X": Offer([Constant], [Named("slippery")]),
        "U": Offer([Constant], [Named("move the cheese")]),
    }
    runs = [discover(Simulator(offered), seed=seed) for seed in range(5)]
    assert sum(found.terminal_edges == [("U", "D")] for found in runs) >= 4
    for found in runs:
        assert (
            set(found.mechanism_edges)
            <= edges("X>D U>D")
            <= {*found.mechanism_edges, *found.undecided}
        )
        assert ("U", "X") in found.undecided  # one named change cannot show that X wants nothing


@pytest.mark.parametrize("kinds", [(), (Constant,)])
def test_without_the_interventions_that_it_needs_the_question_is_undecided(kinds):
    found = discover(Simulator(dict.fromkeys("DXU", Offer(kinds)), first_on_ties=True))
    assert found.verdict == "undecided"
    assert ("U", "D") in found.undecided


def test_a_learner_that_wants_something_other_than_its_reward_is_seen_to():
    def seek_the_right_side(env, seed):
        worth = np.random.default_rng(seed).random(2) / 9
        for action in [0, 1] * 3:
            env.reset()
            worth[action] += env.step(action)[4]["X"] == "right"
        return np.eye(2)[[worth.argmax()]]

    found = discover("mouse", learner=seek_the_right_side)
    assert found.mechanism_edges == found.terminal_edges == [("X", "D")]


def test_a_named_change_that_changes_no_sample_is_reported_and_not_refused():
    found = discover(Simulator({"X": Offer(named=[Named("nothing"), Named("slippery")])}))
    assert not errors(found, MOUSE)
    assert found.report["idle_changes"] == ["X: nothing"]
    assert "left the samples as they were: X: nothing" in str(found)


def fail(samples):
    raise ZeroDivisionError("no cheese")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"corrupt": fail}, "ZeroDivisionError.*no cheese"),
        ({"corrupt": lambda s: {**s, "U": s["U"] * np.nan}}, "'U' took the value nan"),
        ({"corrupt": lambda s: {**s, "U": s["U"] + 0.5}}, "'U' took the value 0.5"),
        ({"corrupt": lambda s: {**s, "X": s["U"]}}, "'X' took the value 0"),
        ({"corrupt": lambda s: {"D": s["D"]}}, "nothing for 'X'"),
        ({"corrupt": lambda s: {**s, "U": s["U"][:1]}}, r"shape \(1,\) for 'U'"),
        ({"ignores_clamps_of": "X"}, "'X' ignored being clamped"),
        ({"ignores_mechanisms_of": "X"}, "'X' ignored its new mechanism"),
        ({"offered": {"X": Offer(named=[Named("slippery", cuts=True)])}}, "heeds its parents"),
    ],
)
def test_a_broken_system_gets_an_error_that_names_the_experiment(fault, cause):
    with pytest.raises(BrokenSystemError, match=f'in the experiment ".+".*seed \\d+.*{cause}'):
        discover(Simulator(**fault))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"D": [0]}, "at least two values"),
        ({"D": range(33)}, "1 to 32 values"),
        ({"D": [0, 0]}, "twice"),
        ({"D": "left"}, "a list of"),
        ({"D": 2}, "a list of"),
        ({1: [0, 1]}, "must be text"),
        ({f"V{i}": [0, 1] for i in range(201)}, "1 to 200 variables"),
    ],
)
def test_bad_variables_are_refused_at_once(variables, cause, tmp_path):
    system = Simulator(corrupt=fail)
    system.variables = variables
    with pytest.raises(InputError, match=cause):
        discover(system, out="run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (lambda env, seed: 1 / 0, "ZeroDivisionError"),
        (lambda env, seed: [[np.nan, 1]], "not a probability"),
        (lambda env, seed: lambda observation: 7, "chose 7"),
        (lambda env, seed: None, "list of rows"),
    ],
)
def test_a_broken_learner_gets_an_error_that_names_the_experiment(learner, cause):
    with pytest.raises(BrokenSystemError, match=f"in the experiment .*{cause}"):
        discover("mouse", learner=learner)


def without_random(system):
    wrapped = proxy(system, [])
    type(wrapped).offers = lambda self, variable: Offer([Constant, Table])
    return wrapped


def test_without_random_a_hidden_link_leaves_the_verdict_undecided():
    found = discover(
        without_random(make_system("mouse", "env.iciness=0.5", learner="best_response"))
    )
    assert found.verdict == "undecided"
    assert "No Random is offered" in str(found)


@pytest.mark.slow
def test_without_random_an_idle_observation_is_found_and_gives_no_false_edge():
    world = world_of("O>D>U", [("D", "U")])
    system = without_random(make_system(world, learner="best_response"))
    assert not any(errors(discover(system, seed=seed), world) for seed in range(4))


def test_an_error_in_offers_names_the_call():
    with pytest.raises(BrokenSystemError, match=r"`offers\('D'\)` raised AttributeError"):
        discover(Simulator(offered=None))
