"""A request's body: read in memory under the limits, never spooled to disk."""

import time
from collections.abc import Collection
from contextlib import ExitStack

from fastapi import Request
from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect

from model_store.errors import Refusal
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, InvalidParameter, MissingFile
from service.api.schemas import AnalyseQuery, VesselQuery
from service.api.stalls import HEADWAY_BYTES, Uploads
from service.errors import ClientGone
from service.workers.capacity import Budget

MAX_BODY_BYTES = MAX_FILE_BYTES + 16_384  # room for the multipart wrapping
MAX_PARTS = 32
HOW = "Send the photograph as the multipart field `file`, or as the whole body."


async def read_body(
    request: Request, budget: Budget, claims: ExitStack, seconds: float, uploads: Uploads
) -> list[bytes]:
    """The body's chunks. They are claimed as they arrive, since a declared size costs the sender nothing."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise FileTooLarge
    size, claimed = 0, 0
    chunks: list[bytes] = []
    try:
        async with uploads.timed(seconds) as upload:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > MAX_BODY_BYTES:
                    raise FileTooLarge
                if size > claimed:
                    upload.moved, more = time.monotonic(), max(size - claimed, HEADWAY_BYTES)
                    await uploads.claim(claims, budget, more, claimed)
                    claimed += more
                chunks.append(chunk)
    except ClientDisconnect:
        chunks.clear()
        raise ClientGone("The client has gone.") from None
    except Refusal:
        chunks.clear()  # the traceback would hold them after their claim has ended
        raise
    return chunks


def take_file(chunks: list[bytes], content_type: str) -> bytes:
    """Empties `chunks`, so that the upload is held once."""
    kind, parameters = parse_options_header(content_type)
    if kind.lower() == b"multipart/form-data" and parameters.get(b"boundary"):
        content = _form_file(chunks, parameters[b"boundary"])
    else:
        content = b"".join(chunks)
    chunks.clear()
    if not content:
        raise MissingFile(f"The request holds no file, or an empty one. {HOW}")
    if len(content) > MAX_FILE_BYTES:
        raise FileTooLarge
    return content


def take_files(fields: tuple[str, ...], chunks: list[bytes], content_type: str) -> dict[str, bytes]:
    kind, parameters = parse_options_header(content_type)
    how = f"Send each file as a multipart field: {', '.join(fields)}."
    if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise MissingFile(f"The request is no form. {how}")
    parts = _parts(chunks, parameters[b"boundary"], how, fields)
    names = [name for name, _ in parts]
    if wrong := [name for name in names if name not in fields or names.count(name) > 1]:
        raise InvalidParameter(f"The field {wrong[0][:40]!r} is unknown, or comes twice. {how}")
    return {name: content for name, content in parts if content}


def _form_file(chunks: list[bytes], boundary: bytes) -> bytes:
    files = [value for name, value in _parts(chunks, boundary, HOW) if name == "file"]
    if len(files) > 1:
        raise InvalidParameter("The form has several fields named `file`. Send one photograph a request.")
    return files[0] if files else b""


def _parts(chunks: list[bytes], boundary: bytes, how: str, fields: Collection[str] = ()) -> list[tuple[str, bytes]]:
    parts: list[tuple[str, bytes]] = []

    def keep(part: Field | File) -> None:
        if len(parts) == MAX_PARTS:
            raise InvalidParameter(f"The form has more than {MAX_PARTS} parts. {how}")
        value = part.value if isinstance(part, Field) else part.file_object.getvalue()  # type: ignore[union-attr]
        parts.append(((part.field_name or b"").decode("latin-1"), value or b""))

    try:
        config = {"MAX_MEMORY_FILE_SIZE": 2 * MAX_BODY_BYTES}
        parser = FormParser("multipart/form-data", keep, keep, boundary=boundary, config=config)
        while chunks:
            parser.write(chunks.pop(0))
        parser.finalize()
    except ValueError:
        raise MissingFile(f"The multipart body is malformed. {how}") from None
    query = {*VesselQuery.model_fields, *AnalyseQuery.model_fields} - set(fields)  # `artery_vein` can be either
    if misplaced := [name for name, _ in parts if name in query]:
        raise InvalidParameter(f"`{misplaced[0]}` belongs in the query string, not in the form.")
    return parts
