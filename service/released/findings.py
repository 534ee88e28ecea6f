"""One task's findings from a scene. `retinaseg.analysis` gives both tasks', from a photograph."""

from functools import cached_property
from typing import Any

import numpy as np

from model_store.imaging import overlay
from model_store.imaging.photograph import Eye, Notice
from model_store.pipelines.disc_cup import segment_disc_cup
from model_store.pipelines.locate import Scene, require_fundus
from model_store.pipelines.network import Run
from model_store.pipelines.vessels import segment_vessels
from model_store.store import Model
from retinaseg import analysis, encoding, warnings
from retinaseg.records import DiscCupNumbers, VesselMeasures, VesselNumbers
from retinaseg.results import DiscCupResult, VesselResult
from service.api import replies
from service.api.schemas import Options, Reply, VesselOptions
from service.workers.ticket import Ticket


class Findings:
    def __init__(self, scene: Scene, model: Model, options: Options) -> None:
        self.scene, self.model, self.options = scene, model, options
        self.pixel_size_um = options.pixel_size_um or scene.photograph.pixel_size_um
        self.notices = require_fundus(scene, options.force) + warnings.about_scene(scene, options)

    def _numbers(self, fields: dict[str, Any], more: list[Notice]) -> dict[str, Any]:
        self.notices = list(dict.fromkeys(self.notices + more))
        shared = analysis.overview(self.scene, self.model.locator, self.options, self.notices)
        return fields | shared | analysis.model_used(self.model)

    def _preview(self) -> dict[str, str]:
        return replies.preview(self.scene.photograph.pixels, self.options.preview)


class VesselFindings(Findings):
    options: VesselOptions

    def __init__(self, scene: Scene, model: Model, options: VesselOptions, run: Run) -> None:
        super().__init__(scene, model, options)
        self.vessels = segment_vessels(scene, model.segmenter, run)
        self.mask = self.vessels.mask()
        self.density = self._described(measure=False)[0]["vessel_density"]

    @cached_property
    def artery(self) -> np.ndarray | None:
        return self.vessels.artery()

    def _arteries(self) -> np.ndarray | None:
        return None if self.artery is None else self.mask & self.artery

    def _described(self, measure: bool) -> tuple[dict[str, Any], list[Notice]]:
        arteries = self._arteries() if measure else None
        return analysis.describe_vessels(self.scene, self.vessels, self.mask, arteries, self.options, measure)

    def png(self) -> bytes:
        return encoding.png(self.mask)

    def overlay(self) -> np.ndarray:
        return overlay.vessel_overlay(self.scene.photograph.pixels, self.mask, self.artery)

    def measures(self) -> VesselMeasures:
        return self._described(measure=True)[0]["measurements"]

    def reply(self, ticket: Ticket) -> Reply:
        self.notices += replies.artery_notices(self.model, self.options)
        numbers = VesselNumbers(**self._numbers(*self._described(self.options.measure)))
        fields = replies.vessel_fields(VesselResult(numbers, self.mask, self._arteries), self.options.artery_vein)
        return replies.VesselReply(**fields | self._preview() | replies.timing(ticket))


class DiscCupFindings(Findings):
    def __init__(self, scene: Scene, model: Model, options: Options, run: Run) -> None:
        super().__init__(scene, model, options)
        self.found = segment_disc_cup(scene, model.segmenter, run, options.cup_style or "narrow")
        numbers = DiscCupNumbers(**self._numbers(*analysis.describe_disc_cup(scene, self.found, options)))
        self._result = DiscCupResult(numbers, self.found.disc, self.found.cup)

    def png(self) -> bytes:
        return replies.disc_cup_png(self._result)

    def overlay(self) -> np.ndarray:
        return overlay.disc_cup_overlay(self.scene.photograph.pixels, self.found.disc, self.found.cup)

    def eye(self) -> tuple[Eye | None, str | None]:
        return analysis.which_eye(self.scene, self.options)

    def reply(self, ticket: Ticket) -> Reply:
        return replies.DiscCupReply(**replies.disc_cup_fields(self._result) | self._preview() | replies.timing(ticket))


def find(scene: Scene, model: Model, options: Options, run: Run) -> VesselFindings | DiscCupFindings:
    if isinstance(options, VesselOptions):
        return VesselFindings(scene, model, options, run)
    return DiscCupFindings(scene, model, options, run)
