"""What a run changes in its result folder: each photograph's name and manifest line, and what it leaves alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.folder.journal import Absent, Place, Record
from retinaseg.cohort.folder.stamps import Manner, Order
from retinaseg.cohort.names import AnyRecords, Records, shelved_names, shelved_without_removed
from retinaseg.cohort.segmenting import Job
from retinaseg.cohort.shelves import Shelf, Spool, shelved
from retinaseg.files.entry import Entry
from retinaseg.files.matching import Finder, match
from retinaseg.files.photographs import Source


@dataclass(frozen=True)
class ShelvedPlan:
    run: Spool[tuple[Source, Place]]
    names: Shelf[None]  # the run's
    others: Shelf[Record]  # the folder's rows that are not of this run
    absent: Spool[Absent]


@dataclass(frozen=True)
class Plan:
    run: dict[Source, Place]
    others: Records
    absent: list[Absent]


def _some(names: Iterable[str]) -> str:
    """Empty for none."""
    if (first := next(rest := iter(names), None)) is None:
        return ""
    more = sum(1 for _ in rest)
    return repr(first) + f" and {more} more" * (more > 0)


def _describe(others: Shelf[Record], entries: Shelf[Entry], say: Callable[[str], object]) -> None:
    """A row outside the run takes its new line too, unless that would change its measurements."""
    stale: Spool[str] = Spool()
    for name in (name for name in entries if name in others):
        record, entry = others[name], entries[name]
        orders = record.stamp.orders.values() if record.stamp else ()
        if any((order.eye, order.pixel_size_um) != (entry.eye, entry.pixel_size_um) for order in orders):
            stale.append(name)
        else:
            others[name] = replace(record, place=replace(record.place, entry=entry, not_in_manifest=False))
    if stale:
        say(f"Warning: the manifest has another eye or pixel size for {_some(stale)}. Run them too, to apply it.")


def shelved_plan(
    paths: Sequence[Path],
    given: Sequence[Source],
    manifest: Path | None,
    lines: Sequence[Entry],
    records: AnyRecords,
    absent: Sequence[Absent],
    say: Callable[[str], object],
) -> ShelvedPlan:
    sources, found = shelved_names(given, records)
    names, located = shelved(source.name for source in sources), shelved_without_removed(found, sources, paths)
    others = Shelf((name, located[name]) for name in located if name not in names)
    staying = Spool(Source(r.place.file or Path(r.name), r.name) for r in others.values() if r.place.listed)
    everyone = Spool(chain(sources, staying)) if staying else sources
    entries, missing = match(lines, everyone, manifest, given) if manifest else (Shelf[Entry](), Spool[Entry]())

    if removed := _some(r.name for r in others.values() if not r.place.listed and records[r.name].place.listed):
        say(f"No longer among the photographs, and so left out of the table: {removed}.")
    if renamed := _some(new.name for new, old in zip(sources, given, strict=True) if new.name != old.name):
        say(f"Named to fit the rows that this folder has: {renamed}.")
    if missing:
        say(f"Warning: no photograph fits the manifest's {_some(entry.path for entry in missing)} (missing_file).")
    if manifest and (unnamed := _some(name for name in names if name not in entries)):
        say(f"Warning: the manifest has no line for {unnamed} (not_in_manifest).")
    earlier = (records[name] for name in names if name in records)
    if not manifest and (bare := _some(r.name for r in earlier if not (r.place.entry or Entry()).is_blank)):
        say(f"Warning: with no --manifest, the table loses what an earlier one said of {bare}.")
    _describe(others, entries, say)

    origin = str(manifest.absolute()) if manifest else None
    now_absent: Spool[Absent] = Spool()
    if staying and absent:
        finder, restated = Finder(sources, Path()), shelved(line.path for line in lines)
        now_absent.extend(
            line
            for line in absent
            if line.manifest != origin and line.entry.path not in restated and not finder.find(line.entry.path, 1)
        )
    now_absent.extend(Absent(str(origin), entry) for entry in missing)
    places = (
        (s, Place(s.file, entries.get(s.name, Entry()), bool(manifest) and s.name not in entries)) for s in sources
    )
    return ShelvedPlan(Spool(places), names, others, now_absent)


def jobs_of(
    run: Iterable[tuple[Source, Place]],
    records: AnyRecords,
    chosen: dict[Task, str],
    weights: dict[str, str],
    manner: Manner,
) -> Iterator[Job]:
    """A photograph keeps a task that it has and this run lacks, so that `--task` costs no row its other half."""
    for source, place in run:
        record, entry = records.get(source.name), place.entry or Entry()
        earlier = record.stamp.orders if record and record.stamp else {}
        asked = {task: order for task, order in earlier.items() if order.model in weights}
        asked |= {task: Order(**dict(manner), model=model) for task, model in chosen.items()}
        known = {"eye": entry.eye, "pixel_size_um": entry.pixel_size_um, "precision": manner.precision}
        if "vessel" in asked:  # or it would hand its style to a disc-cup order that has none
            asked["vessel"] = asked["vessel"].model_copy(update={"cup_style": None})
        orders = {
            task: order.model_copy(update=known | {"weights": weights.get(order.model)})
            for task, order in sorted(asked.items(), reverse=True)
        }
        yield Job(source, place, orders, record)


def make_plan(
    paths: Sequence[Path],
    given: Sequence[Source],
    manifest: Path | None,
    lines: Sequence[Entry],
    records: Records,
    absent: Sequence[Absent],
    say: Callable[[str], object],
) -> Plan:
    plan = shelved_plan(paths, given, manifest, lines, records, absent, say)
    return Plan(dict(plan.run), dict(plan.others), list(plan.absent))


def make_jobs(
    plan: Plan, records: Records, chosen: dict[Task, str], weights: dict[str, str], manner: Manner
) -> Iterator[Job]:
    yield from jobs_of(plan.run.items(), records, chosen, weights, manner)
