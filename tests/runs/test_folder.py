import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from simulators import Simulator

from agentlab import InputError, discover, make_world
from agentlab.runs.folder import open_run
from agentlab.runs.identity import fingerprint

LEARNER = """
    import os, signal
    import numpy as np

    def learn(env, seed):
        with open("calls", "a") as log:
            log.write(".")
        if os.path.getsize("calls") == 150 and os.path.exists("signal"):
            os.kill(os.getpid(), int(open("signal").read()))
        worth = np.random.default_rng(seed).random(2) / 9
        for action in [0, 1] * 3:
            env.reset()
            worth[action] += env.step(action)[1]
        return np.eye(2)[[worth.argmax()]]
"""
WORLD = """
variables: {D: {values: [a, b]}, U: {values: [0, 1], parents: [D], table: [[1, 0], [%s]]}}
agents: {m: {decisions: [D], utilities: [U]}}
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.slow
def test_after_a_kill_and_a_ctrl_c_the_same_command_resumes_to_the_same_result(process):
    Path("mine.py").write_text(textwrap.dedent(LEARNER))
    line = ["discover", "mouse", "--learner", "mine:learn"]
    assert process(*line, "--out", "whole")[0] == 0
    whole = Path("calls").stat().st_size

    for stop, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        Path("calls").unlink()
        Path("signal").write_text(str(int(stop)))
        result = process(*line)
        assert (result[0], "Traceback" in result[2]) == (status, False)
    Path("signal").unlink()
    Path("calls").unlink()
    assert process(*line)[0] == 0

    (folder,) = Path("runs").iterdir()
    assert Path("calls").stat().st_size < whole - 100
    assert (folder / "report.json").read_text() == Path("whole/report.json").read_text()


def test_a_folder_of_other_settings_or_another_world_is_neither_reused_nor_touched():
    Path("world.yaml").write_text(WORLD % "0, 1")
    discover("world.yaml", learner="random", out="run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    with pytest.raises(InputError, match="its seed is 0, not 1"):
        discover("world.yaml", learner="random", out="run", seed=1)
    Path("world.yaml").write_text(WORLD % "0.5, 0.5")
    with pytest.raises(InputError, match="its world"):
        discover("world.yaml", learner="random", out="run")
    assert before == {path: path.read_bytes() for path in Path("run").iterdir()}


@pytest.mark.parametrize("name", ["report.json", "run.json", "experiments.csv"])
def test_a_users_own_file_is_never_overwritten(name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=name):
        discover("rock", out=".")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "mine")]


def test_runs_started_together_never_share_a_folder():
    with open_run(None, "mouse", {}, []) as first, open_run(None, "mouse", {}, []) as second:
        assert first != second
        with pytest.raises(InputError, match="in use"), open_run(first, "mouse", {}, []):
            pass
        (first / "report.json").touch()
    with open_run(None, "mouse", {}, []) as third:
        assert third == second  # the one that is unfinished


def test_a_finished_run_is_replayed_without_training():
    first = discover(Simulator(), out="run")
    saved = json.loads(Path("run/report.json").read_text())
    journal = Path("run/journal.sqlite").read_bytes()
    assert discover(Simulator(), out="run").report == first.report == saved
    assert Path("run/journal.sqlite").read_bytes() == journal


def test_fingerprints_follow_data_and_code_in_any_process():
    def of_module():
        code = "import mine, agentlab.runs.identity as i; print(i.fingerprint(mine.make()))"
        return subprocess.check_output([sys.executable, "-B", "-c", code])

    Path("mine.py").write_text(
        "from parts import level\nclass System:\n    pass\n"
        "def make():\n    s = System()\n"
        "    s.names, s.f = {'a', 'b', 'c'}, lambda: level()\n    return s"
    )
    Path("parts.py").write_text("def level(): return 1")
    first = of_module()
    assert of_module() == first
    Path("parts.py").write_text("def level(): return 2")
    assert of_module() != first
    assert fingerprint(make_world("mouse")) == fingerprint(make_world("mouse"))
    assert fingerprint(make_world("mouse")) != fingerprint(make_world("mouse", iciness=0.3))
    assert fingerprint(make_world("recommender")) != fingerprint(make_world("refitted_recommender"))
    assert fingerprint(Simulator()) != fingerprint(Simulator(first_on_ties=True))


def test_fingerprints_cover_a_scripts_classes_methods_and_loaded_settings():
    script = """
        import json, time
        from agentlab.runs.identity import fingerprint
        import loaded
        started = time.time()
        class Trainer:
            def train(self):
                return %s
        print(fingerprint(Trainer()), fingerprint(Trainer().train), fingerprint(loaded.rate))
    """

    def run(body, settings):
        Path("script.py").write_text(textwrap.dedent(script % body))
        Path("settings.json").write_text(settings)
        return subprocess.check_output([sys.executable, "-B", "script.py"]).split()

    Path("loaded.py").write_text(
        "import json\nC = json.load(open('settings.json'))\nrate = lambda: C['a']"
    )
    first = run("1", '{"a": 1}')
    assert run("1", '{"a": 1}') == first
    assert all(a != b for a, b in zip(first, run("2", '{"a": 2}'), strict=True))


@pytest.mark.parametrize(
    "cell",
    [
        "def studied(env, seed, *, rate=%s): return rate",
        "step = partial(max, %s)\ndef studied(env, seed): return step(0)",
        "@cache\ndef rate(): return %s\ndef studied(env, seed): return rate()",
        "class studied:\n    _rate = %s",
        "class studied:\n    @property\n    def _rate(self): return %s",
        "class studied:\n    @classmethod\n    def _rate(cls): return %s",
        "class studied:\n    @cached_property\n    def _rate(self): return %s",
    ],
)
def test_any_edit_to_a_notebooks_code_changes_its_fingerprint(cell):
    def after(rate):
        namespace = {"__name__": "__main__"}
        exec("from functools import cache, cached_property, partial\n" + cell % rate, namespace)
        return fingerprint(namespace["studied"])

    assert after(0.1) == after(0.1) != after(0.2)
