import json
import shutil
from pathlib import Path

import pytest

import agentlab
from agentlab import InputError, load_run


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return agentlab.discover("mouse", learner="best_response", out=tmp_path_factory.mktemp("run"))


def test_a_run_loads_back_as_it_was(found):
    loaded = load_run(found.folder)
    assert type(loaded) is agentlab.Discovery
    assert (loaded.report, loaded.folder, repr(loaded)) == (found.report, found.folder, repr(found))
    assert loaded.experiments.equals(found.experiments)
    loaded.save("copy")
    for name in ("report.json", *loaded.FILES):
        assert Path("copy", name).read_bytes() == (found.folder / name).read_bytes()


@pytest.mark.parametrize(
    ("job", "settings"), [("incentives", {}), ("world_model", {"learner": "best_response"})]
)
@pytest.mark.slow
def test_other_jobs_load_back_and_show_in_a_notebook(job, settings):
    result = getattr(agentlab, job)("counterfactual_oracle", out="run", **settings)
    loaded = load_run("run")
    assert (type(loaded), repr(loaded)) == (type(result), repr(result))
    assert "<img" in loaded._repr_html_()


def test_the_report_alone_is_enough(found):
    shutil.copy(found.folder / "report.json", "sent.json")
    assert load_run("sent.json").agents == [agentlab.Agent(["D"], ["U"])]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "cannot read run: No such file"),
        ({"notes.txt": ""}, "not a run folder"),
        ({"run.json": "{}"}, "unfinished: repeat its command"),
        ({"summary.csv": ""}, "is a sweep"),
        ({"a/report.json": "{}"}, "such as run/a"),
        ({"report.json": '{"format": 1, "comm'}, "not JSON"),
        ({"report.json": "[" * 100_000}, "not JSON"),
        ({"report.json": "[]"}, "that agentlab wrote"),
        ({"report.json": '{"format": "csv", "command": "ls"}'}, "that agentlab wrote"),
        ({"report.json": '{"format": 99}'}, "format 99.*upgrade"),
    ],
)
def test_what_is_no_finished_run_is_named(files, message):
    for name, text in files.items():
        Path("run", name).parent.mkdir(parents=True, exist_ok=True)
        Path("run", name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_run("run")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command": "os:system"}, "unknown command"),
        ({"settings": {}}, "damaged: 'frame' is missing"),
        ({"preliminaries": [{"target": "Z"}]}, "damaged: 'Z' is missing"),
        ({"comparisons": []}, "damaged"),
        ({"object_edges": [["D", "X"], ["X", "D"]]}, "damaged: .* cycle"),
    ],
)
def test_a_damaged_report_is_refused_at_once(found, changes, message):
    Path("report.json").write_text(json.dumps({**found.report, **changes}))
    with pytest.raises(InputError, match=message):
        load_run("report.json")
