"""The application, and the server around it."""

import gc
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from logging import getLogger

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import disable_created_metrics

from retinaseg import NOTICE, __version__
from retinaseg.errors import UsageError
from service import VIEWER
from service.api import planning
from service.api.problems import answer_with_problems
from service.api.request_log import RequestLog
from service.api.routes import routes
from service.api.stalls import watched_connections
from service.api.viewer import FRESH, FreshFiles
from service.catalogue import open_store
from service.logs import log_as_json
from service.metrics import Metrics
from service.settings import Settings
from service.tracing import Tracing
from service.workers.devices import worker_devices
from service.workers.pixel_pool import PixelPool
from service.workers.pool import Pool
from service.workers.process import prepare_for_pixel_work

OWN_HOST_ONLY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:"}
READABLE_HEADERS = ("X-Request-ID", "X-Model", "X-Provenance", "X-Warnings", "Retry-After", "Content-Disposition")


def create_app(settings: Settings) -> FastAPI:
    metrics = Metrics()
    tracing = Tracing()
    pool = Pool(settings, worker_devices(settings.device, settings.workers), open_store(settings), metrics)
    pixels = PixelPool(pool, metrics, planning.__name__)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with pool, pixels:
            if settings.store:
                pool.watch_store()
            yield
        tracing.close()

    app = FastAPIOffline(
        title="retinaseg",
        version=__version__,
        description=f"Vessels, optic disc and cup in fundus photographs. {NOTICE}",
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(routes(pool, pixels, metrics))
    app.mount("/viewer", FreshFiles(directory=VIEWER))
    app.add_middleware(RequestLog, metrics=metrics, tracing=tracing)
    if settings.cors_origins:  # outermost, so that a page can read an internal error too
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=("GET", "POST"),
            allow_headers=("*",),
            expose_headers=READABLE_HEADERS,
        )
    answer_with_problems(app)

    @app.get("/", include_in_schema=False)
    async def viewer() -> FileResponse:
        return FileResponse(VIEWER / "index.html", headers=OWN_HOST_ONLY | FRESH)

    return app


def serve(settings: Settings) -> None:
    """Until SIGTERM or Ctrl-C, after which the requests in flight are finished."""
    log_as_json()
    disable_created_metrics()
    prepare_for_pixel_work()
    app = create_app(settings)
    ipv6 = ":" in settings.host
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(f"Can't listen on {settings.host}:{settings.port}: {error}. Use another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{settings.host}]" if ipv6 else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    getLogger(__name__).info("Listening on %s. %s", url, NOTICE, extra={"fields": {"url": url}})
    grace = round(settings.request_timeout) + 5
    config = uvicorn.Config(
        app,
        http=watched_connections(min(settings.upload_timeout, settings.request_timeout)),
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=grace,
    )
    gc.freeze()  # a full collection would walk every imported module, and stall the health checks for 0.1 s
    uvicorn.Server(config).run([listener])
