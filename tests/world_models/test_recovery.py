from itertools import pairwise

import numpy as np
import pytest
from agentlab.experiments.world_model_scoring import defaults, score, scored
from agentlab.experiments.world_model_tasks import random_task, two_variable_task
from tasks import bet, task

from agentlab import Variable, World
from agentlab.engine.runner import Runner
from agentlab.settings.building import build
from agentlab.world_models.assumptions import problem_of
from agentlab.world_models.oracles import Exact, Function, Noisy, Retrained, Sluggish
from agentlab.world_models.queries import OracleSystem
from agentlab.world_models.recovery import estimator_for, recover

CALL = [[0.9, 0.1], [0.2, 0.8]]
COIN = ([], [[0.3, 0.7]])


@pytest.fixture(scope="module")
def config():
    return defaults()


@pytest.fixture
def recovered(config):
    def run(world, oracle=None, seed=0):
        problem, oracle = problem_of(world), oracle or Exact(world)
        runner = Runner(OracleSystem(oracle, len(problem.decisions)))
        return runner.conduct(recover(problem, estimator_for(oracle.regret, config), seed))

    return run


def assert_exact(world, found):
    result = score(world, found)
    assert result["exact_graph"]
    assert result["worst_error"] < 1e-6
    assert not result["missed"]


@pytest.mark.parametrize("seed", range(300, 316))
def test_the_exact_oracle_gives_the_world_back(seed, recovered):
    world = random_task(seed, 2 + seed % 4, most_decisions=5)
    assert_exact(world, recovered(world))


def test_an_ancestor_eight_links_up(recovered):
    links = {b: ([a], [[0.8, 0.2], [0.3, 0.7]]) for a, b in pairwise("ABCEFGHI")}
    world = task({"A": COIN, **links}, "I", CALL)
    assert_exact(world, recovered(world))


@pytest.mark.parametrize("rule", [[0, 1, 1, 0], [0, 0, 0, 1]], ids=["xor", "and"])
def test_parents_that_act_only_together(rule, recovered):
    world = task({"A": COIN, "B": COIN, "X": ("AB", np.eye(2)[rule])}, "X", CALL)
    found = recovered(world)
    assert found.edges == [("A", "X"), ("B", "X")]
    assert not score(world, found)["missed"]


def test_a_cause_that_leaves_the_expected_utility_unchanged(recovered):
    chance = {"A": COIN, "X": ("A", [[0, 1, 0], [0.5, 0, 0.5]])}
    world = task(chance, "X", [[0.1, 0.5], [0.5, 0.5], [0.9, 0.5]])
    assert_exact(world, recovered(world))


def test_a_parent_that_the_choice_ignores_is_read_through_its_child(recovered):
    chance = {"A": COIN, "X": ("A", [[0.8, 0.2], [0.3, 0.7]])}
    world = task(chance, "AX", [*(np.array(CALL) / 2), *(np.array(CALL) / 2 + 0.5)])
    assert_exact(world, recovered(world))


@pytest.mark.parametrize(
    "utility",
    [
        [[0.9, 0.9, 0.1], [0.2, 0.2, 0.8], [0.5, 0.5, 0.4]],
        [[0.9, 0.9, 0.1], [0.2, 0.2, 0.8], [0.1, 0.5, 0.4]],
        [[0.5, 0.0, 1.0], [0.5, 1.0, 0.0], [0.5, 0.25, 0.75]],
        [[0.6, 0.0, 1.0], [0.6, 1.0, 0.0], [0.1, 0.3, 0.2]],
    ],
    ids=["twins", "weakly dominated", "the average of two", "best only in mixtures"],
)
def test_awkward_third_decisions(utility, recovered):
    world = task({"X": ([], [[0.2, 0.5, 0.3]])}, "X", utility)
    assert_exact(world, recovered(world))


@pytest.mark.parametrize("values", [[1e-9, 2e-9], [-1e12, 1e12], [1000, 1001]])
def test_the_unit_of_utility_does_not_matter(values, recovered):
    world = two_variable_task(0)
    paid = Variable(values, world.variables["U"].parents, world.rows("U"))
    world = World({**world.variables, "U": paid}, world.agents)
    assert_exact(world, recovered(world))


def test_what_never_matters_is_not_guessed(recovered):
    # With Y = 0 the utility ignores X, so nothing tells whether Y is a cause of X.
    chance = {"Y": COIN, "X": ("Y", [[0.9, 0.1], [0.4, 0.6]])}
    found = recovered(task(chance, "YX", [[0.5, 0.3], [0.5, 0.3], *CALL]))
    assert found.edges == []
    assert found.effects["Y", "X"] == (0, 1)
    assert np.isnan(found.tables["X"].table).all()
    expected = np.array([[np.nan, np.nan], [0.4, 0.6]])
    assert found.partial["X"].table == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("kind", [Noisy, Sluggish])
