"""Upgrades the result folders of earlier releases: format 1 (0.1), format 2 (0.2 and 0.3) and format 3 (0.4)."""

from collections.abc import Callable

from retinaseg.cohort.folder.journal import FORMAT_VERSION, Journal
from retinaseg.cohort.folder.upgrades.format1 import upgrade_format_1
from retinaseg.cohort.folder.upgrades.format2 import upgrade_format_2
from retinaseg.cohort.folder.upgrades.format3 import upgrade_format_3

NEW_FOLDER = 0


def upgrade(journal: Journal, say: Callable[[str], object]) -> None:
    if journal.format == FORMAT_VERSION:
        return
    with journal.transaction():
        if journal.format != NEW_FOLDER:
            for table in ("run", "visits"):  # each run filled these anew
                journal.execute(f"DROP TABLE IF EXISTS {table}")
            journal.create_tables()
            if journal.format < 3:
                upgrade_format_1(journal, say)
                upgrade_format_2(journal, say)
            upgrade_format_3(journal)
        journal.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    if journal.format != NEW_FOLDER:
        journal.execute("VACUUM")  # earlier releases left what they deleted in the file's free pages
