"""Screens one person: analyses each of their photographs, and marks them by the rule that a cohort uses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from model_store.errors import DiscNotFound, Refusal
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.row import Row, failed
from retinaseg.catalogue.warnings import WARNINGS, warning
from retinaseg.dicom.patient_visit import read_patient_visit
from retinaseg.errors import InvalidParameter, is_fault_of_the_file
from retinaseg.files.inputs import Picture, file_or_array
from retinaseg.result.result import Result
from retinaseg.screening.marks import CutOff, MarkedEye, mark_visit, pixels_digest
from retinaseg.screening.page import Thumbnails, thumbnails_of
from retinaseg.screening.records import (
    MAX_PHOTOGRAPHS,
    ScreenedEye,
    ScreenedNumbers,
    ScreenedPhotograph,
    Screening,
    ScreenOptions,
)

Analyse = Callable[..., Result]  # such as `Analyser.analyse`
SIDES: tuple[Eye | None, ...] = ("right", "left", None)
OUT_OF_SCOPE = (
    "Eye pressure, visual field and the nerve fibre layer. An eye with a small cup can still have glaucoma.",
    "Other diseases of the retina. A few gross signs give the mark review, but their absence rules nothing out.",
)


@dataclass
class Examined:
    """What is kept of a photograph. Its pixels are not, so that only one photograph is in memory at a time."""

    record: ScreenedPhotograph
    row: Row
    patient_id: str = ""
    thumbnails: Thumbnails | None = None


def screen_person(
    photographs: Picture | Iterable[Picture],
    analyse: Analyse,
    options: ScreenOptions,
    names: Sequence[str | None] | None = None,
    with_thumbnails: bool = True,
) -> Screening:
    """`names` replaces the names of the photographs' paths."""
    is_single = isinstance(photographs, str | PathLike | bytes | Image.Image | np.ndarray)
    given: list[Picture] = [photographs] if is_single else list(photographs)  # type: ignore[list-item, arg-type]
    check_count(len(given), options)
    names = names or [Path(one).name if isinstance(one, str | PathLike) else None for one in given]
    sides: Sequence[Eye | None] = options.eye or [None] * len(given)
    examined = [
        _examine(photograph, name, side, analyse, options, with_thumbnails)
        for photograph, name, side in zip(given, names, sides, strict=True)
    ]
    _flag_different_patients(examined)
    visit = mark_visit([one.row for one in examined], options.cut_off)
    records = [one.record for one in examined]
    for record, codes in zip(records, visit.warnings, strict=True):
        record.warnings += map(warning, codes)
    marked = sorted(visit.eyes, key=lambda eye: SIDES.index(eye.side))
    eyes = [_screened_eye(eye, records, options.cut_off) for eye in marked]
    screening = Screening(
        referral=visit.referral,
        cut_off=str(options.cut_off),
        eyes=eyes,
        photographs=records,
        not_assessed=[*_sides_not_assessed(eyes), *OUT_OF_SCOPE],
    )
    screening._thumbnails = [one.thumbnails for one in examined]
    return screening


def check_count(count: int, options: ScreenOptions) -> None:
    if not 1 <= count <= MAX_PHOTOGRAPHS:
        raise InvalidParameter(f"Give 1 to {MAX_PHOTOGRAPHS} photographs of one person, not {count}.")
    if options.eye and len(options.eye) != count:
        raise InvalidParameter(f"eye: give one side for each of the {count} photographs, or none.")


def _examine(
    photograph: Picture,
    name: str | None,
    side: Eye | None,
    analyse: Analyse,
    options: ScreenOptions,
    with_thumbnails: bool,
) -> Examined:
    try:
        given = file_or_array(photograph)
        try:
            result = analyse(given, task="disc-cup", eye=side, cup_style=options.cup_style)
        except DiscNotFound:  # with both tasks there is still a result, whose warnings may call for a review
            result = analyse(given, eye=side, cup_style=options.cup_style)
    except Refusal as refusal:
        if not is_fault_of_the_file(refusal):
            raise
        record = ScreenedPhotograph(name=name, eye=side, error=refusal.code, error_detail=refusal.detail)
        return Examined(record, failed([refusal]) | {"eye": side})
    row = result.row() | {"eye": result.eye or side, "pixels_digest": pixels_digest(result.pixels)}
    record = ScreenedPhotograph(
        name=name,
        eye=row["eye"],
        cdr=result.cdr,
        cdr_interval=result.cdr_interval,
        cdr_percentile=result.cdr_percentile,
        disc_quality=result.disc_quality,
        cup_style=result.disc_cup.numbers.cup_style if result.disc_cup else None,
        warnings=list(result.warnings),
        error=row.get("error") or None,
        error_detail=row.get("error_detail") or None,
        provenance=result.provenance,
    )
    return Examined(record, row, _patient_id(given), thumbnails_of(result) if with_thumbnails else None)


def _patient_id(given: bytes | np.ndarray) -> str:
    found = read_patient_visit(given) if isinstance(given, bytes) else None
    return found.patient_id if found else ""


def _flag_different_patients(examined: list[Examined]) -> None:
    identified = [one for one in examined if one.patient_id]
    if len({one.patient_id for one in identified}) > 1:
        for one in identified:
            one.record.warnings.append(warning("patient_id_conflict"))
            one.row["warnings"] = f"{one.row['warnings']} patient_id_conflict"


def _screened_eye(eye: MarkedEye, records: list[ScreenedPhotograph], cut_off: CutOff) -> ScreenedEye:
    deciding = records[eye.deciding]
    sentences = []
    if eye.mark == "refer":
        sentences.append(f"The cup reaches the cut-off, a {cut_off}.")
    elif eye.mark == "pass":
        sentences.append("The cup is below the cut-off.")
    own = [deciding, *(records[index] for index in eye.photographs)]
    sentences += [_in_words(code, own) for code in eye.reasons]
    return ScreenedEye(
        **{name: getattr(deciding, name) for name in ScreenedNumbers.model_fields},
        mark=eye.mark,
        reason=" ".join(sentences),
        reason_codes=eye.reasons,
        photographs=eye.photographs,
        deciding_photograph=eye.deciding,
    )


def _in_words(code: str, records: list[ScreenedPhotograph]) -> str:
    """The message that one of the photographs has for this code."""
    for record in records:
        if record.error == code and record.error_detail:
            return record.error_detail
        for found in record.warnings:
            if found.code == code:
                return found.message
    if code == "no_percentile":
        return "The checkpoint gives no percentile for this photograph. Use a cut-off for the CDR itself."
    return f"{WARNINGS[code].label}." if code in WARNINGS else code


def _sides_not_assessed(eyes: list[ScreenedEye]) -> list[str]:
    measured = {eye.eye for eye in eyes if eye.cdr.vertical is not None}
    missing = [side for side in ("right", "left") if side not in measured]
    return [f"The {side} eye's cup: no photograph that is known to show this eye gave a CDR." for side in missing]
