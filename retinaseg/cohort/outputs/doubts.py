"""The doubts about whose eye a photograph shows that only the whole table can raise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import is_known
from retinaseg.screening.marks import FINGERPRINTS

WARNINGS = {
    "duplicate_photograph": "Warning: one photograph is filed more than once: {} (duplicate_photograph).",
    "subject_unknown": "Warning: the manifest gives no subject for {} (subject_unknown).",
}


def _copies(journal: Journal) -> Iterator[list[str]]:
    """Each group of rows that show the same picture."""
    first_names: dict[str, str] = {}
    groups: dict[str, dict[str, None]] = defaultdict(dict)  # by the first row's name
    for name, row in journal.cells("locator", *FINGERPRINTS):
        if not row["locator"]:  # the file was not analysed
            continue
        fingerprints = [row[cell] for cell in FINGERPRINTS if row[cell]]
        first = next((first_names[known] for known in fingerprints if known in first_names), name)
        first_names.update(dict.fromkeys(fingerprints, first))
        if first != name:
            groups[first].update({first: None, name: None})
    return map(sorted, groups.values())


def _duplicates(journal: Journal) -> Iterator[list[str]]:
    """Copies within one subject's visit are left to `screening.marks`, which knows when they are harmless."""
    for names in _copies(journal):
        owners = {journal.place(name).owner for name in names}
        if len(owners) > 1 or not is_known(owners.pop()[0]):
            yield names


def find_doubts(journal: Journal, mixed_up: Iterable[str], cases: dict[str, Examples]) -> dict[str, list[str]]:
    """The codes of each doubtful row's warnings, by its name. `cases` gathers examples of each of the `WARNINGS`."""
    doubts = defaultdict(list)
    for names in _duplicates(journal):
        cases["duplicate_photograph"].add(" and ".join(map(repr, names[:3])))
        for name in names:
            doubts[name].append("duplicate_photograph")
    for name in mixed_up:
        doubts[name].append("different_eye")
    names_subjects = any(place.entry and is_known(place.entry.subject) for _, place, _ in journal.table())
    for name, place, is_missing in journal.table():
        if is_missing:
            continue
        if place.successor_of:
            doubts[name].append("file_reused")
        if place.above_blank_subject:
            doubts[name].append("other_eye_elsewhere")
        if names_subjects and place.has_line and not is_known(place.owner[0]):
            doubts[name].append("subject_unknown")
            cases["subject_unknown"].add(repr(name))
    return dict(doubts)
