"""Audits as rows of a table. Each keeps its run folder until the table is whole, so that a study
of hours resumes."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agentlab
from agentlab.runs.folder import REPORT

from .scoring import Row, tabulate

if TYPE_CHECKING:
    import pandas as pd

type Case = Callable[..., Any]
"""Audits a policy. It passes its keywords on to `agentlab.audit`."""

FOLDER = Path("runs", "audit-studies")


def audited(study: str, name: str, case: Case) -> Mapping[str, Any]:
    folder = FOLDER / study / name
    found = agentlab.load_run(folder) if (folder / REPORT).exists() else case(out=folder)
    return found.report


def table(
    study: str,
    cases: Mapping[str, Case],
    row: Callable[[str, Mapping[str, Any]], Row],
    quick: bool,
    alone: bool,
) -> pd.DataFrame:
    """Cases that use every core by themselves run `alone`, and the others side by side."""
    if quick:
        return tabulate(lambda name: row(name, cases[name](workers=1).report), zip(cases), True)
    rows = tabulate(lambda name, case: row(name, audited(study, name, case)), cases.items(), alone)
    shutil.rmtree(FOLDER / study)
    return rows
