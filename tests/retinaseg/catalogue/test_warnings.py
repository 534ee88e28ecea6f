import re
from pathlib import Path

from model_store.errors import ResultWarning
from retinaseg.catalogue.warnings import WARNINGS, warning, withholding

ROOT = Path(__file__).parents[3]


def test_every_warning_in_the_source_is_declared():
    files = [file for package in ("model_store", "retinaseg", "service") for file in (ROOT / package).rglob("*.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    raised = set(re.findall(r'(?:ResultWarning|(?<![.\w])warning)\(\s*"(\w+)"', source))
    assert len(raised) > 30
    assert raised <= WARNINGS.keys()


def test_a_warning_withholds_only_what_it_declares():
    poor = warning("poor_quality", advice="blur.")
    unreadable = warning("disc_unreadable", advice="shadow.")
    given = [poor, unreadable, warning("retinal_lesions"), ResultWarning("from_a_newer_server", "")]
    assert withholding(given, "vessels") == [poor]
    assert withholding(given, "disc") == [unreadable]
    assert withholding(given, "fovea") == []
