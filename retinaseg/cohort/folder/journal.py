"""The journal holds all that is known of each photograph. It is SQLite, whose transactions survive a kill.

| Table | Content |
|---|---|
| `places` | Each photograph's file and its line of the manifest |
| `rows` | Each photograph's results, with the stamp of what they were computed from |
| `absent` | The manifests' lines that name no photograph |
| `run` | The photographs that the latest run was given |
| `findings` | What each row gains from the other photographs of its visit, such as its marks |
| `pairings` | Each photograph's partners at the eye's earlier visits |
| `comparisons` | The result of comparing two photographs |
| `settings` | What the folder remembers from run to run |
| `outputs` | The SHA-256 of each file that a run wrote, which tells it from a file of the user's |
| `trash` | The files of erased results, until they have been deleted from the disk |
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any
from weakref import WeakSet

from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.records import AbsentLine, Batch, DicomPatient, Place, State, StoredComparison
from retinaseg.cohort.folder.stamps import Stamp
from retinaseg.errors import UsageError
from retinaseg.files.entry import Entry
from retinaseg.files.photographs import JOURNAL

FORMAT_VERSION = 4
TABLES = (
    "places (name TEXT PRIMARY KEY, place TEXT)",
    "rows (name TEXT PRIMARY KEY, stamp TEXT, row TEXT)",
    "absent (line TEXT)",
    "run (name TEXT PRIMARY KEY, is_verified INTEGER)",
    "findings (name TEXT PRIMARY KEY, findings TEXT)",
    "pairings (pairing TEXT)",
    "comparisons (earlier TEXT, later TEXT, comparison TEXT, PRIMARY KEY (earlier, later))",
    "settings (name TEXT PRIMARY KEY, value TEXT)",
    "outputs (name TEXT PRIMARY KEY, sha256 TEXT)",
    "trash (name TEXT PRIMARY KEY)",
)
STATES = """SELECT name, place, stamp, json_extract(row, '$.error', '$.overlay'), is_verified
    FROM places LEFT JOIN rows USING (name) LEFT JOIN run USING (name)"""
# The table's rows. Each query gives a name, a place, and whether the photograph is missing.
LISTED = "SELECT name, place, 0 AS is_missing FROM places WHERE json_extract(place, '$.listed')"
DELETED = """SELECT name, place, 1 FROM places
    WHERE NOT json_extract(place, '$.listed') AND json_extract(place, '$.entry.line')"""
ABSENT = """SELECT json_extract(line, '$.name'), json_object('entry', json_extract(line, '$.entry')), 1 FROM absent"""
# Folder by folder. SQLite sorts before it yields, so a caller may write to the journal while it iterates.
PATH_ORDER = "ORDER BY replace(name, '/', char(1))"
TableLine = tuple[str, Place, bool]


def _place(text: str) -> Place:
    fields = json.loads(text)
    if fields.get("file"):
        fields["file"] = Path(fields["file"])
    for name, record in (("entry", Entry), ("batch", Batch), ("patient", DicomPatient)):
        if fields.get(name):
            fields[name] = record(**fields[name])
    return Place(**fields)


def _state(name: str, place: str, stamp: str | None, cells: str | None, is_verified: int | None) -> State:
    error, overlay = json.loads(cells) if cells else (None, None)
    return State(
        name=name,
        place=_place(place),
        stamp=Stamp.model_validate_json(stamp) if stamp else None,
        errors=frozenset((error or "").split()),
        has_row=cells is not None,
        overlay=overlay,
        in_run=is_verified is not None,
        is_verified=bool(is_verified),
    )


def _json(value: object) -> str:
    return json.dumps(value, default=lambda part: str(part) if isinstance(part, Path) else vars(part))


class Journal:
    """Locks the result folder until it is closed. `format` is the folder's format before any upgrade."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._cursors = WeakSet[sqlite3.Cursor]()
        with explained(out):
            self._db = sqlite3.connect(out / JOURNAL, timeout=0, isolation_level=None)
            try:
                self._open()
            except BaseException:
                self._db.close()
                raise

    def _open(self) -> None:
        self.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.execute("PRAGMA secure_delete = ON")  # or an erased person's details would stay in the file's free pages
        with self.transaction():
            self.format: int = self._value("PRAGMA user_version")
            if self.format > FORMAT_VERSION:
                raise UsageError(f"{self.out} was written by a newer retinaseg. Upgrade, or choose another --out.")
            if self._value("PRAGMA integrity_check(1)") != "ok":
                raise sqlite3.DatabaseError("its integrity check fails")
            self.create_tables()

    def create_tables(self) -> None:
        for table in TABLES:
            self.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        self.execute("CREATE INDEX IF NOT EXISTS comparisons_by_later ON comparisons (later)")

    def close(self) -> None:
        for cursor in self._cursors:  # a cursor that was not read to its end would keep the folder locked
            cursor.close()
        self._db.close()

    def execute(self, query: str, *values: object) -> sqlite3.Cursor:
        cursor = self._db.execute(query, values)
        self._cursors.add(cursor)
        return cursor

    def _value(self, query: str, *values: object) -> Any:
        found = self.execute(query, *values).fetchone()
        return found[0] if found else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN EXCLUSIVE")
        with self._db:
            yield

    # Photographs

    def state(self, name: str) -> State:
        return _state(*self.execute(f"{STATES} WHERE name = ?", name).fetchone())

    def states(self) -> Iterator[State]:
        return (_state(*found) for found in self.execute(f"{STATES} {PATH_ORDER}"))

    def place(self, name: str) -> Place:
        return _place(self._value("SELECT place FROM places WHERE name = ?", name) or "{}")

    def places(self) -> Iterator[tuple[str, Place]]:
        return ((name, _place(place)) for name, place in self.execute(f"SELECT name, place FROM places {PATH_ORDER}"))

    def put_place(self, name: str, place: Place) -> None:
        self.execute("INSERT OR REPLACE INTO places VALUES (?, ?)", name, _json(place))

    def update_place(self, name: str, **changes: Any) -> None:
        place = self.place(name)
        if any(getattr(place, field) != value for field, value in changes.items()):
            self.put_place(name, Place(**vars(place) | changes))

    def row(self, name: str) -> Row:
        return json.loads(self._value("SELECT row FROM rows WHERE name = ?", name) or "{}")

    def put_row(self, name: str, stamp: Stamp | None, row: Row) -> None:
        """With no stamp, the next run tries the photograph again."""
        stamp_json = stamp.model_dump_json() if stamp else None
        self.execute("INSERT OR REPLACE INTO rows VALUES (?, ?, ?)", name, stamp_json, _json(row))

    def cells(self, *columns: str) -> Iterator[tuple[str, Row]]:
        """Two or more cells of each listed row, which is much quicker than reading the whole rows."""
        paths = ", ".join(f"'$.{column}'" for column in columns)
        query = f"SELECT name, json_extract(row, {paths}) FROM rows JOIN ({LISTED}) USING (name)"
        return ((name, dict(zip(columns, json.loads(cells), strict=True))) for name, cells in self.execute(query))

    def rename(self, new_names: Mapping[str, str]) -> None:
        """`new_names` is keyed by the old names. Two rows may swap theirs, so each takes a temporary name first."""
        keys = (("places", "name"), ("rows", "name"), ("comparisons", "earlier"), ("comparisons", "later"))
        steps = [(f"/{new}", old) for old, new in new_names.items()] + [(new, f"/{new}") for new in new_names.values()]
        for table, column in keys:
            self._db.executemany(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", steps)

    def start_run(self, verified_by_name: Iterable[tuple[str, bool]]) -> None:
        self.execute("DELETE FROM run")
        self._db.executemany("INSERT INTO run VALUES (?, ?)", verified_by_name)

    def run_size(self) -> int:
        return self._value("SELECT count(*) FROM run")

    # Lines that name no photograph

    def absent(self) -> Iterator[AbsentLine]:
        for (text,) in self.execute("SELECT line FROM absent ORDER BY rowid"):
            fields = json.loads(text)
            yield AbsentLine(**fields | {"entry": Entry(**fields["entry"]), "batch": Batch(**fields["batch"])})

    def add_absent(self, line: AbsentLine) -> None:
        self.execute("INSERT INTO absent VALUES (?)", _json(line))

    def put_absent(self, lines: Iterable[AbsentLine]) -> None:
        self.execute("DELETE FROM absent")
        for line in lines:
            self.add_absent(line)

    # The table

    def table(self) -> Iterator[TableLine]:
        """The table's photographs in order, and then those that are missing."""
        for query in (f"{LISTED} {PATH_ORDER}", f"{ABSENT} ORDER BY rowid", f"{DELETED} {PATH_ORDER}"):
            for name, place, is_missing in self.execute(query):
                yield name, _place(place), bool(is_missing)

    def table_by_subject(self, key: Callable[[str], str | None]) -> Iterator[list[TableLine]]:
        """As `table`, in groups whose subjects have the same key. A subject whose key is None is left out."""
        self._db.create_function("subject_key", 1, lambda place: key(_place(place).owner[0]), deterministic=True)
        lines = f"{LISTED} UNION ALL {ABSENT} UNION ALL {DELETED}"
        query = f"SELECT subject_key(place) AS key, name, place, is_missing FROM ({lines}) ORDER BY key, name"
        for subject_key, group in groupby(self.execute(query), lambda found: found[0]):
            if subject_key is not None:
                yield [(name, _place(place), bool(is_missing)) for _, name, place, is_missing in group]

    def findings(self, name: str) -> dict[str, Any]:
        return json.loads(self._value("SELECT findings FROM findings WHERE name = ?", name) or "{}")

    def all_findings(self, field: str) -> Iterator[Any]:
        """One field of each row's findings, where it is set, in the order in which they were stored."""
        query = f"SELECT json_extract(findings, '$.{field}') AS value FROM findings WHERE value NOT NULL ORDER BY rowid"
        return (json.loads(text) for (text,) in self.execute(query))

    def put_findings(self, findings_by_name: Iterable[tuple[str, object]]) -> None:
        with self.transaction():
            self.execute("DELETE FROM findings")
            for name, findings in findings_by_name:
                self.execute("INSERT INTO findings VALUES (?, ?)", name, _json(findings))

    # Comparisons of visits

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

    # Settings and files

    def setting(self, name: str) -> Any:
        return json.loads(self._value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def put_setting(self, name: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, _json(value))

    def output_sha256(self, name: str) -> str | None:
        return self._value("SELECT sha256 FROM outputs WHERE name = ?", name)

    def put_output(self, name: str, sha256: str) -> None:
        self.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?)", name, sha256)

    def drop_output(self, name: str) -> None:
        self.execute("DELETE FROM outputs WHERE name = ?", name)
