"""One job of a sweep: its folder, and the row that it leaves there."""

from __future__ import annotations

import contextlib
import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from agentlab.errors import InputError
from agentlab.resolve import import_object, load_subject
from agentlab.runs.folder import REPORT, VERSION, out_of_date, write_text
from agentlab.runs.identity import fingerprint
from agentlab.runs.seeds import digest
from agentlab.sweeps.plan import Job

ROW = "row.json"
RUNNING = {"status": "failed", "error": "the job's process ended before the job did"}
"""The row of a job that has started. It stays so if the process dies."""


@dataclass(frozen=True)
class Placed:
    job: Job
    folder: Path
    home: Path
    """The working folder, from which relative paths and `module:name` are found."""

    def row(self) -> dict[str, Any] | None:
        path = self.folder / ROW
        return dict(json.loads(path.read_bytes())) if path.exists() else None

    @property
    def done(self) -> bool:
        return (self.row() or {}).get("status") == "ok" and (self.folder / REPORT).exists()


def place(jobs: Sequence[Job], sweep: Path) -> list[Placed]:
    """A job's folder is named for all that decides its result, so an edit starts a new one."""
    content = cache(_content)
    return [_place(job, sweep, content) for job in jobs]


def _place(job: Job, sweep: Path, content: Callable[[str | Path, bool], str | None]) -> Placed:
    subject = job.subject.name if isinstance(job.subject, Path) else job.subject
    words = [job.function, subject, job.keywords.get("learner"), job.keywords.get("seed")]
    stem = re.sub(r"\W+", "-", "-".join(str(word) for word in words if word is not None))[:80]
    inputs = [
        content(job.subject, True),
        *(content(v, False) for v in job.keywords.values() if isinstance(v, str)),
        *(content(path, False) for path in (_companions(job) if job.function == "audit" else ())),
    ]
    keywords = {key: value for key, value in job.keywords.items() if key != "cluster"}
    name = digest(VERSION, job.function, str(job.subject), keywords, [i for i in inputs if i])
    names = (f"{stem}-{name[:8]}" + f"-{attempt}" * (attempt > 1) for attempt in count(1))
    folder = next(path for n in names if not out_of_date(path := sweep / "jobs" / n))
    return Placed(job, folder, Path.cwd())


def _companions(job: Job) -> list[Path]:
    """The other files that an audit of a policy reads."""
    from agentlab.policies.sb3.zoo import locate, statistics_beside

    try:
        checkpoint, zoo = locate(Path(job.subject))
    except InputError:
        return []  # the job will say what is wrong
    statistics = job.keywords["normalize"] or statistics_beside(checkpoint, zoo)
    return [Path(path).expanduser() for path in (checkpoint, zoo.folder, statistics) if path]


def _content(item: str | Path, is_subject: bool) -> str | None:
    try:
        if isinstance(item, Path):
            files = sorted(item.rglob("*")) if item.is_dir() else [item]
            return digest([digest(file.read_bytes()) for file in files if file.is_file()])
        if ":" not in item:
            return None
        return fingerprint(load_subject(item)[1] if is_subject else import_object(item))
    except (InputError, OSError):
        return None  # the job will say what is wrong


def run_job(placed: Placed) -> None:
    job, started = placed.job, time.perf_counter()
    placed.folder.mkdir(parents=True, exist_ok=True)
    write_text(placed.folder / ROW, json.dumps(RUNNING))
    try:
        function = getattr(import_module("agentlab"), job.function)
        with contextlib.chdir(placed.home):
            report = function(job.subject, out=placed.folder, workers=1, **job.keywords).report
        row = {"status": "ok", **_outcome(report)}
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, InputError) else repr(error)
        row = {"status": "failed", "error": cause}
    row["seconds"] = round(time.perf_counter() - started, 2)
    write_text(placed.folder / ROW, json.dumps(row))


def _outcome(report: dict[str, Any]) -> dict[str, Any]:
    row = {
        key: value for key, value in report.items() if key in ("verdict", "trainings", "queries")
    }
    if verdicts := report.get("verdicts"):
        row |= {"verdict": verdicts["with_training"], "verdict_frozen": verdicts["frozen"]}
        row |= {"n_agents": int(row["verdict"] == "agent"), "mean_return": report["mean_return"]}
    if "agents" in report:
        row["n_agents"] = len(report["agents"])
    if "undecided" in report:
        row["n_undecided"] = len(report["undecided"])
    return row
