"""The numbers that a picture quotes."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Numbers:
    """A result's fields, nested as in a JSON reply. Pictures quote these, so they never show a withheld number."""

    fields: dict[str, Any]

    def at(self, path: str) -> Any:
        """The value at a dotted path such as `rim.inferior.px`, or None if any step is missing."""
        value: Any = self.fields
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value
