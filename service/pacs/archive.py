"""The DICOMweb calls that filing needs: search (QIDO-RS), retrieve (WADO-RS) and store (STOW-RS).

No error quotes the archive's reply, because that may hold a patient's tags.
"""

import json
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from pydicom.tag import Tag
from python_multipart.multipart import parse_options_header

from retinaseg.client import http_client
from retinaseg.errors import MAX_FILE_BYTES, FileTooLarge, UsageError

PAGE = 200
PAUSES = (1, 2, 4, 8)  # seconds between tries, unless the archive asks for longer
LONGEST_PAUSE = 60
WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
MAX_REPLY_BYTES = MAX_FILE_BYTES + 16_384  # room for the multipart wrapping
DUPLICATE_INSTANCE = 0x0111  # the FailureReason of an archive that has the object already
DICOM_JSON = "application/dicom+json"
DICOM_PARTS = 'multipart/related; type="application/dicom"'

Tags = Mapping[str, Any]  # a data set in DICOM's JSON model


class ArchiveError(UsageError):
    """The archive can't be reached, refuses a request, or gives a reply that can't be used."""


class Credentials(BaseSettings):
    """They have no flags, because other users can read a command line."""

    model_config = SettingsConfigDict(env_prefix="RETINASEG_PACS_", env_ignore_empty=True)

    user: str | None = None
    password: SecretStr = SecretStr("")
    token: SecretStr | None = None


@dataclass(frozen=True)
class Instance:
    study: str
    series: str
    uid: str
    modality: str

    @property
    def path(self) -> str:
        return f"studies/{_escaped(self.study)}/series/{_escaped(self.series)}/instances/{_escaped(self.uid)}"

    def __str__(self) -> str:
        return _escaped(self.uid)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    def json(self, expected: type) -> Any:
        """An empty body stands for an empty list or object."""
        try:
            parsed = json.loads(self.body) if self.body else expected()
        except ValueError:
            parsed = None
        items = parsed if isinstance(parsed, list) else []
        if not isinstance(parsed, expected) or not all(isinstance(item, dict) for item in items):
            raise ArchiveError("The archive's reply is not DICOM JSON. Check its DICOMweb address.")
        return parsed


def _escaped(uid: str) -> str:
    return quote(uid, safe="")


def values(tags: Tags, keyword: str) -> list[Any]:
    return tags.get(Tag(keyword).json_key, {}).get("Value") or []


def text(tags: Tags, keyword: str) -> str:
    """The tag's first value, or an empty string."""
    found = values(tags, keyword)
    return str(found[0] or "") if found else ""


