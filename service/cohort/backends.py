"""Where a cohort is segmented: on this machine's workers, or by a server. Both give the server's replies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import httpx
import numpy as np
from pydantic import ValidationError

from model_store.decoding import open_file
from model_store.errors import Refusal
from model_store.manifest import Task
from model_store.pipelines.locate import locate
from model_store.store import Store
from service.catalogue import catalogue
from service.cohort.answers import Answers, Backend, refusal
from service.cohort.loopback import http_client
from service.cohort.models import pinned
from service.errors import UsageError, WorkerFailed
from service.findings import find
from service.metrics import Metrics
from service.schemas import DiscCupReply, Models, Options, Problem, VesselReply
from service.segmenter import Segmenter
from service.settings import Settings
from service.ticket import Ticket
from service.workers.devices import worker_devices
from service.workers.pool import Pool, cores

__all__ = ["PAUSES", "Answers", "Backend", "Local", "Remote", "backend", "pinned", "refusal"]

PAUSES = (0.5, 1, 2, 4, 8, 15)  # seconds between tries, while a server is busy or away


class Local:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._segmenter = pool, Segmenter(pool)
        self.parallel = min(cores() + len(pool.supervisors), 7)  # eight of the largest would fill the pixel budget

    def models(self) -> Models:
        return catalogue(self._pool.store)

    def segment(self, content: bytes, asked: dict[Task, Options]) -> tuple[Answers, np.ndarray]:
        ticket, answers = Ticket(), Answers()
        with self._segmenter.opened(content, ticket) as (photograph, run):
            scene = cache(lambda locator: locate(photograph, locator, run))
            for task, options in asked.items():
                try:
                    model = self._pool.store.model(task, options.model)
                    answers[task] = find(scene(model.locator), model, options, run).reply(ticket)
                except WorkerFailed:
                    if self._pool.hopeless:
                        raise UsageError("No worker can start. The messages above say why.") from None
                    raise
                except Refusal as error:
                    answers[task] = refusal(error.code, str(error))
        return answers, photograph.pixels


class Remote:
    parallel = 4

    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def _request(self, method: str, route: str, content: bytes | None = None, **query: str) -> httpx.Response:
        for pause in (*PAUSES, None) if content else (None,):
            try:
                response = self._client.request(method, route, content=content, params=query)
                if response.status_code not in (502, 503, 504) or pause is None:
                    break
            except (httpx.ReadTimeout, httpx.WriteTimeout):
                raise UsageError(f"{self._client.base_url} doesn't answer. The same command resumes the run.") from None
            except httpx.TransportError as error:
                if pause is None:
                    message = f"{self._client.base_url} can't be reached: {error}. The same command resumes the run."
                    raise UsageError(message) from None
            time.sleep(pause)
        if response.status_code == 401:
            raise UsageError("The server wants its key. Set RETINASEG_API_KEY to it.")
        return response

    def models(self) -> Models:
        try:
            return Models.model_validate_json(self._request("GET", "models").content)
        except ValidationError:
            raise UsageError(f"{self._client.base_url} is no retinaseg server: it lists no /models.") from None

    def segment(self, content: bytes, asked: dict[Task, Options]) -> tuple[Answers, np.ndarray]:
        pixels, answers = open_file(content).decode().pixels, Answers()
        for task, options in asked.items():
            response = self._request("POST", f"segment/{task}", content, **options.model_dump(exclude_defaults=True))
            try:
                if response.is_success:
                    kind = VesselReply if task == "vessel" else DiscCupReply
                    answers[task] = kind.model_validate_json(response.content)
                else:
                    problem = Problem.model_validate_json(response.content)
                    answers[task] = refusal(problem.code, problem.detail)
            except ValidationError:
                answers[task] = refusal("bad_reply", f"The server's reply ({response.status_code}) can't be read.")
        return answers, pixels


@contextmanager
def backend(settings: Settings, url: str | None) -> Iterator[Backend]:
    if url is None:
        devices = worker_devices(settings.device, settings.workers)
        with Pool(settings, devices, Store(settings.store), Metrics()) as pool:
            yield Local(pool)
        return
    key = {"Authorization": b"Bearer " + settings.api_key.get_secret_value().encode()} if settings.api_key else {}
    try:
        client = http_client(url if "://" in url else f"http://{url}", timeout=300)
    except httpx.InvalidURL as error:
        raise UsageError(f"--url is no address: {error}") from None
    with client:
        client.headers.update(list(key.items()))  # type: ignore[arg-type]
        yield Remote(client)
