"""What a request's thread does with its upload: analyse a photograph, measure masks, or compare two photographs."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response

from model_store.errors import ResultWarning
from model_store.imaging import encoding
from model_store.imaging.decoding import open_file
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom
from retinaseg.analysis import analyse_photograph
from retinaseg.dicom.source import read_source
from retinaseg.errors import MissingFile
from retinaseg.files.inputs import sha256
from retinaseg.own_masks.measuring import measure
from retinaseg.own_masks.remeasuring import remeasure, wrong_size
from retinaseg.result.measured import Measured
from retinaseg.result.options import MeasureOptions, Options
from retinaseg.result.records import Overview
from retinaseg.visits import ComparisonNumbers, Visit, compare_visits
from retinaseg.visits.comparing import VISITS, naming
from service.api import replies
from service.api.formats import MEDIA_TYPES, Format
from service.api.schemas import (
    AnalyseQuery,
    CompareQuery,
    ExplainQuery,
    MeasureQuery,
    PictureQuery,
    RemeasureQuery,
    SegmentQuery,
    VesselQuery,
)
from service.metrics import Metrics
from service.workers.segmenter import Segmenter
from service.workers.ticket import Ticket

PhotographQuery = SegmentQuery | PictureQuery | AnalyseQuery


class Work:
    """One request's. `log` is its line in the log, and `warnings` are about its query."""

    def __init__(
        self, segmenter: Segmenter, metrics: Metrics, ticket: Ticket, log: dict[str, Any], warnings: list[ResultWarning]
    ) -> None:
        self._segmenter, self._metrics, self._ticket = segmenter, metrics, ticket
        self._log, self._warnings = log, warnings

    def analyse(
        self, content: bytes, models: Mapping[Task, Model], options: PhotographQuery, form: Format, with_maps: bool
    ) -> Response:
        self._log["input_sha256"] = digest = sha256(content)
        ticket, whole = self._ticket, isinstance(options, AnalyseQuery)
        measuring = form == "json" and (whole or (isinstance(options, VesselQuery) and options.measure))
        if form in dicom.FORMATS:
            read_source(content)  # refuses before any network runs
            measuring = True  # for the Segmentation too, so that both carry the same warnings
        warnings = self._warnings + (replies.artery_warnings(models["vessel"], options) if "vessel" in models else [])
        with self._segmenter.opened(content, ticket) as (photograph, run):
            result = analyse_photograph(photograph, digest, models, options, run, measuring, warnings)
            if form in dicom.FORMATS:
                body = dicom.encoded(form, result, content, options.eye)
                ticket.lap("encode")
            elif form != "json" or isinstance(options, PictureQuery):
                body = replies.mask_png(result) if form == "png" else encoding.jpeg(result.overlay())
                ticket.lap("encode")
            elif isinstance(options, AnalyseQuery):
                body = replies.as_json(replies.whole_reply(result, options.preview, with_maps, ticket))
            else:
                body = replies.as_json(replies.task_reply(result, options, with_maps, ticket))
        self._metrics.analysed(result, models, ticket)
        return self._response(body, form, result.overview, {"X-Model": self._log["model"]})

    def measure(self, masks: dict[str, bytes], options: MeasureOptions) -> Response:
        pixels = sum(file.width * file.height for file in map(open_file, masks.values()))
        fovea = options.fovea if isinstance(options, MeasureQuery) else None
        with self._segmenter.room(pixels, self._ticket):
            given: dict[str, Any] = options.model_dump(include=set(MeasureOptions.model_fields)) | masks
            found = measure(**given, fovea=fovea)
        found.warnings += self._warnings
        self._ticket.lap("encode")
        return self._response(replies.as_json(found), "json", found, {})

    def remeasure(self, files: dict[str, bytes], models: Mapping[Task, Model], options: RemeasureQuery) -> Response:
        """Analyses the photograph and applies the grader's outlines, if any. Replies with the numbers or a picture."""
        needed = ["file"] if isinstance(options, ExplainQuery) and "cup" not in files else ["file", "disc"]
        if missing := [name for name in needed if name not in files]:
            how = "Send the photograph as `file`, and a grader's masks as `disc` and `cup`."
            raise MissingFile(f"The form has no field `{missing[0]}`. {how}")
        content = files.pop("file")
        self._log["input_sha256"] = digest = sha256(content)
        with self._segmenter.opened(content, self._ticket) as (photograph, run):
            for name, mask in zip(files, map(open_file, files.values()), strict=True):
                if sorted((mask.height, mask.width)) != sorted(photograph.shape):  # before it takes any memory
                    raise wrong_size(name, (mask.height, mask.width), photograph.shape)
            result = analyse_photograph(photograph, digest, models, options, run, True, self._warnings)
            corrected = remeasure(result, **files, eye=options.eye) if files else None
            about, headers = corrected or result.overview, {"X-Model": self._log["model"]}
            if isinstance(options, ExplainQuery):
                picture = encoding.png((corrected or result).explain(options.name)[..., ::-1])
                response = self._response(picture, "png", about, headers)
            else:
                response = self._response(replies.as_json(about), "json", about, headers)
            self._ticket.lap("encode")
        return response

    def compare(self, files: dict[str, bytes], models: Mapping[Task, Model], options: CompareQuery) -> Response:
        """Both photographs are in memory at once, so room is claimed for the two together."""
        if missing := [name for name in VISITS if name not in files]:
            raise MissingFile(f"The form has no field `{missing[0]}`. Send the photographs as `earlier` and `later`.")
        self._log["input_sha256"] = [sha256(files[name]) for name in VISITS]
        opened, visits, ticket = {}, [], self._ticket
        for name in VISITS:
            with naming(name):
                opened[name] = open_file(files[name])
        each = Options(cup_style=options.cup_style, force=options.force, keep_doubtful=options.keep_doubtful)
        with self._segmenter.room(sum(file.width * file.height for file in opened.values()), ticket):
            run = self._segmenter.runner(ticket)
            for (name, file), digest in zip(opened.items(), self._log["input_sha256"], strict=True):
                with naming(name):
                    visits.append(Visit.of(analyse_photograph(file.decode(), digest, models, each, run, False)))
            comparison = compare_visits(visits[0], visits[1], keep_doubtful=options.keep_doubtful)
            comparison.warnings.extend(self._warnings)
            body = replies.compare_reply(comparison, options.preview, ticket).model_dump_json().encode()
        return self._response(body, "json", comparison.numbers, {"X-Model": self._log["model"]})

    def _response(
        self, body: bytes, form: Format, about: Overview | Measured | ComparisonNumbers, headers: dict[str, str]
    ) -> Response:
        headers |= {"Cache-Control": "no-store"}
        if not isinstance(about, ComparisonNumbers) and about.provenance:
            self._log |= about.provenance.model_dump()
            headers["X-Provenance"] = about.provenance.model_dump_json()
        if codes := dict.fromkeys(warning.code for warning in about.warnings):
            headers["X-Warnings"] = ",".join(codes)
        for code in codes:
            self._metrics.warnings.labels(code).inc()
        return Response(body, headers=headers, media_type=MEDIA_TYPES[form])
