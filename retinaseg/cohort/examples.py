"""Names the first few cases in a warning, and counts the rest."""

from collections.abc import Iterable

NAMED = 5


class Examples:
    def __init__(self, cases: Iterable[str] = ()) -> None:
        self._named: list[str] = []
        self._count = 0
        for case in cases:
            self.add(case)

    def add(self, case: str) -> None:
        self._named, self._count = [*self._named, case][:NAMED], self._count + 1

    def __len__(self) -> int:
        return self._count

    def __str__(self) -> str:
        return "; ".join(self._named) + f"; and {self._count - NAMED} more" * (self._count > NAMED)
