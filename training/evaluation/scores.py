"""One photograph's scores, from boolean masks at the label's resolution."""

import numpy as np
from skimage.morphology import skeletonize
from sklearn.metrics import roc_auc_score, roc_curve

from model_store.imaging.cdr import extent, longest_column_cdr


def _share(part: int | np.integer, whole: int | np.integer) -> float:
    return float(part / whole) if whole else 1.0


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    return _share(2 * np.count_nonzero(found & truth), np.count_nonzero(found) + np.count_nonzero(truth))


def iou(found: np.ndarray, truth: np.ndarray) -> float:
    return _share(np.count_nonzero(found & truth), np.count_nonzero(found | truth))


def pixel_auc(probability: np.ndarray, truth: np.ndarray) -> float:
    """The AUC from a histogram of the probabilities' leading 19 bits, which spares sorting millions of pixels."""
    bins = probability.astype(np.float32).view(np.uint32) >> 13
    negative, positive = (np.bincount(bins[side], minlength=1 << 17) for side in (~truth, truth))
    negatives_below = negative.cumsum() - negative / 2  # those in the same bin count half
    return float((positive * negatives_below).sum() / (positive.sum() * negative.sum()))


def pixel_scores(found: np.ndarray, probability: np.ndarray | None, truth: np.ndarray) -> dict[str, float]:
    """A mask that comes without probabilities has no AUC."""
    scores = {"accuracy": _share(np.count_nonzero(found == truth), truth.size)}
    if probability is not None:
        scores["auc"] = pixel_auc(probability, truth)
    return scores | {
        "sensitivity": _share(np.count_nonzero(found & truth), np.count_nonzero(truth)),
        "specificity": _share(np.count_nonzero(~found & ~truth), np.count_nonzero(~truth)),
        "iou": iou(found, truth),
        "dice": dice(found, truth),
    }


def centre_line_scores(found: np.ndarray, truth: np.ndarray, *regions: np.ndarray | bool) -> list[dict[str, float]]:
    """Within each region, how much of each mask's skeleton lies in the other mask, and clDice (Shit et al. 2021)."""
    found_lines = skeletonize(found)
    true_lines = skeletonize(truth)
    scores = []
    for region in regions:
        precision = _share(np.count_nonzero(found_lines & region & truth), np.count_nonzero(found_lines & region))
        recall = _share(np.count_nonzero(true_lines & region & found), np.count_nonzero(true_lines & region))
        both = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        scores.append({"centre_line_dice": both, "centre_line_sensitivity": recall})
    return scores


def artery_vein_accuracy(
    found: np.ndarray, artery: np.ndarray, vein: np.ndarray, true_artery: np.ndarray, true_vein: np.ndarray
) -> float:
    """Of the found vessel pixels that are labelled artery or vein, the share that is given the correct kind."""
    known = found & (true_artery | true_vein)
    is_correct = np.where(true_artery[known], artery[known], vein[known])
    return float(np.mean(is_correct)) if known.any() else 0.0


def vertical_cdr(disc: np.ndarray, cup: np.ndarray) -> float:
    """For scoring, no cup is a ratio of 0."""
    outer = extent(disc)
    inner = extent(cup)
    return inner.height / outer.height if outer and inner else 0.0


def disc_cup_scores(disc: np.ndarray, cup: np.ndarray, true_disc: np.ndarray, true_cup: np.ndarray) -> dict[str, float]:
    cdr = vertical_cdr(disc, cup)
    true_cdr = vertical_cdr(true_disc, true_cup)
    return {
        "disc_overlap_error": 1 - iou(disc, true_disc),
        "cup_overlap_error": 1 - iou(cup, true_cup),
        "disc_dice": dice(disc, true_disc),
        "cup_dice": dice(cup, true_cup),
        "cdr": cdr,
        "true_cdr": true_cdr,
        "cdr_error": abs(cdr - true_cdr),
        "cdr_bias": cdr - true_cdr,
        "column_cdr_error": abs(longest_column_cdr(disc, cup) - longest_column_cdr(true_disc, true_cup)),
    }


def glaucoma_auc(cdr: np.ndarray, glaucoma: np.ndarray) -> float:
    return float(roc_auc_score(glaucoma, cdr))


def sensitivity_at_90(cdr: np.ndarray, glaucoma: np.ndarray) -> float:
    """The best sensitivity of a CDR cut-off whose specificity is at least 90%."""
    false_positives, sensitivity, _ = roc_curve(glaucoma, cdr, drop_intermediate=False)
    return float(sensitivity[false_positives <= 0.1 + 1e-9].max())
