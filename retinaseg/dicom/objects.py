"""The way in to both objects. It sees to it that no patient's value leaves by a log, a warning or an exception."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike

from pydicom import Dataset

from model_store.errors import Refusal
from model_store.imaging.decoding.quiet import quiet
from model_store.imaging.photograph import Eye
from retinaseg.dicom.source import source_of
from retinaseg.errors import MissingExtra
from retinaseg.options import MeasureOptions
from retinaseg.result.result import Result

FORMATS = ("dicom-seg", "dicom-sr")
File = str | PathLike[str] | bytes


def require_extra() -> None:
    if not find_spec("highdicom"):
        raise MissingExtra('DICOM output needs an extra. In retinaseg\'s folder, run: pip install ".[dicom]"')


@contextmanager
def _discreet() -> Iterator[None]:
    """A fault keeps its kind and its place, but not its message, which may quote a tag."""
    try:
        with quiet():
            yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:
        fault = RuntimeError(f"The DICOM object could not be made ({type(error).__name__}).")
        raise fault.with_traceback(error.__traceback__) from None


def segmentation(result: Result, photograph: File) -> Dataset:
    """A Segmentation with a segment for each of the result's masks. `photograph` is the file that was analysed."""
    require_extra()
    from retinaseg.dicom.segments import make_segmentation

    with _discreet():
        return make_segmentation(result, source_of(result, photograph))


def report(result: Result, photograph: File, *, eye: Eye | None = None) -> Dataset:
    """A TID 1500 measurement report. `eye` is for a result that has none of its own, as one of the vessels alone."""
    require_extra()
    from retinaseg.dicom.reporting import make_report

    with _discreet():
        return make_report(result, source_of(result, photograph), MeasureOptions.checked(eye=eye).eye)


def encoded(form: str, result: Result, photograph: File, eye: Eye | None = None) -> bytes:
    """The object of one of the `FORMATS`, as a file's bytes."""
    dataset = report(result, photograph, eye=eye) if FORMATS.index(form) else segmentation(result, photograph)
    with _discreet():
        dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()
