"""Saved results are reused for the same system, and never for one that has changed."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from simulators import Simulator

import agentlab
from agentlab.runs.identity import fingerprint

SYSTEM = """
import os
import numpy as np
from agentlab import Constant, Offer, Table, draw

VARIABLES, INPUTS = {{"D": [0, 1], "U": [0, 1]}}, {{"D": [], "U": ["D"]}}

class Settled(dict):
    def sample(self, do, n, seed):
        rng, drawn = np.random.default_rng(seed), {{}}
        for v, inputs in INPUTS.items():
            mechanism = Constant(do[v]) if v in do else self[v]
            drawn[v] = draw(mechanism, v, inputs, VARIABLES, drawn, n, rng)
        return drawn

class Bandit:
    variables = VARIABLES

    def offers(self, variable):
        return Offer()

    def settle(self, mechanisms, seed):
        with open("calls", "a") as log:
            log.write(".")
        if os.path.getsize("calls") == int(os.environ.get("STOP_AT", 0)):
            raise KeyboardInterrupt
        world = Settled({{"U": Table(["D"], [[0.9, 0.1], [0.1, 0.9]]), **mechanisms}})
        if "D" not in world:
            order = np.random.default_rng(seed).permutation(2).tolist()
            best = max(order, key=lambda d: world.sample({{"D": d}}, 30, seed)["U"].mean())
            world["D"] = Constant(best if {learns} else 0)
        return world
"""


def run(**environment):
    """The status, the first line printed, and how often the system settled."""
    Path("calls").write_text("")
    code = (
        "import agentlab, sys\n"
        "try: print(agentlab.discover('mine:Bandit', out=True).verdict)\n"
        "except agentlab.InputError as error: print(error)"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stdout.strip(), Path("calls").stat().st_size


@pytest.mark.parametrize(
    ("learns", "file"),
    [("__import__('helper').LEARNS", "helper.py"), ("'1' in open('config').read()", "config")],
)
@pytest.mark.slow
def test_an_edit_to_a_file_that_settle_loads_starts_afresh(learns, file):
    Path("mine.py").write_text(SYSTEM.format(learns=learns))
    Path(file).write_text("LEARNS = 1")
    assert run(STOP_AT="400") == ("", 400)
    Path(file).write_text("LEARNS = 0")
    assert run()[0] == "not_agent"
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.slow
def test_a_change_that_no_file_shows_is_caught_by_replaying():
    Path("mine.py").write_text(SYSTEM.format(learns="os.environ['LEARNS'] == '1'"))
    run(STOP_AT="400", LEARNS="1")
    assert "no longer gives the results saved in" in run(LEARNS="0")[0]
    assert run(LEARNS="0")[0] == "not_agent"


@pytest.mark.slow
def test_an_unchanged_system_resumes_wherever_its_libraries_lie():
    site, installed = Path("elsewhere").absolute(), Path(np.__file__).parents[1]
    site.mkdir()
    for part in installed.glob("numpy*"):
        (site / part.name).symlink_to(part)
    Path("mine.py").write_text(SYSTEM.format(learns="np.True_"))
    verdict, whole = run(PYTHONPATH=str(site))
    shutil.rmtree("runs")
    run(PYTHONPATH=str(site), STOP_AT="400")
    resumed, calls = run(PYTHONPATH=str(site))
    assert (verdict, resumed, len(list(Path("runs").iterdir()))) == ("agent", "agent", 1)
    assert calls < whole - 250


@pytest.mark.slow
def test_a_system_that_ignores_its_seeds_still_resumes():
    class Unseeded(Simulator):
        def rng(self, seed):
            return np.random.default_rng()

    first = agentlab.discover(Unseeded(), out="run")
    assert agentlab.discover(Unseeded(), out="run").report == first.report


def test_any_object_has_a_fingerprint_and_its_data_count():
    class Slotted:
        __slots__ = ("rate",)

        def __init__(self, rate):
            self.rate = rate

        def __getattr__(self, name):
            raise KeyError(name)

    assert fingerprint(Slotted(1)) == fingerprint(Slotted(1)) != fingerprint(Slotted(2))
    assert fingerprint(pd.DataFrame({"p": [0.1]})) != fingerprint(pd.DataFrame({"p": [0.2]}))
    unreadable = [OmegaConf.create({"rate": "???"}), np.ma.masked, np, threading.Lock()]
    assert fingerprint(unreadable) == fingerprint(list(unreadable))
