"""What Prometheus reads. No label takes a caller's text."""

from collections.abc import Mapping
from typing import NamedTuple, Self, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from model_store.manifest import Manifest, Task
from model_store.pipelines.kinds import Kind
from model_store.pipelines.quality import Grade
from model_store.store import Model
from retinaseg.catalogue.warnings import CODES
from retinaseg.result.result import Result
from service.workers.progress import RequestProgress

PAPER_SECONDS = {"m-net": 0.0691, "ag-net": 0.0158}  # Table 3 of the AG-Net paper, on a Titan X
SECONDS = (*(round(step * 10.0**power, 6) for power in range(-3, 1) for step in (1, 1.5, 2, 3, 5, 7)), 10, 20, 40, 90)

CDRS = tuple(k / 10 for k in range(1, 11))


class Tally(NamedTuple):
    """What the metrics count of one photograph's result. Unlike the result, it is cheap to send between processes."""

    tasks: tuple[Task, ...]
    vessel_density: float | None
    cdr: float | None
    grade: str | None
    disc_grade: str | None
    kind: str | None

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(
            tasks=tuple(result.numbers),
            vessel_density=result.vessel_density,
            cdr=result.cdr.vertical,
            grade=result.quality.grade if result.quality else None,
            disc_grade=result.disc_quality.grade if result.disc_quality else None,
            kind=result.picture.kind if result.picture else None,
        )


class Metrics:
    def __init__(self) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(f"retinaseg_{name}", meaning, labels, buckets=buckets, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"retinaseg_{name}", meaning, labels, registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"retinaseg_{name}", meaning, labels, registry=registry)

        self.inference = histogram(
            "inference_seconds",
            "Network time per image, the locator's included.",
            (0.0005, *SECONDS),
            *("task", "model", "version", "architecture", "device"),
        )
        self.request = histogram("request_seconds", "The whole request.", SECONDS, "task", "status")
        self.stage = histogram("stage_seconds", "A request's time by stage.", (0.0005, *SECONDS), "task", "stage")
        self.batch = histogram("batch_size", "Pictures a batch.", (1, 2, 4, 8, 16, 32), "device")
        self.cdr = histogram("cdr", "Vertical cup-to-disc ratios.", CDRS)
        self.model_cdr = histogram("model_cdr", "Vertical cup-to-disc ratios, by checkpoint.", CDRS, "model", "version")
        self.density = histogram("vessel_density", "Vessel densities.", tuple(k / 50 for k in range(1, 13)))
        self.reference = gauge(
            "reference_inference_seconds", "Network time per image on this device.", "architecture", "size", "device"
        )
        self.queue = gauge("queue_depth", "Pictures that wait for a worker.")
        self.in_flight = gauge("requests_in_flight", "Requests admitted and not yet finished.")
        self.ready = gauge("workers_ready", "Workers that are warm and alive.")
        self.gpu_memory = gauge("gpu_memory_bytes", "GPU memory that a worker has reserved.", "device", "worker")
        self.cuda_graphs = gauge("cuda_graphs", "CUDA graphs that a worker captured as it started.", "device", "worker")
        self.restarts = counter("worker_restarts", "Workers that died, hung or failed to start.", "device")
        self.refusals = counter("refusals", "Requests answered with an error.", "code")
        self.warnings = counter("warnings", "Replies with each warning.", "code")
        self.quality = counter("quality", "Photographs of each grade.", "grade")
        self.disc_quality = counter("disc_quality", "Discs of each grade.", "grade")
        self.kinds = counter("pictures", "Pictures of each kind.", "kind")
        for code in CODES:  # at 0, so that `rate` sees the first of each
            self.warnings.labels(code)
        for grade in get_args(Grade):
            self.quality.labels(grade)
            self.disc_quality.labels(grade)
        for kind in get_args(Kind):
            self.kinds.labels(kind)
        paper = gauge("paper_inference_seconds", "The AG-Net paper's time per image, on a Titan X.", "architecture")
        for architecture, seconds in PAPER_SECONDS.items():
            paper.labels(architecture).set(seconds)

    def inference_of(self, manifest: Manifest, device: str) -> Histogram:
        architecture = manifest.network.architecture
        return self.inference.labels(manifest.task, manifest.name, manifest.version, architecture, device)

    def cdr_of(self, manifest: Manifest) -> Histogram:
        return self.model_cdr.labels(manifest.name, manifest.version)

    def record_times(self, tally: Tally, models: Mapping[Task, Model], progress: RequestProgress) -> None:
        """With one task, all the networks' time is that task's. With both, each has its own and the locator's."""
        if len(models) == 1:
            [model] = models.values()
            route: str = model.manifest.task
            self.inference_of(model.manifest, progress.device).observe(progress.seconds["inference"])
        else:
            route = "analyse"
            for task in tally.tasks:
                seconds = progress.by_task[task] + progress.by_task["locator"]
                self.inference_of(models[task].manifest, progress.device).observe(seconds)
        for stage, seconds in progress.seconds.items():
            self.stage.labels(route, stage).observe(seconds)

    def record_result(self, tally: Tally, models: Mapping[Task, Model]) -> None:
        if tally.vessel_density is not None:
            self.density.observe(tally.vessel_density)
        if tally.cdr is not None:
            self.cdr.observe(tally.cdr)
            self.cdr_of(models["disc-cup"].manifest).observe(tally.cdr)
        if tally.grade:
            self.quality.labels(tally.grade).inc()
        if tally.disc_grade:
            self.disc_quality.labels(tally.disc_grade).inc()
        if tally.kind:
            self.kinds.labels(tally.kind).inc()
