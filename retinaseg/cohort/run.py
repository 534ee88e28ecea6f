"""A cohort's run, from the paths to the table."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from retinaseg.catalogue.records import Models
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.changes.comparing import compare_all
from retinaseg.cohort.examples import counted
from retinaseg.cohort.folder.erasing import empty_trash
from retinaseg.cohort.folder.faults import explained
from retinaseg.cohort.folder.files import TABLE, FolderWriter
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.settings import MODEL_SETTINGS, FolderSettings
from retinaseg.cohort.folder.upgrades import upgrade
from retinaseg.cohort.identity.entering import Permissions, enter_run, warn_of_reused_files
from retinaseg.cohort.models import Choices, pinned
from retinaseg.cohort.outputs.report import REPORT
from retinaseg.cohort.outputs.writing import write_outputs
from retinaseg.cohort.segmenting import Tally, segment_all
from retinaseg.dicom import require_extra
from retinaseg.errors import UsageError
from retinaseg.files.manifest import read_manifest
from retinaseg.files.matching import match
from retinaseg.files.photographs import find_photographs
from retinaseg.visits import read_thresholds

CDR_SETTINGS = ("disc_cup_model", "cup_style")  # the settings on which a cut-off depends
NOT_THE_BACKENDS_ERRORS = ("unreadable_file", "dicom_failed")
NO_PERMISSIONS = Permissions()
Connect = Callable[[FolderSettings], AbstractContextManager[Backend]]


def _open_backend(connect: Connect, settings: FolderSettings, stack: ExitStack) -> tuple[Backend, Models]:
    try:
        backend = stack.enter_context(connect(settings))
        return backend, backend.models()
    except OSError as error:  # or it would be explained as a fault of the result folder
        raise UsageError(str(error)) from error


def _remember(journal: Journal, choices: Choices, offered: Models, say: Callable[[str], object]) -> FolderSettings:
    """Stores the run's settings, and names those that it has taken over from an earlier run."""
    settings = choices.settings
    obvious = set(choices.asked.model_fields_set)
    for task, name in MODEL_SETTINGS.items():
        if task not in settings.tasks or getattr(settings, name) == pinned(offered, task, None):
            obvious.add(name)
    flags = settings.as_flags(but=obvious)
    if flags:
        say(f"This folder remembers {flags}. To drop a setting, give --forget with its name.")
    earlier = journal.setting("folder")
    has_remembered_cut_off = settings.cut_off and not choices.asked.cut_off
    if has_remembered_cut_off and any(earlier.get(name) != getattr(settings, name) for name in CDR_SETTINGS):
        say("Warning: the remembered cut-off was chosen for another model or cup style. Calibrate it again.")
    if earlier and earlier["task"] != settings.task:
        settings = settings.model_copy(update={"task": None})  # the folder now has both tasks
    journal.put_setting("folder", settings.model_dump(mode="json"))
    return settings


def _report_tally(tally: Tally, journal: Journal, say: Callable[[str], object]) -> None:
    """Raises a `UsageError` where the backend failed on most of what it was sent."""
    if tally.skipped:
        say(f"Warning: these are masks or overlays, not photographs, and are left out: {tally.skipped}.")
    for reason, rows in tally.replaced.items():
        say(f"Replaced the results of {counted(rows, 'photograph')}, because {reason}.")
    if tally.kept:
        say(f"Warning: these could not be read or segmented now, and keep their earlier results: {tally.kept}.")
    if not tally.failed:
        return
    details = "" if tally.kept else f"; {journal.out / TABLE} has the details"  # a kept row shows no error
    message = (
        f"{tally.failed.total()} failed for a temporary reason ({', '.join(sorted(tally.failed))}{details}). "
        "The same command tries them again."
    )
    by_backend = sum(count for code, count in tally.failed.items() if code not in NOT_THE_BACKENDS_ERRORS)
    if 2 * by_backend > tally.attempted and by_backend >= min(3, journal.run_size()):
        raise UsageError(f"Of {tally.attempted} photographs to segment, {message}")
    say(f"Warning: {message}")


def run_on(
    connect: Connect,
    paths: Sequence[Path],
    out: Path,
    asked: FolderSettings,
    say: Callable[[str], object],
    permissions: Permissions = NO_PERMISSIONS,
) -> str:
    """`asked` has the settings that the user gave for this run. `say` gets the warnings. Returns a summary."""
    if asked.dicom:
        require_extra()
    given = find_photographs(paths, out)
    if not given:
        raise UsageError(f"No photographs were found in {', '.join(map(str, paths))}.")
    lines = read_manifest(asked.manifest, say) if asked.manifest else []
    thresholds = read_thresholds(asked.thresholds).model_dump(mode="json") if asked.thresholds else None
    if asked.manifest and not out.exists():
        match(lines, given, asked.manifest)  # a manifest that doesn't fit leaves no folder behind

    with explained(out), ExitStack() as stack:
        out.mkdir(parents=True, exist_ok=True)
        journal = stack.enter_context(closing(Journal(out)))
        upgrade(journal, say)
        writer = FolderWriter(journal, say)
        empty_trash(journal, writer, say)  # of a run that was killed
        remembered = FolderSettings(**journal.setting("folder") or {})
        settings, asked = remembered.for_run(asked)
        if settings.dicom:
            require_extra()
        with ExitStack() as connection:
            with journal.transaction():  # a run that can't start changes nothing
                enter_run(journal, paths, given, asked, lines, permissions, say)
                del given, lines  # from here on, only the journal knows the photographs
                if asked.given("thresholds"):
                    journal.put_setting("thresholds", thresholds)
                backend, offered = _open_backend(connect, settings, connection)
                choices = Choices(offered, settings, asked)
                settings = _remember(journal, choices, offered, say)
            empty_trash(journal, writer, say)
            tally = segment_all(backend, journal, writer, choices)
            warn_of_reused_files(journal, say)
            warnings = compare_all(backend, journal, writer)
        summary, warnings = write_outputs(journal, writer, settings, offered, warnings)
        for warning in warnings:
            say(str(warning))
        _report_tally(tally, journal, say)
    return f"{summary} Wrote {out / TABLE} and {out / REPORT}"
