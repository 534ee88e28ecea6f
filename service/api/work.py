"""What each kind of request does with its upload: analyse a photograph, measure masks, compare or screen.

A `Work` holds all that was decided before the upload was read. It runs in one of the server's threads or in a pixel
worker, so it must pickle.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from fastapi import Response

from model_store.errors import DiscNotFound, Refusal, ResultWarning
from model_store.imaging import encoding
from model_store.imaging.decoding import open_file
from model_store.imaging.photograph import Photograph
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.options import MeasureOptions, Options, chosen_tasks
from retinaseg.catalogue.records import Overview
from retinaseg.dicom.source import read_source
from retinaseg.errors import MissingFile
from retinaseg.files.inputs import sha256
from retinaseg.measures.explanations.names import is_about_disc, path_of
from retinaseg.own_masks.measuring import MASKS, measure
from retinaseg.own_masks.remeasuring import remeasure, wrong_size
from retinaseg.result.measured import Measured
from retinaseg.result.result import Result
from retinaseg.screening.person import check_count, screen_person
from retinaseg.visits import ComparisonNumbers, Visit, compare_visits
from retinaseg.visits.comparing import VISITS, naming
from service.api import replies
from service.api.formats import FILE_NAMES, MEDIA_TYPES, Format, ScreenFormat
from service.api.schemas import (
    AnalyseQuery,
    CompareQuery,
    ExplainQuery,
    ExplanationQuery,
    MeasureQuery,
    PictureQuery,
    RemeasureQuery,
    ScreenQuery,
    SegmentQuery,
    VesselQuery,
)
from service.api.upload import Body, take_file, take_files, take_named_files
from service.metrics import Tally
from service.workers.segmenter import Segmenter

PAGE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
PhotographQuery = SegmentQuery | PictureQuery | AnalyseQuery


def model_names(models: dict[Task, Model]) -> str:
    """For the log and the `X-Model` header."""
    return ",".join(str(model.manifest.reference) for model in models.values())


@dataclass
class Report:
    """What the work leaves for the server, which may be another process."""

    log: dict[str, Any]  # the request's line in the log
    answer: Response | Refusal = field(init=False)
    codes: tuple[str, ...] = ()  # of the reply's warnings
    tallies: list[Tally] = field(default_factory=list)  # one for each photograph, for the metrics

    def refused(self, refusal: Refusal) -> Self:
        """The refusal loses its traceback, since that would keep the photograph in memory."""
        refusal.__context__ = None
        self.answer = refusal.with_traceback(None)
        return self


@dataclass(frozen=True)
class Work(ABC):
    models: dict[Task, Model]
    warnings: list[ResultWarning]  # about the request's query

    def run(self, body: Body, log: dict[str, Any], segmenter: Segmenter) -> Report:
        report = Report(log)
        try:
            report.answer = self._respond(body, segmenter, report)
        except Refusal as refusal:
            return report.refused(refusal)
        return report

    @abstractmethod
    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response: ...

    def _response(
        self, content: bytes, form: Format, about: Overview | Measured | ComparisonNumbers, report: Report
    ) -> Response:
        headers = {}
        if not isinstance(about, ComparisonNumbers) and about.provenance:
            report.log |= about.provenance.model_dump()
            headers["X-Provenance"] = about.provenance.model_dump_json()
        if form in FILE_NAMES:
            headers["Content-Disposition"] = f'attachment; filename="{FILE_NAMES[form]}"'
        return Response(content, headers=headers | self._headers(about.warnings, report), media_type=MEDIA_TYPES[form])

    def _headers(self, warnings: list[ResultWarning], report: Report) -> dict[str, str]:
        """Those that every reply has. The warnings' codes are also noted in the report."""
        report.codes = tuple(dict.fromkeys(warning.code for warning in warnings))
        headers = {
            "Cache-Control": "no-store",
            "X-Model": report.log.get("model"),
            "X-Warnings": ",".join(report.codes),
        }
        return {name: value for name, value in headers.items() if value}


