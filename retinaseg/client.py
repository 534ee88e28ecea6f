"""The same results from a server, without loading PyTorch."""

import base64
import ipaddress
import socket
import time
from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

import httpx
import numpy as np

from model_store.errors import Refusal
from model_store.imaging import encoding
from model_store.imaging.stretch import NO_STRETCH, Transform
from model_store.manifest import Task
from model_store.pipelines.disc_cup import disc_not_found
from retinaseg.catalogue.options import Keywords, Options, SegmentKeywords, SegmentOptions, chosen_tasks
from retinaseg.catalogue.records import DiscCupNumbers, Models, Overview, VesselNumbers
from retinaseg.errors import UsageError, refusal
from retinaseg.files.inputs import Picture, decoded, file_or_array
from retinaseg.measures.retina import Retina
from retinaseg.result.packed import PREFERENCE, PackedRetina, mask_of
from retinaseg.result.result import DiscCupResult, Result, VesselResult
from retinaseg.screening.person import screen_person
from retinaseg.screening.records import Screening, ScreenKeywords, ScreenOptions
from retinaseg.visits.comparing import Comparable, compare_photographs
from retinaseg.visits.comparison import Comparison
from retinaseg.visits.thresholds import ThresholdsOrPath

PAUSES = (0.5, 1, 2, 4, 8, 15)  # seconds between tries, while a server is busy or away
KEYS: dict[Task, str] = {"vessel": "vessel", "disc-cup": "disc_cup"}
Json = dict[str, Any]


def is_loopback(host: str) -> bool:
    """By its address, however that is spelt. 0.0.0.0 counts: a server prints it, and it leads to this machine."""
    if f".{host.lower().rstrip('.')}".endswith(".localhost"):
        return True
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    plain = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    return all(address.is_loopback or address.is_unspecified for address in plain)


def http_client(url: str, timeout: float) -> httpx.Client:
    """An HTTP client that never asks a proxy for this machine."""
    # No connection is kept, because forked processes would share it and read one another's replies.
    limits = httpx.Limits(max_keepalive_connections=0)
    # A transport of its own turns the proxy variables off, and unlike `trust_env` keeps SSL_CERT_FILE.
    transport = httpx.HTTPTransport(limits=limits) if is_loopback(httpx.URL(url).host) else None
    return httpx.Client(base_url=url, timeout=timeout, transport=transport, limits=limits)


