"""What the comparisons of one eye's visits show together: a change, a mix-up, or too little to judge."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from retinaseg.catalogue.row import Row


@dataclass(frozen=True)
class ComparedPair:
    earlier_visit: str
    earlier_path: str
    visit: str
    path: str
    cells: Row  # the comparison's cells of changes.csv


@dataclass(frozen=True)
class FollowedEye:
    """One eye of one subject, with each pair of its photographs that was compared."""

    subject: str
    side: str
    pairs: list[ComparedPair]

    @property
    def visits_by_path(self) -> dict[str, str]:
        """Each photograph's visit, the earliest first."""
        later = {pair.path: pair.visit for pair in self.pairs}
        first = {pair.earlier_path: pair.earlier_visit for pair in self.pairs if pair.earlier_path not in later}
        return first | later

    @property
    def changed(self) -> list[ComparedPair]:
        return [pair for pair in self.pairs if pair.cells["changed"]]

    @property
    def mismatched(self) -> list[ComparedPair]:
        return [pair for pair in self.pairs if pair.cells["same_eye"] is False]

    @property
    def unchecked(self) -> list[ComparedPair]:
        """The pairs that may or may not show the same eye."""
        return [pair for pair in self.pairs if pair.cells["same_eye"] is None]

    @property
    def not_judged(self) -> list[ComparedPair]:
        """The pairs in which some measure was not judged, other than for a mix-up."""
        return [pair for pair in self.pairs if pair.cells["not_judged"] and pair.cells["same_eye"] is not False]

    @cached_property
    def _rival_groups(self) -> list[set[str]]:
        """Photographs whose vessels match form a group. Returns the groups that mismatch another, the largest first."""
        groups = {path: {path} for pair in self.pairs for path in (pair.earlier_path, pair.path)}
        for pair in self.pairs:
            if pair.cells["same_eye"]:
                smaller, larger = sorted((groups[pair.earlier_path], groups[pair.path]), key=len)
                if smaller is not larger:
                    larger |= smaller
                    groups.update(dict.fromkeys(smaller, larger))
        rivals = {id(groups[path]): groups[path] for pair in self.mismatched for path in (pair.earlier_path, pair.path)}
        return sorted(rivals.values(), key=len, reverse=True)

    @property
    def mix_ups(self) -> int:
        """One wrong photograph mismatches both the visit before it and the visit after it, but is one mix-up."""
        return max(1, len(self._rival_groups) - 1) if self.mismatched else 0

    @property
    def suspects(self) -> set[str]:
        """The photographs that may show another eye. The largest group is the subject's, unless another is as large."""
        groups = self._rival_groups
        has_majority = len(groups) > 1 and len(groups[0]) > len(groups[1])
        return set().union(*(groups[1:] if has_majority else groups))


@dataclass
class ChangeCounts:
    compared: int = 0  # photographs that have an earlier visit, which are the lines of changes.csv
    not_judged: Counter[str] = field(default_factory=Counter)  # those photographs, by each reason
    eyes: int = 0
    changed_eyes: int = 0
    unchecked_eyes: int = 0  # those with a pair of photographs that may or may not show the same eye
    mix_ups: int = 0

    def add(self, eye: FollowedEye) -> None:
        reasons: dict[str, set[str]] = {}
        for pair in eye.pairs:
            reasons.setdefault(pair.path, set()).update(pair.cells["not_judged"].split())
        self.compared += len(reasons)
        for codes in reasons.values():
            self.not_judged.update(sorted(codes))
        self.eyes += 1
        self.changed_eyes += bool(eye.changed)
        self.unchecked_eyes += bool(eye.unchecked)
        self.mix_ups += eye.mix_ups
