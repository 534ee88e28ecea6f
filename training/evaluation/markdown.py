"""Markdown for figures that are written by a command, never typed in."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from training.errors import TrainingError
from training.evaluation.report import Estimate


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def with_interval(estimate: Estimate | None, digits: int = 4, signed: bool = False) -> str:
    """A table's cell. One photograph has no interval."""
    if estimate is None:
        return ""
    style = f"+.{digits}f" if signed else f".{digits}f"
    if estimate.low is None:
        return f"{estimate.value:{style}}"
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def replace_block(page: Path, name: str, text: str) -> None:
    """Rewrites what stands between `<!-- name -->` and `<!-- /name -->`."""
    block = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    content, count = block.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text(encoding="utf-8"))
    if count != 1:
        raise TrainingError(f"{page} needs one block from <!-- {name} --> to <!-- /{name} -->")
    page.write_text(content, encoding="utf-8")
