"""The words for left and right, and which photographs are one patient's, judged by their names and folders."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from model_store.imaging.photograph import Eye

WORDS: dict[Eye, tuple[str, ...]] = {"right": ("right", "r", "od", "re"), "left": ("left", "l", "os", "le")}
EYES = {word: eye for eye, words in WORDS.items() for word in words}
SIDE = re.compile(rf"(?<![a-z])({'|'.join(EYES)})(?![a-z])", re.IGNORECASE | re.ASCII)
NO_PATIENT = re.compile(
    r"(?<![a-z])(visit|baseline|follow|followup|year|month|day|session|batch|part|site|clinic|hospital|camera|normal"
    r"|healthy|control|glaucoma|diabetic|disease)s?(?![a-z])|^v\d$|^(19|20)\d\d([-_.]\d\d){1,2}$",
    re.IGNORECASE,
)
VISIT = re.compile(r"[ _.-]+((visit|v|year|month)[ _-]?\d{1,2}|baseline|(19|20)\d\d([-_.]\d\d){2})$", re.IGNORECASE)
DIGIT = re.compile(r"\d")
MOST_OF_A_PATIENT = 24  # photographs: a folder with more is a site's or a batch's


def patient_and_eye(stem: str) -> tuple[str | None, Eye | None]:
    """`12_left`, `P3-OD` and `Image_01R` give both. A visit or a number after the side is not part of the patient."""
    sides = list(SIDE.finditer(stem))
    if not sides:
        return None, None
    side = sides[-1]
    patient = (stem[: side.start()].strip(" _-.") or stem[side.end() :].strip(" _-.")).lower()
    return patient, EYES[side[0].lower()]


def patients_and_eyes(names: Sequence[Path], split: str) -> list[tuple[str, Eye | None]]:
    """`names` lie under one `images/`. A patient is identified by the outermost small folder, or by the file's name.

    A bare number or word, such as `001` or `AMD`, counts only within its split: each split may have its own.
    """
    folder_sizes = Counter(folder for name in names for folder in name.parents)
    return [_identify(name, folder_sizes, split) for name in names]


def _identify(name: Path, folder_sizes: Counter[Path], split: str) -> tuple[str, Eye | None]:
    """One photograph's patient and eye. `folder_sizes` counts the photographs under each folder."""
    stem = VISIT.sub("", name.name).lower() or name.name.lower()
    patient, eye = patient_and_eye(stem)
    labels = {}  # of the folders, from the outermost, without their sides
    for folder in reversed(name.parents[:-1]):
        label, side = patient_and_eye(folder.name)
        eye = eye or side
        if label != "":
            labels[folder] = label or folder.name.lower()
    small = [label for folder, label in labels.items() if folder_sizes[folder] <= MOST_OF_A_PATIENT]
    patient_folder = next((label for label in small if not NO_PATIENT.search(label)), None)

    if patient == "" and labels:  # the file's name is only a side
        return patient_folder or list(labels.values())[-1], eye
    folders_divide_the_set = any(folder_sizes[folder] < folder_sizes[Path()] for folder in labels)
    if patient_folder and folders_divide_the_set:
        if DIGIT.search(patient_folder):
            return patient_folder, eye
        if not DIGIT.search(patient or ""):
            return f"{split}/{patient_folder}", eye
    if patient:
        return patient, eye
    is_bare = not eye and stem == name.name.lower()
    return (f"{split}/{stem}" if is_bare else stem), eye
