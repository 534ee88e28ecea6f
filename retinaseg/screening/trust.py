"""Whether a row's numbers can be trusted. The disc and the vessels are judged separately.

The whole photograph's grade plays no part for the disc. Eyes with glaucoma are graded worse than healthy eyes, so that
grade would drop the very cases that a study looks for.
"""

from retinaseg.catalogue.row import Row

# The cells that the functions below read.
CELLS = ("cdr_vertical", "cdr_withheld", "disc_cup_model", "vessel_density", "vessels_withheld", "error", "warnings")


def codes(row: Row) -> list[str]:
    """The row's errors and warnings, once each. A missing disc is an error of one task and a warning of the other."""
    return list(dict.fromkeys(f"{row.get('error') or ''} {row.get('warnings') or ''}".split()))


def _doubts(row: Row, column: str, earlier_codes: tuple[str, ...]) -> list[str]:
    """Releases before 0.4 withheld nothing, so their rows have only warnings to go by."""
    if row.get(column) is None:
        return [code for code in codes(row) if code in earlier_codes]
    return row[column].split()


def disc_doubts(row: Row) -> list[str]:
    """Why the ratios and the rim are withheld, or would be without --keep-doubtful."""
    return _doubts(row, "cdr_withheld", ("not_a_fundus",))


def vessel_doubts(row: Row) -> list[str]:
    return _doubts(row, "vessels_withheld", ("not_a_fundus", "poor_quality"))


def has_trusted_cdr(row: Row) -> bool:
    return row.get("cdr_vertical") is not None and not disc_doubts(row)


def has_trusted_vessels(row: Row) -> bool:
    return row.get("vessel_density") is not None and not vessel_doubts(row)


def why_no_cdr(row: Row) -> str:
    """The first reason's code, for a row without a trusted CDR."""
    errors = (row.get("error") or "").split()
    if row.get("disc_cup_model"):
        return next(iter(disc_doubts(row)), "no_cup")
    return "disc_not_found" if "disc_not_found" in errors else next(iter(errors), "task_not_run")


def why_no_vessels(row: Row) -> str:
    """The first reason's code, for a row without trusted vessel measures."""
    errors = [code for code in (row.get("error") or "").split() if code != "disc_not_found"]
    return next(iter([*vessel_doubts(row), *errors]), "task_not_run")
