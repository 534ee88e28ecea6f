"""With `--dicom`: a DICOM photograph's Segmentation and report, as files that are kept like its pictures."""

from model_store.imaging.decoding.dicom import is_dicom
from model_store.imaging.photograph import Eye
from retinaseg.cohort.pictures import OBJECT_COLUMNS, Pictures, object_name
from retinaseg.dicom import FORMATS, encoded
from retinaseg.errors import MissingDicomTag
from retinaseg.files.photographs import Source
from retinaseg.result.result import Result
from retinaseg.result.row import Row, failed


def lacks_objects(row: Row) -> bool:
    """Whether a row was made without them, and not because they can't be made."""
    refused = MissingDicomTag.code in row.get("error", "").split()
    return bool(row.get("overlay")) and not refused and not all(map(row.get, OBJECT_COLUMNS))


def make_objects(source: Source, content: bytes, result: Result, eye: Eye | None) -> tuple[Row, Pictures]:
    """What the row gains, and the files. A photograph that can't be referred to still keeps its numbers."""
    if not is_dicom(content):
        return {}, {}
    try:
        return {}, {
            column: (object_name(source, column), encoded(form, result, content, eye))
            for column, form in zip(OBJECT_COLUMNS, FORMATS, strict=True)
        }
    except MissingDicomTag as error:
        return failed([*result.errors.values(), error]), {}
