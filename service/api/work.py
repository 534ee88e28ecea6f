"""What a request's thread does with its upload: analyse a photograph, measure masks, compare or screen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import Response

from model_store.errors import Refusal, ResultWarning
from model_store.imaging import encoding
from model_store.imaging.decoding import open_file
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom
from retinaseg.analysis import analyse_photograph
from retinaseg.catalogue.options import MeasureOptions, Options, chosen_tasks
from retinaseg.catalogue.records import Overview
from retinaseg.dicom.source import read_source
from retinaseg.errors import MissingFile
from retinaseg.files.inputs import sha256
from retinaseg.measures.retina import Retina
from retinaseg.own_masks.measuring import measure
from retinaseg.own_masks.remeasuring import remeasure, wrong_size
from retinaseg.result.measured import Measured
from retinaseg.result.result import DiscCupResult, Result, VesselResult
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
from service.api.upload import Part
from service.workers.segmenter import Segmenter

PAGE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
PhotographQuery = SegmentQuery | PictureQuery | AnalyseQuery


@dataclass
class Report:
    """What the work leaves for the server, which may be another process."""

    log: dict[str, Any]  # the request's line in the log
    answer: Response | Refusal = field(init=False)
    codes: tuple[str, ...] = ()  # of the reply's warnings
    results: list[Result] = field(default_factory=list)  # without their pictures


def perform(
    method: Callable[..., Response],
    arguments: tuple[Any, ...],
    report: Report,
    warnings: list[ResultWarning],
    segmenter: Segmenter,
) -> Report:
    """Calls a method of `Work`. A refusal loses its traceback, since that would keep the photograph in memory."""
    try:
        report.answer = method(Work(segmenter, report, warnings), *arguments)
    except Refusal as refusal:
        refusal.__context__ = None
        report.answer = refusal.with_traceback(None)
    return report


class Work:
    """The work of one request, with a method for each kind of route. `warnings` are about the request's query."""

    def __init__(self, segmenter: Segmenter, report: Report, warnings: list[ResultWarning]) -> None:
        self._segmenter = segmenter
        self._progress = segmenter.progress
        self._warnings = warnings
        self._report = report
        self._log = report.log

    def analyse(
        self,
        content: bytes,
        models: Mapping[Task, Model],
        ruler: Model,
        options: PhotographQuery,
        form: Format,
        with_retina: bool,
    ) -> Response:
        """`ruler` outlines the disc for the vessel measures. `with_retina` adds what the library's client needs."""
        digest = sha256(content)
        self._log["input_sha256"] = digest
        if form in dicom.FORMATS:
            read_source(content)  # refuses before any network runs
        warnings = list(self._warnings)
        if "vessel" in models:
            warnings += replies.artery_warnings(models["vessel"], options)
        measuring = _needs_measures(options, form)
        with self._segmenter.opened(content) as photograph:
            result = analyse_photograph(
                photograph, digest, models, options, self._segmenter, measuring, warnings, ruler
            )
            if form in dicom.FORMATS:
                body = dicom.encoded(form, result, content, options.eye)
                self._progress.lap("encode")
            elif form != "json" or isinstance(options, PictureQuery):
                body = replies.mask_png(result) if form == "png" else encoding.jpeg(result.overlay())
                self._progress.lap("encode")
            elif isinstance(options, AnalyseQuery):
                body = replies.as_json(replies.whole_reply(result, options, with_retina, self._progress))
            else:
                body = replies.as_json(replies.task_reply(result, options, with_retina, self._progress))
        self._report.results.append(_without_pictures(result))
        return self._response(body, form, result.overview, {"X-Model": self._log["model"]})

    def measure(self, masks: dict[str, bytes], options: MeasureOptions) -> Response:
        pixels = sum(file.width * file.height for file in map(open_file, masks.values()))
        fovea = options.fovea if isinstance(options, MeasureQuery) else None
        with self._segmenter.room(pixels):
            given: dict[str, Any] = MeasureOptions.among(options).model_dump() | masks
            found = measure(**given, fovea=fovea)
        found.warnings += self._warnings
        self._progress.lap("encode")
        return self._response(replies.as_json(found), "json", found, {})

    def remeasure(self, files: dict[str, bytes], models: Mapping[Task, Model], options: RemeasureQuery) -> Response:
        """Analyses the photograph and applies the grader's outlines, if any. Replies with the numbers or a picture."""
        needed = ["file"] if isinstance(options, ExplainQuery) and "cup" not in files else ["file", "disc"]
        missing = [name for name in needed if name not in files]
        if missing:
            how = "Send the photograph as `file`, and a grader's masks as `disc` and `cup`."
            raise MissingFile(f"The form has no field `{missing[0]}`. {how}")
        content = files.pop("file")
        digest = sha256(content)
        self._log["input_sha256"] = digest
        with self._segmenter.opened(content) as photograph:
            for name, mask in zip(files, map(open_file, files.values()), strict=True):
                if sorted((mask.height, mask.width)) != sorted(photograph.shape):  # before it takes any memory
                    raise wrong_size(name, (mask.height, mask.width), photograph.shape)
            result = analyse_photograph(photograph, digest, models, options, self._segmenter, True, self._warnings)
            corrected = remeasure(result, **files, eye=options.eye) if files else None
            about = corrected or result.overview
            headers = {"X-Model": self._log["model"]}
            if isinstance(options, ExplanationQuery):
                reply = replies.explanation_reply((corrected or result).explanation(options.name))
                response = self._response(replies.as_json(reply), "json", about, headers)
            elif isinstance(options, ExplainQuery):
                picture = encoding.png((corrected or result).explain(options.name)[..., ::-1])
                response = self._response(picture, "png", about, headers)
            else:
                response = self._response(replies.as_json(about), "json", about, headers)
            self._progress.lap("encode")
        return response

    def compare(self, files: dict[str, bytes], models: Mapping[Task, Model], options: CompareQuery) -> Response:
        """Both photographs are in memory at once, so room is claimed for the two together."""
        missing = [name for name in VISITS if name not in files]
        if missing:
            raise MissingFile(f"The form has no field `{missing[0]}`. Send the photographs as `earlier` and `later`.")
        self._log["input_sha256"] = [sha256(files[name]) for name in VISITS]
        opened = {}
        for name in VISITS:
            with naming(name):
                opened[name] = open_file(files[name])
        each = Options.among(options)
        run = self._segmenter
        visits = []
        with run.room(sum(file.width * file.height for file in opened.values())):
            for (name, file), digest in zip(opened.items(), self._log["input_sha256"], strict=True):
                with naming(name):
                    visits.append(Visit.of(analyse_photograph(file.decode(), digest, models, each, run, False)))
            comparison = compare_visits(visits[0], visits[1], keep_doubtful=options.keep_doubtful)
            comparison.warnings.extend(self._warnings)
            body = replies.compare_reply(comparison, options.preview, self._progress).model_dump_json().encode()
        return self._response(body, "json", comparison.numbers, {"X-Model": self._log["model"]})

    def screen(
        self, files: list[Part], models: Mapping[Task, Model], options: ScreenQuery, form: ScreenFormat
    ) -> Response:
        """One photograph is in memory at a time, so room is claimed for the largest."""
        check_count(len(files), options)
        contents = [file.content for file in files]
        self._log["input_sha256"] = list(map(sha256, contents))

        def analyse(content: bytes, task: Task | None = None, **keywords: Any) -> Result:
            chosen = {name: models[name] for name in chosen_tasks(task)}
            photograph = open_file(content).decode()
            result = analyse_photograph(
                photograph, sha256(content), chosen, Options(**keywords), self._segmenter, False
            )
            self._progress.lap("encode")
            self._report.results.append(_without_pictures(result))
            return result

        with self._segmenter.room(max(map(_pixel_count, contents))):
            names = [file.file_name for file in files]
            screening = screen_person(contents, analyse, options, names, with_thumbnails=form == "html")
            screening.warnings += self._warnings
            body = screening.html() if form == "html" else screening.model_dump_json()
            self._progress.lap("encode")
        warnings = [*screening.warnings, *(each for one in screening.photographs for each in one.warnings)]
        headers = {"X-Model": self._log["model"], "Content-Security-Policy": PAGE_POLICY}
        return self._response_with_warnings(body.encode(), form, warnings, headers)

    def _response(
        self, body: bytes, form: Format, about: Overview | Measured | ComparisonNumbers, headers: dict[str, str]
    ) -> Response:
        if not isinstance(about, ComparisonNumbers) and about.provenance:
            self._log |= about.provenance.model_dump()
            headers["X-Provenance"] = about.provenance.model_dump_json()
        if form in FILE_NAMES:
            headers["Content-Disposition"] = f'attachment; filename="{FILE_NAMES[form]}"'
        return self._response_with_warnings(body, form, about.warnings, headers)

    def _response_with_warnings(
        self, body: bytes, form: Format | ScreenFormat, warnings: list[ResultWarning], headers: dict[str, str]
    ) -> Response:
        headers["Cache-Control"] = "no-store"
        self._report.codes = tuple(dict.fromkeys(warning.code for warning in warnings))
        if self._report.codes:
            headers["X-Warnings"] = ",".join(self._report.codes)
        return Response(body, headers=headers, media_type=MEDIA_TYPES[form])


def _pixel_count(content: bytes) -> int:
    """From the file's header. It is 0 for a file that will be refused."""
    try:
        file = open_file(content)
    except Refusal:
        return 0
    return file.width * file.height


def _needs_measures(options: PhotographQuery, form: Format) -> bool:
    if form in dicom.FORMATS:
        return True  # for a Segmentation too, so that it carries the same warnings as the report
    is_asked = isinstance(options, AnalyseQuery) or (isinstance(options, VesselQuery) and options.measure)
    return is_asked and form == "json"


def _without_pictures(result: Result) -> Result:
    """The numbers alone, which the metrics need, and which are cheap to send to another process."""
    vessel = VesselResult(result.vessel.numbers) if result.vessel else None
    disc_cup = DiscCupResult(result.disc_cup.numbers) if result.disc_cup else None
    return Result(Retina(result.retina.shape), result.overview, vessel, disc_cup, result.errors)
