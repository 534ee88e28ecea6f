"""Which photographs are one patient's, told from their names and folders, so that a split never parts them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from model_store.imaging.photograph import Eye

SIDE = re.compile(r"(?<![a-z])(left|right|od|os|le|re|l|r)(?![a-z])", re.IGNORECASE)
NO_PATIENT = re.compile(
    r"(?<![a-z])(visit|baseline|follow|followup|year|month|day|session|batch|part|site|clinic|hospital|camera|normal"
    r"|healthy|control|glaucoma|diabetic|disease)s?(?![a-z])|^v\d$|^(19|20)\d\d([-_.]\d\d){1,2}$",
    re.IGNORECASE,
)
MOST_OF_A_PATIENT = 24  # photographs: a folder with more is a site's or a batch's


def patient_and_eye(stem: str) -> tuple[str | None, Eye | None]:
    """`12_left`, `P3-OD` and `Image_01R` tell both. A visit or a number after the side is not part of the patient."""
    if not (sides := list(SIDE.finditer(stem))):
        return None, None
    side = sides[-1]
    patient = (stem[: side.start()].strip(" _-.") or stem[side.end() :].strip(" _-.")).lower()
    return patient, "right" if side[0].lower() in ("right", "od", "re", "r") else "left"


def patients_and_eyes(names: Sequence[Path], split: str) -> list[tuple[str, Eye | None]]:
    """`names` lie under one `images/`. A patient is the outermost small folder, or else the file's name tells.

    A bare name such as `001` stands for one patient in every folder of its split, but splits may each count from 1.
    """
    sizes = Counter(folder for name in names for folder in name.parents)

    def told(name: Path) -> tuple[str, Eye | None]:
        folders = [(folder, *patient_and_eye(folder.name)) for folder in reversed(name.parents[:-1])]
        patient, eye = patient_and_eye(name.name)
        eye = eye or next((side for *_, side in folders if side), None)
        for folder, named, _ in folders:
            lone = sizes[folder] == len(names)
            if named != "" and sizes[folder] <= MOST_OF_A_PATIENT and not lone and not NO_PATIENT.search(folder.name):
                return named or folder.name.lower(), eye
        return patient or (name.name.lower() if eye else f"{split}/{name.name.lower()}"), eye

    return [told(name) for name in names]
