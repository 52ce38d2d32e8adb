"""The engine, on a system that is only a source of scores."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from agentlab.engine import tester as testing
from agentlab.engine.budgets import look_for, schedule, unmoved
from agentlab.engine.experiments import Arm
from agentlab.engine.findings import Condition, Finding, Outcome, Response, verdict
from agentlab.engine.pilots import Candidate, Pilots
from agentlab.engine.plans import together
from agentlab.engine.runner import Runner
from agentlab.engine.terminal import Check, label_terminal
from agentlab.stats.spending import AlphaSpending

LAWS = {
    "coin": lambda mean, u: 1.0 * (u < mean),
    "exact": lambda mean, u: mean + 0 * u,
    "narrow": lambda mean, u: mean + (u - 0.5) * min(mean, 1 - mean),
    "collapsing": lambda mean, u: np.where(u < 0.1, 0, mean / 0.9),
}


@dataclass
class Scores:
    """An arm's `mean` is a number, or one for each budget multiplier."""

    law: str = "coin"
    multiplier: int = 1
    seeds: list = field(default_factory=list)
    batch_size = 10**6

    def longer(self, factor):
        return replace(self, multiplier=factor)

    def settle_many(self, requests):
        self.seeds += [seed for _, seeds in requests for seed in seeds]
        means = [m["mean"] for m, _ in requests]
        means = [mean[self.multiplier] if isinstance(mean, dict) else mean for mean in means]
        uniforms = [np.array(seeds) / 2**31 for _, seeds in requests]
        return list(map(LAWS[self.law], means, uniforms, strict=True))


class Score:
    key, cells = "score", (("the score", 0.5),)

    def __call__(self, population, seed):
        return population[:, None]

    def scores(self, left, right):
        return np.array([left[:, 0], right[:, 0]])

    def contrast(self, left, right):
        return self


def arms(left, right):
    return Arm({"mean": left}), Arm({"mean": right})


def comparison(left, right, shared=False):
    return testing.Comparison("test", "D", arms(left, right), Score(), shared)


def make_tester(seed=0, alpha=0.05, expected=4, multipliers=(1,), pairs=1000, costly=False):
    return testing.Tester(
        seed, 0.25, pairs, AlphaSpending(alpha, expected), multipliers, [], costly
    )


def verdicts(law, left, right, tries=200, **settings):
    plans = (make_tester(s, **settings).judge(comparison(left, right)) for s in range(tries))
    return [str(evidence.verdict) for evidence in Runner(Scores(law)).conduct(together(plans))]


@pytest.mark.parametrize("law", ["coin", "collapsing"])
@pytest.mark.slow
def test_at_the_margin_each_wrong_verdict_is_rarer_than_its_level(law):
    level = {"alpha": 0.2, "expected": 1, "pairs": 300}  # a level of 0.1
    assert verdicts(law, 0.625 - 1e-9, 0.375, **level).count("present") <= 0.1 * 200
    assert verdicts(law, 0.625 + 1e-9, 0.375, **level).count("absent") <= 0.1 * 200


@pytest.mark.parametrize("law", LAWS)
def test_it_finds_twice_the_margin_and_rules_out_no_effect(law):
    assert set(verdicts(law, 0.75, 0.25, 50)) == {"present"}
    assert set(verdicts(law, 0.5, 0.5, 50)) == {"absent"}


def costly_tests(law, left, right, tries, shared=False, **settings):
    testers = (make_tester(seed, costly=True, **settings) for seed in range(tries))
    plans = (tester.judge(comparison(left, right, shared)) for tester in testers)
    return Runner(Scores(law)).conduct(together(plans))


@pytest.mark.parametrize("law", ["coin", "narrow", "collapsing"])
@pytest.mark.parametrize("right", [0.375, 0.3])
@pytest.mark.slow
def test_betting_on_single_runs_keeps_the_level(law, right):
    level = {"alpha": 0.2, "expected": 1, "pairs": 200}  # a level of 0.1
    for nudge, wrong in ((-1e-9, "present"), (1e-9, "absent")):
        tests = costly_tests(law, right + 0.25 + nudge, right, 150, **level)
        assert sum(test.verdict == wrong for test in tests) <= 0.1 * 150
        ends = (sorted(test.direction * np.array(test.interval)) for test in tests)
        assert sum(not low <= 0.25 <= high for low, high in ends) <= 0.2 * 150


@pytest.mark.parametrize(("left", "right", "answer"), [(0.9, 0.1, "present"), (0.5, 0.5, "absent")])
def test_single_runs_decide_sooner_than_pairs(left, right, answer):
    singles = costly_tests("narrow", left, right, 30)
    plans = (make_tester(seed).judge(comparison(left, right)) for seed in range(30))
    pairs = Runner(Scores("narrow")).conduct(together(plans))
    assert {str(test.verdict) for test in singles} == {answer}
    assert sum(test.pairs for test in singles) < 0.8 * sum(test.pairs for test in pairs)


def test_arms_that_share_their_noise_stay_paired():
    assert all(test.paired is None for test in costly_tests("narrow", 0.5, 0.5, 10, shared=True))


