"""A picture that shows how a measure was made, with the words that go with it.

`names` finds the measure's field. `disc`, `vessels` and `landmarks` each draw one family of measures on a `canvas`, by
calling the code that measured them. Nothing here runs unless a picture is asked for.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.geometry import Square
from model_store.imaging.overlay import Colour
from retinaseg.measures.explanations.canvas import Canvas, backdrop, with_footer
from retinaseg.measures.explanations.disc import draw_disc
from retinaseg.measures.explanations.landmarks import draw_disc_fovea
from retinaseg.measures.explanations.names import is_about_disc, label_of, needs_disc, needs_vessels, path_of
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.explanations.vessels import draw_vessels
from retinaseg.measures.retina import Retina

BOXES = "disc", "cup"  # their sizes are given in the picture as it was sent, even if that was stretched
ROUNDED = "The photograph was stretched, and is shown round, as it was measured."


@dataclass(frozen=True, eq=False)
class Explanation:
    picture: np.ndarray  # square and RGB
    label: str  # the measure's name in plain words
    value: str  # with its unit, or why there is none; empty for a group of measures
    caption: str
    legend: dict[str, Colour]  # what each colour means
    warnings: list[ResultWarning]  # why the number is not given; empty if it is

    @property
    def title(self) -> str:
        return f"{self.label}: {self.value}" if self.value else self.label

    def captioned(self) -> np.ndarray:
        """The picture with all of the words below it."""
        sentences = [*(warning.message for warning in self.warnings), self.caption]
        return with_footer(self.picture, self.title, " ".join(sentences).strip(), self.legend)


def explain(name: str, retina: Retina, fields: dict[str, Any]) -> Explanation:
    """`fields` are the result's, as in a JSON reply, except that `withheld` holds each task's codes.

    Raises `InvalidParameter` for a name that is no measure's.
    """
    path = path_of(name)
    numbers = Numbers(fields, retina.trusted_pixel_size_um)
    is_rounded = retina.transform.stretch is not None and path.partition(".")[0] not in BOXES
    canvas, caption = _draw(path, retina.rounded() if is_rounded else retina, numbers)
    sentences = [caption, ROUNDED] if is_rounded else [caption]

    value = numbers.in_words(path)
    doubts = _doubts(path, numbers)
    warnings = [ResultWarning(**warning) for warning in numbers.at("warnings") or ()]
    if value is not None:
        warnings = []
        if doubts:
            sentences.insert(0, f"Doubtful: {', '.join(doubts).replace('_', ' ')}.")
    elif doubts:
        value = "withheld"
        warnings = [warning for warning in warnings if warning.code in doubts]
    else:
        value = "not given for this photograph"
    return Explanation(canvas.finish(), label_of(path), value, " ".join(sentences).strip(), canvas.legend, warnings)


def _draw(path: str, retina: Retina, numbers: Numbers) -> tuple[Canvas, str]:
    """Returns the canvas and its caption. Where there is nothing to draw, the canvas shows the whole photograph."""
    if needs_vessels(path):
        drawn = draw_vessels(path, retina.maps, numbers)
    elif is_about_disc(path):
        drawn = draw_disc(path, retina, numbers)
    else:
        drawn = draw_disc_fovea(retina, numbers)
    if drawn:
        return drawn
    picture = backdrop(retina.pixels, retina.disc, retina.cup)
    height, width = picture.shape[:2]
    return Canvas(picture, Square.around(width / 2, height / 2, max(width, height))), ""


def _doubts(path: str, numbers: Numbers) -> list[str]:
    """The codes of the warnings for which this measure is withheld, or is doubtful if it was kept."""
    codes: list[str] = []
    if needs_vessels(path):
        codes += numbers.at("withheld.vessel") or []
    if needs_disc(path) or path.startswith((*BOXES, "cdr")):
        codes += numbers.at("withheld.disc-cup") or []
    return list(dict.fromkeys(codes))
