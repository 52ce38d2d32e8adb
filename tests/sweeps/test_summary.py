"""A sweep's table, plots and page say how the result depends on what was swept."""

import json
import re
import shutil
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from agentlab import InputError, load_run, sweep
from agentlab.report.sweep.curves import all_curves, reversal
from agentlab.report.sweep.outcomes import MOST_ESTIMATES, Estimate, Outcome, summary_table
from agentlab.report.sweep.page import sweep_page, verdicts_plot
from agentlab.report.sweep.plots import draw_curves

STORED = Path(__file__).parents[1] / "stored"


def outcome(rows, verdict="agent", values=("l", "r"), spread=0.0, **swept):
    """A job whose rule has these probabilities, with a row for each value of its parent."""
    mean = np.array(rows, ndmin=2)
    rule = {"parents": ["O"], "contexts": [[i] for i in range(len(mean))], "seeds": 8}
    rule |= {"mean": mean, "lowest": mean - spread, "highest": mean + spread}
    report = {"verdict": verdict, "rules": {"D": rule}, "variables": {"D": values}}
    report |= {"settings": {"seed": swept.get("seed", 0)}, "versions": {}}
    swept = {"job": "discover", "world": "w", **swept}
    return Outcome.of(swept, Path("jobs/a"), {"status": "ok", "seconds": 1}, report)


@pytest.mark.slow
def test_the_mouse_reverses_at_one_half_in_a_folder_that_can_be_moved(command):
    line = ["sweep", "env=mouse", "env.iciness=0.45,0.5,0.55", "learner=best_response", "workers=1"]
    status, out, _ = command(*line, "--out", "ice")
    assert (status, "up to 0.45, and below 0.5 from 0.55" in out) == (0, True)
    table = pd.read_csv("ice/summary.csv")
    assert list(table["terminal_edges"]) == ["~U -> ~D"] * 3
    assert list(table["P(D = right) low"]) == [1, 0, 0]
    assert list(table["P(D = right) high"]) == [1, 1, 0]
    assert list(table["P(D = right)"] + table["P(D = left)"]) == pytest.approx([1] * 3, abs=0.002)

    page = Path("ice/report.html").read_text()
    assert str(Path.cwd()) not in page
    for words in (" ".join(["agentlab", *line]), "cheese_right = 0.9", "We ran 3 jobs over"):
        assert words in unescape(page)
    moved = Path("ice").rename("moved é")
    links = [unquote(link) for link in re.findall(r'href="(?!data:)([^"]*)"', page)]
    assert links == [f"{folder}/report.html" for folder in table["job_dir"]]
    assert all((moved / link).exists() for link in links)
    assert load_run(moved / table["job_dir"][2]).report["settings"]["env"]["iciness"] == 0.55

    (moved / table["job_dir"][0] / "row.json").write_text("")  # as a power cut leaves it
    assert "3 jobs, 1 run now, 0 failed" in command(*line, "--out", moved)[1]
    assert not list(moved.glob("earlier*"))


def test_a_plot_pools_seeds_and_nothing_else():
    chances = {("a", 0): [0.9, 0.1], ("a", 1): [0.7, 0.3], ("b", 0): [0.6, 0.6]}
    jobs = [
        outcome([1 - p, p], spread=0.05, learner=learner, seed=seed, x=x)
        for (learner, seed), by_x in chances.items()
        for x, p in reversed(list(enumerate(by_x)))
    ]
    (curves,) = all_curves(jobs)
    draw_curves(curves, canvas := Figure())
    (axes,) = canvas.axes
    assert (axes.get_xlabel(), axes.get_title()) == ("x", "P(D = r | O = 0)")
    assert [text.get_text() for text in canvas.legends[0].get_texts()] == ["a", "b"]
    _, a, b = (line.get_xydata() for line in axes.lines)
    np.testing.assert_allclose([a, b], [[[0, 0.8], [1, 0.2]], [[0, 0.6], [1, 0.6]]])
    bars = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, [[0.65, 0.95], [0.05, 0.35]])


