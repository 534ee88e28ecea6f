"""Keeps the decoding libraries from logging or warning while a file is read: they quote values, such as a patient's.

Loggers and warning filters belong to the whole process, and `warnings.catch_warnings` is not safe in threads. So the
first thread in silences the libraries, and the last one out puts back what was there.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

LIBRARIES = "pydicom", "highdicom", "tifffile", "imagecodecs", "PIL"
_MODULES = rf"({'|'.join(LIBRARIES)}|{__package__}|retinaseg\.dicom)\b"  # a warning may be put down to its caller

_lock = threading.Lock()
_restore = ExitStack()
_readers = 0


def _set_levels(levels: dict[logging.Logger, int]) -> None:
    """`setLevel` clears a cache in every logger of the process, which is slow, so it is called only for the last."""
    for logger, level in levels.items():
        logger.level = level
    logger.setLevel(level)


def _silence() -> None:
    loggers = list(map(logging.getLogger, LIBRARIES))
    _restore.callback(_set_levels, {logger: logger.level for logger in loggers})
    _set_levels(dict.fromkeys(loggers, logging.CRITICAL + 1))
    warnings.filterwarnings("ignore", module=_MODULES)
    _restore.callback(_remove_filter, warnings.filters[0])


def _remove_filter(entry: object) -> None:
    with suppress(ValueError):  # the program has reset its filters meanwhile
        warnings.filters.remove(entry)  # type: ignore[attr-defined]


@contextmanager
def quiet() -> Iterator[None]:
    global _readers
    with _lock:
        if _readers == 0:
            _silence()
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if _readers == 0:
                _restore.close()
