"""Two photographs to their comparison: align them, measure the same structures in both, and judge the differences."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import cv2
import numpy as np

from model_store.errors import Refusal, ResultWarning
from retinaseg.catalogue.options import SegmentOptions
from retinaseg.catalogue.warnings import warning
from retinaseg.errors import refusal
from retinaseg.files.inputs import Picture
from retinaseg.result.result import Result
from retinaseg.visits.calibre import calibre_change
from retinaseg.visits.comparison import Comparison
from retinaseg.visits.cross_sections import matched_cross_sections
from retinaseg.visits.discs import AlignedDiscs
from retinaseg.visits.quadratic import Quadratic
from retinaseg.visits.records import (
    CALIBRES,
    MEASURES,
    Change,
    ComparisonNumbers,
    Measure,
    Reason,
    Transform,
    WhichVisit,
)
from retinaseg.visits.registration import Registration, VesselMap, register
from retinaseg.visits.thresholds import ThresholdsOrPath, judge, read_thresholds
from retinaseg.visits.visit import SIZE, View, Visit

Comparable = Picture | Result | Visit
VISITS: tuple[WhichVisit, ...] = ("earlier", "later")
DISC_MEASURES: tuple[Measure, ...] = ("cdr_vertical", "rim_narrowest")
EXPLANATIONS: dict[Reason, str] = {
    "not_segmented": "a photograph lacks the masks that this needs",
    "withheld": "a photograph's own numbers are withheld as doubtful. Analyse it to see why, or take it again",
    "different_models": "different checkpoints drew the masks. Analyse both photographs with the same one",
    "different_cup_style": "the cups are drawn in different styles. Analyse both photographs with the same cup style",
    "no_cup": "no cup was found in a photograph",
    "disc_not_shared": "the discs' outlines don't coincide, as when a photograph's edge cuts the disc",
    "too_few_vessels": "too few wide vessels of that kind can be measured in both photographs",
}


@contextmanager
def naming(which: str) -> Iterator[None]:
    """A refusal inside the block says which of the two photographs it is about."""
    try:
        yield
    except Refusal as error:
        raise refusal(error.code, f"The {which} photograph: {error.detail}") from None


def compare_photographs(
    earlier: Comparable,
    later: Comparable,
    analyse: Callable[..., Result],
    thresholds: ThresholdsOrPath,
    options: SegmentOptions,
) -> Comparison:
    """As `compare_visits`, after `analyse` has been run on each photograph that is not a result yet.

    Unless a cup style is named, a photograph is analysed in the style of the result that it is compared with.
    """
    thresholds = read_thresholds(thresholds)
    cup_style = options.cup_style
    for given in (earlier, later):
        if cup_style is None and isinstance(given, Result) and given.disc_cup:
            cup_style = given.disc_cup.numbers.cup_style
    analyse = partial(analyse, **options.model_dump() | {"cup_style": cup_style})
    visits = []
    for which, given in zip(VISITS, (earlier, later), strict=True):
        with naming(which):
            visits.append(given if isinstance(given, Result | Visit) else analyse(given))
    return compare_visits(visits[0], visits[1], thresholds, options.keep_doubtful)


def compare_visits(
    earlier: Visit | Result, later: Visit | Result, thresholds: ThresholdsOrPath = None, keep_doubtful: bool = False
) -> Comparison:
    """Runs no network. `keep_doubtful` gives the changes in withheld numbers too, but they are never flagged."""
    earlier, later = (given if isinstance(given, Visit) else Visit.of(given) for given in (earlier, later))
    first = View(earlier)
    second = View(later)
    same_eye, registration = register(VesselMap(first), VesselMap(second))
    if registration:
        numbers = judge(_measured(first, second, registration, keep_doubtful), thresholds)
    elif same_eye is False:
        not_judged: dict[Measure, Reason] = dict.fromkeys(MEASURES, "different_eye")
        numbers = ComparisonNumbers(same_eye=False, not_judged=not_judged, warnings=[warning("different_eye")])
    else:
        not_judged = dict.fromkeys(MEASURES, "eye_not_matched")
        numbers = ComparisonNumbers(same_eye=None, not_judged=not_judged, warnings=[warning("eye_not_matched")])
    for which, visit in zip(VISITS, (earlier, later), strict=True):
        numbers.warnings += [
            ResultWarning(own.code, f"The {which} photograph: {own.message}") for own in visit.warnings
        ]
    return Comparison(earlier, later, numbers)


def _measured(earlier: View, later: View, registration: Registration, keep_doubtful: bool) -> ComparisonNumbers:
    """The numbers of two aligned photographs, before the thresholds are applied.

    One alignment is expressed three ways: `in_views` between the two standard views, `mapping` between the round
    copies of the photographs, and `as_given` between the pictures as they were sent.
    """
    in_views = registration.transform
    mapping = Quadratic.of(
        lambda points: later.to_photograph(in_views(earlier.from_photograph(points))), earlier.square.side
    )
    scale, rotation = mapping.scale_and_rotation(earlier.to_photograph(registration.centre))
    as_given = Quadratic.of(
        lambda points: mapping(points / earlier.transform.scales) * later.transform.scales, earlier.square.side
    )
    x, y = as_given.coefficients.T.tolist()
    residual = registration.residual * earlier.pixel_size
    shared = earlier.inside & in_views.pull(later.inside, (SIZE, SIZE), cv2.INTER_NEAREST)
    numbers = ComparisonNumbers(
        same_eye=True,
        overlap=np.count_nonzero(shared) / np.count_nonzero(earlier.inside),
        transform=Transform(
            x=x, y=y, scale=scale, rotation=rotation, matches=registration.matches, residual_px=residual
        ),
    )
    if reason := _add_disc(numbers, earlier, later, mapping, keep_doubtful):
        numbers.not_judged |= dict.fromkeys(DISC_MEASURES, reason)
    if reason := _add_calibres(numbers, earlier, later, in_views, keep_doubtful):
        unjudged = (measure for measure in CALIBRES if reason == "withheld" or measure not in numbers.changes)
        numbers.not_judged |= dict.fromkeys(unjudged, reason)
    visits = dict(zip(VISITS, (earlier.visit, later.visit), strict=True))
    for measure, reason in numbers.not_judged.items():
        numbers.prevented_by[measure] = [which for which, visit in visits.items() if _prevents(visit, measure, reason)]
    for reason in dict.fromkeys(numbers.not_judged.values()):
        names = ", ".join(measure for measure, why in numbers.not_judged.items() if why == reason)
        numbers.warnings.append(warning("change_not_judged", measures=names, reason=EXPLANATIONS[reason]))
    return numbers


def _prevents(visit: Visit, measure: Measure, reason: Reason) -> bool:
    """Whether this photograph, by itself, is a cause of the reason for which the measure was not judged."""
    is_disc_measure = measure in DISC_MEASURES
    if reason == "withheld":
        return visit.disc_withheld if is_disc_measure else visit.vessels_withheld
    if reason == "not_segmented" and is_disc_measure:
        return visit.disc is None or not visit.disc.any() or visit.cup is None
    if reason == "not_segmented":
        return visit.artery is None
    if reason == "no_cup":
        return visit.cup is None or not visit.cup.any()
    return False


def _change(earlier: float, later: float, uncertainty: float) -> Change:
    """A change without its threshold, which `judge` fills in."""
    return Change(earlier=earlier, later=later, change=later - earlier, uncertainty=uncertainty, smallest_change=0)


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other


def _add_disc(
    numbers: ComparisonNumbers, earlier: View, later: View, mapping: Quadratic, keep_doubtful: bool
) -> Reason | None:
    """Adds the outlines, the rim and the disc's two changes, or returns why the changes can't be judged."""
    old, new = earlier.visit, later.visit
    if any(view.disc is None or view.visit.cup is None for view in (earlier, later)):
        return "not_segmented"
    discs = AlignedDiscs(earlier, later, mapping)
    numbers.outlines = discs.outlines()
    is_withheld = old.disc_withheld or new.disc_withheld
    obstacles: dict[Reason, bool] = {
        "different_models": _differ(old.disc_cup_model, new.disc_cup_model),
        "different_cup_style": _differ(old.cup_style, new.cup_style),
        "withheld": is_withheld and not keep_doubtful,
        "disc_not_shared": not discs.are_shared,
        "no_cup": not discs.have_cups,
    }
    for reason, applies in obstacles.items():
        if applies:
            return reason
    numbers.rim = discs.rim_change()
    numbers.changes |= {
        measure: _change(*values) for measure, values in zip(DISC_MEASURES, discs.changes(), strict=True)
    }
    return "withheld" if is_withheld else None


def _add_calibres(
    numbers: ComparisonNumbers, earlier: View, later: View, transform: Quadratic, keep_doubtful: bool
) -> Reason | None:
    """Adds each calibre's change, or returns why one can't be judged.

    The widths come from the pictures, not from the masks, so the two checkpoints may differ.
    """
    old, new = earlier.visit, later.visit
    if old.artery is None or new.artery is None:
        return "not_segmented"
    is_withheld = old.vessels_withheld or new.vessels_withheld
    if is_withheld and not keep_doubtful:
        return "withheld"
    widenings = calibre_change(matched_cross_sections(earlier, later, transform))
    for measure, widening in zip(CALIBRES, widenings, strict=True):
        if widening:
            width = widening.width * earlier.pixel_size
            numbers.changes[measure] = _change(width, width * widening.ratio, width * widening.error)
    if is_withheld:
        return "withheld"
    return None if all(widenings) else "too_few_vessels"
