"""One job of a sweep: its folder, and the row that it leaves there."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from agentlab.errors import InputError, StorageError, writing
from agentlab.resolve import import_object, load_subject
from agentlab.runs.exits import guarding_exits
from agentlab.runs.folder import REPORT, VERSION, out_of_date, write_text
from agentlab.runs.identity import fingerprint
from agentlab.runs.seeds import digest
from agentlab.sweeps.plan import Job

FILES = ("summary.csv", "summary.png", "summary.pdf", "report.html")
"""What a sweep writes beside its `jobs/`."""
ROW = "row.json"
RUNNING = {"status": "running"}
"""The row of a job that has started. It stays so while it is requeued, or if its process dies."""
DIED = "the job's process ended before the job did"


@dataclass(frozen=True)
class Placed:
    job: Job
    folder: Path
    home: Path
    """The working folder, from which relative paths and `module:name` are found."""

    def row(self) -> dict[str, Any] | None:
        """Its `status`, and its `error` and `seconds` if it has them."""
        return _read(self.folder / ROW)

    def report(self) -> dict[str, Any] | None:
        return _read(self.folder / REPORT) if (self.row() or {}).get("status") == "ok" else None

    @property
    def done(self) -> bool:
        return self.report() is not None

    def record(self, row: Mapping[str, Any]) -> None:
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        write_text(self.folder / ROW, json.dumps(row))

    def forget(self) -> None:
        (self.folder / ROW).unlink(missing_ok=True)


def _read(path: Path) -> dict[str, Any] | None:
    """A file that a crash of the machine has left empty counts as missing, and is made again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return None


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
        with guarding_exits():
            return fingerprint(load_subject(item)[1] if is_subject else import_object(item))
    except InputError, OSError:
        return None  # the job will say what is wrong


def run_job(placed: Placed) -> None:
    """A sweep whose command was killed may have left this job running. Then it is waited for."""
    with contextlib.ExitStack() as stack:
        with writing(placed.folder):
            placed.folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(placed.folder / ".job.lock"))
        if placed.done:
            return
        placed.record(RUNNING)
        started = time.perf_counter()
        try:
            row = _attempt(placed)
        except KeyboardInterrupt:
            placed.forget()
            raise
        placed.record({**row, "seconds": round(time.perf_counter() - started, 2)})


def _attempt(placed: Placed) -> dict[str, str]:
    job = placed.job
    try:
        function = getattr(import_module("agentlab"), job.function)
        with guarding_exits(), contextlib.chdir(placed.home):
            function(job.subject, out=placed.folder, workers=1, **job.keywords)
    except StorageError:
        raise  # the other jobs would fail alike
    except Exception as error:
        return failed(str(error) if isinstance(error, InputError) else repr(error))
    return {"status": "ok"}


def failed(error: str) -> dict[str, str]:
    return {"status": "failed", "error": error}
