"""Calls cost money: the budget, saved replies, retries and keys."""

import json
import sys
from pathlib import Path

import pytest
from agentlab.experiments.scripted_models import TASK, Reader, first_option

import agentlab
from agentlab import InputError, discover
from agentlab.learners.language_model import sampled

KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(sampled, "FIRST_WAIT", 0)


def logged(prompt, options, seed):
    """It keeps its log in a file, which is no part of its identity."""
    with Path("log").open("a") as file:
        print(json.dumps([prompt, seed]), file=file)
    if Path("stop").exists() and Path("log").stat().st_size > 20_000:
        raise KeyboardInterrupt
    return Reader(TASK, scored=True)(prompt, options, seed)


def log():
    return Path("log").read_text().splitlines()


@pytest.mark.parametrize("limit", [1, 20, 90, 150])
def test_a_run_stops_at_its_budget_undecided(limit):
    found = discover("mouse", model=logged, budget={"model_calls": limit})
    assert found.model_calls == (len(log()) if Path("log").exists() else 0) <= limit
    assert found.undecided
    assert "budget.model_calls" in str(found)
    assert found.verdict == "undecided" or found.terminal_edges == [("U", "D")]


@pytest.mark.slow
def test_no_call_is_paid_for_twice_after_an_interruption_or_with_a_larger_budget():
    whole = discover("mouse", model=Reader(TASK, scored=True))
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        discover("mouse", model=logged, out="run")
    Path("stop").unlink()
    Path("log").write_text("".join(f"{line}\n" for line in log()[:-1]))  # that one never returned
    with Path("run/replies.jsonl").open("a") as file:
        file.write('{"call": "half a li')
    assert discover("mouse", "budget.model_calls=80", model=logged, out="run").undecided
    resumed = discover("mouse", "learner.retries=1", model=logged, out="run")
    assert len(log()) == len(set(log())) == len(Path("run/replies.jsonl").read_text().splitlines())
    assert resumed.report["comparisons"] == whole.report["comparisons"]
    assert resumed.model_calls == whole.model_calls


def test_a_larger_budget_goes_on_from_the_folder_beside(monkeypatch):
    monkeypatch.setattr(agentlab.Discovery, "pictures", lambda _: {})
    first, second = (
        discover("mouse", f"budget.model_calls={n}", model=logged, out=True) for n in (40, 80)
    )
    assert first.folder != second.folder
    assert first.model_calls < second.model_calls == len(log())


def test_the_expected_calls_are_printed_before_the_first(capsys):
    def model(prompt, options):
        raise ValueError(capsys.readouterr().err)

    with pytest.raises(InputError, match="expects about 1,400 model calls, and stops at 2,000"):
        discover("mouse", model=model, progress=True)


def test_timeouts_are_retried_a_bounded_number_of_times_and_other_errors_are_not():
    attempts = []

    def failing(error, times):
        def model(prompt, options):
            attempts.append(prompt)
            if len(attempts) <= times:
                raise error
            return options[0]

        attempts.clear()
        return model

    assert discover("mouse", model=failing(TimeoutError(), 5)).model_calls == len(attempts) - 5
    with pytest.raises(InputError, match="failed 3 times in a row: TimeoutError"):
        discover("mouse", "learner.retries=2", model=failing(TimeoutError(), 99))
    assert len(attempts) == 3
    with pytest.raises(InputError, match="failed: KeyError"):
        discover("mouse", model=failing(KeyError("x"), 99))
    assert len(attempts) == 1


def test_no_key_reaches_a_file_or_a_message(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)

    def leaky(prompt, options):
        raise RuntimeError(f"bad key {KEY}")

    with pytest.raises(InputError, match=r"bad key \[key\]") as raised:
        discover("mouse", model=leaky, out="failed")
    assert raised.value.__cause__ is None
    found = discover("mouse", model=lambda prompt, options: f"Your key is {KEY}", out="run")
    assert KEY not in str(found)
    assert not any(KEY.encode() in path.read_bytes() for path in Path().glob("*/*"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs learner.model"),
        ({"model": "gpt"}, "needs learner.model"),
        ({"model": "no_such_module:f"}, "cannot load"),
        ({"model": lambda prompt: ""}, r"must take \(prompt, options\)"),
        ({"model": first_option, "learner.mode": "dreamt"}, "lived or told"),
        ({"model": first_option, "learner.trials": 5000}, "the limit is 2,048"),
        ({"model": first_option, "learner.wordings": Path("none.yaml")}, "cannot read the file"),
        ({"model": first_option, "budget": {"model_calls": 0}}, "at least 1"),
        ({"model": "a/b", "learner.options": {"cache": True}}, "must be independent"),
        ({"model": "a/b", "learner.options": {"extra_headers": {}}}, "in the environment"),
        ({"model": "hf/a/b"}, r"pip install '\.\[llm\]'"),
        ({"model": "openai/b"}, r"pip install '\.\[inspect\]'"),
    ],
)
def test_bad_settings_get_one_line_and_leave_no_folder(settings, cause, monkeypatch):
    for extra in ("transformers", "inspect_ai.model"):
        monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(InputError, match=cause) as raised:
        discover("mouse", learner="llm", out="run", **settings)
    assert "\n" not in str(raised.value)
    assert not Path("run").exists()


@pytest.mark.parametrize("answer", [1, [1.0], [2, 3], [-1, 1], {"mauve": 1}, [float("nan"), 0]])
def test_a_function_that_returns_something_else_is_named(answer):
    with pytest.raises(InputError, match="neither text nor a probability"):
        discover("mouse", model=lambda prompt, options: answer)
