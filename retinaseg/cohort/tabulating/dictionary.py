"""columns.csv: what each column of the table means. A result's own columns are described in `result.columns`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from retinaseg.catalogue.columns import Column, dictionary
from retinaseg.catalogue.figures import shipped_study
from retinaseg.catalogue.row import Row
from retinaseg.cohort.folder.files import MASKS
from retinaseg.files.writing import write_table
from retinaseg.screening.marks import PASS_NOTICE

DICTIONARY = "columns.csv"
FIGURES = ("icc", "smallest_change", "smallest_relative_change", "drift", "drift_p90", "experimental")
HEADER = ("column", "definition", "unit", "type", *FIGURES, "measured_with")
TYPES = {float: "float", int: "integer", bool: "boolean", str: "text", list: "list of floats"}
PROBABILITIES = {
    "vessel": "a vessel",
    "artery": "an artery rather than a vein",
    "disc": "the disc",
    "cup": "the cup, before any cup style",
}
OWN = (
    Column("path", "The photograph's name, from the folder that the run's paths share. It is the row's key."),
    Column("subject", "Whose eye it is, from the manifest, or else a pseudonym for the DICOM file's patient ID."),
    Column("visit", "The subject's visit, from the manifest, or else the DICOM file's date."),
    Column(
        "cdr_difference",
        "The right eye's vertical CDR minus the left's, at this subject's visit. Repeats of an eye are averaged.",
        type=float,
    ),
    *(Column(f"{kind}_mask", f"The file of the {kind} mask, from the result folder.") for kind in MASKS),
    Column("overlay", "The file of the photograph with its masks drawn on it, from the result folder."),
    *(
        Column(f"{kind}_probability", f"With --probabilities: the file of the probability of {what}, times 255.")
        for kind, what in PROBABILITIES.items()
    ),
    Column("disc_crop", "The file of the optic disc with its outlines and the cup's, from the result folder."),
    Column("segments_file", "With --segments: the Parquet file of the photograph's vessel segments."),
    Column("eye_referral", f"With a cut-off: refer, review, retake or pass, at this visit. {PASS_NOTICE}"),
    Column("person_referral", f"With a cut-off: the most urgent eye_referral of this subject's visit. {PASS_NOTICE}"),
    Column("referral_note", "With a cut-off: what this eye's mark means."),
    Column("dicom_seg", "With --dicom: the file of a DICOM photograph's Segmentation."),
    Column("dicom_sr", "With --dicom: the file of a DICOM photograph's measurement report."),
)


def described(header: Sequence[str]) -> list[Column]:
    known = {**dictionary(), **{column.name: column for column in OWN}}
    return [known[name] for name in header]


def _line(column: Column) -> Row:
    figures = {name: value for name, value in asdict(column).items() if name in FIGURES and column.is_measure}
    studied = " ".join(shipped_study().made_by) if column.icc is not None else None
    meaning = {"column": column.name, "definition": column.definition, "unit": column.unit, "type": TYPES[column.type]}
    return meaning | figures | {"measured_with": studied}


def write_dictionary(file: Path, columns: Iterable[Column]) -> None:
    write_table(file, HEADER, map(_line, columns))
