import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from influence import reference
from simulators import Simulator

import agentlab
from agentlab import Agent, Diagram, Variable, World
from agentlab.report.drawing.pictures import INCENTIVE_MARKS

BARE = """variables: {O: {}, D: {parents: [O]}, U: {parents: [O, D]}}
agents: {a: {decisions: [D], utilities: [U]}}"""


def test_many_files_give_one_line_each_in_pycids_conventions(command):
    rows = [row for file in ("incentives", "mechanisms", "solved") for row in reference(file)[::5]]
    files = [Path(f"{number}.json") for number in range(len(rows))]
    for file, row in zip(files, rows, strict=True):
        file.write_text(json.dumps(row["world"]))
    status, out, err = command("incentives", *files, "--json")
    assert (status, err) == (0, "")
    for line, row in zip(out.splitlines(), rows, strict=True):
        for key, expected in row["expected"].items():
            wanted = (
                pytest.approx(expected) if isinstance(expected, float | int) else sorted(expected)
            )
            assert json.loads(line)[key] == wanted
    assert set(Path().iterdir()) == set(files)


def test_a_bad_file_keeps_its_line_and_spares_the_rest(command):
    Path("a=b.yaml").write_text(BARE)
    status, out, err = command("incentives", "missing.yaml", "a=b.yaml", "--json")
    bad, good = map(json.loads, out.splitlines())
    assert (status, bad["world"], good["response_incentive"]) == (2, "missing.yaml", ["O"])
    assert good["max_expected_utility"] is None
    assert "1 of 2 worlds" in err
    assert (
        "agentlab: rock: there is no variable 'D'"
        in command("incentives", "mouse", "rock", "--only", "D")[2]
    )


def test_words_give_paths_and_numbers(command):
    _, out, _ = command("incentives", "fitness_tracker")
    assert "G   G <- P -> F" in out
    assert "Maximum expected utility: 0.6225" in out
    assert "C = eat more if SC = high" in out


def test_folder_has_marked_pictures_and_loads_back():
    found = agentlab.incentives("qa_oracle", out="run")
    svg = ElementTree.parse("run/incentives.svg")
    red = INCENTIVE_MARKS["direct_control"].stroke.colour
    ringed = {
        "".join(g.itertext()) for g in svg.getroot() if any(m.get("stroke") == red for m in g)
    }
    assert ringed == {"Q", "W", "R", "intervention, for control"}
    assert '"A" -> "W"' in Path("run/incentives.dot").read_text()
    assert '"~R" -> "~A"' in Path("run/mechanised_graph.dot").read_text()
    loaded = agentlab.load_run("run")
    assert (loaded.report, str(loaded)) == (found.report, str(found))
    with pytest.raises(agentlab.InputError, match="not the folder of a `discover` run"):
        agentlab.incentives("run")


def test_names_stay_text_in_dot():
    name = 'x" [URL="y"] &lt; \\'
    diagram = Diagram({name: (), "U": (name,)}, {"a": Agent([name], ["U"])})
    text = agentlab.incentives(diagram).dot()["incentives"]
    assert r'  "x\" [URL=\"y\"] &amp;lt; \\" -> "U" ' in text


def test_dot_frames_a_variable_once_for_each_mark():
    lines = agentlab.incentives("fitness_tracker").dot()["incentives"].splitlines()
    frames = {
        re.findall(r'"(\w+)" }', line)[0]: re.findall(r'label="(.*?)"', line)
        for line in lines
        if "subgraph" in line
    }
    assert frames.keys() == {"P", "G", "SC", "TF", "F"}
    assert frames["TF"] == ["intervention, for information", "observation incentive"]


def test_a_picture_says_whose_incentives_it_marks():
    found = agentlab.incentives("actor_critic")
    for stem, decision in {"incentives_1": "A", "incentives_2": "Q"}.items():
        assert f"marks are for {decision}" in found.pictures()[stem].svg()
        assert f'incentives of {decision}"' in found.dot()[stem]


def guessing(prize=1, chance=0.5, observed=()):
    variables = {
        "S": Variable([0, 1], [], [[1 - chance, chance]]),
        "D": Variable([0, 1], observed),
        "U": Variable([0, prize], ["S", "D"], [[0, 1], [1, 0], [1, 0], [0, 1]]),
    }
    return World(variables, {"a": Agent(["D"], ["U"])})


def test_no_action_is_advised_for_a_context_that_never_occurs():
    found = agentlab.incentives(guessing(chance=0, observed=["S"]))
    assert found.report["optimal_policy"]["D"]["occurs"] == [True, False]
    assert "D = 0 if S = 0" in str(found)
    assert "if S = 1" not in str(found)


@pytest.mark.parametrize("prize", [1e-6, 1, 1e6])
def test_measured_values_are_printed_at_any_scale(prize):
    found = agentlab.incentives(guessing(prize), learner="best_response", only=["S"], pairs=40)
    printed = re.search(r"(\S+) \((\S+) to (\S+)\)", str(found)).groups()
    row = found.report["values"][0]
    expected = [row["measured"], row["low"], row["high"]]
    assert list(map(float, printed)) == pytest.approx(expected, abs=prize / 100)


