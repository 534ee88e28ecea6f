"""A cohort on a running server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from model_store.errors import Refusal
from model_store.manifest import Precision, Task
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import Models
from retinaseg.client import Client
from retinaseg.cohort.backend import AnalysingBackend
from retinaseg.errors import UsageError
from retinaseg.result.result import Result
from service.settings import Settings


class Remote(AnalysingBackend):
    parallel = 4

    def __init__(self, client: Client, precision: Precision = "auto") -> None:
        self._client = client
        self._precision = precision

    def models(self) -> Models:
        with _ending_the_run():
            return self._client.models()

    def analyse(self, content: bytes, models: Mapping[Task, str | None], options: Options) -> Result:
        with _ending_the_run():
            result = self._client.send(content, models, options)
        used = result.provenance.precision if result.provenance else None
        if self._precision not in ("auto", used):
            raise UsageError(f"The server doesn't compute in {self._precision}. Start it with that --precision.")
        return result


@contextmanager
def _ending_the_run() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{error} The same command resumes the run.") from None
    except Refusal as error:
        if error.code == "unauthorized":
            raise UsageError("The server wants its key. Set RETINASEG_API_KEY to it.") from None
        raise


@contextmanager
def remote(settings: Settings, url: str) -> Iterator[Remote]:
    with Client(url, settings.api_key.get_secret_value() if settings.api_key else None) as client:
        yield Remote(client, settings.precision)
