import os
import re
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
from matplotlib.axes import Axes
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from agentlab import discover, load_run, make_world, sweep, write_world
from agentlab.sweeps.jobs import RUNNING, failed, place
from agentlab.sweeps.launch import launch
from agentlab.sweeps.plan import plan_sweep

CONTRACT = [
    "status",
    "error",
    "verdict",
    "n_agents",
    "n_undecided",
    "trainings",
    "seconds",
    "run_dir",
]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.slow
def test_a_failed_job_is_a_row_and_a_rerun_does_only_what_is_missing(command):
    line = [
        "sweep",
        "--world",
        "a, b=é.yaml",
        "env=mouse",
        "learner=best_response,random",
        "--workers",
        1,
        "--out",
        "s",
    ]
    write("a, b=é.yaml", "variables: {}")
    assert command(*line)[0] == 0
    first = pd.read_csv("s/summary.csv")
    assert set(CONTRACT) | {"env", "learner", "world"} <= set(first)
    assert list(first.status) == ["failed", "failed", "ok", "ok"]
    assert "a, b=é.yaml" in first.error[0]
    assert list(first.verdict[2:]) == ["agent", "not_agent"]
    assert (
        load_run(first.run_dir[2]).report["comparisons"]
        == discover("mouse", learner="best_response").report["comparisons"]
    )
    written = Path(first.run_dir[2], "report.json").stat().st_mtime_ns

    write_world(make_world("rock"), "a, b=é.yaml")
    assert "4 jobs, 2 run now, 0 failed" in command(*line)[1]
    assert Path(first.run_dir[2], "report.json").stat().st_mtime_ns == written
    assert Path("s/summary.png").stat().st_size > 5000


@pytest.mark.slow
def test_an_audit_sweep_takes_environments_and_runs_again_for_new_statistics(command):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]))
    PPO("MlpPolicy", env).save("a,b.zip")
    env.save("vecnormalize.pkl")
    line = ["sweep", "--policy", "a,b.zip", "env=CartPole-v1", "only=frozen", "episodes=2"]
    line += ["env_kwargs.sutton_barto_reward=false,true", "--workers", 1, "--out", "s"]
    assert "2 jobs, 2 run now, 0 failed" in command(*line)[1]
    table = pd.read_csv("s/summary.csv")
    assert list(table.verdict_frozen) == ["not_agent"] * 2
    assert table.mean_return[0] > 0 > table.mean_return[1]
    again = command(*line)[1]
    assert ("0 run now" in again, "not_run" in again, " undecided" in again) == (True, True, False)
    env.obs_rms.mean += 1
    env.save("vecnormalize.pkl")
    assert "2 run now" in command(*line)[1]


@pytest.mark.slow
def test_a_users_config_folder_and_saved_experiment():
    write("my conf/env/icy.yaml", "defaults: [mouse]\niciness: 0.5")
    write("my conf/learner/keen.yaml", "defaults: [q_learning]\nepsilon: 0.5")
    write(
        "my conf/experiment/mine.yaml",
        "# @package _global_\ndefaults:\n  - override /learner: keen\njob: discover\nalpha: 0.01\n"
        "hydra: {sweeper: {params: {env: icy, seed: 'range(5)'}}}",
    )
    table = sweep("+experiment=mine", "seed=7", "workers=1", config_dir="my conf")
    (settings,) = (load_run(folder).report["settings"] for folder in table.run_dir)
    assert (settings["env"]["iciness"], settings["learner"]["epsilon"]) == (0.5, 0.5)
    assert (settings["alpha"], settings["seed"]) == (0.01, 7)


