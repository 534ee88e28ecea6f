"""Serves the viewer's files, and writes the server's limits as one more of its JavaScript modules."""

import json
from collections.abc import Iterable
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER
from model_store.imaging.decoding import SUFFIXES
from retinaseg.catalogue.disc import DISC_MEASURES
from retinaseg.catalogue.fields import PER_LENGTHS, Measure
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.catalogue.records import PHOTOGRAPH_MEASURES
from retinaseg.catalogue.vessels import VESSEL_MEASURES
from retinaseg.catalogue.warnings import WARNINGS
from retinaseg.errors import MAX_FILE_BYTES
from retinaseg.files.photographs import SYSTEM
from service.api.table import MAX_ROWS
from service.settings import Settings

FRESH = {"Cache-Control": "no-cache"}  # Otherwise a browser would mix old and new modules after an upgrade.


class FreshFiles(StaticFiles):
    def file_response(self, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(*arguments, **named)
        response.headers.update(FRESH)
        return response


def _allowed_range(option: str) -> list[float]:
    schema = MeasureOptions.model_json_schema()["properties"][option]["anyOf"][0]
    return [schema["minimum"], schema["maximum"]]


def _listed(measures: Iterable[Measure]) -> list[dict[str, Any]]:
    """The measures that the viewer's panel shows. A rate is shown per disc diameter, and a length in any unit."""
    listed = []
    for measure in measures:
        if measure.shown is None:
            continue
        name = measure.first_column
        path = "vessels.density" if name == "vessel_density" else measure.path.removeprefix("measurements.")
        if measure.units == PER_LENGTHS:
            name = f"{measure.column}_per_disc_diameter"
            path += ".per_disc_diameter"
        listed.append(
            {"name": name, "path": path, "label": measure.label, "shown": measure.shown, "row": measure.table_row}
        )
    return listed


def limits_module(settings: Settings) -> Response:
    limits = {
        "REQUEST_SECONDS": settings.request_timeout,
        "MAX_FILE_BYTES": MAX_FILE_BYTES,
        "MAX_TABLE_ROWS": MAX_ROWS,
        "PIXEL_SIZES": _allowed_range("pixel_size_um"),
        "AXIAL_LENGTHS": _allowed_range("axial_length_mm"),
        "CUP_POWERS": [LEAST_POWER, MOST_POWER],
        "WARNING_SOURCES": {code: entry.source for code, entry in WARNINGS.items()},
        "MEASURES": {
            "disc": _listed(DISC_MEASURES),
            "photograph": _listed(PHOTOGRAPH_MEASURES),
            "vessel": _listed(VESSEL_MEASURES),
        },
        "SUFFIXES": sorted(SUFFIXES),
        "SYSTEM_NAMES": sorted(SYSTEM),
    }
    lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in limits.items())
    return Response("".join(lines), media_type="text/javascript", headers=FRESH)
