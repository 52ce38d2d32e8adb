"""`agentlab.load_run`."""

import json
import os
import pkgutil
from pathlib import Path
from typing import Any

from agentlab.errors import InputError
from agentlab.report.result import Result
from agentlab.runs.folder import FORMAT, MANIFEST, REPORT

RESULTS = {
    "discover": "agentlab.report.discovery.result:Discovery",
    "audit": "agentlab.report.audit.result:Audit",
    "incentives": "agentlab.report.incentives.result:Incentives",
    "world_model": "agentlab.report.world_model.result:WorldModel",
}
"""By name, so that loading one kind of run imports no other."""


def load_run(path: str | os.PathLike[str]) -> Result:
    """The result that a run returned, from its folder or its `report.json`.

    Only that file is read, as data: the world, the policy and their code are not needed.
    """
    file = _report_file(Path(path).expanduser())
    report = _read(file)
    if not (kind := RESULTS.get(report["command"].replace("-", "_"))):
        raise InputError(f"{file} is the report of an unknown command, {report['command']!r}")
    result: Result = pkgutil.resolve_name(kind)(report, file.parent)
    try:
        # A result reads its report lazily, so damage would otherwise show much later.
        repr(result), result.page()
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is damaged: {cause}") from None
    return result


def _report_file(path: Path) -> Path:
    folder = path.parent if path.name == REPORT else path
    if not folder.is_dir():
        return path
    if (folder / REPORT).exists():
        return folder / REPORT
    if inner := min(folder.glob(f"*/{REPORT}"), default=None):
        raise InputError(f"{folder} is not one run: load a folder in it, such as {inner.parent}")
    if (folder / "summary.csv").exists():
        job = min(folder.glob(f"jobs/*/{REPORT}"), default=None)
        example = f", such as {job.parent}" if job else ""
        raise InputError(f"{folder} is a sweep: read its summary.csv, or load a job{example}")
    if (folder / MANIFEST).exists():
        raise InputError(f"the run in {folder} is unfinished: repeat its command to resume it")
    raise InputError(f"{folder} is not a run folder: it has no {REPORT}")


def _read(file: Path) -> dict[str, Any]:
    try:
        report = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a run's {REPORT}, as it is not JSON: {error}") from None
    match report:
        case {"format": int(number)} if number > FORMAT:
            raise InputError(
                f"{file} has format {number}, and this agentlab reads up to {FORMAT}: "
                "upgrade agent-discovery-lab"
            )
        case {"format": int(), "command": str(), "versions": _}:
            return dict(report)
    raise InputError(f"{file} is not a {REPORT} that agentlab wrote")
