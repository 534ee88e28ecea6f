"""Fits the disc's grade: one regression for whether the CDR holds, and one for each fault that rejects a disc alone.

The network was trained to give steady outlines despite flaws, so its CDR can hold in a disc that nobody could read.
The first regression lets such discs pass. The faults' regressions learn what those discs look like.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model_store.manifest import Grading, Regression
from model_store.pipelines.disc_quality import FEATURES_BY_REASON
from training.finishing.disc_examples import DiscExample
from training.finishing.logistic import fit_logistic, with_cuts

REJECT_BELOW, GOOD_FROM = 0.7, 0.87  # the fitted probability that the CDR holds
FEWEST_FAULTY = 10
# Across a disc of under 25 pixels, one pixel more at each edge of the cup moves the CDR by over 0.08.
LOW_RESOLUTION = Regression(weights={"pixel_size": 1}, bias=-1 / 25)


@dataclass(frozen=True)
class Fault:
    """How one fault is fitted. Examples are named by their origins."""

    faulty: tuple[str, ...]  # the examples of these that are not trusted have the fault
    sound: tuple[str, ...]  # the rest of these don't
    shown_by: tuple[str, ...]  # features of which more makes the fault likelier
    ruled_out_by: tuple[str, ...] = ()  # features of which more makes it less likely
    reference: tuple[str, ...] = ()  # the cut rejects the share `false_alarms` of these; with none, it is even odds
    false_alarms: float = 0


FAULTS = {
    "swollen": Fault(
        faulty=("swollen",),
        sound=("clear", "clinic", "labelled", "bleached", "flaw"),
        shown_by=("outline_blur", "vessel_contrast"),
        ruled_out_by=("weak_margin", "strong_margin", "burnt", "brightness", "pale_rim", "ovality", "myopia"),
        reference=("clear", "clinic"),
        false_alarms=0.01,
    ),
    "cut_off": Fault(faulty=("cut_off",), sound=("clear", "cut_off"), shown_by=("cut", "cut_beside", "undersize")),
    "overexposed": Fault(
        faulty=("bleached",),
        sound=("clear", "labelled"),
        shown_by=("burnt", "burnt_rim", "brightness"),
        reference=("clear", "labelled"),
        false_alarms=0.003,
    ),
    "unclear_outline": Fault(
        faulty=("myelinated", "myelin", "labelled"),
        sound=("clear", "clinic", "labelled"),
        shown_by=("ovality", "irregularity", "oversize", "pale_rim", "doubt", "outline_blur", "miss"),
        ruled_out_by=("myopia",),  # a myopic disc is often oval, and lies in pale atrophy
        reference=("clear", "clinic"),
        false_alarms=0.025,
    ),
}


def _rows(examples: Sequence[DiscExample], names: Sequence[str]) -> list[dict[str, float]]:
    return [{name: example.features[name] for name in names} for example in examples]


def _fit_fault(fault: Fault, examples: list[DiscExample]) -> Regression | None:
    """A sum that is positive for a disc with this fault. None if too few examples have it."""
    faulty = [example for example in examples if example.origin in fault.faulty and not example.is_trusted]
    sound = [example for example in examples if example.origin in fault.sound and example not in faulty]
    if len(faulty) < FEWEST_FAULTY:
        return None
    rows = _rows(faulty + sound, fault.shown_by + fault.ruled_out_by)
    has_fault = np.arange(len(rows)) < len(faulty)
    weights = np.where(has_fault, max(1, len(sound) / len(faulty) / 3), 1)  # the faulty weigh at least a quarter
    fitted = fit_logistic(rows, has_fault, weights, lowering=fault.ruled_out_by, raising=fault.shown_by)
    reference = [fitted.of(example.features) for example in examples if example.origin in fault.reference]
    cut = float(np.quantile(reference, 1 - fault.false_alarms)) if reference else 0
    rounded = {name: round(weight, 4) for name, weight in fitted.weights.items()}
    return Regression(weights=rounded, bias=round(fitted.bias - cut, 4))


def fit_grading(examples: list[DiscExample]) -> Grading:
    """A real disc counts double, since the changed copies far outnumber a clinic's unreadable discs."""
    names = [name for group in FEATURES_BY_REASON.values() for name in group]
    judged = [e for e in examples if e.trust is not None and e.origin not in ("swollen", "cut_off")]
    trust = np.array([example.trust for example in judged])
    weights = np.array([2 if example.is_real else 1 for example in judged])
    grading = with_cuts(fit_logistic(_rows(judged, names), trust, weights, lowering=names), REJECT_BELOW, GOOD_FROM)

    clear = [example for example in examples if example.origin == "clear"]
    usual = {name: round(float(np.median([example.features[name] for example in clear])), 4) for name in names}
    fitted = {reason: _fit_fault(fault, examples) for reason, fault in FAULTS.items()}
    faults = {"low_resolution": LOW_RESOLUTION} | {reason: fit for reason, fit in fitted.items() if fit}
    return grading.model_copy(update={"usual": usual, "faults": faults})
