"""`retinaseg pacs` against a mock archive that is paged, down, slow or refusing."""

import base64
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import retinaseg
from retinaseg.errors import UsageError
from retinaseg.files.inputs import sha256
from service import cli
from service.commands import pacs as command
from service.pacs import archive as archive_module
from service.pacs.archive import Archive, ArchiveError, Credentials
from service.pacs.filing import Filer
from tests.support.archives.dicomweb import JSON, mock_archive, refusal_to_store
from tests.support.objects import photograph

FILED = ["OP", "SEG", "SR"]


def eye(number, study="1.2.9", **tags):
    return photograph(StudyInstanceUID=study, SOPInstanceUID=f"1.2.8.{number}", **tags)


@pytest.fixture(scope="module")
def analyse():
    """The files differ only in their tags, so the networks run once."""
    result = retinaseg.analyse(photograph())

    def of(content, **_):
        provenance = result.provenance.model_copy(update={"input_sha256": sha256(content)})
        return replace(result, overview=result.overview.model_copy(update={"provenance": provenance}))

    return of


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr(archive_module, "PAUSES", (0, 0))
    with mock_archive() as started:
        started.add(eye(1))
        yield started


@pytest.fixture
def new_filer(mock, analyse):
    return lambda timeout=60, **options: Filer(Archive(mock.url, Credentials(), timeout), analyse, **options)


@pytest.fixture
def run_command(analyse, monkeypatch):
    monkeypatch.setattr(command, "_analyser", lambda *_: analyse)
    return lambda *arguments: CliRunner().invoke(cli.app, ["pacs", *arguments])


def kinds(filer):
    return [outcome.kind for outcome in filer.one_pass()]


def test_short_pages_hide_no_photograph_and_a_second_run_does_nothing(mock, new_filer):
    mock.page_size = 1
    mock.add(eye(2))
    mock.add(eye(3, study="1.2.10", PatientID="Another"))
    assert kinds(new_filer()) == ["stored"] * 3
    assert kinds(new_filer()) == []
    assert mock.posted == ["SEG", "SR"] * 3
    assert {one.PatientID for one in mock.datasets.values() if one.StudyInstanceUID == "1.2.10"} == {"Another"}


def test_two_at_once_store_the_same_objects(mock, analyse):
    both_have_looked = threading.Barrier(2)

    def analyse_together(content):
        both_have_looked.wait(60)
        return analyse(content)

    with ThreadPoolExecutor() as threads:
        list(threads.map(kinds, [Filer(Archive(mock.url, Credentials()), analyse_together) for _ in range(2)]))
    assert len(mock.posted) == 4
    assert mock.modalities() == FILED


def test_a_result_that_was_filed_in_another_way_counts(mock, new_filer, analyse):
    mock.add(eye(2))
    mock.add(retinaseg.dicom.encoded("dicom-seg", analyse(eye(1)), eye(1)))
    mock.add(retinaseg.dicom.encoded("dicom-sr", analyse(eye(2)), eye(2)))
    assert kinds(new_filer()) == ["stored"] * 2
    assert mock.posted == ["SR", "SEG"]


def test_a_finished_study_is_listed_again_only_when_it_grows(mock, new_filer):
    filer = new_filer()
    assert kinds(filer) + kinds(filer) == ["stored"]
    mock.asked.clear()
    assert kinds(filer) == []
    assert set(mock.asked) == {"/dicom-web/studies"}
    mock.add(eye(2))
    assert kinds(filer) == ["stored"]


def test_what_is_no_photograph_is_skipped_once(mock):
    mock.add(eye(1, pixels=np.zeros((32, 32, 3), np.uint8)))
    filer = Filer(Archive(mock.url, Credentials()), retinaseg.analyse)
    [outcome] = filer.one_pass()
    assert str(outcome).startswith("1.2.8.1 skipped: image_too_small")
    mock.add(eye(2, Modality="CT"))
    assert kinds(filer) == []


@pytest.mark.parametrize(
    "refusal",
    [refusal_to_store(0xA700), refusal_to_store(0xC000, 202), (403, {}, b"Secret"), (500, {}, b"Secret")],
    ids=["full", "partly accepted", "read-only", "broken"],
)
def test_a_refused_report_fails_and_is_all_that_the_next_pass_stores(mock, new_filer, refusal):
    mock.fault = lambda method, *_: refusal if method == "POST" and mock.posted else None
    filer = new_filer()
    [outcome] = filer.one_pass()
    assert outcome.kind == "failed"
    assert "Secret" not in str(outcome)
    mock.fault = lambda *_: None
    assert kinds(filer) == ["stored"]
    assert mock.posted == ["SEG", "SR"]


def test_an_object_that_the_archive_has_already_counts_as_stored(mock, new_filer):
    mock.fault = lambda method, *_: refusal_to_store(0x0111) if method == "POST" else None
    assert kinds(new_filer()) == ["stored"]


