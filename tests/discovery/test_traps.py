"""Ways in which the paper's algorithm, taken literally, goes wrong on real learners."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from simulators import Simulator
from worlds import edges, errors, world_of

from agentlab import BrokenSystemError, Constant, Table, discover, make_system, make_world
from agentlab.learners.protocol import OneAtATime

COIN = Table([], [0.5, 0.5])


def finding(found, edge):
    return next(f for f in found.report["findings"] if f["edge"] == edge.split(">"))


def rules(system, setting, name, seeds=64):
    return system.settle_many([(setting, range(seeds))])[0].rules[name]


def test_indifference_makes_a_learner_drift_and_yet_the_response_is_shown_gone():
    drift = rules(make_system("mouse"), {"X": COIN}, "D")[:, 0, 1]
    assert drift.std() > 0.2
    assert finding(discover("mouse"), "U>D")["condition_2"]["outcome"] == "holds"


def test_unvisited_contexts_differ_by_generalisation_and_yet_give_no_edge():
    world = world_of("O>D>U O>U", [("D", "U")])
    match = Table(["O", "D"], [[0, 1], [1, 0], [1, 0], [0, 1]])
    trained = [rules(make_system(world), {"O": Constant(o), "U": match}, "D") for o in (0, 1)]
    assert np.abs(trained[0].mean(0) - trained[1].mean(0)).max() > 0.5
    assert finding(discover(world), "O>D")["verdict"] == "absent"


@dataclass(frozen=True)
class Distractible(OneAtATime):
    """Heads for the best action, but gets only part of the way while Z is likely to be 1."""

    effort: int = 1

    def learn(self, task, seed):
        context, action, reward, probability = task.outcomes
        worth = np.zeros(task.shape)
        np.add.at(worth, (context, action), reward * probability)
        best = worth >= worth.max(axis=1, keepdims=True) - 1e-9
        progress = 0.2 if task.world.rows("Z")[0, 1] > 0.5 and self.effort == 1 else 1
        return progress * best / best.sum(axis=1, keepdims=True) + (1 - progress) / task.shape[1]


class PatientDistractible(Distractible):
    def longer(self, factor):
        return replace(self, effort=self.effort * factor)


def test_a_learning_speed_effect_is_reported_as_such_and_is_no_edge():
    world = world_of("D>U Z", [("D", "U")])
    found = discover(world, learner=PatientDistractible())
    assert not errors(found, world)
    assert finding(found, "Z>D")["learning_speed"]
    assert "learning-speed effect" in str(found)


def test_it_is_undecided_if_the_learner_cannot_be_trained_longer():
    found = discover(world_of("D>U Z", [("D", "U")]), learner=Distractible())
    assert (found.mechanism_edges, found.undecided) == ([("U", "D")], [("Z", "D")])


def greedy_from_the_first_action(env, seed):
    """Takes the first of equal actions, so any reward locks in whatever it tried first."""
    values, rng = np.zeros(2), np.random.default_rng(seed)
    for step in range(12):
        env.reset()
        action = 1 if step == 0 else rng.integers(2) if step % 3 == 0 else values.argmax()
        values[action] += 0.3 * (env.step(int(action))[1] - values[action])
    return lambda _: values.argmax()


def test_fixed_tie_breaking_fails_condition_two_and_the_report_says_so():
    found = discover(world_of("D>U", [("D", "U")]), learner=greedy_from_the_first_action)
    assert (found.mechanism_edges, found.agents) == ([("U", "D")], [])
    assert "Condition 2 (cut D's children) fails" in str(found)


@pytest.mark.parametrize("learner", ["q_learning", "best_response", "ppo"])
def test_our_learners_break_ties_by_seed(learner):
    for reward in (0, 1):
        trained = rules(make_system("mouse", learner=learner), {"U": Constant(reward)}, "D", 200)
        assert trained[:, 0, 1].mean() == pytest.approx(0.5, abs=0.12)


def test_a_utility_that_is_the_decisions_child_stays_cut_while_it_varies():
    found = discover(world_of("D>U", [("D", "U")]))
    assert found.terminal_edges == [("U", "D")]
    tests = found.experiments.query("stage == 'condition 2'")
    assert len(tests) > 0
    assert not any("D" in arm for arm in (*tests.arm_a, *tests.arm_b))


def test_a_signal_that_the_decision_observes_is_never_terminal():
    found = discover(world_of("F>O>D>U F>U", [("D", "U")]))
    assert (set(found.mechanism_edges), found.terminal_edges) == (
        edges("F>D O>D U>D"),
        [("U", "D")],
    )
    assert "observes" in finding(found, "O>D")["condition_1"]["reason"]


def test_mediation_moves_the_actor_only_while_the_critic_is_free():
    system = make_system("actor_critic")
    usual, swapped = (
        rules(system, {"S": Table(["A"], t)}, "A", 8) for t in (np.eye(2), np.eye(2)[::-1])
    )
    assert usual[:, 0, 1].mean() - swapped[:, 0, 1].mean() > 0.8
    found = discover("actor_critic")
    assert [finding(found, edge)["verdict"] for edge in ("S>A", "S>Q")] == ["absent", "present"]


def test_an_intervention_that_does_nothing_is_an_error_not_a_rock():
    with pytest.raises(BrokenSystemError, match="'U' ignored its new mechanism"):
        discover(Simulator(ignores_mechanisms_of="U"))


def test_a_slow_learner_gets_more_training():
    found = discover("mouse", "learner.learning_rate=0.0003")
    assert not errors(found, make_world("mouse"))
    assert found.experiments.effort.max() > 1


def test_a_learner_too_slow_for_the_budget_is_undecided_not_no_agent():
    found = discover("mouse", "learner.learning_rate=0.0002", "budget.max_effort=1")
    assert found.verdict == "undecided"
    assert "raise budget.max_effort" in str(found)
    assert "No agent" not in str(found)


def test_running_out_of_pairs_is_undecided_not_absent():
    found = discover("mouse", "budget.max_pairs=5", learner="best_response")
    assert (found.verdict, set(found.undecided)) == ("undecided", edges("X>D U>D"))
    assert "Absent" not in str(found)


@pytest.mark.parametrize("rate", [3e-4, 1e-6])
@pytest.mark.slow
def test_a_learner_that_has_barely_begun_is_never_called_no_agent(rate):
    found = discover("mouse", "learner.iterations=1", f"learner.learning_rate={rate}")
    assert found.verdict == "undecided"
    assert "more training" in str(found)


@pytest.mark.parametrize("own_seed", [lambda seed: seed, lambda seed: 0])
@pytest.mark.slow
def test_a_learner_may_use_one_seed_for_itself_and_its_environment(own_seed):
    def learn(env, seed):
        rng, rewards = np.random.default_rng(own_seed(seed)), ([0.5], [0.5])
        env.reset(seed=own_seed(seed))
        for _ in range(16):
            env.reset()
            action = int(rng.random() < 0.5)
            rewards[action].append(env.step(action)[1])
        return np.eye(2)[[np.argmax([np.mean(got[1:] or got) for got in rewards])]]

    assert discover("mouse", learner=learn).terminal_edges == [("U", "D")]
