"""The results of finished experiments, so that an interrupted run can resume."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agentlab.errors import InputError
from agentlab.protocol import Indices


class Journal:
    """Arrays of value indices by key, in SQLite: a write happens whole or not at all."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path)
        try:
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, shape TEXT, data BLOB)"
            )
        except sqlite3.DatabaseError as error:
            self.close()
            raise InputError(f"{path} cannot be read ({error}); move it to start again") from None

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

    def close(self) -> None:
        self._database.close()
