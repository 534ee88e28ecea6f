"""How well the CDR separates glaucoma from controls, and the cut-off that meets a sensitivity or a specificity.

A photograph without a CDR is counted by diagnosis, and has no part in the AUC or the cut-off.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from retinaseg.calibration.diagnoses import FEWEST
from retinaseg.calibration.grades import Graded
from retinaseg.calibration.outcome import ByDiagnosis, CutOff, Decisions, LeftOut, Screened, Screening, Target
from retinaseg.calibration.readings import Reading
from retinaseg.calibration.roc import Scores, with_interval
from retinaseg.errors import InvalidParameter
from retinaseg.screening.marks import Mark, most_urgent

ADVISED = 30  # people of each diagnosis
MANY_RETAKES = 0.1
DECIMALS = {"cdr_vertical": 2, "cdr_percentile": 1}


def _person(each: Graded | Screened) -> tuple[bool, str]:
    """A photograph whose person is unknown counts as a person of its own."""
    return (True, each.person) if each.person else (False, each.name)


def _count_people(photographs: Sequence[Graded | Screened]) -> list[int]:
    return [len({_person(each) for each in photographs if each.has_glaucoma is kind}) for kind in (True, False)]


def require_enough(photographs: Sequence[Graded | Screened], reasons: Iterable[str] = ()) -> None:
    cases, controls = _count_people(photographs)
    if min(cases, controls) < FEWEST:
        lack = f"A ROC curve takes at least {FEWEST} people with glaucoma and {FEWEST} without."
        raise InvalidParameter("\n".join([f"{lack} Usable: {cases} and {controls}.", *reasons]))


def undiagnosed(graded: Sequence[Graded]) -> list[LeftOut]:
    return [LeftOut(each.name, "It has no diagnosis.") for each in graded if each.has_glaucoma is None]


def scores_of(photographs: Sequence[Screened], measure: str = "cdr_vertical") -> Scores:
    scored = [each for each in photographs if getattr(each, measure) is not None]
    numbers = {person: number for number, person in enumerate(sorted(set(map(_person, scored))))}
    return Scores(
        values=np.array([getattr(each, measure) for each in scored]),
        is_case=np.array([each.has_glaucoma for each in scored]),
        person=np.array([numbers[_person(each)] for each in scored]),
    )


def _mark(photograph: Screened, measure: str, threshold: float) -> Mark:
    """The mark that a cohort would give to an eye with only this photograph."""
    value = getattr(photograph, measure)
    if value is not None and value >= threshold:
        return "refer"
    if photograph.needs_review:
        return "review"
    return "retake" if value is None else "pass"


def _tally(groups: Iterable[Sequence[Screened]], measure: str, threshold: float) -> ByDiagnosis:
    """Counts each group of photographs once, by its most urgent mark. It is a case if any of its photographs is."""
    marks = {True: Counter[Mark | None](), False: Counter[Mark | None]()}
    for photographs in groups:
        is_case = any(each.has_glaucoma for each in photographs)
        marks[is_case][most_urgent(_mark(each, measure, threshold) for each in photographs)] += 1
    cases, controls = (
        Decisions(refer=count["refer"], review=count["review"], retake=count["retake"], passed=count["pass"])
        for count in (marks[True], marks[False])
    )
    return ByDiagnosis(cases=cases, controls=controls)


def _cut_off(photographs: Sequence[Screened], measure: str, target: Target) -> CutOff | None:
    scores = scores_of(photographs, measure)
    if not scores.values.size:
        return None
    threshold = scores.short_threshold(target, DECIMALS[measure])
    if threshold is None:
        return None
    people = defaultdict(list)
    for each in photographs:
        people[_person(each)].append(each)
    sensitivity, specificity = scores.rates(threshold)
    return CutOff(
        threshold=with_interval(threshold, scores.resampled(lambda weights: [scores.threshold(target, weights)])),
        sensitivity=sensitivity,
        specificity=specificity,
        photographs=_tally(([each] for each in photographs), measure, threshold),
        people=_tally(people.values(), measure, threshold) if any(each.person for each in photographs) else None,
    )


def screen(readings: Sequence[Reading], target: Target | None, left_out: Sequence[LeftOut] = ()) -> Screening:
    photographs = [
        Screened(
            name=each.graded.name,
            person=each.graded.person,
            has_glaucoma=each.graded.has_glaucoma,
            cdr_vertical=each.cdr,
            cdr_percentile=each.percentile,
            retake_reason=each.problem or None,
            needs_review=each.needs_review,
        )
        for each in readings
        if each.graded.has_glaucoma is not None
    ]
    scored = [each for each in photographs if each.cdr_vertical is not None]
    require_enough(scored, [f"{each.name}: {each.retake_reason}" for each in photographs if each.retake_reason][:10])
    scores = scores_of(photographs)
    found = Screening(
        auc=scores.auc_estimate(),
        target=target,
        cdr_vertical=None,
        cdr_percentile=None,
        people=len(set(scores.person)) if any(each.person for each in scored) else None,
        warnings=[],
        photographs=photographs,
        left_out=list(left_out),
    )
    if target and found.beats_chance:
        found.cdr_vertical = _cut_off(photographs, "cdr_vertical", target)
        found.cdr_percentile = _cut_off(photographs, "cdr_percentile", target)
    found.warnings += _warnings(found, *_count_people(scored))
    return found


def retakes(found: Screening, has_glaucoma: bool) -> tuple[int, int]:
    """How many of the photographs with this diagnosis have no CDR, and how many there are in all."""
    withheld = [each.cdr_vertical is None for each in found.photographs if each.has_glaucoma == has_glaucoma]
    return sum(withheld), len(withheld)


def _warnings(found: Screening, cases: int, controls: int) -> Iterable[str]:
    if found.auc.high < 0.5:
        yield "The controls have the larger cups. Check which value of the diagnosis means glaucoma (--positive)."
    elif not found.beats_chance:
        yield "The CDR doesn't separate these cases from these controls clearly better than chance."
    if min(cases, controls) < ADVISED:
        yield (
            f"With {cases} cases and {controls} controls, the figures are rough, and the cut-off's own interval "
            f"may be too narrow. At least {ADVISED} of each are advised."
        )
    for has_glaucoma, group in ((True, "cases"), (False, "controls")):
        withheld, total = retakes(found, has_glaucoma)
        if withheld > MANY_RETAKES * total:
            yield f"{withheld / total:.0%} of the {group}' photographs gave no CDR, so the rest may not be typical."
    if found.target and found.beats_chance and not found.cdr_vertical:
        yield "No cut-off that refers anyone reaches that specificity, because a control has the largest CDR."
