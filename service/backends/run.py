"""A cohort's run under the command's settings."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from model_store.imaging.cup_style import CupStyle
from model_store.manifest import Task
from retinaseg.cohort.folder.stamps import RunOptions
from retinaseg.cohort.run import run_on
from retinaseg.errors import UsageError
from service.backends.cluster import cluster
from service.backends.local import local
from service.backends.remote import remote
from service.settings import Settings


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
    probabilities: bool = False,
    scheduler: str | None = None,
) -> str:
    """`models` holds the tasks to run, each with its model or None. `say` gets the warnings. Returns a summary."""
    if url is not None and scheduler is not None:
        raise UsageError("Give --url or --scheduler, not both.")
    if url is not None and probabilities:
        raise UsageError("A server sends no probability maps. Leave out --url, or --probabilities.")
    options = RunOptions(force=force, cup_style=cup_style, precision=settings.precision)
    extras = [name for name, wanted in {"dicom": dicom, "probabilities": probabilities}.items() if wanted]
    if scheduler is not None:
        return run_on(cluster(settings, scheduler, say), paths, out, models, manifest, options, say, extras)
    connection = local(settings) if url is None else remote(settings, url)
    return run_on(connection, paths, out, models, manifest, options, say, extras)
