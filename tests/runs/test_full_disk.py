"""Wherever the disk fills, there is one message, and the same command later gives the result."""

import errno
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import agentlab

resource = pytest.importorskip("resource")
LINE = ["discover", "mouse", "--learner", "best_response", "--out", "run"]


@contextmanager
def room(size):
    """No file can grow past `size` bytes."""
    limits, before = resource.getrlimit(resource.RLIMIT_FSIZE), sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = before


def refused(result, place):
    status, _, err = result
    (message,) = (line for line in err.splitlines() if not line.startswith("Run folder"))
    assert (status, place in message) == (2, True), message
    assert message.endswith("make room, and repeat the command")
    assert not list(Path().rglob(".partial-*"))


def test_a_run_resumes_from_wherever_the_disk_filled(command, monkeypatch):
    whole = agentlab.discover("mouse", learner="best_response")
    for size, place in [(0, "run.json"), (2000, "journal.sqlite"), (40_000, "journal.sqlite")]:
        with room(size):
            result = command(*LINE)
        refused(result, place)
    assert Path("run/journal.sqlite").stat().st_size > 20_000

    def full(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(
            "agentlab.report.drawing.pictures.Picture.save", lambda _, svg, png: full(png)
        )
        refused(command(*LINE), "graph.png: No space left on device")
    assert command(*LINE)[0] == 0
    assert json.loads(Path("run/report.json").read_bytes()) == whole.report


def test_a_sweep_stops_where_every_job_would_fail(command):
    with room(2000):
        result = command("sweep", "env=rock", "seed=0,1", "learner=random", "workers=1")
    refused(result, "journal.sqlite")
    assert len(list(Path("runs").glob("*/jobs/*"))) == 1