def test_every_numeric_key_gets_a_plot_and_no_other_key_does():
    jobs = [
        outcome([1, 0], ["undecided", "agent"][n > 1], n=n, x=x, seed=n, flag=n > 1, name=str(x))
        for n in (1, 100)
        for x in (0.5, 0.25, None)
    ]
    by_key = {curves.key: curves for curves in all_curves(jobs)}
    assert list(by_key) == ["n", "x"]
    shares = by_key["n"].panels["share with the verdict agent"].values()
    assert {(n, e.mean) for curve in shares for n, e in curve.items()} == {(1, 0), (100, 1)}


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ([(0.9, 1), (0.6, 1), (0, 1), (0, 0.4)], (1, 3)),
        ([(0, 0.1), (0.9, 1)], (0, 1)),
        ([(0.9, 1), (0.4, 0.6)], None),
        ([(0.9, 1), (0, 0.1), (0.9, 1), (0, 0.1)], None),
        ([(0.9, 1), (0, 1), (0.9, 1), (0, 0.1)], None),
    ],
)
def test_a_rule_is_said_to_reverse_only_if_every_training_agrees(ranges, expected):
    curve = {x: Estimate("rule", sum(ends) / 2, *ends) for x, ends in enumerate(ranges)}
    assert reversal(curve) == expected


def test_of_a_large_rule_the_probabilities_that_vary_are_kept():
    rows = np.full((256, 4), 0.25)
    moved = np.vstack([rows[:-1], [1, 0, 0, 0]])
    jobs = [outcome(table, values="abcd", x=x) for x, table in enumerate([rows, moved])]
    table = summary_table(jobs)
    assert list(table["P(D = a | O = 255)"]) == [0.25, 1]
    assert len(table.filter(regex=r"^P\(.*\)$").columns) == MOST_ESTIMATES
    assert "P(D = a | O = 255)" in all_curves(jobs)[0].panels


def test_users_words_stay_text_on_the_page():
    evil = "<script>$\\frac$"
    jobs = [outcome([x, 1 - x], values=["l", evil], x=x, world=evil) for x in (0, 1)]
    error = {"status": "failed", "error": evil}
    jobs.append(Outcome.of({**jobs[0].swept, "x": 2}, Path("jobs/b"), error, None))
    page = sweep_page(jobs, all_curves(jobs), verdicts_plot(jobs), evil).html()
    assert (evil in page, "2 found an agent and 1 failed" in page) == (False, True)


def test_the_folder_of_an_earlier_release_loses_nothing():
    shutil.copytree(STORED / "discover", job := Path("old/jobs/discover-mouse-0-550cae77"))
    (job / "row.json").write_text(json.dumps({"status": "ok", "verdict": "agent", "seconds": 1}))
    Path("old/run.json").write_text(json.dumps({"format": 1, "command": "sweep"}))
    Path("old/summary.csv").write_text(f"world,status,run_dir\nmouse,ok,/elsewhere/{job}\n")
    Path("old/report.html").write_text("the user's own")
    before = {path: path.read_bytes() for path in Path("old").rglob("*.*")}
    with pytest.raises(InputError, match=f"such as {job}"):
        load_run("old")

    assert list(sweep("env=rock", "learner=random", "workers=1", out="old").status) == ["ok"]
    for name in ("summary.csv", "report.html"):
        assert Path(f"old/earlier-1-{name}").read_bytes() == before.pop(Path("old", name))
    del before[Path("old/run.json")]
    assert {path: path.read_bytes() for path in before} == before
    assert load_run(job).verdict == "agent"


def test_an_audits_goals_are_columns_and_what_was_not_run_says_so():
    goal = {"verdict": "pursued", "direction": "less", "terminal": True}
    report = {"verdicts": dict.fromkeys(["frozen", "with_training"], "undecided"), "versions": {}}
    report |= {"goals": {"lava": goal}, "settings": {"only": "goals"}}
    job = Outcome.of({"job": "audit"}, Path("jobs/a"), {"status": "ok"}, report)
    assert (job.verdict, job.shown("verdict_frozen")) == ("not_run", "not_run")
    assert summary_table([job]).filter(like="goal lava").iloc[0].tolist() == list(goal.values())
