"""Why a result folder can't be used, with the remedy that fits."""

import errno
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from retinaseg.errors import UsageError
from retinaseg.files.photographs import JOURNAL

FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "FULL"}
LOCKED = {errno.EROFS, errno.EACCES, errno.EPERM, "READONLY", "CANTOPEN", "PERM"}
IN_THE_WAY = {errno.ENOTDIR, errno.EISDIR, errno.EEXIST}
BUSY = {"BUSY", "LOCKED"}
DAMAGED = {"CORRUPT", "NOTADB", "ERROR"}


def _kind(error: Exception) -> object:
    """The system's error number, or the name of SQLite's primary code."""
    if isinstance(error, OSError):
        return error.errno
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").split("_")[1]


@contextmanager
def explained(out: Path) -> Iterator[None]:
    """Wraps code that reads the journal or writes to the result folder, and turns its faults into advice."""
    try:
        yield
    except (OSError, sqlite3.Error, json.JSONDecodeError, ValidationError) as error:
        kind = _kind(error)
        resume = "The same command then resumes the run."
        if kind in FULL:
            message = f"The disk that holds {out}, or the temporary folder, is full ({error}). Make room. {resume}"
        elif kind in IN_THE_WAY:
            message = f"A file stands where a folder must, or the reverse ({error}). Move it, or choose another --out."
        elif kind in BUSY:
            message = f"Another run is writing to {out}. Wait for it, or choose another --out."
        elif kind in DAMAGED:
            message = (
                f"The journal {out / JOURNAL} is damaged ({error}). Restore it from a backup, or delete it to have "
                "the photographs segmented again."
            )
        elif kind in LOCKED:
            message = (
                f"{out} can't be written to ({error}): it is read-only, you lack permission, or a spreadsheet has "
                "its table open. Make it writable, or choose another --out."
            )
        else:  # SQLite reports a spent quota as a plain I/O error
            message = f"Writing to {out} failed ({error}). Check that its disk is attached and not full. {resume}"
        raise UsageError(message) from error
