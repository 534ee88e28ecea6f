"""The journal holds all that is known of each photograph. It is SQLite, whose transactions survive a kill.

| Table | Content |
|---|---|
| `places` | Each photograph's file and its line of the manifest |
| `rows` | Each photograph's results, with the stamp of what they were computed from |
| `absent` | The manifests' lines that name no photograph |
| `run` | The names of the photographs that the latest run was given |
| `visits` | What the two eyes of each subject's visit give together |
| `pairings` | Each photograph's partners at the eye's earlier visits |
| `comparisons` | The result of comparing two photographs |
| `settings` | What the folder remembers from run to run |
| `outputs` | The SHA-256 of each file that a run wrote, which tells it from a file of the user's |
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any
from weakref import WeakSet

from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.stamps import Stamp
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import JOURNAL

FORMAT_VERSION = 3
TABLES = (
    "places (name TEXT PRIMARY KEY, place TEXT)",
    "rows (name TEXT PRIMARY KEY, stamp TEXT, row TEXT)",
    "absent (line TEXT)",
    "run (name TEXT PRIMARY KEY)",
    "visits (subject TEXT, visit TEXT, summary TEXT, PRIMARY KEY (subject, visit))",
    "pairings (pairing TEXT)",
    "comparisons (earlier TEXT, later TEXT, comparison TEXT, PRIMARY KEY (earlier, later))",
    "settings (name TEXT PRIMARY KEY, value TEXT)",
    "outputs (name TEXT PRIMARY KEY, sha256 TEXT)",
)
STATES = """SELECT name, place, stamp, json_extract(row, '$.error', '$.overlay'), name IN (SELECT name FROM run)
    FROM places LEFT JOIN rows USING (name)"""
LISTED = "SELECT name, place FROM places WHERE json_extract(place, '$.listed') AND name IN (SELECT name FROM rows)"
ABSENT = "SELECT NULL, line FROM absent"
# Folder by folder. SQLite sorts before it yields, so a caller may write to the journal while it iterates.
PATH_ORDER = "ORDER BY replace(name, '/', char(1))"


@dataclass(frozen=True)
class Place:
    """A photograph's file, its manifest entry, and whether it is listed in the table.

    A row from format 1 has no `file`, nor an `entry` if its table lacked it.
    """

    file: Path | None = None
    entry: Entry | None = None
    not_in_manifest: bool = False
    listed: bool = True  # false once the photograph has left the table
    output_name: str | None = None  # what its files are named after, where that can't be its own name


@dataclass(frozen=True)
class State:
    """What a run has to know of a photograph, without its measurements."""

    name: str
    place: Place
    stamp: Stamp | None
    errors: frozenset[str]
    has_row: bool
    has_masks: bool
    in_run: bool


@dataclass(frozen=True)
class AbsentLine:
    manifest: str | None
    entry: Entry


@dataclass(frozen=True)
class StoredComparison:
    """One that failed has only the code of its `error`, and the next run tries it again."""

    key: str | None = None  # a hash of what it was computed from
    numbers: str | None = None  # JSON
    picture: str | None = None
    error: str | None = None


def _place(text: str) -> Place:
    fields = json.loads(text)
    file, entry = fields.get("file"), fields.get("entry")
    flags = fields.get("not_in_manifest", False), fields.get("listed", True), fields.get("output_name")
    return Place(Path(file) if file else None, Entry(**entry) if entry else None, *flags)


def _state(name: str, place: str, stamp: str | None, cells: str | None, in_run: int) -> State:
    error, overlay = json.loads(cells) if cells else (None, None)
    read = Stamp.model_validate_json(stamp) if stamp else None
    return State(name, _place(place), read, frozenset((error or "").split()), bool(cells), bool(overlay), bool(in_run))


def _json(value: object) -> str:
    return json.dumps(value, default=lambda part: str(part) if isinstance(part, Path) else vars(part))


class Journal:
    """Locks the result folder until it is closed. `format` is the folder's format before any upgrade."""

    def __init__(self, out: Path) -> None:
        self.out, self._cursors = out, WeakSet[sqlite3.Cursor]()
        with explained(out):
            self._db = sqlite3.connect(out / JOURNAL, timeout=0, isolation_level=None)
            try:
                self._open()
            except BaseException:
                self._db.close()
                raise

    def _open(self) -> None:
        self.execute("PRAGMA locking_mode = EXCLUSIVE")
        with self.transaction():
            self.format: int = self._value("PRAGMA user_version")
            if self.format > FORMAT_VERSION:
                raise UsageError(f"{self.out} was written by a newer retinaseg. Upgrade, or choose another --out.")
            if self._value("PRAGMA integrity_check(1)") != "ok":
                raise sqlite3.DatabaseError("its integrity check fails")
            for table in TABLES:
                self.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def close(self) -> None:
        for cursor in self._cursors:  # one that was not read to its end would keep the folder locked
            cursor.close()
        self._db.close()

    def execute(self, query: str, *values: object) -> sqlite3.Cursor:
        self._cursors.add(cursor := self._db.execute(query, values))
        return cursor

    def _value(self, query: str, *values: object) -> Any:
        return found[0] if (found := self.execute(query, *values).fetchone()) else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN EXCLUSIVE")
        with self._db:
            yield

    def state(self, name: str) -> State | None:
        return _state(*found) if (found := self.execute(f"{STATES} WHERE name = ?", name).fetchone()) else None

    def states(self) -> Iterator[State]:
        return (_state(*found) for found in self.execute(f"{STATES} {PATH_ORDER}"))

    def place(self, name: str) -> Place:
        return _place(self._value("SELECT place FROM places WHERE name = ?", name) or "{}")

    def places(self) -> Iterator[tuple[str, Place]]:
        return ((name, _place(place)) for name, place in self.execute(f"SELECT name, place FROM places {PATH_ORDER}"))

    def put_place(self, name: str, place: Place) -> None:
        self.execute("INSERT OR REPLACE INTO places VALUES (?, ?)", name, _json(place))

    def row(self, name: str) -> Row:
        return json.loads(self._value("SELECT row FROM rows WHERE name = ?", name) or "{}")

    def put_row(self, name: str, stamp: Stamp | None, row: Row) -> None:
        """With no stamp, the next run tries the photograph again."""
        self.execute(
            "INSERT OR REPLACE INTO rows VALUES (?, ?, ?)", name, stamp and stamp.model_dump_json(), _json(row)
        )

    def setting(self, name: str) -> Any:
        return json.loads(self._value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def put_setting(self, name: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, _json(value))

    def output_sha256(self, name: str) -> str | None:
        return self._value("SELECT sha256 FROM outputs WHERE name = ?", name)

    def put_output(self, name: str, sha256: str) -> None:
        self.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?)", name, sha256)

    def start_run(self, names: Iterable[str]) -> None:
        self.execute("DELETE FROM run")
        self._db.executemany("INSERT INTO run VALUES (?)", zip(names))

    def run_size(self) -> int:
        return self._value("SELECT count(*) FROM run")

    def absent(self) -> Iterator[AbsentLine]:
        lines = (json.loads(text) for _, text in self.execute(f"{ABSENT} ORDER BY rowid"))
        return (AbsentLine(line["manifest"], Entry(**line["entry"])) for line in lines)

    def add_absent(self, line: AbsentLine) -> None:
        self.execute("INSERT INTO absent VALUES (?)", _json(line))

    def put_absent(self, lines: Iterable[AbsentLine]) -> None:
        self.execute("DELETE FROM absent")
        self._db.executemany("INSERT INTO absent VALUES (?)", zip(map(_json, lines)))

    def table(self) -> Iterator[tuple[str | None, Place]]:
        """The table's photographs in order, and then the absent lines, whose name is None."""
        for query in (f"{LISTED} {PATH_ORDER}", f"{ABSENT} ORDER BY rowid"):
            yield from ((name, _place(place)) for name, place in self.execute(query))

    def table_by_subject(self, key: Callable[[str], str | None]) -> Iterator[Iterator[tuple[str | None, Place]]]:
        """As `table`, in groups whose subjects have the same key. A subject whose key is None is left out."""
        self._db.create_function("subject_key", 1, key, deterministic=True)
        keyed = "subject_key(coalesce(json_extract(place, '$.entry.subject'), '')) AS key"
        query = f"SELECT {keyed}, name, place FROM ({LISTED} UNION ALL {ABSENT}) WHERE key NOT NULL ORDER BY key, name"
        for _, group in groupby(self.execute(query), lambda found: found[0]):
            yield ((name, _place(place)) for _, name, place in group)

    def visit(self, subject: str, visit: str) -> dict[str, Any]:
        query = "SELECT summary FROM visits WHERE subject = ? AND visit = ?"
        return json.loads(self._value(query, subject, visit) or "{}")

    def put_visits(self, summaries: Iterable[tuple[str, str, object]]) -> None:
        with self.transaction():
            self.execute("DELETE FROM visits")
            for subject, visit, summary in summaries:
                self.execute("INSERT INTO visits VALUES (?, ?, ?)", subject, visit, _json(summary))

    def pairings(self) -> Iterator[dict[str, Any]]:
        return (json.loads(text) for (text,) in self.execute("SELECT pairing FROM pairings ORDER BY rowid"))

    def put_pairings(self, pairings: Iterable[object]) -> None:
        with self.transaction():
            self.execute("DELETE FROM pairings")
            for pairing in pairings:
                self.execute("INSERT INTO pairings VALUES (?)", _json(pairing))

    def comparison(self, earlier: str, later: str) -> StoredComparison | None:
        text = self._value("SELECT comparison FROM comparisons WHERE earlier = ? AND later = ?", earlier, later)
        return StoredComparison(**json.loads(text)) if text else None

    def put_comparison(self, earlier: str, later: str, comparison: StoredComparison) -> None:
        self.execute("INSERT OR REPLACE INTO comparisons VALUES (?, ?, ?)", earlier, later, _json(comparison))
