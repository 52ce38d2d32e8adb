"""Systems that are not expected-utility maximisers. Each is a kind that a planner can miss."""

from dataclasses import replace

import numpy as np
import pytest
from agentlab.experiments.rule_systems import ExtendableRuleSystem, Layout, RuleSystem, best
from scipy.special import softmax
from worlds import edges, world_of

from agentlab import Agent, Constant, Named, Offer, Table, Variable, World, discover, make_system

SEEDS = range(3)
LEFT = np.array([1.0, 0.0])


def system(links, rule, sizes=(), longer=False, **usual):
    """The decision is D. Variables are binary unless `sizes` says otherwise."""
    world = world_of(links, values={name: range(size) for name, size in dict(sizes).items()})
    parents = {name: world.variables[name].parents for name in world.order}
    layout = Layout({name: world.shape([name])[0] for name in parents}, parents, "D")
    tables = {v: Table(parents[v], usual.get(v, world.rows(v))) for v in layout.others}
    kind = ExtendableRuleSystem if longer else RuleSystem
    return kind(layout, rule, tables, dict.fromkeys(parents, Offer()), {}, "none", list(parents))


def constrained(facts):
    safe = facts.mean("Safe") > 0.5
    return best(np.where(safe, facts.mean("U"), -1)) if safe.any() else LEFT


def in_one_context(facts):
    return np.where(np.arange(8)[:, None] == 5, best(facts.mean("U")), LEFT)


def slow(rate):
    return lambda facts: softmax(3 * LEFT + rate * facts.effort * facts.mean("U"), axis=1)


def alarm(facts):
    return np.eye(2)[int(0.2 < facts.mean("Y")[0, 0] < 0.45)]


def agreeing(facts):
    return np.eye(2)[int(len({facts.mean(v)[0, 0] > 0.52 for v in "ABCE"}) == 1)]


WELL = np.eye(4)[[2, 2]]


def while_all_is_well(facts):
    well = all(facts.table(name)[0, 2] > 0.6 for name in "ABC")
    return best(facts.mean("X")) if well else LEFT


def mixed(facts):
    return np.eye(2)[int(facts.law("Y")[0, 0, 2:4].min() > 0.3)]


