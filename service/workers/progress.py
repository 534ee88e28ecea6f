"""How long each stage of a request has taken, where its networks ran, and whether its client still waits."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from service.errors import ClientGone


@dataclass(eq=False)
class RequestProgress:
    started: float = field(default_factory=time.perf_counter)
    seconds: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("decode", "queue", "inference", "encode"), 0.0)
    )
    device: str = ""
    precision: str = ""
    abandoned: bool = False
    _lap_started: float = field(default_factory=time.perf_counter)
    by_task: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # the networks' seconds
    intervals: list[tuple[str, float, float]] = field(default_factory=list)  # each stage's turns, with start and end

    def lap(self, stage: str | None) -> None:
        """Adds the time since the last lap to a stage, or to none."""
        self._end_interval(stage, time.perf_counter())

    def inferred(self, task: str, seconds: float, device: str, precision: str) -> None:
        """Ends a wait for a worker. What was not these pictures' share of their batches counts as queueing."""
        now = time.perf_counter()
        seconds = min(seconds, now - self._lap_started)  # several workers may have shared a wide field's tiles
        self._end_interval("queue", now - seconds)
        self._end_interval("inference", now)
        self.by_task[task] += seconds
        self.device = device
        self.precision = precision

    def _end_interval(self, stage: str | None, end: float) -> None:
        start = self._lap_started
        self._lap_started = end
        if stage:
            self.seconds[stage] += end - start
            self.intervals.append((stage, start, end))

    def follow(self, copy: "RequestProgress") -> None:
        """Takes over the times that another process has recorded. Only the server knows whether the client has gone."""
        vars(self).update({name: value for name, value in vars(copy).items() if name != "abandoned"})

    def milliseconds(self) -> dict[str, float]:
        stages = self.seconds | {"total": time.perf_counter() - self.started}
        return {stage: round(1000 * seconds, 2) for stage, seconds in stages.items()}

    def check(self) -> None:
        """Ends the work of a request that nobody waits for."""
        if self.abandoned:
            raise ClientGone("The client has gone.")
