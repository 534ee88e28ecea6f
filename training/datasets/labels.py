"""A user's mask files as `Labels`. A mask with values that the task can't use is refused, not merged."""

from pathlib import Path

import cv2
import numpy as np

from retinaseg.files.artery_vein import read_artery_vein
from retinaseg.files.masks import SAME_COLOUR, decode_mask, find_marks, read_disc_and_cup, read_mask
from training.datasets.sample import Labels
from training.errors import TrainingError

ARTERY_VEIN_KINDS = "artery_vein", "artery", "vein"
MOST_EXACT_COLOURS = 16  # a mask with more was blurred by JPEG or by resizing, and its colours are no classes
LEAST_SOLIDITY = 0.5  # a disc fills nearly all of its convex hull, and a vessel tree very little


def existing(mask: Path | None) -> Path:
    if mask is None:
        raise TrainingError("it has no mask")
    return mask


def _from_one_mask(mask: Path) -> Labels:
    """A mask whose name doesn't say whether it tells arteries from veins."""
    marks = find_marks(decode_mask(mask))
    if not marks.several_colours:
        return Labels(vessel=marks.mask)
    coloured = read_artery_vein(mask)
    if coloured.is_grey:  # it may as well be a disc and its cup, or sure and unsure vessels
        raise TrainingError(
            "its mask has three grey levels or more, and a vessel mask has two. If the levels are arteries and "
            "veins, in that order, end the mask's name in _av."
        )
    return Labels(coloured.vessel, coloured.artery, coloured.vein)


def _from_two_masks(artery: Path | None, vein: Path | None) -> Labels:
    """A pixel that both masks mark is a crossing, which is of neither kind."""
    if artery is None or vein is None:
        raise TrainingError("it needs a mask of the arteries and a mask of the veins, and has only one of them")
    arteries = read_mask(artery, "artery")
    veins = read_mask(vein, "vein")
    if arteries.shape != veins.shape:
        raise TrainingError("its masks of the arteries and of the veins differ in size")
    return Labels(arteries | veins, arteries & ~veins, veins & ~arteries)


def vessel_labels(
    vessel: Path | None = None, artery_vein: Path | None = None, artery: Path | None = None, vein: Path | None = None
) -> Labels:
    """From whichever masks a photograph has. Without a vessel mask, the arteries and veins are the vessels."""
    if artery_vein:
        both = read_artery_vein(artery_vein)
        kinds = Labels(both.vessel, both.artery, both.vein)
    elif artery or vein:
        kinds = _from_two_masks(artery, vein)
    else:
        return _from_one_mask(existing(vessel))
    if vessel is None or vessel == artery_vein:
        return kinds
    return Labels(_from_one_mask(vessel).vessel, kinds.artery, kinds.vein)


def _count_classes(mask: Path) -> int:
    """How many exact colours fill regions of their own, with the background. A smoothed edge fills no region."""
    colours = np.dstack(decode_mask(mask))
    codes = cv2.transform(colours.astype(np.float32), 256.0 ** np.arange(colours.shape[2])[None])
    kernel = np.ones((5, 5), np.uint8)
    is_inside_region = cv2.erode(codes, kernel) == cv2.dilate(codes, kernel)
    # Each colour starts a run along some row, so only those pixels need sorting.
    if len(np.unique(codes[:, 1:][codes[:, 1:] != codes[:, :-1]])) > MOST_EXACT_COLOURS:
        return 0
    starts_region = is_inside_region & ~np.roll(is_inside_region, 1, axis=1)
    palette = np.unique(colours[starts_region], axis=0).astype(int)
    tolerance = 0 if colours.max() <= SAME_COLOUR else SAME_COLOUR  # small values are class numbers
    distances = np.abs(palette[:, None] - palette).max(2)
    repeats_earlier = np.tril(distances <= tolerance, -1).any(1)
    return int(np.count_nonzero(~repeats_earlier))


def read_disc_cup(mask: Path | None) -> Labels:
    """A mask of at most three colours."""
    mask = existing(mask)
    classes = _count_classes(mask)
    if classes > 3:
        raise TrainingError(f"its mask has {classes} colours. Give three: for the background, the rim and the cup.")
    disc, cup = read_disc_and_cup(mask)
    return Labels(disc=disc, cup=cup)


def disc_cup_labels(mask: Path | None) -> Labels:
    """As `read_disc_cup`, for a grader's mask. Unlike a network's, its disc always has a disc's shape."""
    labels = read_disc_cup(mask)
    if labels.disc is not None and labels.disc.any():
        hull_area = cv2.contourArea(cv2.convexHull(cv2.findNonZero(labels.disc.view(np.uint8))))
        if np.count_nonzero(labels.disc) < LEAST_SOLIDITY * hull_area:
            raise TrainingError("its mask is not shaped like an optic disc. It may be a mask of vessels.")
    return labels
