"""Readers for the public sets. Files are found by name, so the folders may be nested as they were downloaded."""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.io import loadmat

from model_store.imaging.cup_style import CupStyle
from model_store.imaging.decoding import MIN_SIDE
from retinaseg.files.artery_vein import read_artery_vein
from retinaseg.files.labelled import SPLITS, Split, child
from retinaseg.files.masks import decode_mask, read_disc_and_cup, read_mask
from retinaseg.files.patients import EYES, patient_and_eye
from retinaseg.files.photographs import pictures
from retinaseg.files.spreadsheets.tables import read_table
from training.datasets.folders import read_folders
from training.datasets.labels import existing
from training.datasets.sample import Labels, Sample
from training.errors import TrainingError

# These patients' photographs are test cases, or show one eye under several numbers.
ODIR_LEFT_OUT = 97, 271, 282, 398, 473, 491, 555, 574, 623, 668, 713, 789, 926, 1040, 2200


def _vessels(vessel: Path | None, field: Path | None = None, kinds: Path | None = None) -> Labels:
    both = read_artery_vein(kinds) if kinds else None
    artery, vein = (both.artery, both.vein) if both else (None, None)
    return Labels(read_mask(existing(vessel), "vessel"), artery, vein, read_mask(field, "field") if field else None)


def _disc_and_cup(mask: Path | None, fovea: tuple[float, float] | None = None) -> Labels:
    disc, cup = read_disc_and_cup(existing(mask))
    return Labels(disc=disc, cup=cup, fovea=fovea)


def _rows(root: Path, name: str) -> list[dict[str, str]]:
    """The rows of every table of that name under the root."""
    return [row for table in sorted(root.rglob(name)) for row in read_table(table).records()]


def _point(row: dict[str, str], name: str) -> tuple[float, float] | None:
    """A point that is out of view is listed as (0, 0)."""
    x, y = float(row[f"{name}_x"]), float(row[f"{name}_y"])
    return (x, y) if x > 0 and y > 0 else None


def _index(root: Path, pattern: str = ".*", folder: str | None = None) -> dict[str, Path]:
    """Pictures by their lower-case stems."""
    return {path.stem.lower(): path for path in pictures(root, pattern) if folder in (None, path.parent.name.lower())}


def drive(root: Path) -> list[Sample]:
    files = _index(root)
    kinds = _index(root, folder="av")
    return [
        Sample(
            image,
            "test" if stem.endswith("test") else "train",
            partial(_vessels, files.get(f"{stem[:2]}_manual1"), files.get(f"{stem}_mask"), kinds.get(stem)),
        )
        for stem, image in _index(root, r"\d\d_(training|test)", "images").items()
    ]


def chase(root: Path) -> list[Sample]:
    files = _index(root)
    samples = []
    for stem, image in _index(root, r"image_\d\d[lr]").items():
        number = int(stem[6:8])
        split: Split = "train" if number < 10 else "test"
        if number == 10:
            split = "validation"
        samples.append(Sample(image, split, partial(_vessels, files.get(f"{stem}_1stho")), *patient_and_eye(stem)))
    return samples


def hrf(root: Path) -> list[Sample]:
    vessels, fields, kinds = (_index(root, folder=name) for name in ("manual1", "mask", "av"))
    return [
        Sample(
            image,
            "train" if int(stem[:2]) <= 5 else "test",
            partial(_vessels, vessels.get(stem), fields.get(stem) or fields.get(f"{stem}_mask"), kinds.get(stem)),
        )
        for stem, image in _index(root, r"\d\d_(h|g|dr)", "images").items()
    ]


def aria(root: Path) -> list[Sample]:
    """The original download has no test split, and its first observer's masks end in `_BDP`."""
    if child(root, "train"):
        return read_folders(root, "vessel")
    files = _index(root)
    return [
        Sample(files[stem.removesuffix("_bdp")], "train", partial(_vessels, mask))
        for stem, mask in _index(root, r".*_bdp").items()
        if stem.removesuffix("_bdp") in files and "vessel" in mask.parent.name.lower()
    ]


def _origa_labels(mask: Path | None) -> Labels:
    if existing(mask).suffix != ".mat":
        return _disc_and_cup(mask)
    classes = np.ascontiguousarray(loadmat(mask)["mask"])
    return Labels(disc=classes > 0, cup=classes > 1)


