"""What the journal records of each photograph, apart from its results."""

from dataclasses import dataclass
from pathlib import Path

from retinaseg.cohort.folder.stamps import Stamp
from retinaseg.files.entry import UNKNOWN, Entry


def is_known(label: str) -> bool:
    """Whether a subject or a visit was given. A manifest may write NA or the like for one that is not."""
    return label.lower() not in UNKNOWN


@dataclass(frozen=True)
class DicomPatient:
    """Whose photograph a DICOM file says it is."""

    pseudonym: str
    date: str  # as 2024-01-31, or empty
    patient_id: str | None = None  # kept only while the user asks for it


@dataclass(frozen=True)
class Batch:
    """The manifest that a line came from. Each new content of a manifest's file is another batch."""

    manifest: str  # the file's absolute path
    sha256: str


@dataclass(frozen=True)
class Place:
    """A photograph's place in the cohort: its file, whose it is, and whether the table shows its results."""

    file: Path | None = None  # None until a run finds the file of a row from format 1
    size: int | None = None  # the file's size and time stand for its content until it has been segmented
    mtime_ns: int | None = None
    output_name: str | None = None  # what its pictures are named after, where that can't be its own name

    entry: Entry | None = None  # its line of the manifest
    batch: Batch | None = None
    patient: DicomPatient | None = None
    not_in_manifest: bool = False
    line_removed: bool = False  # the user has removed its line, so it is erased once its file is gone too
    above_blank_subject: bool = False  # in an upgraded folder, the next line's empty subject may have been a ditto

    listed: bool = True  # false once it has been deleted. Its line then shows as a missing file.
    archived: bool = False  # its file was overwritten or cleared away with its batch, and its results stay
    renamed: bool = False  # its file no longer has the path that its line gives
    successor_of: str | None = None  # the row that its file held before, until a line says whose the new content is

    @property
    def has_line(self) -> bool:
        return bool(self.entry and self.entry.path)

    @property
    def owner(self) -> tuple[str, str]:
        """The subject and the visit. The manifest comes before the DICOM tags."""
        entry = self.entry or Entry()
        if is_known(entry.subject) or not self.patient:
            return entry.subject, entry.visit
        return self.patient.patient_id or self.patient.pseudonym, entry.visit or self.patient.date


@dataclass(frozen=True)
class State:
    """What a run has to know of a photograph, without its measurements."""

    name: str  # its path in the table, which is the row's key
    place: Place
    stamp: Stamp | None
    errors: frozenset[str]
    has_row: bool
    overlay: str | None
    in_run: bool
    is_verified: bool  # this run has read its file, and found the content that the stamp describes

    @property
    def has_masks(self) -> bool:
        return bool(self.overlay)


@dataclass(frozen=True)
class AbsentLine:
    """A line of a manifest that names no photograph."""

    entry: Entry
    batch: Batch
    damaged_file: str | None = None  # the file that it named, if that could not be read and has changed since
    name: str = ""  # its path in the table, which differs from the entry's if a row has that path already


@dataclass(frozen=True)
class StoredComparison:
    """A comparison that failed has only the code of its `error`, and the next run tries it again."""

    key: str | None = None  # a hash of what it was computed from
    numbers: str | None = None  # JSON
    picture: str | None = None
    error: str | None = None
