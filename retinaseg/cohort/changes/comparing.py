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
from retinaseg.cohort.examples import Examples
from retinaseg.cohort.folder.files import FolderWriter, comparison_name, has_files
from retinaseg.cohort.folder.journal import Journal, State, StoredComparison
from retinaseg.cohort.folder.stamps import digest
from retinaseg.cohort.jobs import failure
from retinaseg.cohort.outputs.rows import Rows
from retinaseg.cohort.threads import run_in_threads
from retinaseg.errors import refusal

WARNINGS = PAIRING_WARNINGS | {
    "not_segmented": "Warning: photographs are aligned by their vessels, so no change is judged for {}. Run them with "
    "--task both.",
    "failed": "Warning: these could not be compared with an earlier visit: {}. The same command tries them again.",
}


@dataclass(frozen=True)
class Side:
    """One photograph of a pair. It holds all that a thread needs from the journal."""

    state: State
    row: Row
    mask_hashes: dict[str, str | None]

    @property
    def weights(self) -> str | None:
        options = self.state.stamp and self.state.stamp.tasks.get("disc-cup")
        return options.weights if options else None


@dataclass(frozen=True)
class Outcome:
    earlier: State
    later: State
    key: str
    result: Compared | Row  # a row holds the error


def _side(journal: Journal, name: str) -> Side:
    state, row = journal.state(name), journal.row(name)
    assert state
    return Side(state, row, {kind: journal.output_sha256(row.get(f"{kind}_mask") or "") for kind in COMPARED_MASKS})


def _key(*sides: Side) -> str:
    """What a comparison depends on. While this is unchanged, the pair is not compared again."""
    stamps = [
        side.state.stamp and side.state.stamp.model_dump(exclude={"mtime_ns"}, exclude_defaults=True) for side in sides
    ]
    return digest(json.dumps([stamps, [side.mask_hashes for side in sides]], sort_keys=True).encode())


def _pending(journal: Journal) -> Iterator[tuple[Side, Side]]:
    for pairing in journal.pairings():
        for name in dict.fromkeys((pairing["earlier_path"], pairing["first_path"])):
            sides, stored = (
                (_side(journal, name), _side(journal, pairing["path"])),
                journal.comparison(name, pairing["path"]),
            )
            if not (stored and stored.key == _key(*sides) and has_files(vars(stored), ["picture"], journal.out)):
                yield sides


def _load_visit(out: Path, side: Side, other: Side) -> StoredVisit:
    """Loads one photograph of a pair, with its masks.

    A file that has changed since it was segmented is refused, because the comparison would then contradict the table.
    """
    state, file = side.state, side.state.place.file
    if not (file and state.stamp and state.stamp.describes(file)):
        raise refusal("photograph_unavailable", f"{state.name} has changed or can't be read since it was segmented.")
    visit = read_visit(out, side.row, file)
    if any(side.mask_hashes[kind] not in (None, digest(content)) for kind, content in visit.masks.items()):
        raise refusal("mask_edited", f"A mask of {state.name} was edited. Move it away to have it computed again.")
    # The warning `different_models` compares this field, so it also gets the locator and the weights' hash. Format 1
    # stored no hash, so the hash is included only if both photographs have one.
    model_identity = visit.disc_cup_model, side.row["locator"], other.weights and side.weights
    return visit.model_copy(update={"disc_cup_model": str(model_identity)})


def _compare(backend: Backend, out: Path, pair: tuple[Side, Side]) -> Outcome:
    earlier, later = pair
    try:
        if not all(side.row.get("vessel_mask") for side in pair):
            raise refusal("not_segmented", "A photograph has no vessel mask.")
        visits = _load_visit(out, earlier, later), _load_visit(out, later, earlier)
        result: Compared | Row = backend.compare(*visits)
    except Exception as error:
        result = failure(error)
    return Outcome(earlier.state, later.state, _key(earlier, later), result)


def _store(journal: Journal, writer: FolderWriter, cases: dict[str, Examples], outcome: Outcome) -> None:
    earlier, later, result = outcome.earlier.name, outcome.later.name, outcome.result
    with journal.transaction():
        if isinstance(result, Compared):
            picture = comparison_name(earlier, outcome.later.place.output_name or later) if result.discs else None
            if picture and result.discs:
                writer.write(picture, result.discs)
            stored = StoredComparison(outcome.key, result.numbers, picture)
        else:
            stored = StoredComparison(error=result["error"])
            if stored.error == "not_segmented":
                cases["not_segmented"].add(repr(later))
            else:
                cases["failed"].add(f"{later!r} ({result['error_detail'].removesuffix('.')})")
        journal.put_comparison(earlier, later, stored)


def compare_all(backend: Backend, journal: Journal, writer: FolderWriter) -> list[str]:
    """Covers the whole table, since a new photograph may be the partner of an earlier run's. Returns the warnings."""
    cases = defaultdict[str, Examples](Examples)
    journal.put_pairings(asdict(one) for rows in Rows(journal).by_subject() for one in pair_visits(rows, cases))
    if total := sum(1 for _ in _pending(journal)):
        work, store = partial(_compare, backend, journal.out), partial(_store, journal, writer, cases)
        run_in_threads("Comparing visits", _pending(journal), total, work, store, lambda: backend.parallel)
    return [WARNINGS[code].format(examples) for code, examples in cases.items()]
