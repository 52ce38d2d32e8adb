"""The way through Inspect AI, against a mock of an OpenAI-compatible server on 127.0.0.1."""

import json
import os
import re
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

import agentlab
from agentlab import InputError
from agentlab.learners.language_model import sampled
from agentlab.learners.language_model.prompts import Prompt

pytestmark = pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the extra `inspect`")

MODEL, KEY = "openai-api/mock/model", "made-up-key-0123456789"


def completion(text, finish="stop"):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": text},
    }
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "model"}
    return 200, json.dumps(reply | {"choices": [choice], "usage": usage})


def first_option(prompt, number):
    return completion(re.findall(r"(\w+) or \w+", prompt)[-1])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.requests.append(body)
            number = len(self.server.requests)
        status, text = self.server.answer(body["messages"][-1]["content"], number)
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.lock, mock.answer = [], threading.Lock(), first_option
        mock.over = threading.Event()
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MOCK_BASE_URL", f"http://127.0.0.1:{mock.server_port}/v1")
        monkeypatch.setenv("MOCK_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(sampled, "FIRST_WAIT", 0)
        yield mock
        mock.over.set()
        mock.shutdown()


def discover(*overrides):
    return agentlab.discover("mouse", "budget.model_calls=40", *overrides, model=MODEL, out="run")


def saved():
    return [json.loads(line) for line in Path("run/replies.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_repeated_samples_are_separate_requests(server):
    server.answer = lambda prompt, number: completion(f"reply {number}")
    calls = agentlab.make_system(
        "mouse", "+learner.options.temperature=0.7", model=MODEL
    ).learner.calls
    replies = calls.ask([Prompt("red or blue", ("red", "blue"), (0, 1), seed) for seed in range(6)])
    calls.model.close()
    assert len({exchange.reply.text for exchange in replies}) == 6
    assert {(body["temperature"], body.get("seed")) for body in server.requests} == {(0.7, None)}


FAULTS = {
    "429": (429, json.dumps({"error": {"message": f"Slow down, {KEY}"}})),
    "no JSON": (200, "<html>oops"),
    "no choices": (200, json.dumps({"choices": []})),
    "no message": (200, json.dumps({"choices": [{}]})),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_lasting_fault_ends_the_run_resumably_with_one_message(server, fault, capfd):
    server.answer = lambda prompt, n: first_option(prompt, n) if n <= 10 else FAULTS[fault]
    with pytest.raises(
        InputError, match=r"failed 2 times in a row: .* 10 replies .* resumes"
    ) as raised:
        discover("learner.retries=1", "learner.concurrency=2")
    assert not re.search(f"\n|{KEY}", str(raised.value))
    assert capfd.readouterr() == ("", "")
    assert len(server.requests) <= 10 + 2 * 2 * 3  # the client library tries thrice by itself
    before, server.answer = len(server.requests), first_option
    assert discover().model_calls == len(saved()) == 10 + len(server.requests) - before
    assert not any(KEY.encode() in path.read_bytes() for path in Path("run").iterdir())


def test_passing_faults_and_a_timeout_cost_no_reply(server):
    def answer(prompt, number):
        if number == 1:
            server.over.wait()
        return (
            [*FAULTS.values(), (503, "")][number - 2]
            if 2 <= number <= 6
            else first_option(prompt, number)
        )

    server.answer = answer
    found = discover("learner.timeout=1")
    assert found.report["language_model"]["choices"] == found.model_calls > 0
    assert "inspect-ai" in found.report["versions"]


def test_a_wrong_key_is_not_retried_and_a_filtered_reply_is_a_refusal(server, monkeypatch):
    server.answer = lambda *_: (401, json.dumps({"error": {"message": f"Bad key {KEY}"}}))
    with pytest.raises(InputError, match=r"Bad key \[key\]"):
        discover("learner.concurrency=1")
    assert len(server.requests) == 1
    server.answer = lambda *_: completion("red", "content_filter")
    found = discover()
    assert found.report["language_model"]["refusals"] == found.model_calls > 0
    monkeypatch.delenv("MOCK_API_KEY")
    with pytest.raises(InputError, match="MOCK_API_KEY"):
        discover()


@pytest.mark.skipif(
    not os.environ.get("AGENTLAB_MODEL"), reason="slow: set AGENTLAB_MODEL to run it"
)
def test_a_killed_run_repeats_no_finished_call(server):
    line = [sys.executable, "-P", "-m", "agentlab", "discover", "mouse", "--out", "run"]
    with subprocess.Popen([*line, f"learner.model={MODEL}"], stderr=subprocess.DEVNULL) as process:

        def answer(prompt, number):
            if number == 25:
                process.kill()
            return first_option(prompt, number)

        server.answer = answer
    finished, before = saved(), len(server.requests)
    assert before - 9 <= len(finished) < before
    found = agentlab.discover("mouse", model=MODEL, out="run")
    assert len(server.requests) - before == found.model_calls - len(finished)
    assert max(Counter(row["call"] for row in saved()).values()) == 1
