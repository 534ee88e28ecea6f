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
    """One photograph, posted by so many clients that each waits for its reply and posts again."""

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
    """Of a run that is stopped halfway and resumed, each half in a fresh process."""

    rows: int
    peak_mb: float
    process_ms_a_row: float


class CohortScale(BaseModel):
    small: CohortCost
    large: CohortCost

    @property
    def memory_growth(self) -> float:
        return self.large.peak_mb / self.small.peak_mb

    @property
    def time_growth(self) -> float:
        return self.large.process_ms_a_row / self.small.process_ms_a_row


class Target(BaseModel):
    name: str
    measured: float
    limit: float
    at_least: bool = False
    met: bool


class Results(BaseModel):
    device: str
    networks: NetworkTimes
    ready_seconds: float
    pillow_decode_ms: float
    loads: list[Load]
    soak_mb: list[float]  # after each tenth of the soak
    targets: list[Target] = []
    cohort: CohortScale | None = None
