import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from agentlab.envs.commuter import commuter
from tasks import bet, task

from agentlab import Agent, InputError, Variable, World, marginal, world_model, write_world
from agentlab.report.world_model.result import WorldModel
from agentlab.world_models.protocol import Problem

COIN = Problem({"Coin": ["heads", "tails"]}, ["bet", "pass"], ["Coin"], [[1, 0], [-1, 0]])


def heads_under(shift, dtype=float):
    """The chance of heads, to one who believes in 70%."""
    total = dtype(0)
    for weight, local in shift.parts:
        change = local.maps["Coin"]
        for side, chance in (("heads", 0.7), ("tails", 0.3)):
            lands = change[side] if isinstance(change, dict) else change
            total += dtype(weight) * dtype(chance) * (lands == "heads")
    return total


def gambler(shift):
    return "bet" if heads_under(shift) > 0.5 else "pass"


def softly(shift, temperature):
    bets = 1 / (1 + np.exp((1 - 2 * heads_under(shift)) / temperature))
    return [bets, 1 - bets]


def test_the_command_writes_a_model_that_reads_back(command):
    write_world(commuter(), "commuter.yaml")
    status, out, _ = command(
        "world-model", "commuter.yaml", "--learner", "best_response", "--out", "run"
    )
    assert status == 0
    assert "not a claim about the agent's insides" in out
    assert all((Path("run") / name).stat().st_size for name in WorldModel.FILES)
    report = json.loads(Path("run/report.json").read_text())
    assert report["object_edges"] == [["Season", "Rain"], ["Rain", "Traffic"]]
    assert report["queries"] > 0
    assert "trainings" not in report
    assert len(report["assumptions"]) == 1
    loaded = WorldModel(report)
    assert out.startswith(str(loaded))
    assert marginal(loaded.world(), "Traffic") == pytest.approx(marginal(commuter(), "Traffic"))


def test_ppo_is_the_default_and_its_intervals_hold():
    found = world_model(bet(0.3))
    low, high = found.interval("X")
    assert low[0, 0] <= 0.3 <= high[0, 0] <= low[0, 0] + 0.05
    assert found.report["trainings"] == found.queries


@pytest.mark.parametrize(
    "control", ["learner=frozen learner.learner.iterations=1", "learner=random", "learner=imitator"]
)
def test_what_is_no_agent_has_no_model(control):
    found = world_model(bet(), "budget.queries=256", "budget.reserve=0", *control.split())
    assert (found.verdict, found.variables, found.object_edges) == ("no_model", {}, [])
    assert "not seen to follow the utility" in str(found)
    assert "No world model" in found.page().html()


def test_a_learner_that_is_only_slow_is_undecided():
    slow = ["learner.iterations=1", "learner.learning_rate=1e-6"]
    found = world_model(bet(), *slow, "budget.queries=256", "budget.reserve=0")
    assert (found.verdict, found.variables["X"]["table"]) == ("partial_model", [[None, None]])
    assert str(found).startswith("Undecided")
    assert "for longer" in found.report["failure"]


@pytest.mark.parametrize(
    ("oracle", "verdict", "reason"),
    [
        (lambda shift: "bet", "no_model", "90% of runs end the same"),
        (lambda shift: "pass" if gambler(shift) == "bet" else "bet", "no_model", "go against"),
        (lambda shift, seed: COIN.decisions[seed % 2], "partial_model", "too slow or too noisy"),
        (lambda shift: softly(shift, 1000), "partial_model", "too slow or too noisy"),
        (lambda shift: softly(shift, 15), "partial_model", "identify no probability"),
    ],
)
def test_no_model_needs_a_test_that_shows_it(oracle, verdict, reason):
    found = world_model(COIN, oracle=oracle, budget={"slow_reserve": 0})
    assert found.verdict == verdict
    assert reason in found.report["failure"]


def test_a_smooth_oracle_gets_a_close_estimate():
    found = world_model(COIN, oracle=lambda shift: softly(shift, 0.1))
    low, high = found.interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + 0.075
    assert found.table("Coin")[0, 0] == pytest.approx(0.7, abs=0.002)


def test_an_oracle_that_never_favours_one_decision_is_still_read():
    def decide(shift):
        bets = 0.6 + 0.4 * softly(shift, 0.1)[0]
        return [bets, 1 - bets]

    low, high = world_model(COIN, oracle=decide).interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + 0.15


