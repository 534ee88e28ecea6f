"""`VesselMaps` in a form that JSON can carry, so that a `Client`'s result has the same segments and explanations."""

import io
import math
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict

from model_store.imaging import encoding
from model_store.imaging.field import find_field
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.stretch import Transform
from retinaseg.measures.landmarks import Place
from retinaseg.measures.maps import VesselMaps

PREFERENCE = "measured-maps"  # a request asks for the maps with this value of the header `Prefer`
MASKS = ("vessel", "field", "artery", "faint")


class PackedMaps(BaseModel):
    """The masks that the vessels were measured on, at their standard scale. The landmarks are in their pixels."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    square: Square
    masks: dict[str, bytes]  # PNG files
    field_area: float
    disc: Circle | None
    fovea: Place | None
    pixel_size_um: float | None
    stretch: Transform | None

    @classmethod
    def of(cls, maps: VesselMaps) -> "PackedMaps":
        masks = {name: encoding.png(mask) for name in MASKS if (mask := getattr(maps, name)) is not None}
        return cls(masks=masks, **{name: getattr(maps, name) for name in cls.model_fields if name != "masks"})

    def unpacked(self, pixels: np.ndarray) -> VesselMaps:
        """The picture is cut again from the photograph, which the client has."""
        masks = {name: np.asarray(Image.open(io.BytesIO(png), formats=["PNG"])) > 0 for name, png in self.masks.items()}
        pixels = self.stretch.rounded(pixels) if self.stretch else pixels
        lit = find_field(pixels)
        lit = min(lit, lit.neighbour or lit, key=lambda part: math.dist(part.square.centre, self.square.centre))
        picture = lit.cut(pixels, self.square, len(masks["field"]))
        fields: dict[str, Any] = {name: value for name, value in self if name != "masks"} | masks
        return VesselMaps(picture=picture, **fields)
