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
    if not (sides := list(SIDE.finditer(stem))):
        return None, None
    side = sides[-1]
    patient = (stem[: side.start()].strip(" _-.") or stem[side.end() :].strip(" _-.")).lower()
    return patient, EYES[side[0].lower()]


def patients_and_eyes(names: Sequence[Path], split: str) -> list[tuple[str, Eye | None]]:
    """`names` lie under one `images/`. A patient is identified by the outermost small folder, or by the file's name.

    A bare number or word, such as `001` or `AMD`, counts only within its split: each may have its own.
    """
    sizes = Counter(folder for name in names for folder in name.parents)

    def identified(name: Path) -> tuple[str, Eye | None]:
        stem = VISIT.sub("", name.name).lower() or name.name.lower()
        patient, eye = patient_and_eye(stem)
        folders = [(folder, *patient_and_eye(folder.name)) for folder in reversed(name.parents[:-1])]
        eye = eye or next((side for *_, side in folders if side), None)
        named = [(folder, own or folder.name.lower()) for folder, own, _ in folders if own != ""]
        small = [own for folder, own in named if sizes[folder] <= MOST_OF_A_PATIENT and not NO_PATIENT.search(own)]
        if patient == "" and named:  # the file's name is only a side
            return (small or [named[-1][1]])[0], eye
        if small and any(sizes[folder] < len(names) for folder, _ in named):
            if DIGIT.search(small[0]):
                return small[0], eye
            if not DIGIT.search(patient or ""):
                return f"{split}/{small[0]}", eye
        return patient or (stem if eye or stem != name.name.lower() else f"{split}/{stem}"), eye

    return [identified(name) for name in names]
