"""A request's body: read in memory under the limits, never spooled to disk."""

import asyncio
from contextlib import ExitStack

from fastapi import Request
from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect

from service.capacity import Budget
from service.errors import ClientGone, FileTooLarge, InvalidParameter, MissingFile, Timeout
from service.schemas import VesselOptions
from service.settings import MAX_FILE_BYTES, MIB

MAX_BODY_BYTES = MAX_FILE_BYTES + 16_384  # room for the multipart wrapping
MAX_PARTS = 32
HOW = "Send the photograph as the multipart field `file`, or as the whole body."


async def read_body(request: Request, budget: Budget, claims: ExitStack, seconds: float) -> list[bytes]:
    """The body's chunks. Its size is claimed ahead where it is declared, else as it arrives."""
    chunks, size, claimed = [], 0, 0

    def claim(needed: int) -> None:
        nonlocal claimed
        if needed > MAX_BODY_BYTES:
            raise FileTooLarge
        if needed > claimed:
            more = max(needed - claimed, MIB if claimed else 0)
            claims.enter_context(budget.claim(more, claimed))
            claimed += more

    claim(int(request.headers.get("content-length", 0)))
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                claim(size := size + len(chunk))
                chunks.append(chunk)
    except TimeoutError:
        raise Timeout(f"The upload took more than {seconds:g} s. Send a smaller file, or use a faster line.") from None
    except ClientDisconnect:
        raise ClientGone("The client has gone.") from None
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


def _form_file(chunks: list[bytes], boundary: bytes) -> bytes:
    parts: list[tuple[str, bytes]] = []

    def keep(part: Field | File) -> None:
        if len(parts) == MAX_PARTS:
            raise InvalidParameter(f"The form has more than {MAX_PARTS} parts. {HOW}")
        value = part.value if isinstance(part, Field) else part.file_object.getvalue()  # type: ignore[union-attr]
        parts.append(((part.field_name or b"").decode("latin-1"), value or b""))

    try:
        config = {"MAX_MEMORY_FILE_SIZE": 2 * MAX_BODY_BYTES}
        parser = FormParser("multipart/form-data", keep, keep, boundary=boundary, config=config)
        while chunks:
            parser.write(chunks.pop(0))
        parser.finalize()
    except ValueError:
        raise MissingFile(f"The multipart body is malformed. {HOW}") from None
    if misplaced := [name for name, _ in parts if name in VesselOptions.model_fields]:
        raise InvalidParameter(f"`{misplaced[0]}` belongs in the query string, not in the form.")
    files = [value for name, value in parts if name == "file"]
    if len(files) > 1:
        raise InvalidParameter("The form has several fields named `file`. Send one photograph a request.")
    return files[0] if files else b""