def origa(root: Path) -> list[Sample]:
    table = next((path for path in root.rglob("*.csv") if path.stem.lower() in ("glaucoma", "origalist")), None)
    if table is None:
        raise TrainingError(f"{root} has no glaucoma.csv, which tells set A from set B")
    images = _index(root, folder="images")
    masks = _index(root, folder="masks") | {path.stem: path for path in root.rglob("*.mat")}
    rows = {Path(row["Filename"]).stem: row for row in read_table(table).records()}
    return [
        Sample(
            images[stem],
            "train" if row["Set"] == "A" else "test",
            partial(_origa_labels, masks.get(stem)),
            eye=EYES.get(row["Eye"].lower()),
            glaucoma=row["Glaucoma"] == "1",
        )
        for stem, row in sorted(rows.items())
        if stem in images
    ]


def refuge(root: Path) -> list[Sample]:
    """Test400 (T0001) is the test split. Validation400 (V0001) and Training400 (g0001, n0001) both train."""
    files = [path for path in pictures(root, r"[vtgn]\d{4}") if "illustration" not in str(path.parent).lower()]
    masks = {path.stem: path for path in files if path.suffix.lower() != ".jpg"}
    foveas = {row["image"]: _point(row, "fovea") for row in _rows(root, "fovea.csv")}
    return [
        Sample(
            path,
            "test" if path.stem[0] == "T" else "train",
            partial(_disc_and_cup, masks.get(path.stem), foveas.get(path.name)),
        )
        for path in files
        if path.suffix.lower() == ".jpg"
    ]


def _three_of_four(disc: Path | None, cup: Path | None) -> Labels:
    """Drishti-GS's soft maps give the share of four experts who marked each pixel. Three make a label."""
    return Labels(disc=decode_mask(existing(disc))[0] >= 190, cup=decode_mask(existing(cup))[0] >= 190)


def drishti(root: Path) -> list[Sample]:
    files = _index(root)
    return [
        Sample(
            image,
            "test" if "test" in (part.lower()[:4] for part in image.relative_to(root).parts) else "train",
            partial(_three_of_four, files.get(f"{stem}_odsegsoftmap"), files.get(f"{stem}_cupsegsoftmap")),
        )
        for stem, image in _index(root, r"drishtigs_\d+").items()
    ]


def _contour(image: Path, points: Path | None) -> Labels:
    with Image.open(image) as picture:
        disc = np.zeros((picture.height, picture.width), np.uint8)
    cv2.fillPoly(disc, [np.loadtxt(existing(points), delimiter=",").round().astype(np.int32)], (1,))
    return Labels(disc=disc.view(bool))


def drions(root: Path) -> list[Sample]:
    """The original download has contours, of which the first expert's are taken."""
    if child(root, "train"):
        return [replace(sample, lacks=("cup",)) for sample in read_folders(root, "locator")]
    contours = {path.stem[-3:]: path for path in root.rglob("anotExpert1_*.txt")}
    return [
        Sample(
            image,
            "train" if int(stem[-3:]) <= 90 else "test",
            partial(_contour, image, contours.get(stem[-3:])),
            lacks=("cup",),
        )
        for stem, image in _index(root, r"image_\d{3}").items()
    ]


def palm(root: Path) -> list[Sample]:
    """An empty mask means that no disc is in view."""
    return [
        replace(
            sample,
            lacks=("cup",) if np.asarray(sample.labels().disc).any() else ("disc", "cup"),
            pathological=sample.image.stem.upper().startswith("P"),
        )
        for sample in read_folders(root, "locator")
    ]


def idrid(root: Path) -> list[Sample]:
    """`centres.csv` names each photograph under `train/` or `test/`, with its fovea and its disc's centre."""
    return [
        Sample(
            root / row["image"],
            "test" if row["image"].startswith("test") else "train",
            partial(Labels, fovea=_point(row, "fovea"), disc_centre=_point(row, "disc")),
            lacks=("disc", "cup"),
            marked=True,
        )
        for row in _rows(root, "centres.csv")
    ]


def idrid_lesions(root: Path) -> list[Sample]:
    """IDRiD's segmentation set, of which the haemorrhages are used. A photograph without any has no mask."""
    masks = _index(root, r"idrid_\d\d_he")
    samples = []
    for stem, image in _index(root, r"idrid_\d\d").items():
        split: Split = "train" if int(stem[-2:]) <= 54 else "test"
        mask = masks.get(f"{stem}_he")
        haemorrhages = partial(read_mask, mask, "haemorrhage") if mask else None
        samples.append(Sample(image, split, Labels, lacks=("disc", "cup"), haemorrhages=haemorrhages))
    return samples


