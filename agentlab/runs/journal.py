"""The results of finished experiments, so that an interrupted run can resume."""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import numpy as np

from agentlab.errors import MAKE_ROOM, InputError, StorageError
from agentlab.protocol import Array
from agentlab.runs.sources import file_digest

TABLES = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, shape TEXT, data BLOB);
CREATE TABLE IF NOT EXISTS sources (file TEXT PRIMARY KEY, digest TEXT);
"""
CONTRADICTED = ""
"""In place of a file's name, this marks results that the system has failed to repeat."""


class Journal:
    """Arrays by key, and the user's files that they came from. SQLite saves a job whole or not at
    all. If `guarded`, the system runs code that is not ours, which may change behind the run."""

    def __init__(self, path: Path, guarded: bool = False) -> None:
        self._path, self.guarded = path, guarded

    @cached_property
    def _database(self) -> sqlite3.Connection:
        """Opened on first use, so that a job without experiments leaves no file."""
        database = sqlite3.connect(self._path)
        try:
            database.executescript(TABLES)
        except sqlite3.DatabaseError:
            database.close()
            raise
        return database

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database as database:
                yield database
        except sqlite3.OperationalError as error:
            # SQLite reports a quota, or a limit on a file's size, as an I/O error.
            full = error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            remedy = f". {MAKE_ROOM}" if full else ""
            raise StorageError(f"cannot write to {self._path}: {error}{remedy}") from error
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise InputError(f"{self._path} is damaged ({error}): move it to start again") from None

    @cached_property
    def _sources(self) -> dict[str, str | None]:
        with self._transaction() as database:
            return dict(database.execute("SELECT file, digest FROM sources"))

    def load(self, key: str) -> list[Array] | None:
        query = "SELECT shape, data FROM results WHERE key = ?"
        with self._transaction() as database:
            if (row := database.execute(query, (key,)).fetchone()) is None:
                return None
            data, arrays, start = zlib.decompress(row[1]), [], 0
        for kind, shape in json.loads(row[0]):
            arrays.append(np.frombuffer(data, kind, math.prod(shape), start).reshape(shape))
            start += arrays[-1].nbytes
        return arrays

    def save(self, key: str, arrays: Sequence[Array], files: Mapping[str, bool]) -> None:
        """`files` were loaded to make `arrays`. With each, whether it is an input."""
        shapes = json.dumps([(array.dtype.str, array.shape) for array in arrays])
        data = zlib.compress(b"".join(array.tobytes() for array in arrays), 1)
        sources = {
            name: file_digest(name) if is_input else None
            for name, is_input in files.items()
            if name not in self._sources or not is_input
        }
        self._sources.update(sources)
        with self._transaction() as database:
            database.execute("REPLACE INTO results VALUES (?, ?, ?)", (key, shapes, data))
            database.executemany("REPLACE INTO sources VALUES (?, ?)", sources.items())

    def out_of_date(self) -> str:
        """Why its results can no longer be trusted, if they cannot."""
        if not self._path.exists():
            return ""
        if CONTRADICTED in self._sources:
            return "the system no longer gives its saved results"
        changed = (
            f for f, was in self._sources.items() if was and file_digest(f) not in (was, None)
        )
        return next((f"{file} has changed" for file in changed), "")

    def contradict(self) -> NoReturn:
        with self._transaction() as database:
            database.execute("REPLACE INTO sources VALUES (?, NULL)", (CONTRADICTED,))
        raise InputError(
            f"the system no longer gives the results saved in {self._path.parent}, so it has "
            "changed: repeat the command to start afresh, in another folder if you named this one"
        )

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()
