"""A request with an upload: admit it, hand it to a thread, and watch the clock and the client meanwhile."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from fastapi import Request, Response
from pydantic import BaseModel

from model_store.errors import Refusal
from model_store.manifest import Task
from model_store.store import Model
from retinaseg import dicom
from retinaseg.errors import FileTooLarge, InvalidParameter, refusal
from retinaseg.measures.explanations.names import path_of
from retinaseg.own_masks.measuring import MASKS
from retinaseg.result.options import MeasureOptions
from retinaseg.result.packed import PREFERENCE
from retinaseg.visits.comparing import VISITS
from service.api import table
from service.api.formats import ANALYSE_FORMATS, OCTET_STREAM, PICTURE_FORMATS, SEGMENT_FORMATS, Format, accepted_format
from service.api.replies import unknown_parameters
from service.api.schemas import (
    AnalyseQuery,
    CompareQuery,
    ExplainQuery,
    PictureQuery,
    RemeasureQuery,
    SegmentQuery,
)
from service.api.stalls import Uploads
from service.api.upload import read_body, take_file, take_files
from service.api.work import PhotographQuery, Report, Work, perform
from service.errors import ClientGone, Overloaded, Timeout, WorkerFailed
from service.metrics import Metrics
from service.settings import MIB
from service.workers.capacity import Budget
from service.workers.pixel_pool import PixelPool
from service.workers.pool import NO_WORKER, Pool
from service.workers.ticket import Ticket


class Admission:
    def __init__(self, pool: Pool, pixels: PixelPool, metrics: Metrics) -> None:
        self._pool, self._metrics, self._settings = pool, metrics, pool.settings
        self._pixels = pixels
        self._requests = Budget(self._settings.max_queue, "requests")
        self._bytes = Budget(self._settings.max_mib_in_flight * MIB, "uploads")
        self._uploads = Uploads()
        self._threads = ThreadPoolExecutor(self._settings.max_queue, "request")
        metrics.in_flight.set_function(lambda: self._requests.used)

    async def handle(self, request: Request, task: Task, options: SegmentQuery | PictureQuery) -> Response:
        accept, is_picture = request.headers.get("accept", ""), isinstance(options, PictureQuery)
        form = options.format or accepted_format(accept, PICTURE_FORMATS if is_picture else SEGMENT_FORMATS)
        response = await self._photograph(request, {task: options.model}, options, form)
        return _typed_as_accepted(request, response) if is_picture else response

    async def analyse(self, request: Request, options: AnalyseQuery) -> Response:
        names: dict[Task, str | None] = {"vessel": options.vessel_model, "disc-cup": options.disc_cup_model}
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
        do = self._work_of(request, options, {})
        return await self._admit(request, lambda *body: do(Work.measure, take_files(MASKS, *body), options))

    async def remeasure(self, request: Request, options: RemeasureQuery) -> Response:
        if isinstance(options, ExplainQuery):
            path_of(options.name)  # an unknown name is refused before the upload
        models = self._models(request, {"vessel": options.vessel_model, "disc-cup": options.disc_cup_model})
        do, fields = self._work_of(request, options, models), ("file", "disc", "cup")
        response = await self._admit(
            request, lambda *body: do(Work.remeasure, take_files(fields, *body), models, options)
        )
        return _typed_as_accepted(request, response) if type(options) is ExplainQuery else response

    async def compare(self, request: Request, options: CompareQuery) -> Response:
        models = self._models(request, {"vessel": options.vessel_model, "disc-cup": options.disc_cup_model})
        do = self._work_of(request, options, models)
        try:
            return await self._admit(
                request, lambda *body: do(Work.compare, take_files(VISITS, *body), models, options)
            )
        except FileTooLarge as error:
            remedy = "Compress them or scale them down, or use the library's Client, which sends each on its own."
            raise refusal(error.code, f"The two photographs are larger than 64 MiB together. {remedy}") from None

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
        do = self._work_of(request, options, models)
        return await self._admit(
            request, lambda *body: do(Work.analyse, take_file(*body), models, ruler, options, form, with_retina)
        )

    def _models(self, request: Request, names: dict[Task, str | None]) -> dict[Task, Model]:
        models = {task: self._pool.store.model(task, name) for task, name in names.items()}
        request.state.log["model"] = ",".join(str(model.manifest.reference) for model in models.values())
        if self._pool.hopeless:
            raise WorkerFailed(NO_WORKER)
        return models

    def _work_of(self, request: Request, options: BaseModel, models: dict[Task, Model]) -> Callable[..., Response]:
        """What the request's thread calls with a method of `Work` and its arguments."""
        warnings, ticket, log = (
            unknown_parameters(request.query_params, options),
            request.state.ticket,
            request.state.log,
        )

        def do(method: Callable[..., Response], *arguments: object) -> Response:
            report = self._pixels.run(partial(perform, method, arguments, Report(log), warnings), ticket)
            log.update(report.log)
            if not isinstance(report.answer, Response):
                raise report.answer
            if report.result:
                self._metrics.analysed(report.result, models, ticket)
            for code in report.codes:
                self._metrics.warnings.labels(code).inc()
            return report.answer

        return do

    async def _admit(self, request: Request, answer_to: Callable[[list[bytes], str], Response]) -> Response:
        ticket, settings = request.state.ticket, self._settings
        with ExitStack() as claims:
            await self._uploads.claim(claims, self._requests, 1)
            limit = min(settings.upload_timeout, settings.request_timeout)
            chunks = await read_body(request, self._bytes, claims, limit, self._uploads)
            ticket.lap(None)
            content_type = request.headers.get("content-type", "")
            # The claims pass to the thread, which may outlive a request that timed out.
            work = self._threads.submit(_within, claims.pop_all(), ticket, partial(answer_to, chunks, content_type))

        answer, gone = asyncio.wrap_future(work), asyncio.ensure_future(request.receive())
        try:
            left = settings.request_timeout - (time.perf_counter() - ticket.started)
            await asyncio.wait([answer, gone], timeout=left, return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not answer.done():
                ticket.abandoned = True
                if gone.done():
                    raise ClientGone("The client has gone.")
                raise Timeout(f"The request took more than {settings.request_timeout:g} s. Try again later.")
        finally:
            gone.cancel()
        if isinstance(outcome := answer.result(), Refusal):
            raise outcome
        request.state.log["timing_ms"] = ticket.milliseconds()
        return outcome


def _typed_as_accepted(request: Request, picture: Response) -> Response:
    """The routes that always reply with a picture also offer it as plain bytes, for generated clients."""
    if request.headers.get("accept") == OCTET_STREAM:
        picture.headers["Content-Type"] = OCTET_STREAM
    return picture


def _within(claims: ExitStack, ticket: Ticket, answer: Callable[[], Response]) -> Response | Refusal:
    """A refusal is returned bare, since its traceback would keep the photograph in memory."""
    with claims:
        try:
            ticket.lap("queue")
            return answer()
        except Refusal as refusal:
            refusal.__context__ = None
            return refusal.with_traceback(None)
        except MemoryError:
            return Overloaded("The server is out of memory. Try again shortly, or send a smaller picture.")