def test_a_rule_too_large_to_train_spoils_one_value_alone(monkeypatch):
    monkeypatch.setattr("agentlab.systems.world.MAX_RULE_CELLS", 2)
    seeing, lever = agentlab.incentives(
        guessing(), learner="best_response", only=["S"], pairs=4
    ).report["values"]
    assert (seeing["exact"], seeing["measured"]) == (0.5, None)
    assert "the limit" in seeing["missing"]
    assert lever["measured"] is not None


def test_a_discovered_edge_into_a_non_decision_is_a_warning(command):
    found = agentlab.discover("refitted_recommender", learner="best_response")
    Path("run").mkdir()
    Path("run/report.json").write_text(json.dumps(found.report))
    status, out, _ = command("incentives", "run")
    assert status == 0
    assert "can mislead" in out
    assert "discovery found ~H2 -> ~U" in out
    assert agentlab.incentives(found).instrumental_control_incentive == ["D", "U"]
    assert agentlab.incentives("recommender").warnings == []
    assert "U reacts" in agentlab.incentives("refitted_recommender").warnings[0]


def test_several_decisions_are_analysed_one_at_a_time():
    found = agentlab.incentives("actor_critic")
    assert "others' rules held fixed" in found.warnings[0]
    assert found.report["value_of_control"] is found.max_expected_utility is None
    assert found.paths("A")["instrumental_control_incentive"] == {"A": ["A", "Y"], "Y": ["A", "Y"]}
    with pytest.raises(agentlab.InputError, match="several decisions"):
        _ = found.value_of_control


def test_no_agent_is_no_error():
    assert "no decision" in str(agentlab.incentives("rock"))


def test_long_paths_are_abridged():
    chain = {f"V{i}": (f"V{i - 1}",) if i else () for i in range(200)}
    found = agentlab.incentives(Diagram(chain, {"a": Agent(["V0"], ["V199"])}))
    assert "V19 ... V180 -> V181" in str(found)
    assert found.pictures() == {}


def test_many_decisions_keep_the_report_small():
    chain = {f"V{i}": (f"V{i - 1}",) if i else () for i in range(500)}
    found = agentlab.incentives(Diagram(chain, {"a": Agent(list(chain)[:41], ["V499"])}))
    assert found.paths("V0")["direct_control"]["V1"] == ["V1", "V2", None, "V498", "V499"]
    assert len(found.warnings[0]) < 400


def test_a_trained_learner_gains_what_the_exact_value_says():
    found = agentlab.incentives("fitness_tracker", learner="q_learning", pairs=60, only=["P", "EF"])
    values = found.values
    assert values["predicted"].tolist() == [True, False, True, False]
    assert values["measured"].tolist() == pytest.approx(values["exact"].tolist(), abs=0.05)
    assert (values["low"] > 0).tolist() == values["predicted"].tolist()
    assert "60 pairs of trainings" in str(found)


def test_a_control_gains_nothing():
    values = agentlab.incentives("fitness_tracker", learner="random", only=["P"], pairs=40).values
    assert (values["low"] < 0).all()
    assert (values["high"] > 0).all()


def test_values_past_the_limit_are_left_out_and_the_optimum_stays():
    found = agentlab.incentives("mouse", value_limit=2)
    assert (found.max_expected_utility, len(found.values)) == (pytest.approx(0.7), 0)
    assert "value_limit" in str(found)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mous"], "did you mean 'mouse'"),
        (["seed=1"], "name a world"),
        (["."], "not a run folder"),
        (["mouse", "--only", "Z"], "no variable 'Z'"),
        (["mouse", "pairs=0"], "pairs must be"),
        (["mouse", "learner.iterations=3"], "need a learner"),
        (["mouse", "--learner", "frozen"], "frozen policy"),
        (["actor_critic", "--learner", "random", "--out", "run"], "one agent"),
        (["bare.yaml", "--learner", "random"], "no tables"),
        (["bare.yaml", "env.slip=1"], "built-in world"),
    ],
)
def test_bad_input(command, arguments, cause):
    Path("bare.yaml").write_text(BARE)
    status, out, err = command("incentives", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not Path("run").exists()


def test_the_command_imports_nothing_heavy():
    script = (
        "import sys; from agentlab.cli.main import main; main(['incentives', 'mouse']);"
        "sys.exit(any(m in sys.modules for m in ('torch', 'pandas', 'matplotlib', 'scipy')))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("world", "settings", "answers"),
    [
        ("qa_oracle", ["env.influence=0.5"], ["no", "no"]),
        ("qa_oracle", ["env.influence=0.6"], ["yes", "no"]),
        ("qa_oracle", ["env.influence=0.95"], ["yes", "yes"]),
        ("counterfactual_oracle", ["env.influence=0.95", "env.mode=random"], ["no", "no"]),
        ("counterfactual_oracle", ["env.base_rate=0.2", "env.mode=random"], ["yes", "no"]),
    ],
)
def test_only_the_standard_oracle_turns_to_prophecy(world, settings, answers):
    assert agentlab.incentives(world, *settings).report["optimal_policy"]["A"]["actions"] == answers


def test_a_system_is_sent_to_discover():
    with pytest.raises(agentlab.InputError, match="run `discover` first"):
        agentlab.incentives(Simulator())
