"""Names the first few cases in a warning, and counts the rest."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

NAMED = 5


def counted(number: int, noun: str) -> str:
    """As in `1 photograph` and `2,000 photographs`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


class Examples:
    def __init__(self, cases: Iterable[str] = ()) -> None:
        self._named: list[str] = []
        self._count = 0
        for case in cases:
            self.add(case)

    def add(self, case: str) -> None:
        self._count += 1
        if self._count <= NAMED:
            self._named.append(case)

    def __len__(self) -> int:
        return self._count

    def __str__(self) -> str:
        named = "; ".join(self._named)
        return f"{named}; and {self._count - NAMED} more" if self._count > NAMED else named


class CohortWarning(NamedTuple):
    """A warning about the cohort as a whole. Its `template` has a `{}` for the examples, if it has any."""

    template: str
    examples: Examples | None = None

    def __str__(self) -> str:
        return self.template.format(self.examples) if self.examples else self.template

    def without_names(self) -> str:
        """For run.json, which may be shared. It counts the cases, where the command and the report name them."""
        return self.template.format(counted(len(self.examples), "case")) if self.examples else self.template


def warnings_of(templates: Mapping[str, str], cases: Mapping[str, Examples]) -> list[CohortWarning]:
    """Both mappings are keyed by the warnings' codes."""
    return [CohortWarning(templates[code], examples) for code, examples in cases.items() if examples]
