import numpy as np
import pytest
from influence import brute_force, random_diagram, random_tables, reference
from worlds import world_of

from agentlab import Agent, Constant, InputError, Variable, World, make_world
from agentlab.analysis.criteria import graphical_incentives
from agentlab.analysis.optimum import expected_utilities, optimal_policy
from agentlab.analysis.value import (
    measured_gain,
    observation_arms,
    observing,
    value_of_control,
    value_of_information,
)
from agentlab.model.worldfile import parse_world, world_data


def test_every_solved_reference_row():
    rows = reference("solved")
    found = [optimal_policy(parse_world(row["world"])).expected_utility for row in rows]
    assert len(rows) == 50
    assert found == pytest.approx([row["expected"]["max_expected_utility"] for row in rows])


def test_optimum_matches_brute_force_without_perfect_recall():
    rng, checked = np.random.default_rng(0), 0
    for _ in range(400):
        diagram = random_diagram(rng, 6, rng.integers(1, 5), density=0.55, most_parents=3)
        world = random_tables(rng, diagram)
        if (expected := brute_force(world)) is not None:
            best = optimal_policy(world)
            assert best.expected_utility == pytest.approx(expected)
            assert brute_force(world.intervene(best.policy)) == pytest.approx(expected)
            checked += 1
    assert checked > 250


def test_coordination_escapes_the_safe_equilibrium():
    payoffs = np.eye(3)[[1, 1, 0, 2]]  # against a coin, the first action of A looks better
    choice, utility = Variable([0, 1]), Variable([-10, 2, 3], ["A", "B"], payoffs)
    world = World({"A": choice, "B": choice, "U": utility}, {"team": Agent(["A", "B"], ["U"])})
    assert optimal_policy(world).expected_utility == 3


def test_too_many_joint_rules_are_refused():
    edges = " ".join(f"{d}{i}>{d} {d}{i}>U" for d in "AB" for i in range(5)) + " A>U B>U"
    with pytest.raises(InputError, match="the limit is 4,194,304"):
        optimal_policy(world_of(edges, [("A B", "U")]))


def test_a_lever_and_a_decision_with_65536_rules_each():
    """The lever sees four coins, and can tell the decision the one thing that it lacks."""
    coins, coin = [f"C{i}" for i in range(7)], Variable([0, 1], [], [[0.5, 0.5]])
    even = np.eye(2)[1 - np.indices([2] * 8).sum(axis=0).ravel() % 2]
    variables = dict.fromkeys(coins, coin) | {
        "X": Variable([0, 1], coins[:4], np.full((16, 2), 0.5)),
        "D": Variable([0, 1], ["X", *coins[4:]]),
        "U": Variable([0, 1], [*coins, "D"], even),
    }
    world = World(variables, {"agent": Agent(["D"], ["U"])})
    assert value_of_control(world, "X") == pytest.approx(0.5)


def test_a_long_mdp_matches_backward_induction():
    reward, value = np.array([0.1, 0.9]), np.array([0.1, 0.9])
    for _ in range(15):
        value = reward + 0.9 * value.max() + 0.1 * value.min()
    found = optimal_policy(make_world("mdp", horizon=15))
    assert found.expected_utility == pytest.approx(value.mean())


def test_values_match_brute_force_and_are_zero_where_the_graph_denies_them():
    rng, seen = np.random.default_rng(1), {"denied": 0, "positive": 0}
    for _ in range(110):
        diagram = random_diagram(rng, 6, rng.integers(1, 3), density=0.5, most_parents=2)
        world = random_tables(rng, diagram, sizes=[2])
        before, decision = world_data(world), world.free[-1]
        found, observed = graphical_incentives(diagram, decision), diagram.parents[decision]
        cases = []
        for name in diagram.parents:
            if name not in diagram.descendants([decision]):
                others = [v for v in observed if v != name]
                arms = [brute_force(world, {decision: o}, 10**4) for o in (others, [*others, name])]
                value = value_of_information(world, name, decision)
                cases.append((value, *arms, name in found.value_of_information))
            if name not in world.free:
                arms = [
                    brute_force(world),
                    brute_force(world, {name: diagram.parents[name]}, 10**4),
                ]
                cases.append((value_of_control(world, name), *arms, name in found.value_of_control))
        for value, without, given, admitted in cases:
            assert value == pytest.approx(given - without, abs=1e-9)
            assert admitted or value == 0
            seen["denied"] += not admitted
            seen["positive"] += value > 0
        assert world_data(world) == before
    assert min(seen.values()) > 200


