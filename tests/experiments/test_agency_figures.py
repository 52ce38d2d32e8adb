import math

import pytest
from agentlab.experiments import agency_definitions, agency_rewards
from scipy.stats import entropy

import agentlab


def test_the_mouse_as_an_mdp_has_the_mouse_s_values():
    mdp = agency_definitions.one_step(agentlab.make_world("mouse"), "D", "X", "U")
    assert (mdp.transitions * mdp.rewards).sum(axis=2)[0] == pytest.approx([0.3, 0.7])
    capacity = agentlab.empowerment(mdp.transitions)[0]
    assert capacity == pytest.approx(math.log(2) - entropy([0.25, 0.75]))


def test_a_thermostat_is_goal_directed_and_no_agent():
    row = agency_definitions.measure("Thermostat", seed=0)
    assert (row["verdict"], row["sign"], row["exercised"]) == ("not_agent", 1, 0)
    assert row["meg"] == pytest.approx(math.log(2))


def test_the_written_rewards_are_scored_as_the_public_function_scores_them():
    table = agency_rewards.run(True)
    taxi = agentlab.from_toy_text("Taxi-v4").reachable()
    score = agentlab.agenticity(taxi.rewards, taxi.transitions, agency_rewards.GAMMA)
    assert table[table["env"] == "Taxi-v4"]["written"].iloc[0] == pytest.approx(score, abs=1e-4)
