"""The rows finished so far, kept in SQLite, whose transactions survive a kill. It is the result folder's format 1."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from service.errors import UsageError

JOURNAL = ".journal.sqlite"
FORMAT_VERSION = 1

Row = dict[str, Any]


class Journal:
    """A row counts as done only for its `stamp`: the same file, options and models."""

    def __init__(self, out: Path) -> None:
        self._db = sqlite3.connect(out / JOURNAL, timeout=0, isolation_level=None)
        try:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("BEGIN EXCLUSIVE")
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UsageError(f"{out} was written by a newer retinaseg. Upgrade, or choose another --out.")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._db.execute("CREATE TABLE IF NOT EXISTS rows (name TEXT PRIMARY KEY, stamp TEXT, row TEXT)")
            self._db.execute("COMMIT")
        except sqlite3.Error as error:
            self._db.close()
            raise UsageError(f"{out / JOURNAL}: {error}. Is another run writing there?") from error

    def close(self) -> None:
        self._db.close()

    def has(self, name: str, stamp: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM rows WHERE name = ? AND stamp = ?", (name, stamp)).fetchone())

    def put(self, name: str, stamp: str | None, row: Row) -> None:
        """With no stamp, the next run tries the photograph again."""
        self._db.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?)", (name, stamp, json.dumps(row)))

    def row(self, name: str) -> Row:
        return json.loads(self._db.execute("SELECT row FROM rows WHERE name = ?", (name,)).fetchone()[0])
