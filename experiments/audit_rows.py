"""Audits as rows of a table. Each keeps its run folder until the table is whole, so that a study
of hours resumes."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import agentlab
from agentlab.runs.folder import REPORT

if TYPE_CHECKING:
    import pandas as pd

Case: TypeAlias = Callable[..., Any]
"""Audits a policy. It passes its keywords on to `agentlab.audit`."""

FOLDER = Path("runs", "audit-studies")


def audited(study: str, name: str, case: Case) -> Mapping[str, Any]:
    folder = FOLDER / study / name
    found = agentlab.load_run(folder) if (folder / REPORT).exists() else case(out=folder)
    return found.report


def table(
    study: str,
    cases: Mapping[str, Case],
    row: Callable[[str, Mapping[str, Any]], Mapping[str, Any]],
    quick: bool,
) -> pd.DataFrame:
    import pandas as pd

    if quick:
        return pd.DataFrame([row(name, case(workers=1).report) for name, case in cases.items()])
    rows = pd.DataFrame([row(name, audited(study, name, case)) for name, case in cases.items()])
    shutil.rmtree(FOLDER / study)
    return rows
