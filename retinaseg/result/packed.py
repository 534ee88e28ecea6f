"""The parts of a `Retina` that a reply lacks, in a form that JSON can carry.

With them, a `Client`'s result has the same segments, explanations and corrections as a local one.
"""

import io
from dataclasses import replace
from typing import Any, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict

from model_store.imaging import encoding
from model_store.imaging.field import Field
from model_store.imaging.geometry import Square
from model_store.imaging.photograph import Eye
from retinaseg.catalogue.warnings import Input
from retinaseg.measures.landmarks import Place
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.retina import Retina

PREFERENCE = "packed-retina"  # a request asks for these parts with this value of the header `Prefer`


def _packed(mask: np.ndarray | None) -> bytes | None:
    return None if mask is None else encoding.png(mask)


def mask_of(png: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("L")) > 127


def _unpacked(png: bytes | None) -> np.ndarray | None:
    return None if png is None else mask_of(png)


class Packed(BaseModel):
    """Each mask is a PNG file, which JSON carries as base64."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class PackedField(Packed):
    outline: list[Place]
    square: Square
    frame: tuple[int, int]
    highlight: float
    leeway: float
    only_channel: int | None
    inverted: bool
    hidden: bytes | None

    @classmethod
    def of(cls, field: Field) -> Self:
        return cls.model_validate(vars(field) | {"outline": field.outline.tolist(), "hidden": _packed(field.hidden)})

    def unpacked(self) -> Field:
        arrays: dict[str, Any] = {"outline": np.array(self.outline, np.float32), "hidden": _unpacked(self.hidden)}
        return Field(**dict(self) | arrays)


class PackedMaps(Packed):
    square: Square
    field_area: float
    vessel: bytes
    artery: bytes | None
    faint: bytes | None

    @classmethod
    def of(cls, maps: VesselMaps) -> Self:
        return cls(
            square=maps.square,
            field_area=maps.field_area,
            vessel=encoding.png(maps.vessel),
            artery=_packed(maps.artery),
            faint=_packed(maps.faint),
        )

    def unpacked(self, retina: Retina, field: Field) -> VesselMaps:
        """The picture is cut again from the photograph, which the client has."""
        assert retina.pixels is not None
        vessel = mask_of(self.vessel)
        return VesselMaps(
            square=self.square,
            vessel=vessel,
            field=field.mask(self.square, len(vessel)) > 0,
            field_area=self.field_area,
            artery=_unpacked(self.artery),
            faint=_unpacked(self.faint),
            picture=field.cut(retina.transform.rounded(retina.pixels), self.square, len(vessel)),
            transform=retina.transform,
        )


class PackedRetina(Packed):
    field: PackedField
    vessel_maps: PackedMaps | None
    disc: bytes | None  # only where the disc is the vessels' ruler, and the reply has no mask of it
    # The reply has these too, but rounded.
    fovea: Place | None
    pixel_size_um: float | None
    axial_length_mm: float | None
    eye: Eye | None
    usual_disc_diameter: float | None
    withheld: list[Input]
    keep_doubtful: bool

    @classmethod
    def of(cls, retina: Retina) -> Self:
        assert retina.field is not None
        packed = {
            "field": PackedField.of(retina.field),
            "vessel_maps": PackedMaps.of(retina.vessel_maps) if retina.vessel_maps else None,
            "disc": _packed(retina.disc) if retina.cup is None else None,
            "withheld": sorted(retina.withheld),
        }
        return cls.model_validate(vars(retina) | packed)

    def added_to(self, retina: Retina) -> Retina:
        field = self.field.unpacked()
        unpacked: dict[str, Any] = {
            "field": field,
            "vessel_maps": self.vessel_maps.unpacked(retina, field) if self.vessel_maps else None,
            "disc": retina.disc if self.disc is None else mask_of(self.disc),
            "withheld": frozenset(self.withheld),
        }
        return replace(retina, **dict(self) | unpacked)
