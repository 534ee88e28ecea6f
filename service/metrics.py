"""What Prometheus reads. No label takes a caller's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from model_store.manifest import Manifest
from service.ticket import Ticket

PAPER_SECONDS = {"m-net": 0.0691, "ag-net": 0.0158}  # Table 3 of the AG-Net paper, on a Titan X
SECONDS = (*(round(step * 10.0**power, 6) for power in range(-3, 1) for step in (1, 1.5, 2, 3, 5, 7)), 10, 20, 40, 90)

disable_created_metrics()


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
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
            *("task", "model", "architecture", "device"),
        )
        self.request = histogram("request_seconds", "The whole request.", SECONDS, "task", "status")
        self.stage = histogram("stage_seconds", "A request's time by stage.", (0.0005, *SECONDS), "task", "stage")
        self.batch = histogram("batch_size", "Pictures a batch.", (1, 2, 4, 8, 16, 32), "device")
        self.cdr = histogram("cdr", "Vertical cup-to-disc ratios.", tuple(k / 10 for k in range(1, 11)))
        self.density = histogram("vessel_density", "Vessel densities.", tuple(k / 50 for k in range(1, 13)))
        self.reference = gauge(
            "reference_inference_seconds", "Network time per image on this device.", "architecture", "size", "device"
        )
        self.queue = gauge("queue_depth", "Pictures that wait for a worker.")
        self.in_flight = gauge("requests_in_flight", "Requests admitted and not yet finished.")
        self.ready = gauge("workers_ready", "Workers that are warm and alive.")
        self.gpu_memory = gauge("gpu_memory_bytes", "GPU memory that a worker has reserved.", "device", "worker")
        self.restarts = counter("worker_restarts", "Workers that died, hung or failed to start.", "device")
        self.refusals = counter("refusals", "Requests answered with an error.", "code")
        paper = gauge("paper_inference_seconds", "The AG-Net paper's time per image, on a Titan X.", "architecture")
        for architecture, seconds in PAPER_SECONDS.items():
            paper.labels(architecture).set(seconds)

    def inference_of(self, manifest: Manifest, device: str) -> Histogram:
        return self.inference.labels(manifest.task, manifest.name, manifest.network.architecture, device)

    def served(self, manifest: Manifest, ticket: Ticket) -> None:
        self.inference_of(manifest, ticket.device).observe(ticket.seconds["inference"])
        for stage, seconds in ticket.seconds.items():
            self.stage.labels(manifest.task, stage).observe(seconds)
