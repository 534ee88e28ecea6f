"""A picture that shows how a measure was made.

`names` finds the measure's field. `disc`, `vessels` and `landmarks` each draw one family of measures on a `canvas`, by
calling the code that measured them. Nothing here runs unless a picture is asked for.
"""

from typing import Any

import numpy as np

from model_store.imaging.geometry import Square
from retinaseg.measures.explanations.canvas import Canvas, backdrop
from retinaseg.measures.explanations.disc import draw_disc
from retinaseg.measures.explanations.evidence import Evidence, Numbers
from retinaseg.measures.explanations.landmarks import draw_disc_fovea
from retinaseg.measures.explanations.names import path_of
from retinaseg.measures.explanations.vessels import draw_vessels
from retinaseg.result.columns import dictionary
from retinaseg.result.row import COLUMNS, SHARED_COLUMNS

UNITS = {"disc_diameters": "disc diameters", "per_px": "per px", "per_disc_diameter": "per disc diameter"}
UNITS |= {"per_um": "per um", "px": "px", "um": "um"}


def explain(name: str, evidence: Evidence, fields: dict[str, Any]) -> np.ndarray:
    """`fields` are the result's, as in a JSON reply. Raises `InvalidParameter` for a name that is no measure's."""
    path, numbers = path_of(name), Numbers(fields)
    if path.startswith(("measurements", "vessel_density")):
        drawn = draw_vessels(path, evidence, numbers)
    elif path.startswith(("disc_fovea", "fovea")):
        drawn = draw_disc_fovea(evidence, numbers)
    else:
        drawn = draw_disc(path, evidence, numbers)
    canvas, caption = drawn or (_whole_photograph(evidence), "")
    if (value := _in_words(numbers.at(path), path)) is None:
        codes = ", ".join(dict.fromkeys(warning["code"] for warning in numbers.at("warnings") or ()))
        caption = f"Warnings: {codes}. {caption}" if codes else caption
        return canvas.finish(f"{name.strip()}: not given for this photograph", caption)
    return canvas.finish(f"{name.strip()}: {value}" if value else name.strip(), caption)


def _whole_photograph(evidence: Evidence) -> Canvas:
    picture = backdrop(evidence.pixels, evidence.disc, evidence.cup)
    height, width = picture.shape[:2]
    return Canvas(picture, Square.around(width / 2, height / 2, max(width, height)))


def _in_words(value: Any, path: str) -> str | None:
    """Returns None for a null, and nothing for a group of measures, whose numbers are in the picture."""
    if isinstance(value, dict):
        if "value" in value:
            return _in_words(value["value"], path)
        if all(part is None for part in value.values()):
            return None
        return ", ".join(f"{part:.4g} {UNITS[key]}" for key, part in value.items() if key in UNITS and part is not None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        columns = COLUMNS["vessel"] | COLUMNS["disc-cup"] | SHARED_COLUMNS
        unit = next((dictionary()[column].unit for column, at in columns.items() if at == path), "")
        unit = UNITS.get(path.rpartition(".")[2]) or unit.replace("count", "").replace("²", "^2")
        return f"{value:{'d' if isinstance(value, int) else '.5g'}} {unit}".strip()
    return None if value is None else ""
