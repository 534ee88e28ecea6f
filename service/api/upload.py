"""A request's body: read in memory under the limits, never spooled to disk."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PureWindowsPath
from typing import NamedTuple

from fastapi import Request
from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect

from model_store.errors import Refusal
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, InvalidParameter, MissingFile, refusal
from service.api.schemas import AnalyseQuery, ScreenQuery, VesselQuery
from service.api.stalls import PROGRESS_BYTES, Uploads
from service.errors import ClientGone
from service.workers.capacity import Budget

MAX_BODY_BYTES = MAX_FILE_BYTES + 16_384  # room for the multipart wrapping
MAX_PARTS = 32
LONGEST_FILE_NAME = 255
QUERY_NAMES = {*VesselQuery.model_fields, *AnalyseQuery.model_fields, *ScreenQuery.model_fields}
HOW = "Send the photograph as the multipart field `file`, or as the whole body."


class Body(NamedTuple):
    """The functions that take its files empty `chunks`, so that the upload is held once."""

    chunks: list[bytes]
    content_type: str


class Part(NamedTuple):
    field: str
    content: bytes
    file_name: str | None = None


async def read_body(request: Request, budget: Budget, claims: ExitStack, seconds: float, uploads: Uploads) -> Body:
    """The chunks are claimed as they arrive, since a declared size costs the sender nothing."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise FileTooLarge
    size = 0
    claimed = 0
    chunks: list[bytes] = []
    try:
        async with uploads.timed(seconds) as upload:
            async for chunk in request.stream():
                size += len(chunk)
                if size > MAX_BODY_BYTES:
                    raise FileTooLarge
                if size > claimed:
                    upload.last_progress = time.monotonic()
                    more = max(size - claimed, PROGRESS_BYTES)
                    await uploads.claim(claims, budget, more, claimed)
                    claimed += more
                chunks.append(chunk)
    except ClientDisconnect:
        chunks.clear()
        raise ClientGone("The client has gone.") from None
    except Refusal:
        chunks.clear()  # the traceback would hold them after their claim has ended
        raise
    return Body(chunks, request.headers.get("content-type", ""))


@contextmanager
def limit_shared_by(photographs: str) -> Iterator[None]:
    """Rewords the refusal of a body that holds several photographs."""
    try:
        yield
    except FileTooLarge as error:
        remedy = "Compress them or scale them down, or use the library's Client, which sends each on its own."
        raise refusal(error.code, f"{photographs} are larger than 64 MiB together. {remedy}") from None


def take_file(body: Body) -> bytes:
    boundary = _form_boundary(body.content_type)
    if boundary:
        files = [part.content for part in _parts(body.chunks, boundary, HOW) if part.field == "file"]
    else:
        files = [b"".join(body.chunks)]
    body.chunks.clear()
    if len(files) > 1:
        raise InvalidParameter("The form has several fields named `file`. Send one photograph a request.")
    if not files or not files[0]:
        raise MissingFile(f"The request holds no file, or an empty one. {HOW}")
    if len(files[0]) > MAX_FILE_BYTES:
        raise FileTooLarge
    return files[0]


def take_files(fields: tuple[str, ...], body: Body) -> dict[str, bytes]:
    """A form in which each of these fields may come once."""
    how = f"Send each file as a multipart field: {', '.join(fields)}."
    boundary = _form_boundary(body.content_type)
    if not boundary:
        raise MissingFile(f"The request is no form. {how}")
    parts = _parts(body.chunks, boundary, how, fields)
    names = [part.field for part in parts]
    for name in names:
        if name not in fields or names.count(name) > 1:
            raise InvalidParameter(f"The field {name[:40]!r} is unknown, or comes twice. {how}")
    return {part.field: part.content for part in parts if part.content}


def take_named_files(body: Body) -> list[Part]:
    """A form in which the field `file` is repeated. Any other field is refused, since it may hold an eye."""
    how = "Send each photograph as a multipart field named `file`."
    boundary = _form_boundary(body.content_type)
    parts = _parts(body.chunks, boundary, how) if boundary else []
    for part in parts:
        if part.field != "file":
            raise InvalidParameter(f"The field {part.field[:40]!r} is unknown. {how}")
    files = [part for part in parts if part.content or part.file_name]  # a browser sends an unused input too
    if not files:
        raise MissingFile(f"The request holds no file. {how}")
    return files


def _form_boundary(content_type: str) -> bytes | None:
    kind, parameters = parse_options_header(content_type)
    return parameters.get(b"boundary") if kind.lower() == b"multipart/form-data" else None


def _parts(chunks: list[bytes], boundary: bytes, how: str, fields: Collection[str] = ()) -> list[Part]:
    """`how` tells the caller what to send. `fields` may be form fields even if a query parameter has their name."""
    parts: list[Part] = []

    def keep(part: Field | File) -> None:
        if len(parts) == MAX_PARTS:
            raise InvalidParameter(f"The form has more than {MAX_PARTS} parts. {how}")
        field = (part.field_name or b"").decode("latin-1")
        if isinstance(part, Field):
            parts.append(Part(field, part.value or b""))
            return
        path = (part.file_name or b"").decode("utf-8", "replace")
        name = PureWindowsPath(path).name[:LONGEST_FILE_NAME]  # which takes either kind of slash
        parts.append(Part(field, part.file_object.getvalue(), name or None))  # type: ignore[union-attr]

    try:
        config = {"MAX_MEMORY_FILE_SIZE": 2 * MAX_BODY_BYTES}
        parser = FormParser("multipart/form-data", keep, keep, boundary=boundary, config=config)
        while chunks:
            parser.write(chunks.pop(0))
        parser.finalize()
    except ValueError:
        raise MissingFile(f"The multipart body is malformed. {how}") from None
    for part in parts:
        if part.field in QUERY_NAMES and part.field not in fields:
            raise InvalidParameter(f"`{part.field}` belongs in the query string, not in the form.")
    return parts