@dataclass(frozen=True)
class Analyse(Work):
    """One photograph, for either task or for both."""

    options: PhotographQuery
    form: Format
    ruler: Model  # outlines the disc for the vessel measures
    with_retina: bool  # the reply includes what the library's client needs

    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        content = take_file(body)
        digest = sha256(content)
        report.log["input_sha256"] = digest
        if self.form in dicom.FORMATS:
            read_source(content)  # refuses before any network runs
        warnings = list(self.warnings)
        if "vessel" in self.models:
            warnings += replies.artery_warnings(self.models["vessel"], self.options)
        with segmenter.opened(content) as photograph:
            result = analyse_photograph(
                photograph,
                digest,
                self.models,
                self.options,
                segmenter,
                measure=self._needs_measures,
                warnings=warnings,
                ruler=self.ruler,
                with_arteries=self._needs_arteries,
            )
            encoded = self._encoded(result, content, segmenter)
        report.tallies.append(Tally.of(result))
        return self._response(encoded, self.form, result.overview, report)

    @property
    def _needs_measures(self) -> bool:
        if self.form in dicom.FORMATS:
            return True  # for a Segmentation too, so that it carries the same warnings as the report
        options = self.options
        is_asked = isinstance(options, AnalyseQuery) or (isinstance(options, VesselQuery) and options.measure)
        return is_asked and self.form == "json"

    @property
    def _needs_arteries(self) -> bool:
        is_asked = isinstance(self.options, VesselQuery) and self.options.artery_vein
        return is_asked or self.form == "overlay"

    def _encoded(self, result: Result, content: bytes, segmenter: Segmenter) -> bytes:
        options = self.options
        progress = segmenter.progress
        if self.form in dicom.FORMATS:
            encoded = dicom.encoded(self.form, result, content, options.eye)
        elif self.form != "json" or isinstance(options, PictureQuery):
            encoded = replies.mask_png(result) if self.form == "png" else encoding.jpeg(result.overlay())
        elif isinstance(options, AnalyseQuery):
            return replies.as_json(replies.whole_reply(result, options, self.with_retina, progress))
        else:
            return replies.as_json(replies.task_reply(result, options, self.with_retina, progress))
        progress.lap("encode")
        return encoded


@dataclass(frozen=True)
class Measure(Work):
    """A user's own masks."""

    options: MeasureQuery

    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        masks = take_files(MASKS, body)
        pixels = sum(file.width * file.height for file in map(open_file, masks.values()))
        with segmenter.room(pixels):
            given: dict[str, Any] = MeasureOptions.among(self.options).model_dump() | masks
            found = measure(**given, fovea=self.options.fovea)
        found.warnings += self.warnings
        segmenter.progress.lap("encode")
        return self._response(replies.as_json(found), "json", found, report)


@dataclass(frozen=True)
class Remeasure(Work):
    """Analyses a photograph and applies the grader's outlines, if any. It replies with the numbers or a picture."""

    options: RemeasureQuery

    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        options = self.options
        files = take_files(("file", "disc", "cup"), body)
        needed = ["file"] if isinstance(options, ExplainQuery) and "cup" not in files else ["file", "disc"]
        missing = [name for name in needed if name not in files]
        if missing:
            how = "Send the photograph as `file`, and a grader's masks as `disc` and `cup`."
            raise MissingFile(f"The form has no field `{missing[0]}`. {how}")
        content = files.pop("file")
        digest = sha256(content)
        report.log["input_sha256"] = digest
        with segmenter.opened(content) as photograph:
            for name, mask in zip(files, map(open_file, files.values()), strict=True):
                if sorted((mask.height, mask.width)) != sorted(photograph.shape):  # before it takes any memory
                    raise wrong_size(name, (mask.height, mask.width), photograph.shape)
            result = self._analysed(photograph, digest, segmenter, report)
            corrected = remeasure(result, **files, eye=options.eye) if files else None
            about = corrected or result.overview
            if isinstance(options, ExplanationQuery):
                reply = replies.explanation_reply((corrected or result).explanation(options.name))
                response = self._response(replies.as_json(reply), "json", about, report)
            elif isinstance(options, ExplainQuery):
                picture = encoding.png((corrected or result).explain(options.name))
                response = self._response(picture, "png", about, report)
            else:
                response = self._response(replies.as_json(about), "json", about, report)
            segmenter.progress.lap("encode")
        return response

    def _analysed(self, photograph: Photograph, digest: str, segmenter: Segmenter, report: Report) -> Result:
        """A picture of the disc needs no vessels, which are most of the work. Without a disc, they give the result."""
        options = self.options
        if isinstance(options, ExplainQuery) and is_about_disc(path_of(options.name)):
            models: dict[Task, Model] = {"disc-cup": self.models["disc-cup"]}
            if models["disc-cup"].locator is self.models["vessel"].locator:  # another could give another fovea
                with suppress(DiscNotFound):
                    result = analyse_photograph(photograph, digest, models, options, segmenter, warnings=self.warnings)
                    report.log["model"] = model_names(models)
                    return result
        return analyse_photograph(photograph, digest, self.models, options, segmenter, warnings=self.warnings)


