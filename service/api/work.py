"""What a request's thread does with its upload: analyse a photograph, or measure masks."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fastapi import Response

from model_store.imaging.decoding import open_file
from model_store.imaging.photograph import Notice
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom, encoding
from retinaseg.analysis import analyse_photograph
from retinaseg.dicom.source import read_source
from retinaseg.inputs import sha256
from retinaseg.options import Known
from retinaseg.own_masks import measure
from retinaseg.result.measured import Measured
from retinaseg.result.records import Caution, Overview
from service.api import replies
from service.api.schemas import AnalyseOptions, Format, MeasureOptions, Options, PictureOptions, VesselOptions
from service.metrics import Metrics
from service.workers.segmenter import Segmenter
from service.workers.ticket import Ticket

MEDIA_TYPES: dict[Format, str] = {"json": "application/json", "png": "image/png", "overlay": "image/jpeg"}
MEDIA_TYPES |= {"dicom-seg": "application/dicom", "dicom-sr": "application/dicom"}
Asked = Options | PictureOptions | AnalyseOptions


class Work:
    """One request's. `log` is its line in the log, and `notices` are about its query."""

    def __init__(
        self, segmenter: Segmenter, metrics: Metrics, ticket: Ticket, log: dict[str, Any], notices: list[Notice]
    ) -> None:
        self._segmenter, self._metrics, self._ticket = segmenter, metrics, ticket
        self._log, self._notices = log, notices

    def analyse(self, content: bytes, models: Mapping[Task, Model], options: Asked, form: Format) -> Response:
        self._log["input_sha256"] = digest = sha256(content)
        ticket, whole = self._ticket, isinstance(options, AnalyseOptions)
        measuring = form == "json" and (whole or (isinstance(options, VesselOptions) and options.measure))
        if form in dicom.FORMATS:
            read_source(content)  # refuses before any network runs
            measuring = True  # for the Segmentation too, so that both carry the same warnings
        notices = self._notices + (replies.artery_notices(models["vessel"], options) if "vessel" in models else [])
        with self._segmenter.opened(content, ticket) as (photograph, run):
            result = analyse_photograph(photograph, digest, models, options, run, measuring, notices)
            if form in dicom.FORMATS:
                body = dicom.encoded(form, result, content, options.eye)
                ticket.lap("encode")
            elif form != "json" or isinstance(options, PictureOptions):
                body = replies.mask_png(result) if form == "png" else encoding.jpeg(result.overlay())
                ticket.lap("encode")
            elif isinstance(options, AnalyseOptions):
                body = replies.as_json(replies.whole_reply(result, options.preview, ticket))
            else:
                body = replies.as_json(replies.task_reply(result, options, ticket))
        self._metrics.analysed(result, models, ticket)
        return self._response(body, form, result.overview, {"X-Model": self._log["model"]})

    def measure(self, masks: dict[str, bytes], known: Known) -> Response:
        pixels = max((file.width * file.height for file in map(open_file, masks.values())), default=0)
        fovea = known.fovea if isinstance(known, MeasureOptions) else None
        with self._segmenter.room(pixels, self._ticket):
            found = measure(**masks, eye=known.eye, pixel_size_um=known.pixel_size_um, fovea=fovea)
        found.warnings += [Caution(**asdict(notice)) for notice in self._notices]
        self._ticket.lap("encode")
        return self._response(replies.as_json(found), "json", found, {})

    def _response(self, body: bytes, form: Format, about: Overview | Measured, headers: dict[str, str]) -> Response:
        headers |= {"Cache-Control": "no-store"}
        if about.provenance:
            self._log |= about.provenance.model_dump()
            headers["X-Provenance"] = about.provenance.model_dump_json()
        if codes := dict.fromkeys(warning.code for warning in about.warnings):
            headers["X-Warnings"] = ",".join(codes)
        for code in codes:
            self._metrics.warnings.labels(code).inc()
        return Response(body, headers=headers, media_type=MEDIA_TYPES[form])