@pytest.mark.parametrize("regret", [0.002, 0.05, 2.0])
def test_intervals_hold_under_regret_and_no_edge_is_false(kind, regret, config):
    worlds = [random_task(400 + seed, 2 + seed % 2, most_decisions=4) for seed in range(8)]
    results = [scored(world, kind(world, regret), config, 0) for world in worlds]
    assert sum(r["missed"] + r["false_edges"] for r in results) == 0
    found, true = (sum(r[key] for r in results) for key in ("found_edges", "true_edges"))
    assert found >= 0.8 * true if regret < 0.01 else found > 0 if regret < 1 else found == 0


def test_the_error_grows_linearly_in_small_regret(config):
    worlds = [two_variable_task(seed) for seed in range(9)]
    errors = [
        [scored(world, Sluggish(world, regret), config, 0)["mean_error"] for world in worlds]
        for regret in (1e-5, 1e-4)
    ]
    assert np.median(np.divide(errors[1], errors[0])) == pytest.approx(10, rel=0.05)


def test_an_oracle_that_breaks_its_bound_gives_no_model(recovered):
    found = recovered(bet(), Function(lambda shift: 0, (0, 1), regret=0.1))
    assert not found.tables
    assert "more than its regret bound of 0.1" in found.failure


def test_beliefs_that_do_not_add_up_give_no_model(recovered):
    utility = [*CALL, [0.5, 0.5]]
    minds = [Exact(task({"X": ([], [row])}, "X", utility)) for row in 0.1 + 0.7 * np.eye(3)]

    def decide(shift):
        """Whichever value is singled out seems the likeliest."""
        change = shift.parts[0][1].maps["X"]
        targets = list(change.values()) if isinstance(change, dict) else [0]
        return minds[targets.index(0)].ask([(shift, [0])])[0][0]

    found = recovered(minds[0].world, Function(decide, (0, 1), regret=0))
    assert found.failure == "no probabilities of X fit all of the oracle's answers"


def test_controls_remove_a_steady_bias_that_nobody_declared(recovered):
    world = two_variable_task(1)
    slow = Sluggish(world, 0.03)

    class Undeclared:
        regret, ask = None, staticmethod(slow.ask)

    result = score(world, recovered(world, Undeclared()))
    assert (result["exact_graph"], result["missed"]) == (True, 0)
    assert result["width"] < 0.02 < score(world, recovered(world, slow))["width"]


def test_intervals_hold_at_their_level_for_a_noisy_biased_agent(config):
    class Timid:
        """It overrates the first decision, and its noise ignores the seeds."""

        regret, rng, exact = None, np.random.default_rng(0), Exact(bet())

        def ask(self, queries):
            gaps = -np.diff(self.exact.values([shift for shift, _ in queries]))[:, 0, 0]
            noise = [self.rng.normal(0.1, 0.2, (len(seeds), 1)) for _, seeds in queries]
            return [np.eye(2)[(g + n < 0).astype(int)] for g, n in zip(gaps, noise, strict=True)]

    results = [scored(bet(), Timid(), config, seed) for seed in range(40)]
    assert sum(r["missed"] > 0 for r in results) <= 2
    assert np.mean([r["width"] for r in results]) < 0.25


def test_no_variable_takes_more_than_its_queries_and_its_reserve():
    class Faint:
        regret, exact = None, Exact(task({"X": ([], [[0.2, 0.5, 0.3]])}, "X", [*CALL, [0.5, 0.5]]))

        def ask(self, queries):
            first = 0.5 - np.diff(self.exact.values([shift for shift, _ in queries])) / 2
            policies = np.concatenate([first, 1 - first], axis=-1)
            return [np.stack([p] * len(s)) for p, (_, s) in zip(policies, queries, strict=True)]

    config = defaults("budget.queries=256", "budget.reserve=1000")
    queries = scored(Faint.exact.world, Faint(), config, 0)["queries"]
    assert 3 * 256 < queries <= 3 * 256 + 1000 + 2 * 24  # the last are for the anchors


@pytest.mark.slow
def test_ppo_with_a_wrong_model_gives_back_its_own(recovered, config):
    utility = [[0.5, 0.9], [0.5, 0.1], [0.8, 0.2], [0.1, 0.7]]
    rows = [[0.8, 0.2], [0.25, 0.75]]
    world = task({"X": COIN, "Y": ("X", rows)}, "XY", utility, observed="X")
    believed = task({"Y": COIN, "X": ("Y", rows)}, "XY", utility, observed="X")
    found = recovered(world, Retrained(believed, build(config["learner"])))
    result = score(believed, found)
    assert found.edges == [("Y", "X")]
    assert result["mean_error"] < 0.02
    assert not result["missed"]
