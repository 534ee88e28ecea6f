"""Converts a length in a mask to pixels of the photograph, disc diameters and micrometres."""

from dataclasses import dataclass

from retinaseg.catalogue.records import Length, PerLength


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
        return {"area": pixels} | (
            {"area_mm2": pixels * (self.pixel_size_um / 1000) ** 2} if self.pixel_size_um else {}
        )