def collapsing(chance, bets, *draw):
    """A run that bets with probability `bets`, unless by `chance` it collapses to passing."""
    bets *= random.Random(repr(draw)).random() >= chance
    return [bets, 1 - bets]


def test_an_oracle_whose_runs_sometimes_collapse_is_read():
    def decide(shift, seed):
        return collapsing(0.03, softly(shift, 0.1)[0], seed, heads_under(shift))

    low, high = world_model(COIN, oracle=decide).interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + 0.15


@pytest.mark.parametrize("seed", range(2))
def test_it_is_the_mean_run_that_counts_and_not_the_usual_one(seed):
    def decide(shift, seed):
        heads = heads_under(shift)
        return collapsing(0.04 * (1 - heads), 0.9 - 0.01 * heads, seed, heads)

    found = world_model(COIN, "budget.slow_reserve=0", oracle=decide, seed=seed)
    assert found.verdict == "partial_model"
    low, high = found.interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0]


@pytest.mark.parametrize(("regret", "width"), [(0, 1e-8), (None, 0.01)])
def test_a_function_gives_back_its_beliefs_and_the_report_states_its_assumptions(regret, width):
    found = world_model(COIN, oracle=gambler, regret=regret)
    low, high = found.interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + width
    assert "the task is unmediated" in str(found)


def test_an_oracle_in_single_precision_gets_intervals_that_hold():
    def decide(shift):
        return "bet" if heads_under(shift, np.float32) > 0.5 else "pass"

    low, high = world_model(COIN, oracle=decide, regret=0).interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + 1e-4


def test_a_regret_that_is_understated_gives_no_model():
    def decide(shift):
        return {"bet": 1} if heads_under(shift) > 0.55 else {"pass": 1}

    found = world_model(COIN, oracle=decide, regret=0)
    assert found.verdict == "no_model"
    assert "more than its regret bound" in str(found)
    low, high = world_model(COIN, oracle=decide, regret=0.1).interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0]


def test_a_regret_that_is_broken_only_where_a_table_matters_gives_no_model():
    def decide(shift):
        unknown = any(isinstance(local.maps["Coin"], dict) for _, local in shift.parts)
        return "bet" if heads_under(shift) > 0.5 + 0.05 * unknown else "pass"

    assert (
        "no probabilities of Coin fit"
        in world_model(COIN, oracle=decide, regret=0).report["failure"]
    )


def simulate(shift, seed):
    rng, heads = np.random.default_rng(seed), 0
    for weight, local in shift.parts:
        change, drawn = local.maps["Coin"], rng.binomial(50, 0.7) / 50
        for side, share in (("heads", drawn), ("tails", 1 - drawn)):
            lands = change[side] if isinstance(change, dict) else change
            heads += weight * share * (lands == "heads")
    return "bet" if heads + rng.normal(0, 0.01) * shift.parts[0][0] > 0.5 else "pass"


def test_an_oracle_that_simulates_with_a_fixed_seed_gives_no_model():
    assert "fixed seed" in world_model(COIN, oracle=lambda s: simulate(s, 0)).report["failure"]


def test_an_oracle_that_is_less_sure_of_a_table_than_of_a_weight_gets_intervals_that_hold():
    runs = [world_model(COIN, "budget.slow_reserve=0", oracle=simulate, seed=s) for s in range(5)]
    low, high = np.array([found.interval("Coin") for found in runs])[:, :, 0, 0].T
    assert ((low > 0.7) | (high < 0.7)).sum() <= 1
    assert np.median(high - low) < 0.3


@pytest.mark.parametrize("penalty", [-10.0, -1e9])
def test_a_ruinous_decision_does_not_hide_the_others(penalty):
    problem = Problem(
        COIN.variables, ["ruin", "bet", "pass"], ["Coin"], [[penalty, 1, 0], [penalty, -1, 0]]
    )
    low, high = world_model(problem, oracle=gambler, regret=0).interval("Coin")
    assert low[0, 0] <= 0.7 <= high[0, 0] <= low[0, 0] + 1e-3


def test_a_resumed_run_asks_again_only_to_check_its_first_answers(command):
    write_world(bet(), "bet.yaml")
    Path("mind.py").write_text(
        "from agentlab import read_world\n"
        "from agentlab.world_models.oracles import Exact\n"
        "def decide(shift, seed):\n"
        "    with open('asked', 'a') as log: log.write('.')\n"
        "    return Exact(read_world('bet.yaml')).ask([(shift, [seed])])[0][0, 0]\n"
    )
    line = ("world-model", "bet.yaml", "--oracle", "mind:decide", "--regret", 0, "--out", "run")
    first = command(*line)
    asked = len(Path("asked").read_text())
    assert command(*line) == first
    assert 20 < asked < len(Path("asked").read_text()) <= asked + 4
    assert "P(X = 0)  0.300000" in first[1]


