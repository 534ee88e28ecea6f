"""From a pipeline's masks to what a caller gets: a reply, a mask or an overlay."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from model_store import overlay
from model_store.geometry import resize
from model_store.photograph import Eye, Notice
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import Scene, require_fundus
from model_store.pipelines.network import Run, probability
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Model
from service import encoding
from service.measures.rim import measure_rim
from service.measures.vessels import FAINT, SIZE, gaps, measure_vessels
from service.quality import edge_notices, quality_notices
from service.schemas import DiscCupReply, Options, Reply, VesselMeasures, VesselOptions, VesselReply
from service.ticket import Ticket


class Findings:
    """What both tasks share. Making one runs the network."""

    def __init__(self, scene: Scene, model: Model, options: Options) -> None:
        self.scene, self.model, self.options = scene, model, options
        self.pixel_size_um = options.pixel_size_um or scene.photograph.pixel_size_um
        self.notices = require_fundus(scene, options.force) + quality_notices(scene)
        if not options.pixel_size_um:
            self.notices += scene.photograph.notices

    def _common(self, ticket: Ticket) -> dict[str, Any]:
        manifest, (height, width) = self.model.manifest, self.scene.photograph.shape
        fields: dict[str, Any] = {}
        if self.options.preview:
            fields["preview"] = encoding.text(encoding.jpeg(self.scene.photograph.pixels, encoding.PREVIEW_SIDE))
        ticket.lap("encode")
        return fields | {
            "model": manifest.reference.model_dump() | {"architecture": manifest.network.architecture},
            "locator": self.model.locator.manifest.reference.model_dump(),
            "image": {"width": width, "height": height},
            "pixel_size_um": self.pixel_size_um,
            "warnings": [asdict(notice) for notice in self.notices],
            "timing_ms": ticket.milliseconds(),
        }


class VesselFindings(Findings):
    options: VesselOptions

    def __init__(self, scene: Scene, model: Model, options: VesselOptions, run: Run) -> None:
        super().__init__(scene, model, options)
        self.vessels = segment_vessels(scene, model.segmenter, run)
        self.mask = self.vessels.mask()
        self.density = min(1.0, np.count_nonzero(self.mask) / scene.field.area)

    @cached_property
    def artery(self) -> np.ndarray | None:
        return self.vessels.artery()

    def png(self) -> bytes:
        return encoding.png(self.mask)

    def overlay(self) -> np.ndarray:
        return overlay.vessel_overlay(self.scene.photograph.pixels, self.mask, self.artery)

    def measures(self) -> VesselMeasures:
        found, thresholds, disc = self.vessels, self.model.manifest.thresholds, self.scene.disc
        artery = None
        if found.artery_logits is not None:
            artery = resize(probability(found.artery_logits), (SIZE, SIZE)) > thresholds["artery"]
        chance, scale = resize(found.vessel, (SIZE, SIZE)), found.square.side / SIZE
        area, circle = self.scene.field.area / scale**2, disc.into(found.square, SIZE) if disc else None
        vessel, faint = chance > thresholds["vessel"], chance > FAINT
        return measure_vessels(vessel, artery, area, circle, scale, self.pixel_size_um, faint)

    def reply(self, ticket: Ticket) -> Reply:
        fields: dict[str, Any] = {"mask": encoding.text(self.png()), "vessel_density": self.density}
        if self.options.artery_vein and self.artery is not None:
            fields["artery_mask"] = encoding.text(encoding.png(self.mask & self.artery))
            fields["vein_mask"] = encoding.text(encoding.png(self.mask & ~self.artery))
        elif self.options.artery_vein:
            fields["artery_mask"] = fields["vein_mask"] = None
        if (self.options.artery_vein or self.options.measure) and self.vessels.artery_logits is None:
            self.notices.append(Notice("no_artery_output", "This model doesn't tell arteries from veins."))
        if self.options.measure:
            fields["measurements"] = measures = self.measures()
            self.notices += gaps(measures)
            if disc := self.scene.disc:
                turn = np.linspace(0, 2 * np.pi, 24)
                outline = np.stack([np.cos(turn), np.sin(turn)], 1) * disc.diameter / 2 + (disc.x, disc.y)
                self.notices += edge_notices(outline, self.scene.field)
        return VesselReply.model_validate(fields | self._common(ticket))


class DiscCupFindings(Findings):
    def __init__(self, scene: Scene, model: Model, options: Options, run: Run) -> None:
        super().__init__(scene, model, options)
        self.found = found = segment_disc_cup(scene, model.segmenter, run)
        box = found.disc_extent
        hull = cv2.convexHull(cv2.findNonZero(found.disc[box.window].view(np.uint8)))[:, 0]
        self.notices += edge_notices(hull + np.array([box.x, box.y]) + 0.5, scene.field)
        if found.cdr is None:
            self.notices.append(Notice("no_cup", "No cup was found, so there are no ratios and no rim."))

    def png(self) -> bytes:
        levels = self.found.disc * np.uint8(128)
        levels[self.found.cup] = 255
        return encoding.png(levels)

    def overlay(self) -> np.ndarray:
        return overlay.disc_cup_overlay(self.scene.photograph.pixels, self.found.disc, self.found.cup)

    def eye(self) -> tuple[Eye | None, str | None]:
        told = {"caller": self.options.eye, "dicom": self.scene.photograph.eye, "photograph": self.scene.eye}
        return next(((eye, source) for source, eye in told.items() if eye), (None, None))

    def reply(self, ticket: Ticket) -> Reply:
        found, (eye, source) = self.found, self.eye()
        window, interval = found.disc_extent.window, found.cdr_interval
        if eye is None:
            message = "The eye could not be told, so nasal and temporal are unknown. Give eye=right or eye=left."
            self.notices.append(Notice("eye_unknown", message))
        if found.cdr and interval is None:
            message = "This model had too few validation photographs to calibrate an interval for the CDR."
            self.notices.append(Notice("no_cdr_interval", message))
        fields = {
            "disc_mask": encoding.text(encoding.png(found.disc)),
            "cup_mask": encoding.text(encoding.png(found.cup)),
            "eye": eye,
            "eye_source": source,
            "cdr": asdict(found.cdr) if found.cdr else dict.fromkeys(("vertical", "horizontal", "area")),
            "cdr_interval": interval and {"low": interval[0], "high": interval[1], "level": 0.9},
            "disc": asdict(found.disc_extent),
            "cup": found.cup_extent and asdict(found.cup_extent),
            "rim": found.cdr and measure_rim(found.disc[window], found.cup[window], eye, self.pixel_size_um),
        }
        return DiscCupReply.model_validate(fields | self._common(ticket))


def find(scene: Scene, model: Model, options: Options, run: Run) -> VesselFindings | DiscCupFindings:
    if isinstance(options, VesselOptions):
        return VesselFindings(scene, model, options, run)
    return DiscCupFindings(scene, model, options, run)