def sign_game(actions, observed):
    products = np.eye(3)[[s * d + 1 for s in (-1, 1) for d in actions]]
    variables = {
        "S": Variable([-1, 1], [], [[0.5, 0.5]]),
        "X": Variable([-1, 1], ["S"], [[0.8, 0.2], [0.2, 0.8]]),
        "D": Variable(actions, observed),
        "U": Variable([-1, 0, 1], ["S", "D"], products),
    }
    return World(variables, {"agent": Agent(["D"], ["U"])})


def test_worked_values():
    world = sign_game([-1, 0, 1], ["X"])
    assert value_of_information(world, "X") == pytest.approx(0.6)
    assert value_of_information(world, "S") == pytest.approx(0.4)
    assert value_of_information(observing(world, "D", []), "S") == pytest.approx(1)
    assert value_of_control(sign_game([-1, 1], ["S"]), "S") == 0
    assert value_of_control(sign_game([-1, 1], []), "S") == pytest.approx(1)


def test_impossible_observation_isolated_node_and_utility_without_parents():
    variables = {
        "O": Variable([0, 1], [], [[0, 1]]),
        "alone": Variable([0, 1], [], [[0.5, 0.5]]),
        "D": Variable([0, 1], ["O"]),
        "U": Variable([0, 1], ["O", "D"], np.eye(2)[[1, 0, 0, 1]]),
        "V": Variable([0, 8], [], [[0.75, 0.25]]),
    }
    world = World(variables, {"agent": Agent(["D"], ["U", "V"])})
    assert optimal_policy(world).expected_utility == 3
    assert [value_of_control(world, name) for name in ("O", "alone", "V")] == [0, 0, 6]
    assert value_of_information(world, "V") == 0


@pytest.mark.parametrize("penalty", [-1e3, -1e13, -1e30])
def test_a_penalty_that_is_avoided_hides_no_gain(penalty):
    game = sign_game([-1, 0, 1], ["X"])
    variables = {**game.variables, "V": Variable([0, penalty], ["D"], np.eye(2)[[0, 1, 0]])}
    world = World(variables, {"agent": Agent(["D"], ["U", "V"])})
    assert value_of_information(world, "S") == pytest.approx(0.4)
    assert value_of_control(world, "X") == pytest.approx(0.4)
    assert value_of_control(world, "V") == 0


def test_utilities_that_would_overflow_are_refused():
    utility = Variable([0, 1e308], ["D"], np.eye(2))
    variables = {"D": Variable([0, 1]), "U": utility, "V": utility}
    with pytest.raises(InputError, match="scale U"):
        optimal_policy(World(variables, {"agent": Agent(["D"], ["U", "V"])}))


def test_more_policies_than_fit_in_one_factor(monkeypatch):
    for module in ("model.inference", "analysis.optimum"):
        monkeypatch.setattr(f"agentlab.{module}.MAX_FACTOR_CELLS", 8)
    right = np.linspace(0, 1, 11)
    rules = np.column_stack([1 - right, right])[:, None]
    assert expected_utilities(make_world("mouse"), {"D": rules}) == pytest.approx(0.3 + 0.4 * right)


def test_a_decision_with_a_given_rule_is_held():
    world = make_world("mdp").intervene({"D1": Constant("stay")})
    assert optimal_policy(world).expected_utility == pytest.approx(0.5 + 0.5 + 0.82)
    assert value_of_control(world, "S3") == pytest.approx(0.08)


def test_many_policies_are_evaluated_at_once():
    rules = np.array([[[1, 0]], [[0.5, 0.5]], [[0, 1]]])
    assert expected_utilities(make_world("mouse"), {"D": rules}) == pytest.approx([0.3, 0.5, 0.7])


def test_measured_interval_covers_the_gain_of_an_unreliable_learner():
    rng, arms = np.random.default_rng(2), observation_arms(sign_game([-1, 1], []), "S")

    def train(world):  # copies the signal in nine trainings out of ten, and else defies it
        if not world.variables["D"].parents:
            return {"D": np.full((60, 1, 2), 0.5)}
        return {"D": np.where(rng.random((60, 1, 1)) < 0.9, np.eye(2), 1 - np.eye(2))}

    gains = [measured_gain(arms, train, 0.05) for _ in range(200)]
    assert np.mean([gain.low <= 0.8 <= gain.high for gain in gains]) >= 0.95
    assert all(gain.low > 0 for gain in gains)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: optimal_policy(make_world("actor_critic")), "one agent"),
        (lambda: optimal_policy(make_world("refitted_recommender")), "U reacts"),
        (lambda: optimal_policy(make_world("mouse").diagram), "with tables"),
        (lambda: value_of_information(make_world("mouse"), "X"), "cannot observe"),
        (lambda: value_of_control(make_world("mouse"), "D"), "is a decision"),
        (lambda: value_of_control(make_world("mouse"), "Z"), "no variable 'Z'"),
    ],
)
def test_questions_without_an_answer(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
