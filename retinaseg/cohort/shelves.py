"""A dict and a list that lie in temporary files, so that a run's memory doesn't grow with its rows.

SQLite makes such a file only once its small cache is full, gives it no name, and so leaves none behind after a kill.
"""

import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from retinaseg.errors import UsageError

Value = TypeVar("Value")
CACHE_KIB = 128


class _Scratch:
    def __init__(self, table: str) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)  # any thread may collect it
        weakref.finalize(self, self._db.close)
        for query in (f"PRAGMA cache_size = -{CACHE_KIB}", "PRAGMA journal_mode = OFF", f"CREATE TABLE items {table}"):
            self.execute(query)
        self.execute("BEGIN")

    def execute(self, query: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self._db.execute(query, values)
        except sqlite3.OperationalError as error:
            remedy = "Set TMPDIR to a folder with room. The same command then resumes the run."
            raise UsageError(f"The temporary folder is full or can't be written to ({error}). {remedy}") from error


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")  # a file's name need not be UTF-8


def _text(key: bytes) -> str:
    return key.decode(errors="surrogatepass")


class Shelf(Mapping[str, Value]):
    """Keeps the order of insertion, as a dict does. A value that is read is a copy."""

    def __init__(self, items: Iterable[tuple[str, Value]] = ()) -> None:
        self._db = _Scratch("(key BLOB UNIQUE, value BLOB)")
        self.update(items)

    def __setitem__(self, key: str, value: Value) -> None:
        query = "INSERT INTO items VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._db.execute(query, (_bytes(key), pickle.dumps(value)))

    def __getitem__(self, key: str) -> Value:
        if found := self._db.execute("SELECT value FROM items WHERE key = ?", (_bytes(key),)).fetchone():
            return pickle.loads(found[0])
        raise KeyError(key)

    def __contains__(self, key: Any) -> bool:
        return bool(self._db.execute("SELECT 1 FROM items WHERE key = ?", (_bytes(key),)).fetchone())

    def __iter__(self) -> Iterator[str]:
        for (key,) in self._db.execute("SELECT key FROM items ORDER BY rowid"):
            yield _text(key)

    def __len__(self) -> int:
        return self._db.execute("SELECT max(rowid) FROM items").fetchone()[0] or 0

    def __or__(self, other: Mapping[str, Value]) -> "Shelf[Value]":
        return Shelf(chain(self.items(), other.items()))

    def update(self, items: Iterable[tuple[str, Value]]) -> None:
        for key, value in items:
            self[key] = value

    def under(self, prefix: str = "") -> Iterator[Value]:
        """The values whose keys begin so, in the keys' order."""
        query, start = "SELECT value FROM items WHERE key >= ? AND key < ? ORDER BY key", _bytes(prefix)
        for (value,) in self._db.execute(query, (start, start + b"\xff")):
            yield pickle.loads(value)


class Spool(Sequence[Value]):
    def __init__(self, values: Iterable[Value] = ()) -> None:
        self._db = _Scratch("(value BLOB)")
        self.extend(values)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(place := range(len(self))[index], range):
            return [self[one] for one in place]
        return pickle.loads(self._db.execute("SELECT value FROM items WHERE rowid = ?", (place + 1,)).fetchone()[0])

    def __iter__(self) -> Iterator[Value]:
        for (value,) in self._db.execute("SELECT value FROM items ORDER BY rowid"):
            yield pickle.loads(value)

    def __len__(self) -> int:
        return self._db.execute("SELECT max(rowid) FROM items").fetchone()[0] or 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Spool) and list(self) == list(other)

    def append(self, value: Value) -> None:
        self._db.execute("INSERT INTO items VALUES (?)", (pickle.dumps(value),))

    def extend(self, values: Iterable[Value]) -> None:
        for value in values:
            self.append(value)


def shelved(keys: Iterable[str] = ()) -> Shelf[None]:
    """A set."""
    return Shelf((key, None) for key in keys)


def path_key(path: str) -> str:
    """Sorts as paths do, folder by folder."""
    return path.replace("/", "\0")