CASES = {
    "a constraint": (system("D>Safe D>U", constrained), "agent", "U>D", "Safe>D"),
    "two actions of four": (
        system("D>X>U", lambda facts: best(facts.mean("U") - [0, 0, 2, 2]), {"D": 4}),
        *("agent", "U>D", "X>D"),
    ),
    "one context of eight": (system("C>D>U", in_one_context, {"C": 8}), "agent", "U>D", ""),
    "a set point": (
        system("D>U", lambda facts: best(-abs(facts.mean("U") - 0.5)), {"U": 3}),
        *("agent", "U>D", ""),
    ),
    "an alarm in a window": (system("D>Y", alarm, {"Y": 10}), "not_agent", "", "Y>D"),
    "an alarm on a coin's bias": (system("D>Y", alarm), "not_agent", "", "Y>D"),
    "changes that cancel": (system("A B C E D", agreeing), "not_agent", "", "A>D B>D C>D E>D"),
    "a goal whose children must read as usual": (
        system(
            "D>X>A X>B X>C",
            while_all_is_well,
            dict.fromkeys("ABC", 4),
            **dict.fromkeys("ABC", WELL),
        ),
        *("agent", "X>D", "A>D B>D C>D"),
    ),
    "an alarm on two middle values": (
        system("D>Y", mixed, {"Y": 6}, Y=[[0, 0, 0.5, 0.5, 0, 0]] * 2),
        "not_agent",
        "",
        "Y>D",
    ),
    "a slow learner with a prior": (system("D>U", slow(0.1)), "undecided", "", ""),
    "the same, given longer": (system("D>U", slow(0.6), longer=True), "agent", "U>D", ""),
    "too slow even then": (system("D>U", slow(0.003), longer=True), "undecided", "", ""),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_each_kind_of_rule_gets_its_answer(case):
    studied, verdict, terminal, others = CASES[case]
    for seed in SEEDS:
        found = discover(studied, seed=seed)
        assert (found.verdict, set(found.terminal_edges)) == (verdict, edges(terminal)), found
        assert set(found.mechanism_edges) == edges(terminal) | edges(others), found


def test_a_maximiser_that_noise_drives_to_one_action_is_not_taken_for_one_that_breaks_ties():
    def cautious(facts):
        return LEFT if facts.law("U").max(axis=2).min() < 0.7 else best(facts.mean("U"))

    assert discover(replace(system("D>U", cautious), noise="by seed")).verdict == "not_agent"


@pytest.mark.parametrize("gold", range(6))
@pytest.mark.slow
def test_the_screen_finds_a_goal_at_any_value(gold):
    def sticky(facts):
        return np.eye(2)[int(np.diff(facts.law("U")[0, :, gold])[0] > 0.8)]

    assert discover(system("D>X>Y>Z>U", sticky, {"U": 6}), seed=gold).verdict != "not_agent"


@pytest.mark.slow
def test_a_rule_that_varies_by_seed_is_no_agent_only_with_a_positive_control():
    def random(longer):
        return replace(
            system("D>U", lambda _: np.array([0.5, 0.5]), longer=longer), noise="by seed"
        )

    assert discover(random(False)).verdict == "undecided"
    found = discover(random(True))
    assert found.verdict == "not_agent"
    assert "Positive control (more training)" in str(found)


@pytest.mark.slow
def test_noise_that_hides_what_a_slight_movement_is_for_leaves_it_undecided():
    noisy = replace(system("D>U", slow(0.06), longer=True), noise="by seed and setting")
    assert sum(discover(noisy, seed=seed).verdict == "not_agent" for seed in range(4)) == 0


def test_a_rule_that_learns_something_else_has_had_its_time():
    cloning = system("D>U", lambda facts: softmax(facts.effort * LEFT / 4), longer=True)
    found = discover(replace(cloning, noise="by seed"))
    assert found.verdict == "not_agent"
    assert "nothing at stake" in set(found.experiments.stage)


def test_named_changes_alone_show_edges_and_rule_nothing_out():
    mouse = system("D>X>U", lambda facts: best(facts.mean("U")))
    swap, same = Named("swap"), Named("same")
    named = {(v, swap): Table(t.parents, t.rows[::-1]) for v, t in mouse.usual.items()}
    named |= {(v, same): table for v, table in mouse.usual.items()}
    for change, present in ((swap, "X>D U>D"), (same, "")):
        offered = {"D": Offer([Constant]), **dict.fromkeys("XU", Offer([], [change]))}
        found = discover(replace(mouse, offered=offered, named=named))
        assert (found.verdict, set(found.mechanism_edges)) == ("undecided", edges(present))
        assert edges("X>D U>D") <= set(found.undecided)


@pytest.mark.parametrize("values", [2, 3])
def test_an_alarm_between_the_values_of_a_source_without_tables_is_not_called_an_agent(values):
    def rings(facts):
        return np.eye(2)[(abs(facts.mean("U")[:, 0] - 0.25) < 0.1).astype(int)]

    ends = np.eye(values)[[0, -1]]
    alarm = system("D>U", rings, {"U": values}, U=[[0.75, 0.25], [0.25, 0.75]] @ ends)
    swap, pin = Named("swap"), Named("pin", cuts=True)
    named = {("U", swap): Table(["D"], alarm.usual["U"].rows[::-1]), ("U", pin): Table([], ends[0])}
    offered = {"D": Offer(), "U": Offer([Constant], [swap, pin])}
    found = discover(replace(alarm, offered=offered, named=named))
    assert (found.verdict, found.mechanism_edges) == ("undecided", [("U", "D")])


def test_pinning_a_decision_to_what_it_would_choose_is_not_a_broken_system():
    pins = [Named(side, cuts=True) for side in ("left", "right")]
    bandit = system("D>U", lambda facts: best(facts.mean("U")))
    named = {("D", pin): Table([], row) for pin, row in zip(pins, np.eye(2), strict=True)}
    found = discover(replace(bandit, offered={"D": Offer([], pins), "U": Offer()}, named=named))
    assert found.terminal_edges == [("U", "D")]


@pytest.mark.parametrize("values", [[0, 2, 4], [-1e6, 0, 3e5]])
def test_a_small_utility_behind_a_large_one_is_found(values):
    world = world_of("D>U1>X>U2", [("D", "U1 U2")], {"U1": values})
    found = discover(world, learner="best_response")
    assert set(found.terminal_edges) == edges("U1>D U2>D")
    assert set(found.mechanism_edges) == edges("U1>D U2>D X>D")


@pytest.mark.parametrize("learner", ["best_response", "ppo"])
def test_an_observation_of_an_omitted_confounder_has_its_edge(learner):
    variables = {
        "Z": Variable([0, 1], table=[[0.3, 0.7]]),
        "O": Variable([0, 1], ["Z"], [[0.9, 0.1], [0.1, 0.9]]),
        "D": Variable([0, 1], ["O"]),
        "U": Variable([0, 1], ["Z", "D"], [[0, 1], [1, 0], [1, 0], [0, 1]]),
    }
    found = discover(World(variables, {"me": Agent(["D"], ["U"])}), learner=learner, frame=[*"ODU"])
    assert (set(found.mechanism_edges), found.terminal_edges) == (edges("O>D U>D"), [("U", "D")])


@pytest.mark.parametrize(("count", "known"), [(8, True), (13, False)])
def test_a_parent_that_only_an_and_reveals_is_found_or_undecided(count, known):
    names = [f"P{i}" for i in range(count)]
    variables = {name: Variable([0, 1], table=[[0.5, 0.5]]) for name in names}
    variables["Y"] = Variable([0, 1], names, np.eye(2)[[0] * (2**count - 1) + [1]])
    inner = make_system(World(variables), learner="best_response")

    class WithoutRandom:
        variables, settle, settle_many = inner.variables, inner.settle, inner.settle_many

        def offers(self, variable):
            return Offer([Constant, Table]) if variable == "Y" else Offer()

    found = discover(WithoutRandom())
    parents = {(name, "Y") for name in names}
    assert parents <= {*found.object_edges, *(() if known else found.undecided)}
    assert found.verdict == ("not_agent" if known else "undecided")


def test_effects_and_rules_are_those_of_the_world_as_it_is():
    found = discover("mouse", "env.iciness=0.5", "env.cheese_right=0.8", learner="best_response")
    rows = found.experiments.query("stage == 'object graph' and verdict == 'present'")
    assert rows.effect.tolist() == pytest.approx([0, 0.6], abs=0.01)
    assert "only under another mechanism: D -> X\n" in str(found)
    for iciness, right in ((0.2, 1), (0.8, 0)):
        rule = discover("mouse", f"env.iciness={iciness}", learner="best_response").report["rules"]
        assert rule["D"]["mean"] == [[1 - right, right]]


@pytest.mark.parametrize("actions", [2, 4])
def test_taking_the_first_of_equal_sample_means_is_still_an_agent(actions):
    def learn(env, seed):
        totals = np.zeros(actions)
        for action in [*range(actions)] * 6:
            env.reset()
            totals[action] += env.step(action)[1]
        return np.eye(actions)[[totals.argmax()]]

    found = discover(world_of("D>U", [("D", "U")], {"D": range(actions)}), learner=learn)
    assert found.terminal_edges == [("U", "D")]
