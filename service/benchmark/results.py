"""The benchmark's figures, as they are written to JSON."""

from pydantic import BaseModel


class Pass(BaseModel):
    eager_ms: float
    tuned_ms: float


class NetworkTimes(BaseModel):
    processor: str
    precision: str
    paper_size_ms: dict[str, float]
    shipped: dict[str, Pass]


class Load(BaseModel):
    """One photograph, posted by `clients` clients at once. Each waits for its reply, and then posts again.

    The figures are of the steady state. `stage_ms` is empty for a route whose reply has no times.
    """

    task: str
    photograph: str
    megapixels: float
    clients: int
    requests: int
    refused: int
    median_ms: float
    p95_ms: float
    p99_ms: float
    images_per_second: float
    stage_ms: dict[str, float]
    peak_mb: float
    slowest_health_ms: float


class CohortCost(BaseModel):
    """The cost of a run that is stopped halfway and resumed, with each half in a fresh process."""

    rows: int
    peak_mb: float
    process_ms_a_row: float


class CohortScale(BaseModel):
    small: CohortCost
    large: CohortCost


class ProcessorTime(BaseModel):
    """One request's processor time in each kind of process. Without pixel workers, the HTTP process does their work."""

    task: str
    photograph: str
    pixel_workers: int
    http_ms: float
    pixel_workers_ms: float
    networks_ms: float
    pillow_decode_ms: float  # of the large photograph, in the same seconds


class Results(BaseModel):
    device: str
    networks: NetworkTimes
    ready_seconds: float
    cuda_graphs: int  # that the server's worker captured
    loads: list[Load]
    processor_times: list[ProcessorTime]
    cohort_ms: float  # for each photograph of a real cohort
    soak_mb: list[float]  # after each tenth of the soak
    cohort: CohortScale | None = None
