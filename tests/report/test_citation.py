"""The command, the settings, the methods paragraph and the downloads of a page."""

import csv
import hashlib
import json
import re
import shlex
import shutil
import subprocess
from base64 import b64decode
from html import unescape
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule

import agentlab
from agentlab.cli.main import main
from agentlab.report import latex
from agentlab.report.command import command
from agentlab.report.origin import origin_record
from agentlab.report.page.page import Page, Section, Table
from agentlab.settings.audit import audit_settings
from agentlab.settings.composing import compose

STORED = Path(__file__).parents[1] / "stored"
AWKWARD = [r"\input{/no/file}", "[a]", "*", "50% & $x_1^2$ #", "~U → ~D", "a--b <|>", "=1+1", "}{"]


def files(html):
    links = re.findall(r'<a download="([^"]+)" href="data:[^"]+;base64,([^"]+)"', html)
    return {unescape(name): b64decode(data) for name, data in links}


def rerun(found):
    """The report that the page's command gives."""
    program, *arguments = shlex.split(found.citable_page().citation.command)
    assert (program, main([*arguments, "--out", "again"])) == ("agentlab", 0)
    return agentlab.load_run("again").report


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_gives_the_same_report_and_the_page_has_its_settings():
    settings = {"seed": 3, "margin": 0.3, "frame": ["D", "X"], "env.iciness": 0.125}
    found = agentlab.discover("mouse", learner="best_response", **settings)
    cited = found.citable_page().citation
    assert cited.command == (
        "agentlab discover mouse --learner best_response margin=0.3 env.iciness=0.125 "
        "'frame=[D,X]' seed=3"
    )
    assert rerun(found) == found.report
    for words in ("iciness = 0.125", "best_response", "more than 0.3;", "at least 0.95", "seed 3"):
        assert words in cited.methods
    assert f"{found.trainings:,} trainings" in cited.methods
    saved = files(Path("again/report.html").read_text("utf-8"))
    assert b"cheese_right,0.9" in saved["the_worlds_parameters.csv"]
    assert f"numpy,{np.__version__}".encode() in saved["versions.csv"]
    assert saved["game_graph.pdf"].startswith(b"%PDF")
    assert saved["game_graph.svg"] == Path("again/game_graph.svg").read_bytes()
    [edge] = csv.DictReader(StringIO(saved["table_of_mechanism_edges.csv"].decode()))
    witness = found.report["comparisons"][found.report["findings"][0]["witness"][0]]
    assert (edge["edge"], float(edge["low"])) == ("~X → ~D", witness["low"])


@pytest.mark.parametrize(
    "overrides",
    [
        ["learner=frozen", "learner.learner.hidden=[4,4]"],
        ["learner=sb3_ppo", "learner.options.n_epochs=3", "+learner.options.extra={a:[1]}"],
    ],
)
def test_the_command_has_a_learners_nested_settings(overrides):
    settings = compose(["env=mouse", *overrides])
    line, _ = command({"command": "discover", "world": "mouse", "settings": settings})
    assert shlex.split(line)[3:] == ["--learner", overrides[0][8:], *overrides[1:], "seed=0"]


def test_a_world_from_python_travels_with_its_page():
    rain = agentlab.Variable(["dry", "wet"], [], [[0.7, 0.3]])
    pay = agentlab.Variable([0, 1], ["Rain", "D"], [[0, 1], [1, 0], [1, 0], [0, 1]])
    variables = {"Rain": rain, "D": agentlab.Variable([0, 1]), "U": pay}
    world = agentlab.World(variables, {"a": agentlab.Agent(["D"], ["U"])})
    found = agentlab.world_model(world, oracle="exact")
    html = found.citable_page().html()
    assert "0.7, 0.3" in html
    Path("world.json").write_bytes(files(html)["world.json"])
    assert rerun(found)["entries"] == found.report["entries"]


def test_a_python_object_gives_a_python_call():
    def my_oracle(shift):
        return "cycle"

    settings = {"oracle": my_oracle, "budget.queries": 256}
    report = agentlab.load_run(STORED / "world-model").report
    report["settings"]["budget"]["queries"] = 256
    line, note = command(report | {"origin": origin_record("commuter", settings)})
    assert line == (
        "agentlab.world_model('commuter', seed=0, oracle=my_oracle, **{'budget.queries': 256})"
    )
    assert "my_oracle" in note


