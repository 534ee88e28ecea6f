"""Tells a revision of an earlier manifest from the manifest of another batch of photographs.

Cameras reuse file names, and clinics reuse the manifest's, so names can't tell the two apart. The subjects can: a
revision repeats most of what the earlier manifest said, and another day's manifest does not. Only a revision may
correct a row's subject, or withdraw a row by leaving its line out.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import Batch, is_known
from retinaseg.cohort.identity.deleted import is_gone
from retinaseg.files.entry import Entry, tidy


def line_key(entry: Entry) -> tuple[str, str, str]:
    """Two lines with the same key say that the same path is the same subject's, at the same visit."""
    return entry.path, tidy(entry.subject), tidy(entry.visit)


def changes_owner(old: Entry | None, new: Entry) -> bool:
    """Whether the new line gives a row another subject or visit. Filling in an unknown one is no change."""
    if not old:
        return False
    pairs = ((old.subject, new.subject), (old.visit, new.visit))
    return any(is_known(before) and tidy(before) != tidy(after) for before, after in pairs)


@dataclass
class _Evidence:
    """How a manifest treats the subjects of one earlier batch."""

    confirmed: set[str] = field(default_factory=set)
    contradicted: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    lacks_a_photograph: bool = False  # it has no line for a photograph that is still in its place


@dataclass(frozen=True)
class Revisions:
    corrected: set[Batch]  # the batches whose subjects and visits the manifest may correct
    replaced: set[Batch]  # those of them for which a line that it lacks counts as removed


def find_revisions(
    journal: Journal, batch: Batch, lines: Sequence[Entry], claims: Mapping[str, Entry], paths: Collection[str]
) -> Revisions:
    """`claims` has the line that names each row, and `paths` are all of the lines' paths."""
    brings_photographs = any(state.in_run and not state.has_row for state in journal.states())
    evidence: dict[Batch, _Evidence] = defaultdict(_Evidence)
    for state in journal.states():
        old = state.place.entry
        if not (old and state.place.batch):
            continue
        found = evidence[state.place.batch]
        subject = old.subject if is_known(old.subject) else old.path
        new = claims.get(state.name)
        if not new:
            if old.path not in paths:
                found.left_out.add(subject)
            found.lacks_a_photograph |= not is_gone(state.place)
        elif changes_owner(old, new):
            found.contradicted.add(subject)
        elif state.in_run or not brings_photographs or state.place.batch == batch or not is_gone(state.place):
            # A returning patient's new photograph may chance to have the name of their overwritten one.
            found.confirmed.add(subject)
    keys = {line_key(line) for line in lines}
    for absent in journal.absent():
        if line_key(absent.entry) in keys:
            evidence[absent.batch].confirmed.add(absent.entry.subject or absent.entry.path)

    revisions = Revisions(set(), set())
    for earlier, found in evidence.items():
        if not found.confirmed or len(found.confirmed) < len(found.contradicted):
            continue
        revisions.corrected.add(earlier)
        withdrawn = found.left_out - found.confirmed - found.contradicted
        is_whole = earlier.manifest == batch.manifest or not found.lacks_a_photograph
        if is_whole and (len(withdrawn) <= len(found.confirmed) or not brings_photographs):
            revisions.replaced.add(earlier)
    return revisions
