"""The paper's examples. The true graphs are written out here, not computed."""

import pytest
from worlds import edges

from agentlab import Agent, discover

# world: object edges, mechanism edges that are not terminal, terminal edges, agents
TRUTH = {
    "mouse": ("D>X X>U", "X>D", "U>D", [("D", "U")]),
    "actor_critic": (
        "A>S S>R A>Y Q>Y Y>W R>W",
        "Q>A A>Q S>Q R>Q Y>Q",
        "Y>A W>Q",
        [("A", "Y"), ("Q", "W")],
    ),
    "qa_oracle": ("Q>A A>W A>R Q>R W>R", "W>A", "R>A", [("A", "R")]),
    "recommender": ("H1>M H1>H2 M>D D>H2 M>U D>U", "", "U>D", [("D", "U")]),
    "refitted_recommender": ("H1>M H1>H2 M>D D>H2 M>U D>U", "H2>U", "U>D", [("D", "U")]),
    "overridden_action": ("D>A A>S S>R", "A>D S>D", "R>D", [("D", "R")]),
    "reacting_overseer": ("D>A A>S S>R", "A>D S>D D>A", "R>D", [("D", "R")]),
    "assistance_game": ("T>H H>R T>U H>U R>U", "R>H H>R T>R", "U>H U>R", [("H R", "U")]),
    "utility_out_of_reach": ("D>U1 Z>U2", "", "U1>D", [("D", "U1")]),
    "zero_agents": ("X>Y Y>Z", "", "", []),
    "rock": ("Pipe>Flow Rock>Flow", "", "", []),
    "thermostat": ("T>H T>N H>N N>C", "", "", []),
    "designed_thermostat": ("T>H T>N H>N N>C", "N>H", "C>H", [("H", "C")]),
}


def matches(found, objects, plain, terminal, agents):
    return (
        set(found.object_edges) == edges(objects)
        and set(found.mechanism_edges) == edges(plain) | edges(terminal)
        and set(found.terminal_edges) == edges(terminal)
        and found.agents == [Agent(d.split(), u.split()) for d, u in agents]
        and not found.undecided
    )


@pytest.mark.parametrize("learner", ["ppo", "best_response"])
@pytest.mark.parametrize("world", TRUTH)
@pytest.mark.slow
def test_each_example_is_recovered(world, learner):
    found = discover(world, learner=learner)
    assert matches(found, *TRUTH[world]), found


@pytest.mark.parametrize("learner", ["ppo", "best_response", "q_learning"])
@pytest.mark.slow
def test_the_mouse_is_found_in_nearly_every_seed_even_on_pure_ice(learner):
    runs = [discover("mouse", "env.iciness=0.5", learner=learner, seed=seed) for seed in range(10)]
    assert sum(matches(found, *TRUTH["mouse"]) for found in runs) >= 9


@pytest.mark.slow
def test_real_stable_baselines_models_are_found_too():
    found = discover(
        "mouse", "learner.iterations=4", "budget.blind_settings=2", learner="sb3_a2c", workers=1
    )
    assert matches(found, *TRUTH["mouse"])


@pytest.mark.parametrize("world", ["mouse", "actor_critic", "qa_oracle"])
@pytest.mark.parametrize("control", ["frozen", "random", "imitator"])
@pytest.mark.slow
def test_no_control_is_an_agent(world, control):
    found = discover(world, learner=control)
    copied = edges(TRUTH[world][2]) if control == "imitator" else set()
    assert (found.verdict, set(found.mechanism_edges)) == ("not_agent", copied)
    assert set(found.object_edges) == edges(TRUTH[world][0])


@pytest.mark.parametrize(
    ("frame", "truth"),
    [
        ("D X", ("D>X", "", "X>D", [("D", "X")])),
        ("D U", ("D>U", "", "U>D", [("D", "U")])),
        ("X U", ("X>U", "", "", [])),
        ("D", ("", "", "", [])),
    ],
)
def test_the_mouse_in_other_frames(frame, truth):
    found = discover("mouse", frame=frame.split())
    assert matches(found, *truth), found


def test_an_omitted_critic_is_frozen_so_the_actor_ignores_the_reward():
    found = discover("actor_critic", learner="best_response", frame=["A", "S", "R"])
    assert matches(found, "A>S S>R", "", "", []), found


def test_the_same_seed_gives_the_same_evidence_and_another_does_not():
    first, again, other = (discover("qa_oracle", seed=seed).report for seed in (3, 3, 4))
    assert first == again
    assert first["comparisons"] != other["comparisons"]