def test_intervals_cover_and_agree_with_their_verdicts():
    plans = [make_tester(s).judge(comparison(0.5 + s % 2 / 2.5, 0.4)) for s in range(100)]
    for seed, evidence in enumerate(Runner(Scores()).conduct(together(plans))):
        low, high = sorted(evidence.direction * np.array(evidence.interval))
        assert low <= 0.1 + seed % 2 / 2.5 <= high
        assert low >= 0.249 if evidence.verdict == "present" else max(-low, high) <= 0.251


def test_no_seed_serves_twice_and_the_levels_stay_within_alpha():
    system, tester = Scores(), make_tester()
    runner, pilots = Runner(system), Pilots(0)
    runner.conduct(pilots.race([Candidate(arms(0.9, 0.1), Score())], 0.25))
    system.seeds[:] = set(system.seeds)  # pilot runs share theirs between the arms
    runner.conduct(together(tester.judge(comparison(0.9, 0.1)) for _ in range(40)))
    assert len(set(system.seeds)) == len(system.seeds)
    assert 0.04 < sum(evidence.level for evidence in tester.record) < 0.05


def test_running_out_of_pairs_is_undecided():
    assert set(verdicts("coin", 0.5, 0.5, 10, pairs=10)) == {"undecided"}


def test_a_race_picks_a_response_out_of_drifting_candidates():
    def best(seed):
        pairs = [arms(0.5 + i / 1e6, 0.5) for i in range(30)] + [arms(1.0, 0.45)] * 3
        drifting = [
            Candidate((a, b.but({"side": i})), Score(), i) for i, (a, b) in enumerate(pairs)
        ]
        ranked = Runner(Unshared()).conduct(Pilots(seed).race(drifting, 0.25))
        return ranked[0].candidate.arms[0].mechanisms["mean"]

    class Unshared(Scores):
        def settle_many(self, requests):
            return super().settle_many(
                [(m, [s * (1 + 6 * len(m)) % 2**31 for s in n]) for m, n in requests]
            )

    assert sum(best(seed) == 1 for seed in range(40)) >= 28  # by chance it would be 4


@pytest.mark.parametrize(
    ("left", "right", "option", "answer", "multiplier"),
    [
        ({1: 0.52, 4: 0.6, 16: 0.9}, 0.5, "patient", "present", 16),
        ({1: 0.51, 4: 0.52, 16: 0.55}, 0.5, "patient", "undecided", 16),
        (0.5, 0.5, "patient", "absent", 1),
        (1, {1: 0.6, 4: 0.95}, "lasting", "absent", 4),
        (1, {1: 0.6, 4: 0.6}, "lasting", "present", 4),
        (1, 0, "lasting", "present", 1),
    ],
)
def test_a_budget_grows_until_the_answer_is_not_one_of_learning_speed(
    left, right, option, answer, multiplier
):
    tester = make_tester(multipliers=schedule(4, 16))
    plan = look_for(Response(), tester, [comparison(left, right)], **{option: True})
    assert Runner(Scores("exact")).conduct(plan).verdict == answer
    assert tester.record[-1].comparison.multiplier == multiplier


def test_a_few_runs_that_flip_count_as_movement():
    def judged(left, right, shared):
        return Runner(Scores()).conduct(
            make_tester().judge(comparison(left, right, shared), least=500)
        )

    assert unmoved(judged(0.5, 0.5, True))
    assert unmoved(judged(0.5, 0.5, False))
    assert not unmoved(judged(0.51, 0.5, True))


@pytest.mark.parametrize(
    ("source_cut", "target_cut", "unsure", "terminal"),
    [
        (1, 0, "", True),
        (0, 0, "", False),
        (1, 1, "", False),
        (1, 0, "too few cuts", None),
        (0, 1, "too few cuts", False),
    ],
)
def test_an_edge_is_terminal_only_if_tests_show_both_conditions(
    source_cut, target_cut, unsure, terminal
):
    tester, runner = make_tester(), Runner(Scores("exact"))

    class Cutter:
        def cut_below_source(self, source, witness):
            return [Check(look_for(Response(), tester, [comparison(source_cut, 0)]))]

        def cut_below_target(self, source, witness):
            return [
                Check(
                    look_for(Response(), tester, [comparison(target_cut, 0)]), unsure_if_gone=unsure
                )
            ]

    finding = Finding("U", "D")
    runner.conduct(look_for(finding, tester, [comparison(1, 0)]))
    runner.conduct(label_terminal(finding, Cutter()))
    assert finding.terminal is terminal
    assert verdict([finding])[0] == {True: "agent", False: "not_agent", None: "undecided"}[terminal]
    assert finding.survives.evidence == (tester.record[1],)


def test_no_agent_needs_every_edge_decided():
    absent, untested = Finding("U", "D", absent=[None]), Finding("X", "D")
    uncut = Finding("X", "D", Condition(Outcome.UNDECIDED, "no cut"), witness=object())
    assert verdict([absent])[0] == "not_agent"
    assert verdict([absent, untested])[0] == verdict([absent], ["U"])[0] == "undecided"
    assert verdict([absent, uncut]) == ("undecided", "no cut")
