import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from agentlab import make_world, write_world


def test_the_mouse_end_to_end(command):
    status, out, _ = command("discover", "mouse", "seed=2", "--out", "my run, é=1", "margin=0.3")
    report = json.loads(Path("my run, é=1/report.json").read_text())
    assert status == 0
    assert out.startswith("Found 1 agent.")
    assert "Margin 0.3 in probability. Alpha 0.05" in out
    assert report["agents"] == [{"decisions": ["D"], "utilities": ["U"]}]
    assert report["object_edges"] == [["D", "X"], ["X", "U"]]
    assert (report["terminal_edges"], report["undecided"]) == ([["U", "D"]], [])
    assert (report["format"], report["seed"], report["settings"]["margin"]) == (1, 2, 0.3)
    assert "torch" in report["versions"]
    table = pd.read_csv("my run, é=1/experiments.csv")
    assert 2 * table.pairs.sum() < report["trainings"]  # the rest are pilot runs
    assert "D -> X (0.50), X -> U (0.80)" in out
    assert Path("my run, é=1/mechanised_graph.png").read_bytes().startswith(b"\x89PNG")


def test_a_world_file_with_an_awkward_path_and_names(command):
    write_world(make_world("mouse"), "plain.yaml")
    text = Path("plain.yaml").read_text().replace("X", "'=cmd<b>'")
    Path("a=b, (é).yaml").write_text(text, encoding="utf-8")
    assert command("discover", "a=b, (é).yaml", "learner=best_response", "--out", "run")[0] == 0
    assert "'=cmd<b>" in set(pd.read_csv("run/experiments.csv").source)
    assert "<b>" not in Path("run/game_graph.svg").read_text()


def test_a_factory_in_the_working_folder(process):
    Path("mine.py").write_text("import agentlab\ndef make(): return agentlab.make_world('rock')")
    status, out, _ = process("discover", "mine:make", "--learner", "random")
    assert (status, out.splitlines()[0]) == (0, "No agent found.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mose", "did you mean 'mouse'"),
        ("missing.yaml", "missing.yaml"),
        ("nowhere:make", "cannot load nowhere:make"),
        ("os:getcwd", "lacks `variables`"),
        ("mouse --learner pop", "no learner 'pop'"),
        ("mouse --alpha 2", "alpha must be between 0 and 1"),
        ("mouse --alpha nan", "alpha must be"),
        ("mouse --seed x", "--seed"),
        ("mouse seed=abc", "'seed'"),
        ("mouse seed=null", "'seed'"),
        ("mouse seed=1,2", "sweep"),
        ("mouse seed=1 --seed 2", "seed is given twice"),
        ("mouse sede=1", "no setting 'sede'"),
        ("mouse +sede=1", "not added"),
        ("mouse +budget.pairs=1", "budget.pairs"),
        ("mouse +learner.foo=1", "learner.foo"),
        ("mouse env.ice=1", "no setting 'env.ice'"),
        ("mouse env.iciness=3", "iciness must be a probability"),
        ("mouse budget.max_pairs=0", "budget.max_pairs"),
        ("mouse budget=3", "budget"),
        ("mouse learner._target_=os.system", "not a setting"),
        ("mouse seed=${oc.env:HOME}", "interpolation"),
        ("mouse other.yaml", "key=value"),
        ("mouse --frame D,Z", "no variable 'Z'"),
        ("mouse frame=[[D]]", "no variable"),
        ("mouse learner.hidden=[[2]]", "learner.hidden"),
        ("mouse --workers 0", "workers"),
        ("simulators:Simulator --learner ppo", "trains its own"),
        ("simulators:Simulator env.iciness=1", "built-in world"),
    ],
)
def test_bad_input_is_one_line_with_status_two_and_leaves_nothing(command, arguments, cause):
    status, out, err = command("discover", *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not Path("runs").exists()


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from agentlab.cli.main import COMMANDS, main\n"
        "for name in COMMANDS:\n"
        "    try: main([name, '--help'])\n"
        "    except SystemExit as stop: assert stop.code == 0\n"
        "print({'torch', 'pandas', 'matplotlib', 'hydra', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
