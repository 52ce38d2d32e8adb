"""What every long job needs around it: a run folder, a progress bar and somewhere to train."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agentlab.errors import require
from agentlab.report.progress import Progress
from agentlab.runs.executor import Workers, all_cores, connect
from agentlab.runs.exits import guarding_exits
from agentlab.runs.folder import JOURNAL, VERSION, open_run
from agentlab.runs.identity import all_ours, fingerprint
from agentlab.runs.journal import Journal

type Out = str | os.PathLike[str] | Literal[True] | None
"""A folder; `True` for one under `runs/`; or None, to write nothing."""

PLACEMENT = ("workers", "cluster")
"""Settings that say where trainings run, and change no result."""


@dataclass(frozen=True)
class Running:
    folder: Path | None
    journal: Journal | None
    progress: Progress
    workers: Workers


@contextmanager
def running(
    command: str,
    name: str,
    config: Mapping[str, Any],
    *,
    studied: object,
    out: Out,
    outputs: Sequence[str],
    progress: bool,
    slow: bool,
) -> Iterator[Running]:
    """A folder is resumed only for the same `config` and the same `studied` data and code.
    `outputs` are the files that the job will write; `slow` trainings use every core by default."""
    workers = config["workers"]
    require("workers", workers, workers is None or workers >= 1, "at least 1")
    if config["cluster"]:
        connect(config["cluster"]).close()  # so that a wrong address leaves no folder
    with guarding_exits(), ExitStack() as stack:
        folder, journal = None, None
        if out is not None:
            manifest = {
                "command": command,
                "version": VERSION,
                "settings": {k: v for k, v in config.items() if k not in PLACEMENT},
                "fingerprint": fingerprint(studied),
            }
            path = None if out is True else Path(out).expanduser()
            folder = stack.enter_context(open_run(path, name, manifest, outputs))
            journal = stack.enter_context(closing(Journal(folder / JOURNAL, not all_ours(studied))))
        bar = stack.enter_context(Progress(progress, folder))
        yield Running(
            folder, journal, bar, config["cluster"] or workers or (all_cores() if slow else 1)
        )
