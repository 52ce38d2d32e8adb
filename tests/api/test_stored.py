"""Run folders that release 0.1.0 wrote still load, whole."""

import json
from pathlib import Path

import pandas as pd
import pytest

import agentlab

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("job", ["discover", "audit", "incentives", "world-model"])
@pytest.mark.slow
def test_a_stored_run_loads_and_saves_with_nothing_lost(job):
    found = agentlab.load_run(STORED / job)
    found.save("again")
    assert all(Path("again", file.name).exists() for file in (STORED / job).glob("*.csv"))
    for table in (STORED / job).glob("*.csv"):
        stored = pd.read_csv(table)
        pd.testing.assert_frame_equal(
            pd.read_csv(Path("again", table.name))[stored.columns], stored
        )
    stored, again = (
        json.loads((folder / "report.json").read_bytes())
        for folder in (STORED / job, Path("again"))
    )
    assert stored == again
    assert stored["versions"]["agent-discovery-lab"] == "0.1.0"
    assert str(found).splitlines()[0] == (STORED / job / "verdict.txt").read_text().splitlines()[0]


def test_stored_verdicts_keep_their_evidence():
    found, audited = (agentlab.load_run(STORED / job) for job in ("discover", "audit"))
    assert (found.verdict, found.terminal_edges) == ("agent", [("U", "D")])
    assert "difference 0.06 (-0.13 to 0.25), 194 pairs" in str(found)
    assert audited.verdicts == {"frozen": "not_agent", "with_training": "agent"}
    assert "difference 0.06 (-0.12 to 0.24), 225 pairs" in str(audited)
    assert audited.leans_like_siblings
