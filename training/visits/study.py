"""Compares pairs of photographs of unchanged eyes: as they are, with the later one altered, and with other eyes."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from model_store.errors import Refusal
from model_store.imaging.photograph import Photograph
from retinaseg.files.inputs import Picture
from retinaseg.repeatability.pairing import Pair
from retinaseg.result.result import Result
from retinaseg.visits import ComparisonNumbers, Thresholds, Visit, compare_visits
from retinaseg.visits.registration import VesselMap, register
from retinaseg.visits.visit import View
from training.evaluation.degradations import DEGRADATIONS, degraded_copy
from training.visits import known_changes

UNCHANGED = "Unchanged"
DIFFERENT = "Another person's eye"
FELLOW = "The fellow eye, mirrored"
NARROWER = "Arteries 10% narrower"
LARGER = "Cup 0.1 larger"
PALER = "Only the cup's pallor 0.1 larger"


@dataclass
class Study:
    """`analyse` segments a photograph. Only pairs in which neither photograph is graded `reject` take part."""

    analyse: Callable[[Picture], Result]
    thresholds: Thresholds | None = None
    cases: dict[str, list[ComparisonNumbers]] = field(default_factory=lambda: defaultdict(list))
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # of the processor
    eyes: list[tuple[str, Visit, Visit]] = field(default_factory=list)  # each with its subject
    unmatched: list[str] = field(default_factory=list)  # the first file of each pair that was not aligned
    _maps: dict[tuple[Visit, bool], VesselMap] = field(default_factory=dict)

    def add_pair(self, pair: Pair, altered: bool) -> None:
        earlier, later = (self._visit(file) for file in pair.files)
        if earlier is None or later is None or "reject" in (earlier.grade, later.grade):
            return
        self.eyes.append((pair.subject, earlier, later))
        started = time.process_time()
        self._compare(UNCHANGED, earlier, later)
        self.seconds["comparison"].append(time.process_time() - started)
        if not self.cases[UNCHANGED][-1].same_eye:
            self.unmatched.append(pair.files[0].name)
        elif altered:
            for case, pixels in _altered_copies(later):
                self._compare(case, earlier, self._visit(pixels))

    def different_eyes(self, most: int) -> list[tuple[int, int]]:
        """Indices into `eyes`: every pair of fellow eyes, and a seeded choice of `most` other pairs."""
        pairs = list(permutations(range(len(self.eyes)), 2))
        fellows = [pair for pair in pairs if self.eyes[pair[0]][0] == self.eyes[pair[1]][0]]
        others = [pair for pair in pairs if pair not in fellows]
        return fellows + random.Random(0).sample(others, min(most, len(others)))

    def add_different_eyes(self, one: int, other: int) -> None:
        """A right and a left eye are made more alike by mirroring the later one. Only the alignment is run."""
        subject, earlier, _ = self.eyes[one]
        other_subject, _, later = self.eyes[other]
        is_mirrored = subject == other_subject or earlier.eye != later.eye
        same_eye = register(self._vessel_map(earlier, False), self._vessel_map(later, is_mirrored))[0]
        self.cases[FELLOW if subject == other_subject else DIFFERENT].append(ComparisonNumbers(same_eye=same_eye))

    def _vessel_map(self, visit: Visit, is_mirrored: bool) -> VesselMap:
        if (visit, is_mirrored) not in self._maps:
            self._maps[visit, is_mirrored] = VesselMap(View(known_changes.mirrored(visit) if is_mirrored else visit))
        return self._maps[visit, is_mirrored]

    def _visit(self, photograph: Picture) -> Visit | None:
        started = time.process_time()
        try:
            result = self.analyse(photograph)
        except Refusal:
            return None
        self.seconds["analysis"].append(time.process_time() - started)
        return Visit.of(result)

    def _compare(self, case: str, earlier: Visit, later: Visit | None) -> None:
        numbers = compare_visits(earlier, later, self.thresholds).numbers if later else ComparisonNumbers(same_eye=None)
        self.cases[case].append(numbers)


def _altered_copies(visit: Visit) -> Iterator[tuple[str, np.ndarray]]:
    for name in ("haze", "blur", "shadow"):
        yield name.capitalize(), degraded_copy(Photograph(visit.pixels), DEGRADATIONS[name]).pixels
    yield "Another camera", known_changes.from_another_camera(visit.pixels)
    if visit.disc is not None:
        yield "A narrow field around the disc", known_changes.around_the_disc(visit.pixels, visit.disc)
    if visit.artery is not None:
        yield NARROWER, known_changes.narrowed(visit.pixels, visit.artery)
    if visit.disc is not None and visit.cup is not None and visit.cup.any():
        yield LARGER, known_changes.with_larger_cup(visit.pixels, visit.disc, visit.cup)
        yield PALER, known_changes.with_larger_pallor(visit.pixels, visit.disc, visit.cup)
