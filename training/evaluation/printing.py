"""An evaluation's tables in the terminal."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from rich.console import Console
from rich.table import Table

from training.evaluation.drift import Copy, DriftReport, Spread
from training.evaluation.paired import FEWEST, Comparison, on_set
from training.evaluation.report import MasksReport, Report

HEADLINES = ("vessel_density", "crae_px", "crve_px", "branch_points", "cdr_vertical")
FAR_OFF = 0.1  # as a share of a density, and as a difference in the CDR


def _show(*parts: Table | str) -> None:
    Console(markup=False, highlight=False).print(*parts, sep="\n")


def print_scores(report: Report | MasksReport) -> None:
    for name, result in report.sets.items():
        title = f"{report.name}{on_set(name)}, {report.split}, {result.size}"
        if result.cup_style:
            title += f", cup style {result.cup_style}"
        if report.small_cups:
            title += ", small cups"
        table = Table("measure", "value", "95% interval", "photographs", title=title)
        for measure, estimate in result.summary.items():
            interval = "" if estimate.low is None else f"{estimate.low:.4f} to {estimate.high:.4f}"
            table.add_row(measure, f"{estimate.value:.4f}", interval, str(estimate.count))
        _show(table)


def print_comparison(comparison: Comparison) -> None:
    for name, differences in comparison.sets.items():
        title = f"{comparison.checkpoint} minus {comparison.against}{on_set(name)}"
        table = Table("measure", "difference", "95% interval", "verdict", title=title)
        for found in differences:
            change = found.change
            interval = f"{change.low:+.4f} to {change.high:+.4f}" if change.count >= FEWEST else ""
            table.add_row(found.measure, f"{change.value:+.4f}", interval, found.verdict)
        _show(table)
    _show(*comparison.verdicts())


def _lost(copies: list[Copy]) -> Counter[str]:
    """How many copies lost each measure. The spreads can't tell, since a measure that all copies lost has none."""
    return Counter(name for copy in copies for name, to in copy.changes.items() if to is None)


def _drift_cell(spread: Spread | None, lost: int) -> str:
    moves = [f"{spread.bias:+.1%}", f"{spread.largest:.1%}"] if spread else []
    if lost:
        moves.append(f"{lost} lost")
    return ", ".join(moves)


def _misleading(copies: list[Copy]) -> Iterator[str]:
    """How often a number is far off although the grades vouch for it."""
    good = [c.changes["vessel_density"] for c in copies if c.grade == "good" and "vessel_density" in c.changes]
    if good:
        within = sum(change is not None and abs(change) <= FAR_OFF for change in good)
        yield f"Copies graded good whose vessel density is within {FAR_OFF:.0%}: {within} of {len(good)}."
    moves = [copy.cdr_move for copy in copies if copy.cdr_move is not None]
    if moves:
        far = sum(move > FAR_OFF for move in moves)
        yield f"Copies whose CDR is given and is more than {FAR_OFF} off: {far} of {len(copies)}."


def print_drift(report: DriftReport) -> None:
    lost = _lost(report.copies)
    masks = list(dict.fromkeys(mask for copy in report.copies for mask in copy.dice))
    names = [name for name in HEADLINES if name in report.columns or name in lost]
    title = f"{report.checkpoint}, {report.split}: degraded copies against the clear photographs"
    caption = "The signed median change, the largest, and the copies that lost the value. Withheld ones are left out."
    table = Table("degradation", "withheld", *(f"{mask} Dice" for mask in masks), *names, title=title, caption=caption)
    for kind, spreads in report.degradations.items():
        copies = [copy for copy in report.copies if copy.degradation == kind]
        dices = ([copy.dice[mask] for copy in copies if mask in copy.dice] for mask in masks)
        table.add_row(
            kind,
            f"{sum(bool(copy.withheld) for copy in copies)} of {len(copies)}",
            *(f"{np.mean(values):.3f}" if values else "" for values in dices),
            *(_drift_cell(spreads.get(name), _lost(copies)[name]) for name in names),
        )
    _show(table, *_misleading(report.copies))
    if lost:
        _show(f"Values lost, of all measures: {lost.total()}, most often {lost.most_common(1)[0][0]}.")
    if report.unreadable:
        _show(f"Unreadable files skipped: {len(report.unreadable)}, the first being {report.unreadable[0]}.")
    if empty := report.emptiness.values():
        patch = max(each.painted_patch for each in empty)
        rim = max(each.rim for each in empty)
        _show(f"Marked as vessel, at most: {patch:.2%} of a painted patch, and {rim:.2%} of the field's rim.")
