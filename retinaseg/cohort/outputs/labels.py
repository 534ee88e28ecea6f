"""A short label for each code of a warning, an error or a measure, for the report and the methods paragraph."""

from retinaseg.catalogue.warnings import WARNINGS

# The labels of what is not a warning.
LABELS = {
    "task_not_run": "The task was not run",
    "no_percentile": "The model gives no CDR percentile",
    "missing_file": "In the manifest, but not found",
    "corrupt_image": "The file is damaged",
    "unreadable_file": "The file can't be read",
    "missing_dicom_tag": "A DICOM tag is missing",
    "worker_failed": "Its worker failed",
    "not_segmented": "A photograph lacks the masks that this needs",
    "withheld": "A photograph's numbers are withheld",
    "different_models": "Different checkpoints drew the discs",
    "different_cup_style": "The cups are drawn in different styles",
    "disc_not_shared": "The discs' outlines don't coincide",
    "cdr_vertical": "Vertical CDR",
    "rim_narrowest": "Narrowest rim",
}


def label(code: str) -> str:
    if code in WARNINGS:
        return WARNINGS[code].label
    return LABELS.get(code) or code.replace("_", " ").capitalize()
