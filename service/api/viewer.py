"""The viewer's files, and the server's limits as one more of its modules."""

import json
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER
from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import MAX_FILE_BYTES
from retinaseg.files.photographs import SYSTEM
from retinaseg.result.options import MeasureOptions
from service.api.table import MAX_ROWS
from service.settings import Settings

FRESH = {"Cache-Control": "no-cache"}  # or after an upgrade a browser would mix old modules with new


class FreshFiles(StaticFiles):
    def file_response(self, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(*arguments, **named)
        response.headers.update(FRESH)
        return response


def limits_module(settings: Settings) -> Response:
    pixel_size = MeasureOptions.model_json_schema()["properties"]["pixel_size_um"]["anyOf"][0]
    limits = {
        "REQUEST_SECONDS": settings.request_timeout,
        "MAX_FILE_BYTES": MAX_FILE_BYTES,
        "MAX_TABLE_ROWS": MAX_ROWS,
        "PIXEL_SIZES": [pixel_size["minimum"], pixel_size["maximum"]],
        "CUP_POWERS": [LEAST_POWER, MOST_POWER],
        "SUFFIXES": sorted(SUFFIXES),
        "SYSTEM_NAMES": sorted(SYSTEM),
    }
    lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in limits.items())
    return Response("".join(lines), media_type="text/javascript", headers=FRESH)
