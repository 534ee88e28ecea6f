"""Fits retinaseg to a user's own graders and diagnoses, without training.

`grades` and `diagnoses` read what the user knows about each photograph, and `readings` segments it once. From the
graders' CDRs, `fitting` chooses a cup style. From the diagnoses, `screening` chooses a cut-off for referral. `outcome`
holds the results, which `advice` and `page` put into words and plots.
"""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

from model_store.imaging.cup_style import CupStyle
from retinaseg.analyser import Analyser
from retinaseg.calibration import fitting, screening
from retinaseg.calibration.grades import Columns, Graded, from_masks, from_table
from retinaseg.calibration.outcome import Calibration, StyleCalibration, Target
from retinaseg.calibration.readings import read
from retinaseg.catalogue.options import Options
from retinaseg.errors import InvalidParameter
from retinaseg.files.archive import contents_of

__all__ = ["Calibration", "StyleCalibration", "calibrate"]


def calibrate(
    photographs: str | PathLike[str],
    grades: str | PathLike[str] | None = None,
    *,
    columns: Sequence[str] = (),
    diagnosis: str | None = None,
    positive: Sequence[str] = (),
    negative: Sequence[str] = (),
    sensitivity: float | None = None,
    specificity: float | None = None,
    cup_style: CupStyle | None = None,
    force: bool = False,
    analyser: Analyser | None = None,
    say: Callable[[str], object] = lambda _: None,
    progress: Callable[[list[Graded]], Iterable[Graded]] = iter,
) -> Calibration:
    """Fits a cup style to the graders' CDRs, and chooses a cut-off for referral from the diagnoses.

    `photographs` is a folder or a zip file. Without the table `grades`, it holds images/ and masks/.

    `columns` names the table's CDRs, of which the mean is taken. With CDRs, the result is a `StyleCalibration`.
    `diagnosis` names the column of diagnoses, `positive` its values that mean glaucoma, and `negative` those of the
    controls. A cut-off is chosen for `sensitivity` or `specificity`. `cup_style` is the style in use. `force` fits the
    style to doubtful photographs too. `say` is called with notes on how the input was read. `progress` wraps the list
    of photographs to segment, for a progress bar.
    """
    style_in_use = Options.checked(cup_style=cup_style).cup_style or "narrow"
    target = Target.chosen(sensitivity, specificity)
    needs_diagnoses = bool(diagnosis or positive or negative or target)
    if grades is None and (columns or needs_diagnoses):
        raise InvalidParameter("CDRs and diagnoses come from a table, but none is given. Name it with --grades.")
    with contents_of(photographs) as contents:
        if grades is None:
            graded, unmatched = from_masks(contents, say)
        else:
            asked = Columns(columns, diagnosis, positive, negative, needs_diagnoses)
            graded, unmatched = from_table(Path(grades), contents.folder, asked, say)
        analyser = analyser or Analyser()
        model = analyser.models["disc-cup"]
        has_styles = model.manifest.cup_style is not None
        has_diagnoses = any(each.has_glaucoma is not None for each in graded)
        without_cdr = fitting.ungraded(graded) + unmatched
        if has_diagnoses:
            screening.require_enough(graded)
        elif not has_styles:
            raise InvalidParameter(
                f"{model.manifest.reference} learnt no single cup style, so cup_style doesn't apply to it. "
                "Calibrate retinaseg-disc-cup instead. A fine-tuned checkpoint is in its graders' style already."
            )
        else:
            fitting.require_enough(sum(bool(each.cdr) for each in graded), without_cdr)
        wanted = [each for each in graded if each.cdr or each.has_glaucoma is not None]
        readings = [read(each, contents, analyser, style_in_use, force) for each in progress(wanted)]

    with_graders_cdr = [each for each in readings if each.graded.cdr]
    usable = [each for each in with_graders_cdr if each.has_cdr_in_every_style]
    if has_diagnoses and len(usable) < fitting.FEWEST:
        found = Calibration(cup_style=style_in_use if has_styles else None, model=model.reference)
        if any(each.cdr for each in graded):
            reason = f"that takes {fitting.FEWEST} usable CDRs, and a checkpoint that has styles"
            found.warnings.append(f"No cup style is fitted to the graders' CDRs, because {reason}.")
    else:
        unusable = [each.left_out for each in with_graders_cdr if not each.has_cdr_in_every_style]
        found = fitting.fit(usable, model.reference, style_in_use, without_cdr + unusable)
    if has_diagnoses:
        if isinstance(found, StyleCalibration) and found.gain:
            # The fitted style agrees better with the graders, so the cut-off is chosen for CDRs in that style.
            readings = [each.restyled(found.fitted) for each in readings]
        found.screening = screening.screen(readings, target, screening.undiagnosed(graded) + unmatched)
    return found
