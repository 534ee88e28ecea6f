"""A cohort's run under the command's settings."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from model_store.imaging.cup_style import CupStyle
from model_store.manifest import Task
from retinaseg.cohort.run import run_on
from retinaseg.cohort.stamps import Manner
from service.cohort.backends import backend
from service.settings import Settings

# The usual errors that a later run may not meet. Any that is not `segmenting.LASTING` is tried again.
PASSING = {"overloaded", "worker_failed", "timeout", "bad_reply", "unreadable_file", "internal_error"}


def _to_stderr(note: str) -> None:
    print(note, file=sys.stderr)


def run_cohort(
    paths: Sequence[Path],
    out: Path,
    models: dict[Task, str | None],
    settings: Settings,
    url: str | None = None,
    manifest: Path | None = None,
    force: bool = False,
    say: Callable[[str], object] = _to_stderr,
    cup_style: CupStyle | None = None,
    dicom: bool = False,
) -> str:
    """`models` holds the tasks to run, each with its model or None. `say` gets the warnings. Returns a summary."""
    manner = Manner(force=force, cup_style=cup_style, precision=settings.precision)
    return run_on(backend(settings, url), paths, out, models, manifest, manner, say, dicom)
