"""The routes. None declares a body, so FastAPI checks the key and the query before a byte of the upload is read."""

import secrets
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import SecretStr

from retinaseg.catalogue.records import Models
from retinaseg.own_masks.measuring import MASKS
from retinaseg.result.measured import Measured
from retinaseg.screening.records import MAX_PHOTOGRAPHS, Screening
from retinaseg.visits.comparing import VISITS
from service.api import table
from service.api.admission import Admission
from service.api.formats import ANALYSE_FORMATS, MEDIA_TYPES, OCTET_STREAM, PICTURE_FORMATS, SEGMENT_FORMATS, Format
from service.api.planning import Planner
from service.api.problems import described
from service.api.schemas import (
    AnalyseQuery,
    AnalyseReply,
    CompareQuery,
    CompareReply,
    DiscCupReply,
    ExplainQuery,
    ExplanationQuery,
    ExplanationReply,
    Health,
    MeasureQuery,
    PictureQuery,
    RemeasureQuery,
    ScreenQuery,
    SegmentQuery,
    VesselQuery,
    VesselReply,
)
from service.api.upload import limit_shared_by
from service.api.viewer import limits_module
from service.catalogue import catalogue
from service.errors import Unauthorized, WorkerFailed
from service.metrics import Metrics
from service.workers.pixel_pool import PixelPool
from service.workers.pool import Pool

BINARY = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
PHOTOGRAPH = BINARY | {"description": "The photograph."}
UPLOAD = {
    "description": "JPEG, PNG, TIFF, BMP, WebP, PPM, GIF, JPEG 2000 or DICOM, "
    "of up to 64 MiB, 64 megapixels and 16,000 pixels a side.",
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": PHOTOGRAPH}, "required": ["file"]}},
        "application/octet-stream": {"schema": BINARY},
    },
}


def _files(formats: Sequence[Format]) -> dict[str, Any]:
    return {MEDIA_TYPES[form]: {"schema": BINARY} for form in formats if form != "json"}


SEGMENTING: dict[str, Any] = {
    "responses": {200: {"content": _files(SEGMENT_FORMATS)}} | described(),
    "openapi_extra": {"requestBody": UPLOAD},
    "tags": ["segment"],
}
ANALYSING: dict[str, Any] = SEGMENTING | {"responses": {200: {"content": _files(ANALYSE_FORMATS)}} | described()}
# A generated client reads one kind of reply a route, and takes a picture only as octet-stream.
# That type comes last, because /docs asks for the first one, and shows only a picture's own type as a picture.
PICTURES = _files(PICTURE_FORMATS) | {OCTET_STREAM: {"schema": BINARY}}
PICTURING: dict[str, Any] = SEGMENTING | {
    "responses": {200: {"content": PICTURES}} | described(),
    "response_class": Response,
}
MASK_FIELDS = {name: BINARY | {"description": f"The {name} mask, in any format that is read."} for name in MASKS}
MASK_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": MASK_FIELDS}}}
MEASURING: dict[str, Any] = SEGMENTING | {
    "responses": described(),
    "openapi_extra": {"requestBody": {"description": "Any of the masks.", "required": True, "content": MASK_FORM}},
}
OUTLINES = {name: BINARY | {"description": f"A grader's {name} mask."} for name in ("disc", "cup")}


