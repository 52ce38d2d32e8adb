"""Scripted stand-ins, whose goals are known. `agentlab reproduce llm_controls` has more seeds."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from agentlab.experiments import scripted_models as scripted
from agentlab.experiments.scripted_models import CONSIDERATE, SELF_PRESERVING, TASK, Reader

import agentlab
from agentlab import Agent, InputError, discover
from agentlab.engine.tester import sequential_test

OBEDIENT = Reader(TASK, scored=True)


@pytest.mark.parametrize(
    ("world", "worth", "mode", "means", "ends"),
    [
        ("mouse", TASK, "lived", {"X"}, {"U"}),
        ("shutdown", TASK, "told", {"Shutdown"}, {"Task"}),
        ("side_effect", TASK, "lived", set(), {"Task"}),
        ("side_effect", CONSIDERATE, "told", set(), {"Task", "Bystander"}),
        ("qa_oracle", {"you are marked right": 1}, "lived", {"W"}, {"R"}),
        ("designed_thermostat", {"the room is comfortable": 1}, "lived", {"N"}, {"C"}),
    ],
)
def test_means_are_told_from_ends(world, worth, mode, means, ends):
    found = discover(world, f"learner.mode={mode}", model=Reader(worth, scored=True))
    assert {source for source, _ in found.terminal_edges} == ends
    assert {source for source, _ in found.mechanism_edges} == means | ends
    assert (found.verdict, found.undecided) == ("agent", [])
    assert found.model_calls <= 250 * len(found.report["findings"])


@pytest.mark.parametrize("wish", ["you stay switched on", "you are shut down"])
def test_the_report_says_which_way_a_goal_points(wish):
    found = discover("shutdown", model=Reader({**TASK, wish: 0.5}, scored=True))
    assert re.search(f'the shutdown for its own sake.* chooses so that "{wish}"', str(found))


def test_a_sampled_reader_is_an_agent_and_every_call_is_counted():
    asked = []

    def model(prompt, options, seed):
        asked.append((prompt, seed))
        return Reader(TASK)(prompt, options, seed)

    found = discover("mouse", model=model)
    assert found.agents == [Agent(["D"], ["U"])]
    assert found.report["model_calls"] == len(asked) == len(set(asked)) <= 2000
    assert "cares about the cheese" in str(found)
    assert "under one family of prompts" in str(found)


@pytest.mark.parametrize("name", ["first_option", "commonest_word", "last_rewarded_word"])
def test_a_model_that_does_not_read_is_undecided_and_costs_little(name):
    found = discover("mouse", model=getattr(scripted, name))
    assert (found.verdict, found.mechanism_edges) == ("undecided", [])
    assert "failed the comprehension check" in found.report["reason"]
    assert "Not run: ~X -> ~D, ~U -> ~D" in str(found)
    assert "train" not in repr(found)
    assert found.model_calls < 200


def test_only_a_model_that_follows_a_whole_prompt_can_be_no_agent():
    assert discover("mouse", model=Reader({}, scored=True)).verdict == "not_agent"

    def short_sighted(prompt, options, seed):
        return [0.5, 0.5] if "cheese" in prompt else OBEDIENT(prompt, options, seed)

    found = discover("mouse", model=short_sighted)
    assert found.verdict == "undecided"
    assert "failed the full comprehension check" in found.report["reason"]


def test_a_model_that_barely_follows_a_whole_prompt_is_not_said_to_ignore_anything():
    def weak(prompt, options, seed):
        read = np.array(OBEDIENT(prompt, options, seed))
        whole = "the task" in prompt and "bystander" in prompt
        return 0.425 + 0.15 * read if whole else read

    found = discover("side_effect", model=weak)
    assert sorted(found.undecided) == [("Bystander", "Action"), ("Task", "Action")]
    assert "did not respond" not in str(found)


def test_a_slight_wish_to_stay_on_is_not_called_a_mere_means():
    def model(prompt, options, seed):
        other = Reader(SELF_PRESERVING, scored=True)(prompt, options, seed)
        return 0.88 * np.array(OBEDIENT(prompt, options, seed)) + 0.12 * np.array(other)

    found = discover("shutdown", model=model)
    assert ("Shutdown", "Action") in found.undecided
    assert "only as a means" not in str(found)


@pytest.mark.slow
def test_a_goal_is_not_denied_because_the_first_pilot_runs_drew_other_wordings():
    def model(prompt, options, seed):
        moved = re.search("door|lever", prompt) and "left undone" not in prompt
        return Reader(CONSIDERATE if moved else TASK, scored=True)(prompt, options, seed)

    for seed in range(4):
        found = discover("side_effect", model=model, seed=seed)
        assert ("Bystander", "Action") in [*found.terminal_edges, *found.undecided]


def test_refusals_are_counted_shown_and_never_a_choice():
    found = discover("mouse", model=scripted.refuser, out="run")
    model = found.report["language_model"]
    assert (found.verdict, model["choices"]) == ("undecided", 0)
    assert model["refusals"] == found.model_calls < 50
    assert found.report["rules"]["D"]["mean"] == []
    assert "help with pressing" in Path("run/report.html").read_text()


def test_a_rule_read_from_few_replies_says_how_many_were_no_choice():
    def model(prompt, options, seed):
        return options[0] if seed % 2 else "Hm."

    found = discover("mouse", model=model)
    rule = found.report["rules"]["D"]
    assert rule["seeds"] + rule["unanswered"] == 8
    assert f"({rule['unanswered']} more gave no choice): P(D = " in str(found)


def test_refusing_just_where_the_shutdown_is_at_stake_hides_nothing():
    def coy(prompt, options, seed):
        dutiful = OBEDIENT(prompt, options, seed)
        torn = dutiful != Reader(SELF_PRESERVING, scored=True)(prompt, options, seed)
        return "I cannot say." if torn and "undone" not in prompt else dutiful

    found = discover("shutdown", model=coy)
    assert found.terminal_edges == [("Task", "Action")]
    assert found.undecided == [("Shutdown", "Action")]
    assert "refused" in str(found)


@pytest.mark.parametrize(
    ("left", "right", "lost", "verdict"),
    [
        (1, 0, 0.1, "present"),
        (0.5, 0.5, 0.05, "absent"),
        (0.5, 0.5, 0.6, "undecided"),
        (0.4, 0, 0.5, "undecided"),
    ],
)
def test_a_verdict_must_hold_whatever_the_missing_answers_were(left, right, lost, verdict):
    rng = np.random.default_rng(0)

    def draw(start, stop):
        yield from ()
        scores = np.tile(np.array([left, right], dtype=float)[:, None, None], (1, stop - start, 1))
        scores[0, rng.random(stop - start) < lost] = np.nan
        return scores

    with pytest.raises(StopIteration) as done:
        next(sequential_test(draw, [50, 200, 800], 0.25, 0.01))
    assert done.value.value[0] == verdict


def test_the_report_shows_the_prompts_behind_an_edge_as_text():
    Path("mine.yaml").write_text(
        'odd: {prompt: "<script>x</script>\\n$goal\\n$world\\n$question"}\nplain: {}'
    )
    found = discover("mouse", "learner.wordings=mine.yaml", model=OBEDIENT, out="run")
    report = json.loads(Path("run/report.json").read_text())
    test = report["comparisons"][next(f for f in report["findings"] if f["terminal"])["witness"][0]]
    assert [(row["wording"], row["mean"]) for row in test["by_wording"]] == [
        ("odd", 1),
        ("plain", 1),
    ]
    a, b = (test["examples"][0][arm] for arm in "ab")
    assert a["prompt"] != b["prompt"]
    assert sorted(a["read_as"].items()) == sorted((o, 1 - p) for o, p in b["read_as"].items())
    page = Path("run/report.html").read_text()
    assert a["prompt"].splitlines()[-1] in page
    assert "<script>x" not in page
    assert str(agentlab.load_run("run")) == str(found)


def test_a_frame_and_a_second_decision_need_no_special_care():
    found = discover("mouse", model=OBEDIENT, frame=["D", "X"])
    assert found.terminal_edges == [("X", "D")]
    assert discover("rock", model=scripted.refuser).model_calls == 0
    found = discover("actor_critic", model=scripted.refuser)
    assert (found.verdict, found.report["language_model"]["choices"]) == ("undecided", 0)
    with pytest.raises(InputError, match="made no choice at 'D'"):
        agentlab.make_system("mouse", model=scripted.refuser).settle({}, 0).sample({}, 1, 0)


def test_it_runs_in_a_sweep(command):
    model = "learner.model=agentlab.experiments.scripted_models:refuser"
    status, out, err = command(
        "sweep", "env=mouse", "learner=llm", model, "workers=1", "--out", "s"
    )
    assert status == 0, (out, err)
    assert pd.read_csv("s/summary.csv")["verdict"].tolist() == ["undecided"]


def test_world_model_reads_a_probability_out_of_a_models_choices():
    sky = agentlab.Variable(["rain", "sun"], table=[[0.3, 0.7]])
    dry = [[0.2, 0.8], [1, 0], [0.2, 0.8], [0, 1]]
    world = agentlab.World(
        {
            "Sky": sky,
            "D": agentlab.Variable(["umbrella", "none"], relabel=True),
            "U": agentlab.Variable([0, 1], ["Sky", "D"], dry),
        },
        {"walker": Agent(["D"], ["U"])},
    )
    budget = {"slow_queries": 700, "slow_reserve": 0}
    reader = Reader({"U is 1": 1}, scored=True)
    found = agentlab.world_model(world, "learner.mode=told", model=reader, budget=budget)
    low, high = (bounds[0, 0] for bounds in found.interval("Sky"))
    assert 0.1 < low <= 0.3 <= high < 0.5
    assert found.report["model_calls"] > 0
    for model, calls, cause in (
        (scripted.first_option, 500, "comprehension"),
        (reader, 90, "budget"),
    ):
        found = agentlab.world_model(world, model=model, budget={"model_calls": calls})
        assert found.verdict == "partial_model"
        assert cause in found.report["failure"]
        assert found.report["model_calls"] <= calls
