"""The `cup_style` of a user's own graders, from about 20 photographs and with no training.

`grades` reads the graders' CDRs from a CSV file or from masks. `readings` segments each photograph once, and gives its
CDR in every style. `fitting` chooses the style and cross-validates it. `advice` and `page` tell the outcome.
"""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

from model_store.imaging.cup_style import CupStyle
from retinaseg.analyser import Analyser
from retinaseg.calibration.fitting import Calibration, fit, require_enough
from retinaseg.calibration.grades import Graded, LeftOut, from_masks, from_table
from retinaseg.calibration.readings import Reading, read
from retinaseg.errors import InvalidParameter
from retinaseg.files.archive import folder_or_archive
from retinaseg.options import Options

__all__ = ["Calibration", "calibrate"]


def calibrate(
    photographs: str | PathLike[str],
    grades: str | PathLike[str] | None = None,
    *,
    columns: Sequence[str] = (),
    cup_style: CupStyle | None = None,
    force: bool = False,
    analyser: Analyser | None = None,
    say: Callable[[str], object] = lambda _: None,
    progress: Callable[[list[Graded]], Iterable[Graded]] = iter,
) -> Calibration:
    """`photographs` is a folder or a zip file. Without the CSV file `grades`, it holds images/ and masks/.

    `columns` names the CSV's CDRs, of which the mean is taken. `cup_style` is the one in use, to compare with. `force`
    keeps photographs that are graded `reject`, or that don't look like a fundus. `say` is told how the input was read.
    """
    in_use = Options.checked(cup_style=cup_style).cup_style or "narrow"
    if columns and grades is None:
        raise InvalidParameter("A column is named, but no CSV file of grades is given.")
    with folder_or_archive(photographs) as folder:
        found = from_masks(folder, say) if grades is None else from_table(Path(grades), folder, columns, say)
        graded = [each for each in found if isinstance(each, Graded)]
        left_out = [each for each in found if isinstance(each, LeftOut)]
        require_enough(len(graded), left_out)
        analyser = analyser or Analyser()
        model = analyser.models["disc-cup"]
        if model.manifest.cup_style is None:
            raise InvalidParameter(
                f"{model.manifest.reference} learnt no single cup style, so cup_style doesn't apply to it. "
                "Calibrate retinaseg-disc-cup instead. A fine-tuned checkpoint is in its graders' style already."
            )
        outcomes = [read(each, analyser, force) for each in progress(graded)]
    left_out += [each for each in outcomes if isinstance(each, LeftOut)]
    return fit([each for each in outcomes if isinstance(each, Reading)], model.reference, in_use, left_out)