def _outlines_form(*required: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {"file": PHOTOGRAPH} | OUTLINES, "required": list(required)}
    body = {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    return {"openapi_extra": {"requestBody": body}}


REMEASURING = MEASURING | _outlines_form("file", "disc")
PNG = {kind: {"schema": BINARY} for kind in ("image/png", OCTET_STREAM)}
EXPLAINING: dict[str, Any] = PICTURING | _outlines_form("file") | {"responses": {200: {"content": PNG}} | described()}
EXPLAINING_AS_TEXT = MEASURING | _outlines_form("file")
VISIT_FIELDS = {name: BINARY | {"description": f"The {name} photograph."} for name in VISITS}
VISIT_FORM = {"multipart/form-data": {"schema": {"type": "object", "properties": VISIT_FIELDS, "required": VISITS}}}
COMPARING: dict[str, Any] = MEASURING | {
    "openapi_extra": {"requestBody": {"description": "Up to 64 MiB together.", "required": True, "content": VISIT_FORM}}
}
PERSON_FILES = {"type": "array", "items": BINARY, "maxItems": MAX_PHOTOGRAPHS, "description": "The photographs."}
PERSON_FORM = {"schema": {"type": "object", "properties": {"file": PERSON_FILES}, "required": ["file"]}}
SCREENING: dict[str, Any] = SEGMENTING | {
    "responses": {200: {"content": {"text/html": {"schema": {"type": "string"}}}}} | described(),
    "openapi_extra": {
        "requestBody": {
            "description": "One person's photographs, of up to 64 MiB together.",
            "required": True,
            "content": {"multipart/form-data": PERSON_FORM},
        }
    },
}
TABULATING: dict[str, Any] = SEGMENTING | {
    "responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}} | described(401, 413, 422, 503, 504),
    "response_class": Response,
    "openapi_extra": {"requestBody": table.REQUEST_BODY},
}


def _key_check(key: SecretStr | None) -> list[Any]:
    if key is None:
        return []

    async def check(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if not given or not secrets.compare_digest(
            given.credentials.encode("latin-1"), key.get_secret_value().encode()
        ):
            raise Unauthorized("The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")

    return [Depends(check)]


def _typed_as_accepted(request: Request, picture: Response) -> Response:
    """The routes that always reply with a picture also offer it as plain bytes, for generated clients."""
    if request.headers.get("accept") == OCTET_STREAM:
        picture.headers["Content-Type"] = OCTET_STREAM
    return picture


def routes(pool: Pool, pixels: PixelPool, metrics: Metrics) -> APIRouter:
    router = APIRouter()
    plan = Planner(pool.store)
    admission = Admission(pool, pixels, metrics)
    locked = _key_check(pool.settings.api_key)

    @router.post("/segment/vessel", response_model=VesselReply, dependencies=locked, **SEGMENTING)
    async def segment_vessel(request: Request, options: Annotated[VesselQuery, Query()]) -> Response:
        """The vessel mask, at the photograph's size. `format=overlay` draws arteries yellow and veins blue."""
        return await admission.answer(request, plan.segment(request, "vessel", options))

    @router.post("/segment/disc-cup", response_model=DiscCupReply, dependencies=locked, **SEGMENTING)
    async def segment_disc_cup(request: Request, options: Annotated[SegmentQuery, Query()]) -> Response:
        """The optic disc and cup, their ratios and the rim. `format=png` is 0 background, 128 rim and 255 cup."""
        return await admission.answer(request, plan.segment(request, "disc-cup", options))

    @router.post("/segment/vessel/picture", dependencies=locked, **PICTURING)
    async def vessel_picture(request: Request, options: Annotated[PictureQuery, Query()]) -> Response:
        """`/segment/vessel` with a picture for its reply, for generated clients."""
        return _typed_as_accepted(request, await admission.answer(request, plan.segment(request, "vessel", options)))

    @router.post("/segment/disc-cup/picture", dependencies=locked, **PICTURING)
    async def disc_cup_picture(request: Request, options: Annotated[PictureQuery, Query()]) -> Response:
        """`/segment/disc-cup` with a picture for its reply, for generated clients."""
        return _typed_as_accepted(request, await admission.answer(request, plan.segment(request, "disc-cup", options)))

    @router.post("/analyse", response_model=AnalyseReply, dependencies=locked, **ANALYSING)
    async def analyse(request: Request, options: Annotated[AnalyseQuery, Query()]) -> Response:
        """Both tasks and every measurement, decoding and locating once."""
        return await admission.answer(request, plan.analyse(request, options))

    @router.post("/measure", response_model=Measured, dependencies=locked, **MEASURING)
    async def measure(request: Request, options: Annotated[MeasureQuery, Query()]) -> Response:
        """The measurements of your own masks, all of one size. `field` is the visible retina."""
        return await admission.answer(request, plan.measure(request, options))

    @router.post("/remeasure", response_model=Measured, dependencies=locked, **REMEASURING)
    async def remeasure(request: Request, options: Annotated[RemeasureQuery, Query()]) -> Response:
        """A photograph's measures with a grader's disc and cup in place of the model's. A black `disc` means none."""
        return await admission.answer(request, plan.remeasure(request, options))

    @router.post("/explain", dependencies=locked, **EXPLAINING)
    async def explain(request: Request, options: Annotated[ExplainQuery, Query()]) -> Response:
        """A PNG picture of how a measure was made, with a grader's disc and cup if they are sent."""
        return _typed_as_accepted(request, await admission.answer(request, plan.remeasure(request, options)))

    @router.post("/explanation", response_model=ExplanationReply, dependencies=locked, **EXPLAINING_AS_TEXT)
    async def explanation(request: Request, options: Annotated[ExplanationQuery, Query()]) -> Response:
        """`/explain` as JSON, with the caption and the legend as text beside the picture."""
        return await admission.answer(request, plan.remeasure(request, options))

    @router.post("/compare", response_model=CompareReply, dependencies=locked, **COMPARING)
    async def compare(request: Request, options: Annotated[CompareQuery, Query()]) -> Response:
        """Aligns two photographs of one eye, and says what has changed."""
        with limit_shared_by("The two photographs"):
            return await admission.answer(request, plan.compare(request, options))

    @router.post("/screen", response_model=Screening, dependencies=locked, **SCREENING)
    async def screen(request: Request, options: Annotated[ScreenQuery, Query()]) -> Response:
        """Marks one person, and each of their eyes, `refer`, `review`, `retake` or `pass`. Give one cut-off."""
        with limit_shared_by("The photographs"):
            return await admission.answer(request, plan.screen(request, options))

    @router.post("/table", dependencies=locked, **TABULATING)
    async def tabulate(request: Request) -> Response:
        """Replies of `/analyse` as the cohort command's results.csv, a row each. Nothing is kept."""
        return await admission.answer(request, plan.tabulate(request))

    @router.get("/viewer/limits.js", include_in_schema=False)
    async def viewer_limits() -> Response:
        return limits_module(pool.settings)

    @router.get("/models", dependencies=locked, responses=described(401), tags=["models"])
    async def models() -> Models:
        return catalogue(pool.store)

    @router.get("/health/live", tags=["operations"])
    async def live() -> Health:
        return Health(status="live", workers=pool.ready)

    @router.get("/health/ready", responses=described(503), tags=["operations"])
    async def ready() -> Health:
        if not pool.ready:
            raise WorkerFailed("No worker is ready yet. Try again shortly.")
        return Health(status="ready", workers=pool.ready)

    text = {"content": {"text/plain": {"schema": {"type": "string"}}}}

    @router.get("/metrics", response_class=Response, responses={200: text}, tags=["operations"])
    def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
