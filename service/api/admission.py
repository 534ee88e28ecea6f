"""A request with an upload: admit it, hand it to a thread, and watch the clock and the client meanwhile."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from fastapi import Request, Response
from pydantic import BaseModel

from model_store.errors import Refusal
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom
from retinaseg.catalogue.options import MeasureOptions
from retinaseg.errors import FileTooLarge, InvalidParameter, refusal
from retinaseg.measures.explanations.names import path_of
from retinaseg.own_masks.measuring import MASKS
from retinaseg.result.packed import PREFERENCE
from retinaseg.visits.comparing import VISITS
from service.api import table
from service.api.formats import (
    ANALYSE_FORMATS,
    OCTET_STREAM,
    PICTURE_FORMATS,
    SCREEN_FORMATS,
    SEGMENT_FORMATS,
    Format,
    accepted_format,
)
from service.api.replies import unknown_parameters
from service.api.schemas import (
    AnalyseQuery,
    CompareQuery,
    ExplainQuery,
    PictureQuery,
    RemeasureQuery,
    ScreenQuery,
    SegmentQuery,
)
from service.api.stalls import Uploads
from service.api.upload import read_body, take_file, take_files, take_named_files
from service.api.work import PhotographQuery, Report, Work, perform
from service.errors import ClientGone, Overloaded, Timeout, WorkerFailed
from service.metrics import Metrics
from service.settings import MIB
from service.workers.capacity import Budget
from service.workers.pixel_pool import PixelPool
from service.workers.pool import NO_WORKER, Pool
from service.workers.progress import RequestProgress


class Admission:
    """Has a method for each kind of route, which checks what it can before the upload is read."""

    def __init__(self, pool: Pool, pixels: PixelPool, metrics: Metrics) -> None:
        self._pool = pool
        self._pixels = pixels
        self._metrics = metrics
        self._settings = pool.settings
        self._requests = Budget(self._settings.max_queue, "requests")
        self._bytes = Budget(self._settings.max_mib_in_flight * MIB, "uploads")
        self._uploads = Uploads()
        self._threads = ThreadPoolExecutor(self._settings.max_queue, "request")
        metrics.in_flight.set_function(lambda: self._requests.used)

    async def segment(self, request: Request, task: Task, options: SegmentQuery | PictureQuery) -> Response:
        is_picture = isinstance(options, PictureQuery)
        offered = PICTURE_FORMATS if is_picture else SEGMENT_FORMATS
        form = options.format or accepted_format(request.headers.get("accept", ""), offered)
        response = await self._photograph(request, {task: options.model}, options, form)
        return _typed_as_accepted(request, response) if is_picture else response

    async def analyse(self, request: Request, options: AnalyseQuery) -> Response:
        names = _model_names(options)
        if options.model:
            task = self._pool.store.find(options.model.partition("@")[0]).manifest.task
            if task not in names:
                raise InvalidParameter("model names a locator. Put it after a vessel or disc-cup model, with `@`.")
            if names[task] not in (None, options.model):
                raise InvalidParameter(f"Two {task} models are named. Leave out the parameter `model`.")
            names[task] = options.model
        form = options.format or accepted_format(request.headers.get("accept", ""), ANALYSE_FORMATS)
        return await self._photograph(request, names, options, form)

    async def measure(self, request: Request, options: MeasureOptions) -> Response:
        return await self._perform(request, options, {}, partial(take_files, MASKS), Work.measure, options)

    async def remeasure(self, request: Request, options: RemeasureQuery) -> Response:
        if isinstance(options, ExplainQuery):
            path_of(options.name)  # an unknown name is refused before the upload
        models = self._models(request, _model_names(options))
        parse = partial(take_files, ("file", "disc", "cup"))
        response = await self._perform(request, options, models, parse, Work.remeasure, models, options)
        return _typed_as_accepted(request, response) if type(options) is ExplainQuery else response

    async def compare(self, request: Request, options: CompareQuery) -> Response:
        models = self._models(request, _model_names(options))
        parse = partial(take_files, VISITS)
        with _limit_shared_by("The two photographs"):
            return await self._perform(request, options, models, parse, Work.compare, models, options)

    async def screen(self, request: Request, options: ScreenQuery) -> Response:
        models = self._models(request, {"disc-cup": options.disc_cup_model})
        models["vessel"] = self._pool.store.model("vessel")  # it runs only on a photograph that has no disc
        form = options.format or accepted_format(request.headers.get("accept", ""), SCREEN_FORMATS)
        with _limit_shared_by("The photographs"):
            return await self._perform(request, options, models, take_named_files, Work.screen, models, options, form)

    async def tabulate(self, request: Request) -> Response:
        table.check_size(int(request.headers.get("content-length", 0)))
        return await self._admit(request, table.tabulate)

    async def _photograph(
        self, request: Request, names: dict[Task, str | None], options: PhotographQuery, form: Format
    ) -> Response:
        models = self._models(request, names)
        if form in dicom.FORMATS:
            dicom.require_extra()
        ruler = models.get("disc-cup") or self._pool.store.model("disc-cup", getattr(options, "disc_cup_model", None))
        with_retina = PREFERENCE in request.headers.get("prefer", "")
        arguments = (models, ruler, options, form, with_retina)
        return await self._perform(request, options, models, take_file, Work.analyse, *arguments)

    def _models(self, request: Request, names: dict[Task, str | None]) -> dict[Task, Model]:
        models = {task: self._pool.store.model(task, name) for task, name in names.items()}
        request.state.log["model"] = ",".join(str(model.manifest.reference) for model in models.values())
        if self._pool.hopeless:
            raise WorkerFailed(NO_WORKER)
        return models

    async def _perform(
        self,
        request: Request,
        options: BaseModel,
        models: dict[Task, Model],
        parse: Callable[[list[bytes], str], object],
        method: Callable[..., Response],
        *arguments: object,
    ) -> Response:
        """Admits the request. Its thread parses the body, and calls a method of `Work` with that and `arguments`."""
        warnings = unknown_parameters(request.query_params, options)
        progress = request.state.progress
        log = request.state.log

        def answer(chunks: list[bytes], content_type: str) -> Response:
            work = partial(perform, method, (parse(chunks, content_type), *arguments), Report(log), warnings)
            report = self._pixels.run(work, progress)
            log.update(report.log)
            if not isinstance(report.answer, Response):
                raise report.answer
            if method is not Work.screen and report.results:  # these times are for one photograph a request
                self._metrics.record_times(report.results[0], models, progress)
            for result in report.results:
                self._metrics.record_result(result, models)
            for code in report.codes:
                self._metrics.warnings.labels(code).inc()
            return report.answer

        return await self._admit(request, answer)

    async def _admit(self, request: Request, answer_to: Callable[[list[bytes], str], Response]) -> Response:
        """Reads the body within the limits, and waits for `answer_to` until the deadline or the client's leaving."""
        progress = request.state.progress
        settings = self._settings
        with ExitStack() as claims:
            await self._uploads.claim(claims, self._requests, 1)
            limit = min(settings.upload_timeout, settings.request_timeout)
            chunks = await read_body(request, self._bytes, claims, limit, self._uploads)
            progress.lap(None)
            content_type = request.headers.get("content-type", "")
            # The claims pass to the thread, which may outlive a request that timed out.
            work = self._threads.submit(
                _run_holding, claims.pop_all(), progress, partial(answer_to, chunks, content_type)
            )

        answer = asyncio.wrap_future(work)
        gone = asyncio.ensure_future(request.receive())
        try:
            left = settings.request_timeout - (time.perf_counter() - progress.started)
            await asyncio.wait([answer, gone], timeout=left, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not answer.done():
                progress.abandoned = True
                if gone.done():
                    raise ClientGone("The client has gone.")
                raise Timeout(f"The request took more than {settings.request_timeout:g} s. Try again later.")
        finally:
            gone.cancel()
        outcome = answer.result()
        if isinstance(outcome, Refusal):
            raise outcome
        request.state.log["timing_ms"] = progress.milliseconds()
        return outcome


def _model_names(options: AnalyseQuery | RemeasureQuery | CompareQuery) -> dict[Task, str | None]:
    return {"vessel": options.vessel_model, "disc-cup": options.disc_cup_model}


@contextmanager
def _limit_shared_by(photographs: str) -> Iterator[None]:
    """Rewords the refusal of a body that holds several photographs."""
    try:
        yield
    except FileTooLarge as error:
        remedy = "Compress them or scale them down, or use the library's Client, which sends each on its own."
        raise refusal(error.code, f"{photographs} are larger than 64 MiB together. {remedy}") from None


def _typed_as_accepted(request: Request, picture: Response) -> Response:
    """The routes that always reply with a picture also offer it as plain bytes, for generated clients."""
    if request.headers.get("accept") == OCTET_STREAM:
        picture.headers["Content-Type"] = OCTET_STREAM
    return picture


def _run_holding(claims: ExitStack, progress: RequestProgress, answer: Callable[[], Response]) -> Response | Refusal:
    """Releases the claims at the end. A refusal loses its traceback, which would keep the photograph in memory."""
    with claims:
        try:
            progress.lap("queue")
            return answer()
        except Refusal as refusal:
            refusal.__context__ = None
            return refusal.with_traceback(None)
        except MemoryError:
            return Overloaded("The server is out of memory. Try again shortly, or send a smaller picture.")
