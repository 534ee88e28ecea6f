"""The public functions. They make sure that no patient's tag reaches a log, a warning or an exception."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike

from pydicom import Dataset

from model_store.errors import Refusal
from model_store.imaging.decoding.quiet import quiet
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.dicom.source import Source, source_of
from retinaseg.errors import MissingExtra
from retinaseg.result.result import Result

FORMATS = ("dicom-seg", "dicom-sr")
File = str | PathLike[str] | bytes


def require_extra() -> None:
    if not find_spec("highdicom"):
        raise MissingExtra('DICOM output needs an extra. In retinaseg\'s folder, run: pip install ".[dicom]"')


@contextmanager
def _without_tags_in_errors() -> Iterator[None]:
    """A fault keeps its kind and its place, but not its message, which may quote a tag."""
    try:
        with quiet():
            yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:
        fault = RuntimeError(f"The DICOM object could not be made ({type(error).__name__}).")
        raise fault.with_traceback(error.__traceback__) from None


def _laterality(result: Result, source: Source, given: Eye | None) -> Eye | None:
    """The result's eye, else the caller's, else the tag's unless the photograph contradicts it."""
    disputed = any(warning.code == "eye_conflict" for warning in result.warnings)
    given = MeasureOptions.checked(eye=given).eye
    return result.eye or given or (None if disputed else source.eye)


def segmentation(result: Result, photograph: File, *, eye: Eye | None = None) -> Dataset:
    """A Segmentation with a segment for each of the result's masks. `photograph` is the file that was analysed.

    `eye` is for a result that has no eye of its own, such as a result of the vessels alone.
    """
    require_extra()
    from retinaseg.dicom.segments import make_segmentation

    with _without_tags_in_errors():
        source = source_of(result, photograph)
        return make_segmentation(result, source, _laterality(result, source, eye))


def report(result: Result, photograph: File, *, eye: Eye | None = None) -> Dataset:
    """A TID 1500 measurement report. The arguments are those of `segmentation`."""
    require_extra()
    from retinaseg.dicom.reporting import make_report

    with _without_tags_in_errors():
        source = source_of(result, photograph)
        return make_report(result, source, _laterality(result, source, eye))


def encoded(form: str, result: Result, photograph: File, eye: Eye | None = None) -> bytes:
    """The object of one of the `FORMATS`, as a file's bytes."""
    make = report if form == "dicom-sr" else segmentation
    dataset = make(result, photograph, eye=eye)
    file = io.BytesIO()
    with _without_tags_in_errors():
        dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
