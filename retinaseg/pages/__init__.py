"""The HTML pages of a cohort's report, a calibration and a person's screening.

A page is a Jinja2 template that extends `base.html`. `plots` draws its figures, which are embedded in the page, so that
the page needs no network. Every value is escaped, so a user's text stays text.
"""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from retinaseg import NOTICE
from retinaseg.files.writing import drafted

_TEMPLATES = Environment(
    loader=PackageLoader("retinaseg", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(file: Path, template: str, /, **values: object) -> None:
    """`template` is a path within the package. The page is written in pieces, so a value may be a long generator."""
    with drafted(file) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        stream.writelines(_TEMPLATES.get_template(template).generate(values, notice=NOTICE))


def page_text(template: str, /, **values: object) -> str:
    """As `write_page`, for a page that is small enough to hold in memory."""
    return _TEMPLATES.get_template(template).render(values, notice=NOTICE)