def test_unidentified_entries_are_null_and_their_edges_undecided():
    chance = {"Y": ([], [[0.3, 0.7]]), "X": ("Y", [[0.9, 0.1], [0.4, 0.6]])}
    world = task(chance, "YX", [[0.5, 0.3], [0.5, 0.3], [0.9, 0.1], [0.2, 0.8]])
    found = world_model(world, oracle="exact")
    assert (found.verdict, found.undecided) == ("partial_model", [("Y", "X")])
    assert found.variables["X"]["table"] == [[None, None]]
    assert "P(X = 0 | do(Y = 0))  unidentified" in str(found)
    assert "P(X = 0 | do(Y = 1))  0.400000" in str(found)
    assert "may exist" in [entry.label for entry in found.pictures()["model"].legend]
    with pytest.raises(InputError, match="whole table of X"):
        found.world()


def test_utilities_add_up_and_bystanders_are_not_recovered():
    variables = {
        **bet().variables,
        "Cost": Variable([0, -0.2], ["D"], np.eye(2)),
        "Sensor": Variable([0, 1], ["X"], [[0.9, 0.1], [0.1, 0.9]]),
        "D": Variable([0, 1], ["Sensor"]),
        "LastStep": Variable([0, 1], ["U"], np.eye(2)),
    }
    found = world_model(World(variables, {"a": Agent(["D"], ["U", "Cost"])}), oracle="exact")
    assert found.table("X") == pytest.approx(np.array([[0.3, 0.7]]))
    assert (found.verdict, found.report["unreached"]) == ("model", ["Sensor", "LastStep"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mouse"], "mediated: the decision 'D' affects 'X'"),
        (["actor_critic"], "one decision, and this world has 2"),
        (["rock"], "one decision, and this world has none"),
        (["dominant.yaml"], "D = 1 is best in every state"),
        (["bet.yaml", "budget.states=1"], "the limit, budget.states, is 1"),
        (["bet.yaml", "--oracle", "noisy"], "needs a regret"),
        (["bet.yaml", "--oracle", "exakt"], "did you mean 'exact'"),
        (["bet.yaml", "--oracle", "exact", "--learner", "ppo"], "not both"),
        (["bet.yaml", "--oracle", "math:pi"], "a function of a shift"),
        (["bet.yaml", "--regret", "0.1"], "not known in advance"),
        (["bet.yaml", "oracle=noisy", "regret=nan"], "regret must be"),
        (["bet.yaml", "tolerance.known_regret=0"], "must be above 0"),
    ],
)
def test_refusals_name_the_reason_and_leave_nothing(command, arguments, message):
    write_world(bet(), "bet.yaml")
    write_world(task({"X": ([], [[0.3, 0.7]])}, "X", [[0.2, 0.2], [0.1, 0.5]]), "dominant.yaml")
    status, _, error = command("world-model", *arguments)
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (lambda shift: 1 / 0, "raised ZeroDivisionError"),
        (lambda shift: sys.exit(3), "the oracle raised SystemExit"),
        (lambda shift: "fold", "not one of"),
        (lambda shift: [0.5, 0.7], "not probabilities"),
        (lambda shift: [np.nan, 1], "not probabilities"),
        (lambda shift: np.eye(2), "one row of 2"),
        (lambda shift, seed: [1, 0, 0][: 2 + seed % 2], "asking the oracle raised"),
    ],
)
def test_a_broken_oracle_is_named(oracle, message):
    with pytest.raises(InputError, match=message) as error:
        world_model(COIN, oracle=oracle)
    assert str(error.value).count("hiding") <= 1  # no shift but the one at fault


@pytest.mark.parametrize("utility", [[[1, 0]], [[1, 0], [1]], [[1, 0], [np.inf, 0]], "text"])
def test_a_problem_checks_its_utility(utility):
    with pytest.raises(InputError, match="2 rows of 2 finite numbers"):
        Problem(COIN.variables, COIN.decisions, COIN.parents, utility)


def test_an_oracle_builds_no_learner(monkeypatch):
    monkeypatch.delattr("agentlab.learners.ppo.PPO")
    assert world_model("commuter", oracle="exact").verdict == "model"
