"""One retina: everything that its numbers are computed from, whoever drew its masks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from model_store.errors import ResultWarning
from model_store.imaging.cdr import extent
from model_store.imaging.field import Field
from model_store.imaging.geometry import Circle, main_blob
from model_store.imaging.photograph import Eye
from model_store.imaging.stretch import NO_STRETCH, Transform
from retinaseg.catalogue.warnings import Input
from retinaseg.measures.landmarks import Place, place_in
from retinaseg.measures.maps import VesselMaps
from retinaseg.measures.units import pixel_size_on_retina

DISC_MILLIMETRES = 0.6, 4.5  # a pixel size is plausible if it makes the disc this wide. Nearly all are 1.1 to 2.6.


@dataclass(frozen=True, eq=False)
class Retina:
    """The networks, a user's masks, a grader's outlines, a server's reply and a result folder all give one of these.

    The masks are boolean, and are exactly those that the user sees. They and the fovea are in the pixels of the
    photograph as it was sent. `field` and `vessel_maps` are in the round copy that `transform` leads to.
    Whatever is not known is None. An empty `cup` says that no cup was found.
    """

    shape: tuple[int, int]  # the photograph's rows and columns
    pixels: np.ndarray | None = None
    transform: Transform = NO_STRETCH
    field: Field | None = None  # the visible retina
    vessel: np.ndarray | None = None
    artery: np.ndarray | None = None
    vessel_maps: VesselMaps | None = None  # the vessels at their standard scale, without the landmarks
    disc: np.ndarray | None = None
    cup: np.ndarray | None = None
    fovea: Place | None = None
    eye: Eye | None = None
    pixel_size_um: float | None = None  # the camera's, as stated
    axial_length_mm: float | None = None
    usual_disc_diameter: float | None = None  # at this photograph's scale; it checks the pixel size if no disc does
    warnings: tuple[ResultWarning, ...] = ()  # those that were raised before measuring
    withheld: frozenset[Input] = frozenset()  # the inputs from which no number may be given
    keep_doubtful: bool = False  # whether to give the numbers that measuring itself would withhold

    def with_outlines(self, disc: np.ndarray, cup: np.ndarray | None) -> "Retina":
        """The same retina with this disc and cup. An empty `disc` says that there is no disc.

        Each is reduced to its largest shape with the holes filled, and the cup is clipped to the disc. So a disc may
        be drawn as its rim alone, and a stray speck does not stretch its height.
        """
        if not disc.any():
            return replace(self, disc=None, cup=None)
        disc = _largest_shape(disc)
        return replace(self, disc=disc, cup=None if cup is None else _largest_shape(cup, within=disc))

    @cached_property
    def round_disc(self) -> np.ndarray | None:
        """The disc in the round copy, where lengths and angles are true."""
        return None if self.disc is None else self.transform.rounded(self.disc)

    @property
    def round_fovea(self) -> Place | None:
        return self.transform.rounded_point(*self.fovea) if self.fovea else None

    @cached_property
    def ruler(self) -> Circle | None:
        """The circle with the centre and the area of the disc, in the round copy. None unless the disc is trusted."""
        if self.round_disc is None or "disc" in self.withheld:
            return None
        box = extent(self.round_disc)
        if box is None:
            return None
        circle = Circle.of(self.round_disc[box.window])
        return Circle(box.x + circle.x, box.y + circle.y, circle.diameter)

    @property
    def implausible_disc_mm(self) -> float | None:
        """How wide the stated pixel size would make the disc, if no real disc is that wide."""
        diameter = self.ruler.diameter if self.ruler else self.usual_disc_diameter
        if not diameter or not self.pixel_size_um:
            return None
        millimetres = diameter * self.pixel_size_um / 1000
        return None if DISC_MILLIMETRES[0] <= millimetres <= DISC_MILLIMETRES[1] else millimetres

    @property
    def trusted_pixel_size_um(self) -> float | None:
        """What a pixel spans on this eye's retina. A stretched picture was resized, so its stated size can't hold."""
        if not self.pixel_size_um or self.implausible_disc_mm or self.transform.stretch:
            return None
        return pixel_size_on_retina(self.pixel_size_um, self.axial_length_mm)

    @cached_property
    def maps(self) -> VesselMaps | None:
        """`vessel_maps` with the trusted landmarks and scale. None where the vessels are not measured."""
        maps = self.vessel_maps
        if maps is None:
            return None
        size = len(maps.vessel)
        return replace(
            maps,
            disc=self.ruler.into(maps.square, size) if self.ruler else None,
            fovea=place_in(self.round_fovea, maps.square, size),
            pixel_size_um=self.trusted_pixel_size_um,
        )

    @property
    def visible_area(self) -> float | None:
        """In the photograph's square pixels."""
        if self.field:
            return self.field.area
        return self.vessel_maps.field_area * self.vessel_maps.scale**2 if self.vessel_maps else None

    def rounded(self) -> "Retina":
        """The retina of the round copy, as if that copy had been sent."""
        if not self.transform.stretch:
            return self

        def rounded(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else self.transform.rounded(values)

        return replace(
            self,
            shape=self.transform.round_frame,
            transform=NO_STRETCH,
            pixels=rounded(self.pixels),
            vessel=rounded(self.vessel),
            artery=rounded(self.artery),
            disc=self.round_disc,
            cup=rounded(self.cup),
            fovea=self.round_fovea,
            pixel_size_um=None,
        )


def _largest_shape(mask: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """A disc is a small part of a large photograph, so this works in its box, and copies the mask only to change it."""
    box = extent(mask)
    if box is None:
        return mask
    part = mask[box.window] if within is None else mask[box.window] & within[box.window]
    kept = main_blob(np.ascontiguousarray(part, np.uint8))
    if np.array_equal(kept, mask[box.window]):
        return mask
    shape = np.zeros(mask.shape, bool)
    shape[box.window] = kept
    return shape
