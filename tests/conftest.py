import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    """Default run folders, and modules that a test writes, stay out of the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def command(capsys):
    """Run the command line in this process: returns (status, stdout, stderr)."""
    from agentlab.cli.main import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def process():
    """Run the command line as a process of its own: returns (status, stdout, stderr)."""

    def run(*arguments):
        line = [sys.executable, "-P", "-m", "agentlab", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    return run
