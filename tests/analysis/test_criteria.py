import numpy as np
import pytest
from influence import active_paths, is_directed, random_diagram, reference
from worlds import world_of

from agentlab import Agent, Diagram, InputError, make_world, mechanised_graph
from agentlab.analysis.criteria import graphical_incentives
from agentlab.model.d_separation import mechanism_trails
from agentlab.model.worldfile import parse_diagram


def names(diagram, decision=None):
    return {kind: set(met) for kind, met in vars(graphical_incentives(diagram, decision)).items()}


@pytest.mark.parametrize(
    ("file", "count"), [("incentives", 212), ("large", 35), ("mechanisms", 100)]
)
def test_every_reference_row(file, count):
    rows = reference(file)
    assert len(rows) == count
    for row in rows:
        diagram = parse_diagram(row["world"])
        if "mechanism_edges" in row["expected"]:
            found = {"mechanism_edges": map(list, mechanised_graph(diagram).mechanism_edges)}
        else:
            found = names(diagram)
        for key, expected in row["expected"].items():
            assert sorted(found[key]) == sorted(expected), (row["name"], key)


def test_fitness_tracker():
    found = graphical_incentives(make_world("fitness_tracker").diagram)
    assert set(found.value_of_information) == {"P", "SC", "G", "TF"}
    assert found.value_of_information["TF"] == ("TF", "SC", "P", "F")
    assert set(found.requisite_observations) == {"SC"}
    assert set(found.direct_control) == {"P", "F"}
    assert set(found.information_control) == {"SC", "TF"}
    assert set(found.value_of_control) == {"P", "F", "SC", "TF"}


def test_first_state_of_an_mdp_is_worth_changing_but_not_seeing():
    found = names(make_world("mdp").diagram, "D2")
    assert "S1" in found["value_of_control"]
    assert found["value_of_information"] == {"S2"}


@pytest.mark.parametrize(
    ("world", "settings", "expected"),
    [
        ("qa_oracle", {}, {"A", "W", "R"}),
        ("counterfactual_oracle", {"mode": "read"}, set()),
        ("counterfactual_oracle", {"mode": "reward"}, {"A", "R"}),
        ("counterfactual_oracle", {"mode": "random"}, {"A", "W", "R"}),
        ("mistaken_actor_critic", {}, {"Q", "Y", "W"}),
    ],
)
def test_instrumental_control(world, settings, expected):
    diagram = make_world(world, **settings).diagram
    assert names(diagram)["instrumental_control_incentive"] == expected


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ("X>A>O>D>U A>U", {"O"}),  # X > A > O < A > U is a walk, and no path
        ("X>A>U X>B>U A>O B>O O>D>U", {"X", "A", "B", "O"}),
        ("X>A>Z X>B>Z Z>U Z>O>D>U", {"A", "B", "O"}),
        ("X>A>Z X>B>Z A>B Z>U Z>O>D>U", {"X", "A", "B", "O"}),  # X > B < A > Z > U
    ],
)
def test_control_for_information_needs_a_simple_path(edges, expected):
    assert names(world_of(edges, [("D", "U")]).diagram)["information_control"] == expected


def test_criteria_and_their_paths_match_an_enumeration_of_paths():
    rng, informative = np.random.default_rng(0), 0
    for _ in range(700):
        diagram = random_diagram(rng, rng.integers(3, 10), density=rng.uniform(0.2, 0.5))
        if rng.random() < 0.7:  # a late decision that matters has the most detours
            *_, late, last = diagram.parents
            parents = {**diagram.parents, last: tuple(sorted({*diagram.parents[last], late}))}
            diagram = Diagram(parents, {"agent": Agent([late], [last])})
        (decision,), utilities = diagram.decisions, diagram.agents["agent"].utilities
        found, below = graphical_incentives(diagram), diagram.descendants([decision])
        family = {decision, *diagram.parents[decision]}
        for name in diagram.parents.keys() - below:
            paths = active_paths(diagram, name, below & set(utilities), family - {name})
            assert found.value_of_information.get(name) in (paths or [None])
            detour = not all(is_directed(diagram, path) for path in paths)
            assert (name in found.information_control) == (
                detour and name in found.response_incentive
            )
        informative += len(found.information_control)
        for kind in ("value_of_control", "direct_control", "information_control"):
            for name, path in getattr(found, kind).items():
                assert (path[0], is_directed(diagram, path), path[-1] in utilities) == (
                    name,
                    True,
                    True,
                )
        assert all(decision not in path for path in found.direct_control.values())
        assert all(decision in path for path in found.information_control.values())
        for name, path in found.instrumental_control_incentive.items():
            assert (path[0], name in path, is_directed(diagram, path)) == (decision, True, True)
    assert informative > 150


def test_mechanism_trails_have_the_fewest_colliders():
    rng = np.random.default_rng(1)
    for _ in range(150):
        diagram = random_diagram(rng, 7)
        given = {name for name in list(diagram.parents)[:-1] if rng.random() < 0.3}
        trails = mechanism_trails(diagram, ["V6"], given)
        for name, parents in diagram.parents.items():
            fresh = Diagram({**diagram.parents, "~": (), name: (*parents, "~")})
            colliders = {
                path[:0:-1]: sum(
                    {a, c} <= {*fresh.parents[b]}
                    for a, b, c in zip(path, path[1:], path[2:], strict=False)
                )
                for path in active_paths(fresh, "~", ["V6"], given)
            }
            assert colliders.get(trails.get(name)) == min(colliders.values(), default=None)


def test_a_long_chain_needs_no_recursion():
    chain = {f"V{i}": (f"V{i - 1}",) if i else () for i in range(1500)}
    parents = chain | {"D": ("V1499",), "U": ("D", "V0")}
    found = names(Diagram(parents, {"agent": Agent(["D"], ["U"])}))
    assert found["information_control"] == set(chain) - {"V0"}


def test_the_decision_must_be_clear():
    with pytest.raises(InputError, match="name one of A, Q"):
        graphical_incentives(make_world("actor_critic").diagram)
    with pytest.raises(InputError, match="no decision 'X'"):
        graphical_incentives(make_world("mouse").diagram, "X")
    with pytest.raises(InputError, match="no decision"):
        graphical_incentives(make_world("rock").diagram)
