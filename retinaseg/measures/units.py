"""Converts a length in a mask to pixels of the photograph, disc diameters and micrometres."""

from dataclasses import dataclass

from retinaseg.catalogue.fields import Length, PerLength
from retinaseg.catalogue.options import USUAL_AXIAL_LENGTH

PRINCIPAL_POINT = 1.82  # millimetres from the cornea to the eye's second principal point


def pixel_size_on_retina(pixel_size_um: float, axial_length_mm: float | None) -> float:
    """What a pixel of the camera's size spans on the retina of an eye of this length (Bennett et al. 1994)."""
    if axial_length_mm is None:
        return pixel_size_um
    return pixel_size_um * (axial_length_mm - PRINCIPAL_POINT) / (USUAL_AXIAL_LENGTH - PRINCIPAL_POINT)


@dataclass(frozen=True)
class Units:
    """`scale` is the photograph's pixels per pixel of the measured mask. The other two are of the photograph."""

    scale: float = 1
    disc_diameter: float | None = None
    pixel_size_um: float | None = None

    def length(self, value: float) -> Length:
        px = value * self.scale
        micrometres = {"um": px * self.pixel_size_um} if self.pixel_size_um else {}
        return Length(px=px, disc_diameters=self.disc_diameter and px / self.disc_diameter, **micrometres)

    def per_length(self, value: float) -> PerLength:
        px = value / self.scale
        micrometres = {"per_um": px / self.pixel_size_um} if self.pixel_size_um else {}
        return PerLength(per_px=px, per_disc_diameter=self.disc_diameter and px * self.disc_diameter, **micrometres)

    def area_fields(self, pixels: int) -> dict[str, float]:
        """A record's `area` and, where the pixel size is known, its `area_mm2`. The area is of the photograph."""
        if not self.pixel_size_um:
            return {"area": pixels}
        return {"area": pixels, "area_mm2": pixels * (self.pixel_size_um / 1000) ** 2}