@pytest.mark.slow
def test_a_job_that_kills_its_process_does_not_stop_the_others(process, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support"))
    write(
        "mine.py",
        "import os, simulators\n"
        "leave = lambda: simulators.Simulator(corrupt=lambda _: os._exit(0))\n"
        "die = lambda: simulators.Simulator(corrupt=lambda _: os.kill(os.getpid(), 9))",
    )
    assert process("sweep", "env=mine:die,mine:leave,rock", "workers=2", "--out", "s")[0] == 0
    table = pd.read_csv("s/summary.csv")
    assert list(table.status) == ["failed", "failed", "ok"]
    assert "process ended before the job did" in table.error[0]
    assert "os._exit(0)" in table.error[1]


def test_a_job_that_ended_the_command_runs_in_another_process_next_time():
    write("whose.py", "import os\ndef make(): raise OSError(os.getpid())")
    plan = plan_sweep(["env=whose:make", "workers=1"], [], [], None)
    (job,) = place(plan.jobs, Path.cwd())
    for row, here in ((failed("once"), True), (RUNNING, False)):
        job.record(row)
        launch(plan, [job], Path.cwd(), lambda: None)
        assert (int(re.search(r"OSError\((\d+)", job.row()["error"])[1]) == os.getpid()) is here


@pytest.mark.slow
def test_a_job_runs_again_if_its_system_has_changed():
    write(
        "sweep_me.py",
        "import agentlab, pathlib\n"
        "make = lambda: agentlab.make_world(pathlib.Path('name').read_text())",
    )
    verdicts = []
    for name in ("rock", "mouse"):
        write("name", name)
        verdicts += list(sweep("env=sweep_me:make", "learner=best_response", "workers=1").verdict)
    assert verdicts == ["not_agent", "agent"]


@pytest.mark.slow
def test_the_plot_counts_every_world_model_job_under_its_verdict(monkeypatch):
    bars, barh = {}, Axes.barh

    def spy(axes, rows, counts, *arguments, **options):
        bars[options["label"]] = list(counts)
        return barh(axes, rows, counts, *arguments, **options)

    monkeypatch.setattr(Axes, "barh", spy)
    line = ["job=world_model", "env=commuter", "oracle=sluggish", "regret=0,0.08,9", "workers=1"]
    assert list(sweep(*line).verdict) == ["model", "partial_model", "no_model"]
    assert bars == {"model": [1, 0, 0], "partial model": [0, 1, 0], "no model": [0, 0, 1]}


@pytest.mark.slow
def test_submitit(process):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    write("mine.py", "import agentlab\ndef make(): return agentlab.make_world('mouse')")
    line = ["env=mine:make,mine:missing", "learner=best_response", "hydra/launcher=submitit_local"]
    assert process("sweep", *line, "--out", "s")[0] == 0
    assert list(pd.read_csv("s/summary.csv").verdict.fillna("")) == ["agent", ""]
    assert len(list(Path("s/submitit").glob("*_result.pkl"))) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("env=mouse sede=1,2", "no setting 'sede'"),
        ("env=mouse seed=0,abc", "'seed'"),
        ("env=mouse seed=0,1.5", "'seed'"),
        ("env=mouse budget=1,2", "budget"),
        ("env=mouse env.icines=0.1,0.2", "no setting 'env.icines'"),
        ("env=mouse,rock env.iciness=0.5", "env.iciness"),
        ("env=mouse,mose", "did you mean 'mouse'"),
        ("env=mouse job=discovery", "did you mean 'discover'"),
        ("env=mouse seed=range(100000)", "the limit is 10,000"),
        ("env=mouse seed=1 seed=2", "given twice"),
        ("env=mouse alpha=0.05,2", "alpha must be"),
        ("--world missing.yaml", "missing.yaml does not exist"),
        ("seed=1", "needs a world"),
        ("job=audit", "--policy"),
        ("+experiment=none", "no experiment 'none'"),
        ("env=mouse --config-dir clash", "name of a built-in"),
        ("env=code --config-dir conf", "_target_"),
        ("env=leak --config-dir conf", "interpolation"),
        ("env=typo --config-dir conf", "icines"),
        ("env=broken --config-dir conf", "cannot be read"),
    ],
)
@pytest.mark.slow
def test_mistakes_are_errors_before_any_job_starts(command, arguments, cause):
    write("clash/learner/ppo.yaml", "iterations: 1")
    write("conf/env/code.yaml", "_target_: os.mkdir\npath: runs")
    write("conf/env/leak.yaml", "defaults: [mouse]\niciness: ${oc.env:HOME}")
    write("conf/env/typo.yaml", "defaults: [mouse]\nicines: 1")
    write("conf/env/broken.yaml", "a: [")
    status, _, err = command("sweep", *arguments.split())
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
    assert not Path("runs").exists()
