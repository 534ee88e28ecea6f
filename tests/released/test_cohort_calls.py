"""Programs written against 0.2.0's cohort, which had dicts and lists where a run now has shelves."""

from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from retinaseg.cohort import names
from retinaseg.cohort.entry import Entry
from retinaseg.cohort.files import Source, find_photographs
from retinaseg.cohort.journal import Journal, Place
from retinaseg.cohort.manifest import match, read_manifest
from retinaseg.cohort.matching import Finder
from retinaseg.cohort.plan import Plan, make_jobs, make_plan
from retinaseg.cohort.run import run_on
from retinaseg.cohort.stamps import Manner
from service.cohort.backends import Local
from tests.support.cohort import StandIn, column, write

SOURCES = [Source(Path(f"/study/{k}/a.jpg"), f"{k}/a.jpg") for k in range(4)]


@pytest.fixture
def photos(tmp_path):
    return write(tmp_path / "in", {"a.jpg": "0.7", "b.jpg": "0.3", "m.csv": "path,subject\na.jpg,A\nlost.jpg,B\n"})


def test_matching():
    assert Finder(SOURCES, Path()).find("a.jpg") == SOURCES
    matched, missing = match([found := Entry("1/a.jpg"), lost := Entry("b.jpg")], SOURCES, Path("/m.csv"))
    assert ({} | matched, missing + missing) == ({"1/a.jpg": found}, [lost, lost])


def test_a_journal_and_its_plan(photos, tmp_path, monkeypatch):
    StandIn(monkeypatch).run(photos, "--out", out := tmp_path / "out", "--manifest", manifest := photos / "m.csv")
    with closing(Journal(out)) as journal:
        records, absent = journal.records(), journal.absent()
    given = find_photographs([photos], out)
    plan = make_plan([photos], given, manifest, lines := read_manifest(manifest), records, absent, print)
    places = [Place(photos / "a.jpg", lines[0]), Place(photos / "b.jpg", Entry(), not_in_manifest=True)]
    assert plan == Plan(dict(zip(given, places, strict=True)), {}, absent) and absent[0].entry == lines[1]
    assert [job.record for job in make_jobs(plan, records, {}, {}, Manner())] == names.in_order(records)

    sources, located = names.name_sources(given, records)
    unlisted = names.unlist_removed(located, sources, [photos])
    assert sources == given and unlisted == located == records and unlisted is not located
    assert {type(each) for each in (records, located, unlisted, plan.others, names.Records())} == {dict}
    assert {type(each) for each in (absent, sources, plan.absent, names.in_order(records))} == {list}


def test_a_run_calls_a_subclasss_analyse(photos, tmp_path, monkeypatch):
    stand_in = StandIn(monkeypatch)

    class Own(Local):
        models, analyse = stand_in.models, stand_in.analyse

    run_on(
        nullcontext(Own(MagicMock(**{"settings.threads": 1}))),
        [photos],
        tmp_path / "out",
        {"disc-cup": None},
        None,
        Manner(),
        print,
    )
    assert column(tmp_path / "out", "cdr_vertical") == {"a.jpg": "0.7", "b.jpg": "0.3"}
