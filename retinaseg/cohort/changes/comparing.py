"""Compares the pairs of photographs that the journal has no comparison of. Each is stored as soon as it is done."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from retinaseg.catalogue.row import Row
from retinaseg.cohort.backend import Backend
from retinaseg.cohort.changes.pairs import WARNINGS as PAIRING_WARNINGS
from retinaseg.cohort.changes.pairs import pair_visits
from retinaseg.cohort.changes.stored import COMPARED_MASKS, Compared, StoredVisit, read_visit
from retinaseg.cohort.examples import CohortWarning, Examples, warnings_of
from retinaseg.cohort.folder.files import FolderWriter, comparison_name, has_files
from retinaseg.cohort.folder.journal import Journal
from retinaseg.cohort.folder.records import State, StoredComparison
from retinaseg.cohort.folder.stamps import digest
from retinaseg.cohort.jobs import failure
from retinaseg.cohort.tabulating.rows import Rows
from retinaseg.cohort.threads import run_in_threads
from retinaseg.errors import refusal

WARNINGS = PAIRING_WARNINGS | {
    "not_segmented": "Warning: photographs are aligned by their vessels, so no change is judged for {}. Run them with "
    "--task both.",
    "failed": "Warning: these could not be compared with an earlier visit: {}. The same command tries them again.",
}


@dataclass(frozen=True)
class ComparedPhotograph:
    """One photograph of a pair. It holds all that a thread needs from the journal."""

    state: State
    row: Row
    mask_hashes: dict[str, str | None]

    @property
    def weights(self) -> str | None:
        options = self.state.stamp.tasks.get("disc-cup") if self.state.stamp else None
        return options.weights if options else None


Pair = tuple[ComparedPhotograph, ComparedPhotograph]


@dataclass(frozen=True)
class Outcome:
    earlier: State
    later: State
    key: str
    result: Compared | Row  # a row holds the error


def _photograph(journal: Journal, name: str) -> ComparedPhotograph:
    row = journal.row(name)
    mask_hashes = {kind: journal.output_sha256(row.get(f"{kind}_mask") or "") for kind in COMPARED_MASKS}
    return ComparedPhotograph(journal.state(name), row, mask_hashes)


def _key(pair: Pair) -> str:
    """A hash of what a comparison depends on. While it is unchanged, the pair is not compared again."""
    stamps = [photograph.state.stamp for photograph in pair]
    options = [stamp.model_dump(exclude={"mtime_ns"}, exclude_defaults=True) if stamp else None for stamp in stamps]
    masks = [photograph.mask_hashes for photograph in pair]
    return digest(json.dumps([options, masks], sort_keys=True).encode())


def _pending(journal: Journal) -> Iterator[Pair]:
    """The pairs that have no stored comparison, or whose picture is gone."""
    for pairing in journal.pairings():
        later = _photograph(journal, pairing["path"])
        for name in dict.fromkeys((pairing["earlier_path"], pairing["first_path"])):
            pair = _photograph(journal, name), later
            stored = journal.comparison(name, pairing["path"])
            if not (stored and stored.key == _key(pair) and has_files(vars(stored), ["picture"], journal.out)):
                yield pair


def _load_visit(out: Path, photograph: ComparedPhotograph, partner: ComparedPhotograph) -> StoredVisit:
    """Loads one photograph of a pair, with its masks.

    A file that has changed since it was segmented is refused, because the comparison would then contradict the table.
    """
    state = photograph.state
    file = state.place.file
    if not (file and state.stamp and state.stamp.describes(file)):
        raise refusal("photograph_unavailable", f"{state.name} has changed or can't be read since it was segmented.")
    visit = read_visit(out, photograph.row, file)
    for kind, content in visit.masks.items():
        if photograph.mask_hashes[kind] not in (None, digest(content)):
            raise refusal("mask_edited", f"A mask of {state.name} was edited. Move it away to have it computed again.")
    # The reason `different_models` compares this field, so it also gets the locator and the weights' hash. An upgraded
    # row may have no such hash, so the hash is included only if both photographs have one.
    weights = photograph.weights if partner.weights else None
    model_identity = visit.disc_cup_model, photograph.row["locator"], weights
    return visit.model_copy(update={"disc_cup_model": str(model_identity)})


def _compare(backend: Backend, out: Path, pair: Pair) -> Outcome:
    earlier, later = pair
    result: Compared | Row
    try:
        if not all(photograph.row.get("vessel_mask") for photograph in pair):
            raise refusal("not_segmented", "A photograph has no vessel mask.")
        result = backend.compare(_load_visit(out, earlier, later), _load_visit(out, later, earlier))
    except Exception as error:
        result = failure(error)
    return Outcome(earlier.state, later.state, _key(pair), result)


def _store(journal: Journal, writer: FolderWriter, cases: dict[str, Examples], outcome: Outcome) -> None:
    """Replaces a pair's stored comparison and its picture. A failure is also added to `cases`, for the warnings."""
    earlier = outcome.earlier.name
    later = outcome.later.name
    result = outcome.result
    old = journal.comparison(earlier, later)
    if not isinstance(result, Compared) and old and old.key == outcome.key:
        return  # only its picture could not be drawn again, and its numbers still hold
    with journal.transaction():
        if old and old.picture:
            writer.remove_picture(old.picture)
        if not isinstance(result, Compared):
            stored = StoredComparison(error=result["error"])
            if stored.error == "not_segmented":
                cases["not_segmented"].add(repr(later))
            else:
                cases["failed"].add(f"{later!r} ({result['error_detail'].removesuffix('.')})")
        elif result.discs:
            picture = comparison_name(outcome.later.place.output_name or later, earlier + outcome.key)
            writer.write(picture, result.discs)
            stored = StoredComparison(outcome.key, result.numbers, picture)
        else:
            stored = StoredComparison(outcome.key, result.numbers)
        journal.put_comparison(earlier, later, stored)


def compare_all(backend: Backend, journal: Journal, writer: FolderWriter) -> list[CohortWarning]:
    """Covers the whole table, since a new photograph may be the partner of an earlier run's. Returns the warnings."""
    cases = defaultdict[str, Examples](Examples)
    subjects = Rows(journal).by_subject()
    journal.put_pairings(asdict(pairing) for rows in subjects for pairing in pair_visits(rows, cases))
    total = sum(1 for _ in _pending(journal))
    if total:
        work = partial(_compare, backend, journal.out)
        store = partial(_store, journal, writer, cases)
        run_in_threads("Comparing visits", _pending(journal), total, work, store, lambda: backend.parallel)
    return warnings_of(WARNINGS, cases)
