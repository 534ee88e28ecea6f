"""A picture that shows how a measure was made.

`names` finds the measure's field. `disc`, `vessels` and `landmarks` each draw one family of measures on a `canvas`, by
calling the code that measured them. Nothing here runs unless a picture is asked for.
"""

from typing import Any

import numpy as np

from model_store.imaging.geometry import Square
from retinaseg.catalogue.columns import dictionary
from retinaseg.catalogue.row import COLUMNS, SHARED_COLUMNS
from retinaseg.measures.explanations.canvas import Canvas, backdrop
from retinaseg.measures.explanations.disc import draw_disc
from retinaseg.measures.explanations.landmarks import draw_disc_fovea
from retinaseg.measures.explanations.names import path_of
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.explanations.vessels import draw_vessels
from retinaseg.measures.retina import Retina

UNITS = {"disc_diameters": "disc diameters", "per_px": "per px", "per_disc_diameter": "per disc diameter"}
UNITS |= {"per_um": "per um", "px": "px", "um": "um"}
BOXES = "disc", "cup"  # their sizes are given in the picture as it was sent, even if that was stretched
ROUNDED = "The photograph was stretched, and is shown round, as it was measured."


def explain(name: str, retina: Retina, fields: dict[str, Any]) -> np.ndarray:
    """`fields` are the result's, as in a JSON reply, except that `withheld` holds each task's codes.

    Raises `InvalidParameter` for a name that is no measure's.
    """
    path, numbers = path_of(name), Numbers(fields)
    is_rounded = retina.transform.stretch is not None and path.partition(".")[0] not in BOXES
    retina, withheld = retina.rounded() if is_rounded else retina, None
    if path.startswith(("measurements", "vessel_density")):
        drawn, withheld = draw_vessels(path, retina.maps, numbers), numbers.at("withheld.vessel")
    elif path.startswith(("disc_fovea", "fovea")):
        drawn = draw_disc_fovea(retina, numbers)
    else:
        drawn, withheld = draw_disc(path, retina, numbers), numbers.at("withheld.disc-cup")
    canvas, caption = drawn or (_whole_photograph(retina), "")
    name, warnings = name.strip(), {warning["code"]: warning["message"] for warning in numbers.at("warnings") or ()}
    if (value := _in_words(numbers.at(path), path)) is not None:
        doubts = [f"Doubtful: {', '.join(withheld).replace('_', ' ')}."] if withheld else []
        title, notes = f"{name}: {value}" if value else name, doubts
    elif withheld:
        title, notes = f"{name}: withheld", [warnings[code] for code in withheld if code in warnings]
    else:
        title, notes = f"{name}: not given for this photograph", list(warnings.values())
    return canvas.finish(title, " ".join([*notes, caption, *[ROUNDED] * is_rounded]).strip())


def _whole_photograph(retina: Retina) -> Canvas:
    picture = backdrop(retina.pixels, retina.disc, retina.cup)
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