@dataclass(frozen=True)
class Compare(Work):
    """Two visits of one eye. Both photographs are in memory at once, so room is claimed for the two together."""

    options: CompareQuery

    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        files = take_files(VISITS, body)
        missing = [name for name in VISITS if name not in files]
        if missing:
            raise MissingFile(f"The form has no field `{missing[0]}`. Send the photographs as `earlier` and `later`.")
        digests = [sha256(files[name]) for name in VISITS]
        report.log["input_sha256"] = digests
        opened = {}
        for name in VISITS:
            with naming(name):
                opened[name] = open_file(files[name])
        each = Options.among(self.options)
        visits = []
        with segmenter.room(sum(file.width * file.height for file in opened.values())):
            for (name, file), digest in zip(opened.items(), digests, strict=True):
                with naming(name):
                    result = analyse_photograph(file.decode(), digest, self.models, each, segmenter, measure=False)
                    visits.append(Visit.of(result))
            comparison = compare_visits(visits[0], visits[1], keep_doubtful=self.options.keep_doubtful)
            comparison.warnings.extend(self.warnings)
            reply = replies.compare_reply(comparison, self.options.preview, segmenter.progress)
        return self._response(reply.model_dump_json().encode(), "json", comparison.numbers, report)


@dataclass(frozen=True)
class Screen(Work):
    """One person's photographs. One is in memory at a time, so room is claimed for the largest."""

    options: ScreenQuery
    form: ScreenFormat
    vessel_model: Model  # it runs only on a photograph that has no disc

    def _respond(self, body: Body, segmenter: Segmenter, report: Report) -> Response:
        files = take_named_files(body)
        check_count(len(files), self.options)
        contents = [file.content for file in files]
        report.log["input_sha256"] = list(map(sha256, contents))
        models: dict[Task, Model] = {"vessel": self.vessel_model, **self.models}

        def analyse(content: bytes, task: Task | None = None, **keywords: Any) -> Result:
            chosen = {name: models[name] for name in chosen_tasks(task)}
            photograph = open_file(content).decode()
            options = Options(**keywords)
            result = analyse_photograph(photograph, sha256(content), chosen, options, segmenter, measure=False)
            segmenter.progress.lap("encode")
            report.tallies.append(Tally.of(result))
            return result

        with segmenter.room(max(map(_pixel_count, contents))):
            names = [file.file_name for file in files]
            screening = screen_person(contents, analyse, self.options, names, with_thumbnails=self.form == "html")
            screening.warnings += self.warnings
            text = screening.html() if self.form == "html" else screening.model_dump_json()
            segmenter.progress.lap("encode")
        warnings = [*screening.warnings, *(each for one in screening.photographs for each in one.warnings)]
        headers = {"Content-Security-Policy": PAGE_POLICY} | self._headers(warnings, report)
        return Response(text.encode(), headers=headers, media_type=MEDIA_TYPES[self.form])


def _pixel_count(content: bytes) -> int:
    """From the file's header. It is 0 for a file that will be refused."""
    try:
        file = open_file(content)
    except Refusal:
        return 0
    return file.width * file.height
