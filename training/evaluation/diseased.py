"""Scores on sets of diseased eyes, which have diagnoses or outlined haemorrhages in place of the task's own masks."""

import numpy as np

from model_store.imaging.geometry import Ellipse
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.scene import Scene
from retinaseg.result.doubts import withholds_disc
from training.datasets import Sample
from training.datasets.diagnoses import findings_of, has_diagnosis, is_normal

TOO_OVAL = 1.3  # the outline of a disc without myopia seldom reaches this, unless it takes in something else


def finding_scores(sample: Sample, scene: Scene) -> dict[str, float]:
    """Whether the locator warns of what the eye is known to show, and how it takes a cataract."""
    is_warned = float(bool(scene.findings & {"lesions", "myopia"}))
    scores = {"disease_warned": is_warned}
    known = findings_of(sample)
    scores |= {f"{name}_warned": float(name in scene.findings) for name in ("lesions", "myopia") if known.get(name)}
    if is_normal(sample):
        scores["normal_eye_warned"] = is_warned
    if has_diagnosis(sample, "^cataract") and scene.quality:
        scores["cataract_refused_or_unfamiliar"] = float(scene.kind == "other")
        if scene.quality.grade == "reject":
            scores["rejected_cataract_called_hazy"] = float("haze" in scene.quality.reasons)
    return scores


def diagnosed_disc_scores(sample: Sample, scene: Scene, found: DiscCup | None) -> dict[str, float]:
    """Which eyes are given a CDR. Those that are give the AUC for glaucoma, with the normal eyes as controls."""
    cdr = found.cdr if found and not withholds_disc(scene, found) else None
    scores = {"cdr_withheld": float(cdr is None)}
    if is_normal(sample):
        scores["control_cdr_withheld"] = scores["cdr_withheld"]
        scores["control_called_swollen"] = float(bool(found and found.quality and "swollen" in found.quality.reasons))
    is_case = has_diagnosis(sample, "^glaucoma")
    if is_case:
        scores["case_cdr_withheld"] = scores["cdr_withheld"]
    if cdr and (is_case or is_normal(sample)):
        scores |= {"cdr": cdr.vertical, "glaucoma": float(is_case)}
    if has_diagnosis(sample, "myelinated"):
        scores["myelinated_cdr_from_oval_outline"] = float(bool(found and cdr and _ovality(found.disc) > TOO_OVAL))
    return scores


def _ovality(disc: np.ndarray) -> float:
    ellipse = Ellipse.of(disc)
    return ellipse.long_axis / ellipse.short_axis
