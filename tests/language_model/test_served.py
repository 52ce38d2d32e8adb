"""The way through Inspect AI, against `transformers serve` on 127.0.0.1 with a real chat model."""

import json
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

import agentlab
from agentlab.learners.language_model.prompts import Prompt

SERVED = os.environ.get("AGENTLAB_SERVED_MODEL")
MODEL = f"openai-api/served/{SERVED}"
SETTINGS = (
    "+learner.options.max_tokens=6",
    # This server samples only if told to, whatever the temperature.
    """+learner.options.extra_body.generation_config='{"do_sample": true}'""",
)
PATIENCE = 300  # seconds

pytestmark = pytest.mark.skipif(
    not (SERVED and all(map(find_spec, ("inspect_ai", "transformers", "uvicorn")))),
    reason="needs both extras, transformers[serving], and a chat model in AGENTLAB_SERVED_MODEL",
)


def wait_until(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    """It counts the requests that the server has answered, by the server's own log."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    line = [sys.executable, "-u", "-m", "transformers.cli.transformers", "serve", SERVED]
    line += ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    with (
        log.open("w") as file,
        subprocess.Popen(line, stdout=file, stderr=file) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            wait_until(lambda: f"127.0.0.1:{port}" in log.read_text(), server)
            patch.setenv("SERVED_BASE_URL", f"http://127.0.0.1:{port}/v1")
            patch.setenv("SERVED_API_KEY", "none")
            patch.setenv("NO_PROXY", "127.0.0.1")
            yield lambda: log.read_text().count('/v1/chat/completions HTTP/1.1" 200')
        finally:
            server.terminate()  # so that it ends its own processes


def saved():
    file = Path("run/replies.jsonl")
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(line) for line in lines]


def test_samples_of_one_prompt_differ(answered):
    calls, before = agentlab.make_system("mouse", *SETTINGS, model=MODEL).learner.calls, answered()
    replies = calls.ask([Prompt("Say anything.", ("red", "blue"), (0, 1), n) for n in range(8)])
    calls.model.close()
    assert answered() - before == 8
    assert len({exchange.reply.text for exchange in replies}) > 2


def test_a_killed_run_repeats_no_finished_call(answered):
    settings = (*SETTINGS, "learner.concurrency=1", "budget.model_calls=100")
    line = [sys.executable, "-P", "-m", "agentlab", "discover", "mouse", "--out", "run"]
    before = answered()
    with subprocess.Popen([*line, f"learner.model={MODEL}", *settings]) as process:
        try:
            wait_until(lambda: len(saved()) >= 5, process)
        finally:
            process.kill()
    finished = saved()
    found = agentlab.discover("mouse", *settings, model=MODEL, out="run")
    assert saved()[: len(finished)] == finished
    assert len(finished) < found.model_calls == len({row["call"] for row in saved()})
    assert 0 <= answered() - before - found.model_calls <= 1  # the one that was under way
