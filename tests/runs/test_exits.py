"""A system that ends its process gives one message and a status that says so."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from simulators import Simulator

import agentlab
from agentlab.runs.executor import run_jobs
from agentlab.runs.exits import guarding_exits


def test_os_exit_in_a_system_is_an_error_that_names_its_line():
    def leave(_):
        with suppress(Exception):
            os._exit(0)

    before = os._exit
    with pytest.raises(agentlab.BrokenSystemError, match=r"os._exit\(0\) in .*exits.py, line \d+"):
        agentlab.discover(Simulator(corrupt=leave), out="run")
    assert os._exit is before
    assert not Path("run/report.json").exists()


@pytest.mark.parametrize(
    "code", ["import sys\nsys.exit(0)", "from os import _exit\ndef make(): _exit(0)"]
)
def test_an_exit_while_the_system_is_being_made(command, code):
    Path(f"leaving{len(code)}.py").write_text(code)
    status, _, err = command("discover", f"leaving{len(code)}:make")
    assert (status, err.count("\n")) == (2, 1)
    assert f"exit(0) in {Path.cwd()}/leaving{len(code)}.py, line 2" in err


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("t = threading.Thread(target=os._exit, args=[0]); t.start(); t.join()", "in a thread"),
        pytest.param(
            "ctypes.CDLL(None).exit(0)",
            "in compiled code",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="it is noticed on Linux"),
        ),
    ],
)
def test_an_exit_that_cannot_be_caught_is_still_reported(call, cause):
    code = (
        "import ctypes, os, threading\nfrom agentlab.runs.exits import guarding_exits\n"
        f"with guarding_exits(): pass\nwith guarding_exits(): {call}"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_systems_own_child_processes_end_as_usual():
    with guarding_exits():
        child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(7))
        child.start()
        child.join()
    assert child.exitcode == 7


def test_a_workers_death_is_one_message():
    with pytest.raises(agentlab.BrokenSystemError, match="a worker's process ended"):
        list(run_jobs(os._exit, [(0,)], 2))


def test_an_exit_that_a_scheduler_asks_for_gets_through():
    def handler(*_):
        sys.exit(-1)

    before = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(SystemExit, match="-1"):
            agentlab.discover(Simulator(corrupt=lambda _: signal.raise_signal(signal.SIGTERM)))
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)