def test_a_busy_archive_is_asked_again(mock, new_filer):
    mock.fault = lambda *_: (503, {"Retry-After": "0"}, b"") if len(mock.asked) % 2 else None
    assert kinds(new_filer()) == ["stored"]
    assert mock.modalities() == FILED


@pytest.mark.parametrize(
    "reply",
    [
        lambda: (500, {}, b""),
        lambda: (200, {"Content-Type": "multipart/related; boundary=edge"}, b"--edge\r\n\r\n" + eye(1)[:999]),
        lambda: (200, {"Content-Type": "application/dicom", "Content-Length": "99999"}, eye(1)[:999]),
        lambda: (200, {"Content-Type": "application/dicom"}, eye(7)),
    ],
    ids=["an error", "no last boundary", "cut short", "another file"],
)
def test_a_bad_download_fails_alone(mock, new_filer, reply):
    mock.add(eye(2))
    mock.fault = lambda _, path, __: reply() if path.endswith("/1.2.8.1") else None
    assert kinds(new_filer()) == ["failed", "stored"]


def trickle():
    while True:
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize("reply", [lambda: time.sleep(1), lambda: (200, JSON, trickle())], ids=["silent", "trickling"])
def test_a_slow_archive_is_given_up_on(mock, new_filer, reply):
    mock.fault = lambda *_: reply()
    with pytest.raises(ArchiveError, match="--timeout"):
        kinds(new_filer(timeout=0.2))


def test_an_archive_that_goes_down_ends_the_pass(mock, new_filer):
    mock.add(eye(2))
    mock.fault = lambda *_: (503, {}, b"") if mock.posted else None
    outcomes = new_filer().one_pass()
    assert next(outcomes).kind == "failed"
    with pytest.raises(ArchiveError, match="503"):
        next(outcomes)


def test_a_named_study_is_the_only_one_and_must_exist(mock, new_filer):
    mock.add(eye(2, study="1.2.10"))
    assert [outcome.subject for outcome in new_filer(studies=["1.2.10"]).one_pass()] == ["1.2.8.2"]
    with pytest.raises(UsageError, match="no study"):
        kinds(new_filer(studies=["1.2.11"]))


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"USER": "clinic", "PASSWORD": "pässword"}, "Basic " + base64.b64encode("clinic:pässword".encode()).decode()),
        ({"TOKEN": "abc\n"}, "Bearer abc"),
    ],
)
def test_credentials_come_from_the_environment(mock, run_command, monkeypatch, variables, header):
    mock.fault = lambda _, __, headers: None if headers["Authorization"] == header else (401, {}, b"")
    refused = run_command(mock.url)
    assert refused.exit_code == 1
    assert "RETINASEG_PACS_USER" in refused.output
    for name, value in variables.items():
        monkeypatch.setenv(f"RETINASEG_PACS_{name}", value)
    assert "1 stored, 0 skipped, 0 failed" in run_command(mock.url).output


def test_a_wrong_address_is_named_as_such(mock, run_command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "can't be reached" in run_command(f"http://127.0.0.1:{closed.getsockname()[1]}").output
    assert "in full" in run_command("127.0.0.1/dicom-web").output
    assert "not in the URL" in run_command(mock.url.replace("//", "//user:secret@")).output
    mock.fault = lambda *_: (200, {}, b"<html>")
    assert "not DICOM JSON" in run_command(mock.url).output


def test_watching_outlasts_an_outage(mock, run_command, monkeypatch):
    def recover():
        mock.fault = lambda *_: None

    def interrupt():
        raise KeyboardInterrupt

    between_passes = iter([lambda: None, recover, lambda: mock.add(eye(2)), interrupt])
    monkeypatch.setattr(command, "time", SimpleNamespace(sleep=lambda _: next(between_passes)()))
    mock.fault = lambda *_: (503, {}, b"")
    printed = run_command(mock.url, "--watch").output
    assert printed.count("503") == 1
    assert mock.posted == ["SEG", "SR"] * 2


@pytest.mark.slow
def test_a_server_can_do_the_analysis(mock, server):
    done = CliRunner().invoke(cli.app, ["pacs", mock.url, "--url", server.url])
    assert done.exit_code == 0, done.output
    assert mock.modalities() == FILED


def test_a_fault_in_one_analysis_stops_no_other_and_quotes_nothing(mock, analyse):
    def faulty(content):
        if content == mock.files["1.2.8.1"]:
            raise ValueError("Secret")
        return analyse(content)

    mock.add(eye(2))
    first, second = Filer(Archive(mock.url, Credentials()), faulty).one_pass()
    assert (first.kind, second.kind) == ("failed", "stored")
    assert "Secret" not in str(first)