class Client:
    """`url` is the server's address, or an `httpx.Client` of your own with that as its base. Threads may share one.

    A busy server is tried again for half a minute. So is one that has answered before and then can't be reached.
    """

    def __init__(
        self,
        url: str | httpx.Client = "http://127.0.0.1:8000",
        api_key: str | None = None,
        vessel_model: str | None = None,
        disc_cup_model: str | None = None,
        timeout: float = 300,
    ) -> None:
        try:
            self._http = http_client(url if "://" in url else f"http://{url}", timeout) if isinstance(url, str) else url
        except httpx.InvalidURL as error:
            raise UsageError(f"{url!r} is no address: {error}") from None
        self._headers = {b"Authorization": b"Bearer " + api_key.encode()} if api_key else {}
        self._headers[b"Prefer"] = PREFERENCE.encode()  # for a result's segments and explanations
        self._models: dict[Task, str | None] = {"vessel": vessel_model, "disc-cup": disc_cup_model}
        self._has_answered = False
        self._arguments = url, api_key, vessel_model, disc_cup_model, timeout

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def analyse(
        self,
        photograph: Picture,
        *,
        task: Task | None = None,
        **options: Unpack[Keywords],
    ) -> Result:
        """As `Analyser.analyse`. Raises `UsageError` where the server can't be reached."""
        checked = Options.checked(**options)
        given = file_or_array(photograph)
        content = given if isinstance(given, bytes) else encoding.png(decoded(given).pixels)
        return self.send(content, {name: self._models[name] for name in chosen_tasks(task)}, checked)

    def compare(
        self,
        earlier: Comparable,
        later: Comparable,
        *,
        thresholds: ThresholdsOrPath = None,
        **options: Unpack[SegmentKeywords],
    ) -> Comparison:
        """As `Analyser.compare`. The server analyses each photograph, and this process compares the results."""
        return compare_photographs(earlier, later, self.analyse, thresholds, SegmentOptions.checked(**options))

    def screen(self, photographs: Picture | Iterable[Picture], **options: Unpack[ScreenKeywords]) -> Screening:
        """As `Analyser.screen`. Each photograph is sent on its own, so they may exceed 64 MiB together."""
        return screen_person(photographs, self.analyse, ScreenOptions.checked(**options))

    def models(self) -> Models:
        try:
            return Models.model_validate(self._request("models"))
        except (ValueError, Refusal) as error:
            if getattr(error, "code", None) == "unauthorized":
                raise
            raise UsageError(f"{self._http.base_url} is no retinaseg server: it lists no /models.") from None

    def send(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        """Sends a file's bytes. `models` holds the tasks to run, each with its model or None for the default."""
        pixels = decoded(content).pixels
        query = options.model_dump(include=set(Options.model_fields), exclude_defaults=True)
        try:
            if len(models) > 1:
                query |= {f"{KEYS[task]}_model": model for task, model in models.items() if model}
                reply = self._request("analyse", content, query)
                return result_of(pixels, {task: reply[key] for task, key in KEYS.items()}, reply)
            [(task, model)] = models.items()
            if model:
                query["model"] = model
            if task == "vessel":
                query |= {"measure": True, "artery_vein": True}
                if ruler := self._models["disc-cup"]:
                    query["disc_cup_model"] = ruler
            reply = self._request(f"segment/{task}", content, query)
            return result_of(pixels, {task: reply}, reply)
        except (ValueError, KeyError, TypeError, OSError):
            raise refusal("bad_reply", "The server's reply can't be read.") from None

    def _request(self, route: str, content: bytes | None = None, query: Json | None = None) -> Json:
        """Posts `content`, or gets the route without it. Returns the reply's JSON, or raises the server's refusal."""
        address = self._http.base_url
        method = "GET" if content is None else "POST"
        pauses = PAUSES if content else ()  # only an analysis is tried again
        for pause in (*pauses, None):
            try:
                response = self._http.request(method, route, content=content, params=query, headers=self._headers)
                self._has_answered = True
                if response.status_code not in (502, 503, 504) or pause is None:
                    break
            except (httpx.ReadTimeout, httpx.WriteTimeout):
                raise UsageError(f"{address} doesn't answer.") from None
            except httpx.TransportError as error:
                if pause is None or not self._has_answered:
                    raise UsageError(f"{address} can't be reached: {error}.") from None
            time.sleep(pause)
        try:
            body = response.json()
            if response.is_success:
                return body
            raise refusal(body["code"], body["detail"])
        except (ValueError, KeyError, TypeError):
            code = "unauthorized" if response.status_code == 401 else "bad_reply"
            raise refusal(code, f"The server's reply ({response.status_code}) can't be read.") from None


def _mask(reply: Json | None, key: str) -> np.ndarray | None:
    text = reply.get(key) if reply else None
    return mask_of(base64.b64decode(text)) if text else None


def result_of(pixels: np.ndarray, replies: Mapping[Task, Json | None], whole_reply: Json) -> Result:
    """The result that a server's reply describes. In `replies`, None stands for a disc that wasn't found."""
    overview = Overview.model_validate(whole_reply)
    vessel = replies.get("vessel")
    disc_cup = replies.get("disc-cup")
    shape = pixels.shape[0], pixels.shape[1]
    stretch = overview.picture.stretch if overview.picture else None
    retina = Retina(
        shape=shape,
        pixels=pixels,
        transform=Transform(stretch, shape) if stretch else NO_STRETCH,
        vessel=_mask(vessel, "mask"),
        artery=_mask(vessel, "artery_mask"),
        disc=_mask(disc_cup, "disc_mask"),
        cup=_mask(disc_cup, "cup_mask"),
        fovea=(overview.fovea.x, overview.fovea.y) if overview.fovea else None,
        eye=disc_cup["eye"] if disc_cup else None,
        pixel_size_um=overview.pixel_size_um,
        axial_length_mm=overview.axial_length_mm,
        warnings=tuple(overview.warnings),
    )
    if packed := whole_reply.get("packed_retina"):
        retina = PackedRetina.model_validate(packed).added_to(retina)
    kind = overview.picture.kind if overview.picture else None
    return Result(
        retina,
        overview,
        VesselResult(VesselNumbers.model_validate(vessel)) if vessel else None,
        DiscCupResult(DiscCupNumbers.model_validate(disc_cup)) if disc_cup else None,
        errors={task: disc_not_found(kind) for task, reply in replies.items() if reply is None},
    )