class Archive:
    """`timeout` is the seconds that one request may take."""

    def __init__(self, url: str, credentials: Credentials, timeout: float = 60) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise UsageError("Give the archive's DICOMweb address in full, such as http://127.0.0.1:8042/dicom-web.")
        if address.userinfo:
            raise UsageError("Put the credentials in RETINASEG_PACS_USER and RETINASEG_PACS_PASSWORD, not in the URL.")
        self._timeout = timeout
        self._http = http_client(url, timeout)
        if credentials.token:
            token = credentials.token.get_secret_value().strip()
            if not (token.isascii() and token.isprintable()):
                raise UsageError("RETINASEG_PACS_TOKEN holds a character that a token can't have.")
            self._http.headers["Authorization"] = f"Bearer {token}"
        elif credentials.user:
            self._http.auth = httpx.BasicAuth(credentials.user, credentials.password.get_secret_value())

    def check(self) -> None:
        """Raises unless the archive answers a search."""
        self._get_json("studies", {"limit": 1})

    def studies(self, filters: Mapping[str, str]) -> dict[str, str]:
        """Each matching study's UID, with its number of instances if the archive gives that."""
        count = "NumberOfStudyRelatedInstances"
        found = self._search("studies", {**filters, "includefield": count}, "StudyInstanceUID")
        return {text(tags, "StudyInstanceUID"): text(tags, count) for tags in found}

    def instances(self, study: str) -> list[Instance]:
        path = f"studies/{_escaped(study)}/instances"
        found = self._search(path, {"includefield": "Modality"}, "SeriesInstanceUID", "SOPInstanceUID")
        return [
            Instance(study, text(tags, "SeriesInstanceUID"), text(tags, "SOPInstanceUID"), text(tags, "Modality"))
            for tags in found
        ]

    def metadata(self, instance: Instance) -> Tags:
        found = self._get_json(f"{instance.path}/metadata", {})
        return found[0] if found else {}

    def retrieve(self, instance: Instance) -> bytes:
        """The file as it is stored, since an archive that transcodes it may change its pixels."""
        reply = _accepted(self._request("GET", instance.path, {"Accept": f"{DICOM_PARTS}; transfer-syntax=*"}))
        kind, parameters = parse_options_header(reply.headers.get("content-type"))
        if kind.lower() == b"application/dicom":
            return reply.body
        boundary = parameters.get(b"boundary")
        parts = (b"\r\n" + reply.body).split(b"\r\n--" + boundary, 2) if boundary else []
        if len(parts) < 3:
            raise ArchiveError("The archive's reply holds no whole file.")
        _, _, content = parts[1].partition(b"\r\n\r\n")
        return content

    def store(self, study: str, content: bytes) -> None:
        """An object that the archive has already counts as stored."""
        boundary = uuid.uuid4().hex
        head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
        body = head + content + f"\r\n--{boundary}--\r\n".encode()
        headers = {"Accept": DICOM_JSON, "Content-Type": f"{DICOM_PARTS}; boundary={boundary}"}
        reply = self._request("POST", f"studies/{_escaped(study)}", headers, content=body)
        has_details = reply.status in (200, 202, 409) and "json" in reply.headers.get("content-type", "")
        failures = values(reply.json(dict), "FailedSOPSequence") if has_details else []
        if not failures:
            _accepted(reply)
        for failure in failures:
            reason = text(failure, "FailureReason")
            if reason != str(DUPLICATE_INSTANCE):
                code = f" (failure reason 0x{int(reason):04X})" if reason.isdecimal() else ""
                raise ArchiveError(f"The archive refused to store a result{code}.")

    def _search(self, path: str, query: Mapping[str, str], *identifiers: str) -> list[Tags]:
        """Asks for pages until one adds nothing, because an archive may give shorter pages than it is asked for."""
        found: dict[tuple[str, ...], Tags] = {}
        offset = 0
        while True:
            page = self._get_json(path, {**query, "limit": PAGE, "offset": offset})
            known = len(found)
            for tags in page:
                found[tuple(text(tags, keyword) for keyword in identifiers)] = tags
            if len(found) == known:
                break
            offset += len(page)
        if len(page) == PAGE:
            raise ArchiveError("The archive repeats its first page of matches. Narrow the search with --since.")
        return [tags for uids, tags in found.items() if all(uids)]

    def _get_json(self, path: str, query: Mapping[str, str | int]) -> list[Tags]:
        return _accepted(self._request("GET", path, {"Accept": DICOM_JSON}, params=query)).json(list)

    def _request(self, method: str, path: str, headers: Mapping[str, str], **more: Any) -> Reply:
        """Tries again while the archive is down or busy. That is safe for a store too, since UIDs don't change."""
        for pause in PAUSES:
            try:
                reply = self._request_once(method, path, headers, **more)
            except ArchiveError:
                time.sleep(pause)
                continue
            if reply.status not in WORTH_RETRYING:
                return reply
            asked = reply.headers.get("retry-after", "")
            time.sleep(min(int(asked), LONGEST_PAUSE) if asked.isdecimal() else pause)
        return self._request_once(method, path, headers, **more)

    def _request_once(self, method: str, path: str, headers: Mapping[str, str], **more: Any) -> Reply:
        too_slow = f"The archive took more than {self._timeout:g} s to answer. Allow it more with --timeout."
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        try:
            with self._http.stream(method, path, headers=headers, **more) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        is_file = headers["Accept"] != DICOM_JSON
                        raise FileTooLarge() if is_file else ArchiveError("The archive's reply is over 64 MiB.")
                    if time.monotonic() > deadline:
                        raise ArchiveError(too_slow)
        except httpx.TimeoutException:
            raise ArchiveError(too_slow) from None
        except httpx.ConnectError as error:
            raise ArchiveError(f"The archive at {self._http.base_url} can't be reached: {error}.") from None
        except httpx.RequestError as error:
            raise ArchiveError(f"The connection to the archive broke ({type(error).__name__}).") from None
        return Reply(response.status_code, response.headers, bytes(body))


def _accepted(reply: Reply) -> Reply:
    if 200 <= reply.status < 300:
        return reply
    remedy = ""
    if reply.status in (401, 403):
        remedy = " Check RETINASEG_PACS_USER and RETINASEG_PACS_PASSWORD, or RETINASEG_PACS_TOKEN."
    elif reply.status == 404 or reply.status < 400:
        remedy = " Check its DICOMweb address. Redirects are not followed."
    raise ArchiveError(f"The archive answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}.{remedy}")
