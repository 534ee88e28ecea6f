"""A request asks the networks for no more than its reply needs."""

from contextlib import nullcontext

import httpx
import pytest

from service.api.schemas import ExplainQuery, VesselQuery
from service.api.upload import Body
from service.api.work import Analyse, Remeasure
from service.workers.progress import RequestProgress
from service.workers.segmenter import Segmenter
from tests.support.pictures import fundus, jpeg, saved


class Recording(Segmenter):
    def __init__(self, run):
        super().__init__(None, None, RequestProgress())
        self._run = run
        self.asked = {}

    def room(self, pixels):
        return nullcontext()

    def __call__(self, checkpoint, pictures, channels=None):
        self.asked[checkpoint.task] = channels
        return self._run(checkpoint, pictures, channels)


@pytest.fixture(scope="module")
def models(store):
    return {"vessel": store.model("vessel", "retinaseg-vessel-fast"), "disc-cup": store.model("disc-cup")}


@pytest.mark.parametrize(
    ("query", "form", "channels"),
    [({}, "json", 1), ({}, "png", 1), ({}, "overlay", None), ({"artery_vein": True}, "json", None)],
)
def test_the_artery_map_is_fetched_only_where_it_is_shown(run, models, query, form, channels):
    segmenter = Recording(run)
    work = Analyse({"vessel": models["vessel"]}, [], VesselQuery(**query), form, models["disc-cup"], False)
    assert work.run(Body([jpeg()], ""), {}, segmenter).answer.status_code == 200
    assert segmenter.asked == {"locator": None, "vessel": channels}


@pytest.mark.parametrize(
    ("name", "has_disc", "needs_vessels"),
    [("cdr", True, False), ("crae", True, True), ("fovea", True, True), ("cdr", False, True)],
)
def test_a_picture_of_the_disc_needs_no_vessels_if_there_is_a_disc(run, models, name, has_disc, needs_vessels):
    segmenter = Recording(run)
    form = httpx.Request("POST", "/", files={"file": jpeg() if has_disc else saved(fundus()[:, 220:])})
    body = Body([form.read()], form.headers["content-type"])
    assert Remeasure(models, [], ExplainQuery(name=name)).run(body, {}, segmenter).answer.status_code == 200
    assert ("vessel" in segmenter.asked) == needs_vessels
