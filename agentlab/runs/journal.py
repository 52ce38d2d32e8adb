"""The results of finished experiments, so that an interrupted run can resume."""

from __future__ import annotations

import json
import math
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from agentlab.errors import InputError
from agentlab.protocol import Array, Indices


class Journal:
    """Arrays of value indices by key, in SQLite: a write happens whole or not at all."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _database(self) -> sqlite3.Connection:
        """Opened on first use, so that a job without experiments leaves no file."""
        database = sqlite3.connect(self._path)
        try:
            database.execute(
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, shape TEXT, data BLOB)"
            )
        except sqlite3.DatabaseError as error:
            database.close()
            raise InputError(f"{self._path} is damaged ({error}): move it to start again") from None
        return database

    def get(self, key: str) -> Indices | None:
        query = "SELECT shape, data FROM results WHERE key = ?"
        if (row := self._database.execute(query, (key,)).fetchone()) is None:
            return None
        return np.frombuffer(zlib.decompress(row[1]), np.uint8).reshape(json.loads(row[0]))

    def put(self, results: Mapping[str, Indices]) -> None:
        rows = [
            (key, json.dumps(array.shape), zlib.compress(array.astype(np.uint8).tobytes(), 1))
            for key, array in results.items()
        ]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def load(self, key: str) -> list[Array] | None:
        query = "SELECT shape, data FROM results WHERE key = ?"
        if (row := self._database.execute(query, (key,)).fetchone()) is None:
            return None
        data, arrays, start = zlib.decompress(row[1]), [], 0
        for kind, shape in json.loads(row[0]):
            arrays.append(np.frombuffer(data, kind, math.prod(shape), start).reshape(shape))
            start += arrays[-1].nbytes
        return arrays

    def save(self, key: str, arrays: Sequence[Array]) -> None:
        shapes = json.dumps([(array.dtype.str, array.shape) for array in arrays])
        data = zlib.compress(b"".join(array.tobytes() for array in arrays), 1)
        with self._database:
            self._database.execute("REPLACE INTO results VALUES (?, ?, ?)", (key, shapes, data))

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()