def odir(root: Path) -> list[Sample]:
    """`full_df.csv` has each eye's diagnostic keywords. Patients whose number divides by 4 are the test split."""
    images = _index(root, r"\d+_(left|right)", "preprocessed_images")
    table = next(root.rglob("full_df.csv"), None)
    if table is None:
        raise TrainingError(f"{root} has no full_df.csv, which holds the diagnoses")
    rows = {int(row["ID"]): row for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())}
    samples = []
    for stem, image in images.items():
        number, side = stem.split("_")
        if int(number) in ODIR_LEFT_OUT:
            continue
        keywords = re.split("[,\N{FULLWIDTH COMMA}]", rows[int(number)][f"{side.title()}-Diagnostic Keywords"])
        diagnoses = tuple(keyword.strip().lower() for keyword in keywords)
        split: Split = "test" if int(number) % 4 == 0 else "train"
        samples.append(Sample(image, split, Labels, number, EYES[side], lacks=("disc", "cup"), diagnoses=diagnoses))
    return samples


def eyeq(root: Path) -> list[Sample]:
    """It has no test split: its grades are cross-validated. Some cameras invert the picture, so names tell no eye."""
    images = _index(root)
    grades = [(Path(row["image"]).stem.lower(), row["quality"]) for row in _rows(root, "quality.csv")]
    return [
        Sample(images[stem], "train", Labels, stem.split("_")[0], lacks=("disc", "cup"), grade=grade)
        for stem, grade in grades
        if stem in images
    ]


def not_fundus(root: Path) -> list[Sample]:
    """Any pictures, but for those so small that they are refused before a network sees them."""
    samples = []
    for path in pictures(root):
        with Image.open(path) as picture:
            if min(picture.size) >= MIN_SIDE:
                named = (SPLITS.get(part.lower()) for part in path.relative_to(root).parts[:-1])
                samples.append(Sample(path, next(filter(None, named), "train"), Labels, fundus=False))
    return samples


VESSEL_SETS: dict[str, Callable[[Path], list[Sample]]] = {
    "DRIVE": drive,
    "CHASE_DB1": chase,
    "HRF": hrf,
    "ORVS": partial(read_folders, task="vessel"),
    "ARIA": aria,
    "AV-WIDE": partial(read_folders, task="vessel"),
}
DISC_CUP_SETS: dict[str, Callable[[Path], list[Sample]]] = {"ORIGA": origa, "REFUGE": refuge, "Drishti-GS": drishti}
DISC_SETS: dict[str, Callable[[Path], list[Sample]]] = {"DRIONS-DB": drions, "PALM": palm}
OTHER_SETS: dict[str, Callable[[Path], list[Sample]]] = {
    "IDRiD": idrid,
    "IDRiD-lesions": idrid_lesions,
    "ODIR": odir,
    "EyeQ": eyeq,
    "not-fundus": not_fundus,
}
READERS = VESSEL_SETS | DISC_CUP_SETS | DISC_SETS | OTHER_SETS

CUP_STYLES: dict[str, CupStyle] = {"ORIGA": "wide", "REFUGE": "narrow", "Drishti-GS": 1 / 1.2}

CREDITS = {
    "DRIVE": "Staal et al. 2004; arteries and veins Hu et al. 2013",
    "CHASE_DB1": "Fraz et al. 2012",
    "HRF": "Budai et al. 2013; arteries and veins Hemelings et al. 2019",
    "ORVS": "Sarhan et al. 2020",
    "ARIA": "Farnell et al. 2008",
    "AV-WIDE": "Estrada et al. 2015",
    "ORIGA": "Zhang et al. 2010",
    "REFUGE": "Orlando et al. 2020",
    "Drishti-GS": "Sivaswamy et al. 2014",
    "DRIONS-DB": "Carmona et al. 2008",
    "PALM": "Fu et al. 2019",
    "IDRiD": "Porwal et al. 2018, CC BY 4.0",
    "IDRiD-lesions": "Porwal et al. 2018, CC BY 4.0",
    "ODIR": "Peking University and Shanggong Medical Technology, 2019",
    "EyeQ": "EyePACS; grades Fu et al. 2019",
    "other-kinds": "RAVIR, Hatamizadeh et al. 2022; HVDROPDB, Agrawal and Kulkarni; VEVIO, Estrada et al.; smartphone "
    "frames from AgenoDrei/DetectingDiabeticRetinopathyFromSmartphoneVideoFundus",
    "not-fundus": "ImageNet, Deng et al. 2009",
}
