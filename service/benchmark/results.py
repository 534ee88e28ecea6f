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
    """One photograph, posted by `clients` clients at once. Each waits for its reply, and then posts again."""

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

    @property
    def memory_growth(self) -> float:
        return self.large.peak_mb / self.small.peak_mb

    @property
    def time_growth(self) -> float:
        return self.large.process_ms_a_row / self.small.process_ms_a_row


class PixelCost(BaseModel):
    """The HTTP process's processor time for one request, when it does the pixel work itself."""

    route: str
    photograph: str
    processor_ms: float
    decodings: float  # in units of Pillow's time to decode the large photograph


class Scaling(BaseModel):
    """Completions a second, with networks that answer at once."""

    work: str
    pixel_workers: int | None  # None where no server is involved
    one_core: float
    two_cores: float


class PixelWork(BaseModel):
    costs: list[PixelCost]
    scalings: list[Scaling]

    def gain(self, scaling: Scaling) -> float:
        """Two cores' rate over the best that one core gave for the same work, with pixel workers or without."""
        return scaling.two_cores / max(other.one_core for other in self.scalings if other.work == scaling.work)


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
    pixel_work: PixelWork = PixelWork(costs=[], scalings=[])
    cohort_ms: float | None = None  # for each photograph of a real cohort
