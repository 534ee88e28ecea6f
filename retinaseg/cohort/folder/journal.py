"""The rows finished so far, kept in SQLite, whose transactions survive a kill. It is the result folder's format 2.

`rows` has each photograph's results, `places` its file and its line of the manifest, and `absent` the manifests' lines
that name no photograph. Format 1 had only `rows`.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.stamps import Stamp, read_stamp
from retinaseg.cohort.shelves import Shelf, Spool
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import JOURNAL
from retinaseg.result.row import Row

FORMAT_VERSION = 2
TABLES = (
    "rows (name TEXT PRIMARY KEY, stamp TEXT, row TEXT)",
    "places (name TEXT PRIMARY KEY, place TEXT)",
    "absent (line TEXT)",
)


@dataclass(frozen=True)
class Place:
    """A photograph's place in the cohort. A row from format 1 has no `file`, nor an `entry` if its table lacked it."""

    file: Path | None = None
    entry: Entry | None = None
    not_in_manifest: bool = False
    listed: bool = True  # in the table


@dataclass(frozen=True)
class Record:
    """What a run has to know of a row, without its measurements."""

    name: str
    stamp: Stamp | None
    place: Place
    errors: frozenset[str]
    pictured: bool


@dataclass(frozen=True)
class Absent:
    manifest: str
    entry: Entry


def _read_place(text: str | None) -> Place:
    fields = json.loads(text or "{}")
    file, entry = fields.pop("file", None), fields.pop("entry", None)
    return Place(Path(file) if file else None, Entry(**entry) if entry else None, **fields)


class Journal:
    """A row counts as done only for its `stamp`: the same file, options and models."""

    def __init__(self, out: Path) -> None:
        with explained(out / JOURNAL):
            self._db = sqlite3.connect(out / JOURNAL, timeout=0, isolation_level=None)
            try:
                self._open(out)
            except BaseException:
                self._db.close()
                raise

    def _open(self, out: Path) -> None:
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        with self.transaction():
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UsageError(f"{out} was written by a newer retinaseg. Upgrade, or choose another --out.")
            if self._db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("its integrity check fails")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for table in TABLES:
                self._db.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN EXCLUSIVE")
        with self._db:
            yield

    def has(self, name: str, stamp: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM rows WHERE name = ? AND stamp = ?", (name, stamp)).fetchone())

    def put(self, name: str, stamp: str | None, row: Row) -> None:
        """With no stamp, the next run tries the photograph again."""
        self._db.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?)", (name, stamp, json.dumps(row)))

    def row(self, name: str) -> Row:
        return json.loads(self._db.execute("SELECT row FROM rows WHERE name = ?", (name,)).fetchone()[0])

    def put_place(self, name: str, place: Place) -> None:
        self._db.execute("INSERT OR REPLACE INTO places VALUES (?, ?)", (name, json.dumps(asdict(place), default=str)))

    def unplaced(self) -> dict[str, str | None]:
        """The stamps of the rows that format 1 wrote, by name."""
        return dict(self._db.execute("SELECT name, stamp FROM rows WHERE name NOT IN (SELECT name FROM places)"))

    def shelved_records(self) -> Shelf[Record]:
        found: Shelf[Record] = Shelf()
        query = "SELECT name, stamp, row, place FROM rows LEFT JOIN places USING (name)"
        for name, stamp, text, place in self._db.execute(query):
            row = json.loads(text)
            errors = frozenset(row.get("error", "").split())
            found[name] = Record(name, read_stamp(stamp), _read_place(place), errors, bool(row.get("overlay")))
        return found

    def records(self) -> dict[str, Record]:
        return dict(self.shelved_records())

    def spooled_absent(self) -> Spool[Absent]:
        lines = (json.loads(text) for (text,) in self._db.execute("SELECT line FROM absent ORDER BY rowid"))
        return Spool(Absent(line["manifest"], Entry(**line["entry"])) for line in lines)

    def absent(self) -> list[Absent]:
        return list(self.spooled_absent())

    def put_absent(self, lines: Iterable[Absent]) -> None:
        self._db.execute("DELETE FROM absent")
        self._db.executemany("INSERT INTO absent VALUES (?)", ((json.dumps(asdict(line)),) for line in lines))
