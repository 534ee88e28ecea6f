"""Erases a photograph from a result folder: its row, its line of the manifest, its comparisons and its pictures.

The journal forgets it in the run's first transaction, which also notes its files in the trash. The files are deleted
after that transaction has been committed, so a run that is refused deletes nothing, and a killed run forgets no file.
"""

from collections.abc import Callable

from retinaseg.cohort.folder.files import FILES, FolderWriter, file_name
from retinaseg.cohort.folder.journal import Journal


def erase_results(journal: Journal, name: str) -> None:
    """The photograph keeps its place in the cohort, and is segmented again."""
    row = journal.row(name)
    cells = row.get("old_files", row)
    files = {cells.get(column) for column in FILES}
    if not row.get("overlay"):  # a killed run may have written pictures that no row names
        output_name = journal.place(name).output_name or name
        unnamed = (file_name(output_name, column) for column in FILES)
        files.update(file for file in unnamed if "old_files" in row or not journal.output_sha256(file))
    its_comparisons = "FROM comparisons WHERE earlier = ? OR later = ?"
    pictures = journal.execute(f"SELECT json_extract(comparison, '$.picture') {its_comparisons}", name, name)
    files.update(picture for (picture,) in pictures)
    for file in filter(None, files):
        journal.execute("INSERT OR IGNORE INTO trash VALUES (?)", file)
    journal.execute(f"DELETE {its_comparisons}", name, name)
    journal.execute("DELETE FROM rows WHERE name = ?", name)


def erase_photograph(journal: Journal, name: str) -> None:
    erase_results(journal, name)
    journal.execute("DELETE FROM places WHERE name = ?", name)


def empty_trash(journal: Journal, writer: FolderWriter, say: Callable[[str], object]) -> None:
    with journal.transaction():
        for (name,) in journal.execute("SELECT name FROM trash").fetchall():
            if not writer.remove_picture(name):
                say(f"Warning: {journal.out / name} belongs to an erased result. It was edited, so delete it yourself.")
        journal.execute("DELETE FROM trash")
