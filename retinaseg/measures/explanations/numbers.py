"""The numbers that a picture quotes, in the units of the viewer's panel."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Numbers:
    """A result's fields, nested as in a JSON reply. Pictures quote these, so they never show a withheld number.

    Lengths are in micrometres if the pixel size is known and trusted, and otherwise in the photograph's pixels.
    """

    fields: dict[str, Any]
    pixel_size_um: float | None = None

    def at(self, path: str) -> Any:
        """The value at a dotted path such as `rim.inferior.px`, or None if any step is missing."""
        value: Any = self.fields
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def length_unit(self) -> str:
        return "µm" if self.pixel_size_um else "px"

    def bare_length(self, pixels: float) -> str:
        """A length without its unit, as a label on the picture has it."""
        return f"{pixels * self.pixel_size_um:.0f}" if self.pixel_size_um else f"{pixels:.1f}"

    def length(self, pixels: float) -> str:
        return f"{self.bare_length(pixels)} {self.length_unit}"

    def area(self, pixels: int) -> str:
        return f"{pixels * (self.pixel_size_um / 1000) ** 2:.2f} mm²" if self.pixel_size_um else f"{pixels} pixels"

    def in_words(self, path: str) -> str | None:
        """The value with its unit. It is None for a null, and empty for a group of measures."""
        value = self.at(path)
        parent, _, name = path.rpartition(".")
        if value is None:
            return None
        if name in ("px", "um"):
            return self.in_words(parent)
        if isinstance(value, dict):
            return self._record_in_words(path, value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return self._number_in_words(path, value)
        return ""

    def _record_in_words(self, path: str, record: dict[str, Any]) -> str | None:
        if "value" in record:
            return self.in_words(f"{path}.value")
        if "px" in record:
            return self.length(record["px"])
        if "per_px" in record:
            return self.in_words(f"{path}.per_disc_diameter") or self.in_words(f"{path}.per_px")
        return None if all(part is None for part in record.values()) else ""

    def _number_in_words(self, path: str, value: float) -> str:
        name = path.rpartition(".")[2]
        digits = 3 if "tortuosity" in path or name == "fractal_dimension" else 2
        if name in ("density", "vessel_density", "in_view"):
            return f"{value:.1%}"
        if name.endswith(("angle", "torsion")):
            return f"{value:.0f}°"
        if name in ("width", "height", "disc_diameter_px"):
            return self.length(value)
        if name == "area" and isinstance(value, int):
            return self.area(value)
        if name in ("per_px", "per_um"):
            return f"{value:.3g} per {'px' if name == 'per_px' else 'µm'}"
        if isinstance(value, int):
            return str(value)
        unit = {"area_mm2": " mm²", "per_disc_diameter": " per DD", "disc_diameters": " DD"}.get(name, "")
        return f"{value:.{digits}f}{unit}"