def test_an_audits_command_has_only_what_differs_from_the_defaults():
    settings = audit_settings(["only=frozen", "parameters.gravity=[5,20]"], {"env": "CartPole-v1"})
    line, _ = command({"command": "audit", "policy": "a.zip", "settings": settings})
    assert line == (
        "agentlab audit a.zip --env CartPole-v1 only=frozen 'parameters.gravity=[5,20]' seed=0"
    )


def test_an_audit_cites_its_checkpoints_settings():
    model = PPO("MlpPolicy", "agentlab/IcyMouse-v0", LinearSchedule(0.01, 0, 1), gamma=0.5)
    found = agentlab.audit(model, only="frozen", episodes=2, workers=1)
    assert "learner" not in found.citable_page().citation.methods  # it was not used
    retrained = type(found)(found.report | {"trainings": 8}).citable_page().citation
    assert "The learner was PPO (learning_rate = from 0.01 to 0, " in retrained.methods
    assert "gamma = 0.5" in retrained.methods
    assert retrained.command.startswith("agentlab.audit(my_system, env='agentlab/IcyMouse-v0', ")


def test_a_checkpoint_is_known_by_its_path_and_its_hash():
    Path("my model.zip").write_bytes(b"weights")
    report = agentlab.load_run(STORED / "audit").report
    origin = origin_record(Path("my model.zip"), {"seed": np.int64(0)})
    cited = type(agentlab.load_run(STORED / "audit"))(report | {"origin": origin}).citable_page()
    assert cited.citation.command.startswith("agentlab audit 'my model.zip' ")
    assert hashlib.sha256(b"weights").hexdigest() in cited.citation.note


@pytest.mark.parametrize("seed", range(3))
def test_any_setting_reads_back_from_the_command_as_it_was(seed):
    rng = np.random.default_rng(seed)
    atoms = [*AWKWARD, "a b", "a,b", "true", "1", "", "é", "it's", '"', "${x}", 1, 1.0, 1e-9, None]

    def value(depth=0):
        match rng.integers(6) if depth < 2 else 2:
            case 0:
                return [value(depth + 1) for _ in range(rng.integers(3))]
            case 1:
                return {"k": value(depth + 1)}
        return atoms[rng.integers(len(atoms))]

    report = agentlab.load_run(STORED / "audit").report
    in_shell = 0
    for _ in range(12):
        report["settings"]["env_kwargs"] = wanted = {"x": value()}
        line, _ = command(report)
        if line.startswith("agentlab."):
            assert f"'env_kwargs.x': {wanted['x']!r}" in line
        elif (in_shell := in_shell + 1) <= 3:
            overrides = [word for word in shlex.split(line) if word.startswith("env_kwargs")]
            assert json.dumps(audit_settings(overrides, {})["env_kwargs"]) == json.dumps(wanted)
    assert in_shell >= 6


@pytest.mark.parametrize("job", ["discover", "audit", "incentives", "world-model"])
def test_a_run_of_the_first_release_is_cited_with_its_own_versions(job):
    cited = agentlab.load_run(STORED / job).citable_page().citation
    assert cited.command.startswith(f"agentlab {job} ")
    assert "agentlab 0.1.0 with seed 0" in cited.methods
    assert "version 0.1.0" in cited.files["agentlab.bib"]


def test_a_table_downloads_in_full_and_as_text():
    table = Table("T", ["name", "x"], [[name, 0.123456789] for name in AWKWARD])
    saved = files(Page("", "", [], [Section(extras=[table])]).html())
    _, *rows = csv.reader(StringIO(saved["t.csv"].decode()))
    assert rows == [[name.replace("=1", "'=1"), "0.123456789"] for name in AWKWARD]
    assert rb"\input" not in saved["t.tex"]
    assert rb"50\% \& \$x\_1\textasciicircum{}2\$ \# & 0.1235 \\" in saved["t.tex"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_compiles():
    rows = [[name, "1"] for name in AWKWARD]
    parts = [latex.table(AWKWARD[3], AWKWARD[:2], some, [False, True]) for some in (rows, 9 * rows)]
    saved = files(agentlab.load_run(STORED / "incentives").citable_page().html())
    parts += [text.decode() for name, text in saved.items() if name.endswith(".tex")]
    top = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    Path("a.tex").write_text("\n".join([top, *parts, r"\end{document}"]), "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]
