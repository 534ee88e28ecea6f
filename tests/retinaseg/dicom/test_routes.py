import json
import sys
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from service.api.problems import answer_with_problems
from service.api.request_log import RequestLog
from service.api.routes import routes
from service.metrics import Metrics
from service.settings import Settings
from service.tracing import Tracing
from tests.support.objects import groups_in, masks_in, numbers_in, photograph, read, said
from tests.support.pictures import jpeg
from tests.support.serving import assert_problem, until

VESSELS, DISC = ["Retinal vessels", "Retinal arteries", "Retinal veins"], ["Optic disc", "Optic cup"]
ROUTES = "/segment/vessel", "/segment/disc-cup", "/analyse"


@pytest.mark.parametrize(
    ("route", "labels", "number"), [(ROUTES[0], VESSELS, "fractal_dimension"), (ROUTES[1], DISC, "cdr_vertical")]
)
def test_a_route_gives_what_it_finds(client, route, labels, number):
    seg = client.post(route, params={"format": "dicom-seg"}, content=photograph())
    assert seg.headers["content-type"] == "application/dicom"
    assert list(masks_in(read(seg.content))) == labels
    asked = {"format": "dicom-sr", "eye": "right", "cup_style": "wide"}
    report = read(client.post(route, params=asked, files={"file": photograph()}).content)
    assert list(groups_in(report)) == ["Photograph", *labels]
    assert number in numbers_in(report)
    assert set(said(report, "Laterality")) == {"Right"}
    assert said(report, "Warning")[0].startswith("eye_conflict")
    assert said(report, "Cup style") == ["wide", "wide"] * (labels == DISC)


@pytest.mark.parametrize("form", ["dicom-seg", "dicom-sr"])
@pytest.mark.parametrize("route", ROUTES)
def test_what_cant_be_referred_to_is_refused(client, route, form):
    assert_problem(client.post(route, params={"format": form}, content=jpeg()), 422, "needs_dicom")
    refused = client.post(route, params={"format": form}, content=photograph(StudyInstanceUID=""))
    assert_problem(refused, 422, "missing_dicom_tag")
    assert "StudyInstanceUID" in refused.json()["detail"]
    assert "Secret" not in refused.text


@pytest.mark.parametrize("form", ["dicom-seg", "dicom-sr"])
def test_the_patient_reaches_the_object_alone(server, reply, form):
    content = photograph(PatientName="Secret", ReferringPhysicianName="Secret")  # highdicom warns of a lone name
    made = server.client.post("/segment/disc-cup", params={"format": form}, content=content)
    assert read(made.content).PatientName == "Secret"
    until(lambda: any(line.get("request_id") == made.headers["x-request-id"] for line in server.log()))
    elsewhere = json.dumps([server.log(), dict(made.headers), reply, server.client.get("/metrics").text])
    assert "Secret" not in elsewhere
    assert "1.2.3.3" not in elsewhere


def test_a_server_without_the_extra_says_so_before_it_looks_at_the_upload(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "highdicom", None)
    app, metrics = FastAPI(), Metrics()
    app.add_middleware(RequestLog, metrics=metrics, tracing=Tracing())
    app.include_router(routes(SimpleNamespace(settings=Settings(), store=store, hopeless=False), None, metrics))
    answer_with_problems(app)
    refused = TestClient(app).post("/analyse?format=dicom-sr")
    assert_problem(refused, 501, "missing_extra")
    assert 'pip install ".[dicom]"' in refused.json()["detail"]
