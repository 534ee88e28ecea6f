"""What a run changes in its result folder: each photograph's name and manifest line, and what it leaves alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from model_store.manifest import Task
from retinaseg.cohort.entry import Entry
from retinaseg.cohort.files import Source
from retinaseg.cohort.journal import Absent, Place, Record
from retinaseg.cohort.matching import Finder, match
from retinaseg.cohort.names import Records, name_sources, unlist_removed
from retinaseg.cohort.segmenting import Job
from retinaseg.cohort.stamps import Manner, Order


@dataclass(frozen=True)
class Plan:
    run: dict[Source, Place]
    others: Records  # the folder's rows that are not of this run
    absent: list[Absent]


def _some(names: Sequence[str]) -> str:
    return repr(names[0]) + f" and {len(names) - 1} more" * (len(names) > 1)


def _described(others: Records, entries: dict[str, Entry], say: Callable[[str], object]) -> Records:
    """A row outside the run takes its new line too, unless that would change its measurements."""
    described, stale = dict(others), []
    for name in sorted(others.keys() & entries.keys()):
        record, entry = others[name], entries[name]
        orders = record.stamp.orders.values() if record.stamp else ()
        if any((order.eye, order.pixel_size_um) != (entry.eye, entry.pixel_size_um) for order in orders):
            stale.append(name)
        else:
            described[name] = replace(record, place=replace(record.place, entry=entry, not_in_manifest=False))
    if stale:
        say(f"Warning: the manifest has another eye or pixel size for {_some(stale)}. Run them too, to apply it.")
    return described


def make_plan(
    paths: Sequence[Path],
    given: Sequence[Source],
    manifest: Path | None,
    lines: Sequence[Entry],
    records: Records,
    absent: Sequence[Absent],
    say: Callable[[str], object],
) -> Plan:
    sources, located = name_sources(given, records)
    names = {source.name for source in sources}
    others = {name: record for name, record in unlist_removed(located, sources, paths).items() if name not in names}
    staying = [Source(r.place.file or Path(name), name) for name, r in others.items() if r.place.listed]
    entries, missing = match(lines, [*sources, *staying], manifest, given) if manifest else ({}, [])

    if removed := [name for name, r in others.items() if records[name].place.listed and not r.place.listed]:
        say(f"No longer among the photographs, and so left out of the table: {_some(removed)}.")
    if renamed := [new.name for new, old in zip(sources, given, strict=True) if new.name != old.name]:
        say(f"Named to fit the rows that this folder has: {_some(renamed)}.")
    if missing:
        say(f"Warning: no photograph fits the manifest's {_some([entry.path for entry in missing])} (missing_file).")
    if manifest and (unnamed := sorted(names - entries.keys())):
        say(f"Warning: the manifest has no line for {_some(unnamed)} (not_in_manifest).")
    bare = sorted(name for name in names & records.keys() if not (records[name].place.entry or Entry()).is_blank)
    if bare and not manifest:
        say(f"Warning: with no --manifest, the table loses what an earlier one said of {_some(bare)}.")

    origin = str(manifest.absolute()) if manifest else None
    finder, restated = Finder(sources, Path()), {line.path for line in lines}
    still_absent = [
        line
        for line in (absent if staying else ())
        if line.manifest != origin and line.entry.path not in restated and not finder.find(line.entry.path)
    ]
    return Plan(
        {s: Place(s.file, entries.get(s.name, Entry()), bool(manifest) and s.name not in entries) for s in sources},
        _described(others, entries, say),
        still_absent + [Absent(str(origin), entry) for entry in missing],
    )


def make_jobs(
    plan: Plan, records: dict[str, Record], chosen: dict[Task, str], weights: dict[str, str], manner: Manner
) -> Iterator[Job]:
    """A photograph keeps a task that it has and this run lacks, so that `--task` costs no row its other half."""
    for source, place in plan.run.items():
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
