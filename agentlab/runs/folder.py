"""The run folder: it belongs to one run's settings, and to one process at a time."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from agentlab.errors import InputError, writing
from agentlab.runs.journal import Journal
from agentlab.runs.seeds import digest

FORMAT = 1
VERSION = version("agent-discovery-lab")
MANIFEST = "run.json"
JOURNAL = "journal.sqlite"
REPORT = "report.json"
"""Written last: a folder that has it is finished."""


@contextmanager
def open_run(
    out: Path | None, name: str, manifest: Mapping[str, Any], outputs: Sequence[str]
) -> Iterator[Path]:
    """Open `out` for the run that `manifest` describes, which will write the files `outputs`.

    Without `out`, take the first folder under `runs/` for this manifest that is not finished, in
    use or out of date. So a repeated command resumes, and two started together never meet.
    """
    manifest = json.loads(json.dumps({"format": FORMAT, **manifest}))
    with ExitStack() as stack:
        with writing(out or "runs"):
            if out is None:
                out = _default_folder(name, manifest, stack)
            else:
                _check_ownership(out, manifest, outputs)  # before the lock leaves a file there
                if not _lock(out, stack):
                    raise InputError(f"{out} is in use by another run")
            _check_ownership(out, manifest, outputs)
            write_text(out / MANIFEST, json.dumps(manifest, indent=2, ensure_ascii=False))
        yield out


def _default_folder(name: str, manifest: Mapping[str, Any], stack: ExitStack) -> Path:
    stem = re.sub(r"\W+", "-", name)[:60] + "-" + digest(manifest)[:8]
    for attempt in itertools.count(1):
        path = Path("runs") / (stem if attempt == 1 else f"{stem}-{attempt}")
        with ExitStack() as trial:
            if _lock(path, trial) and not (path / REPORT).exists() and not out_of_date(path):
                stack.push(trial.pop_all())
                break
    return path


def out_of_date(folder: Path) -> str:
    """Why the results in `folder` are not those of the system as it is now, if that is known."""
    with closing(Journal(folder / JOURNAL)) as journal:
        return journal.out_of_date()


def _lock(path: Path, stack: ExitStack) -> bool:
    """The system releases the lock when its process dies, however that happens."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(path / ".lock", blocking=False))
    except Timeout:
        return False
    return True


def _check_ownership(path: Path, manifest: Mapping[str, Any], outputs: Sequence[str]) -> None:
    if not (path / MANIFEST).exists():
        if taken := [name for name in (JOURNAL, REPORT, *outputs) if (path / name).exists()]:
            raise InputError(f"{path} holds a {taken[0]} that is not this run's: choose another")
        return
    try:
        theirs = dict(json.loads((path / MANIFEST).read_bytes()))
    except ValueError, TypeError:
        raise InputError(
            f"{path / MANIFEST} is not a run's manifest: choose another folder"
        ) from None
    if change := next(_differences(theirs, manifest), "") or out_of_date(path):
        raise InputError(f"{path} holds another run ({change}): choose another folder")


def _differences(theirs: Any, ours: Any, key: str = "") -> Iterator[str]:
    if isinstance(theirs, Mapping) and isinstance(ours, Mapping):
        for name in {**ours, **theirs}:
            yield from _differences(theirs.get(name), ours.get(name), f"{key}.{name}".lstrip("."))
    elif theirs != ours and key == "fingerprint":
        yield "its world, or the code behind it, differs"
    elif theirs != ours:
        yield f"its {key.removeprefix('settings.')} is {theirs!r}, not {ours!r}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which then takes the place of `path` in one step."""
    partial = path.with_name(f".partial-{path.name}")
    with writing(path):
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
