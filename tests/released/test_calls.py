"""Programs written against 0.1.0, through the interfaces that only they still use."""

import numpy as np

from tests.support.pictures import fundus, jpeg, mask_of, opened


def test_findings(store, run):
    from model_store.photograph import Photograph
    from service.findings import find
    from service.schemas import Options, VesselOptions
    from service.ticket import Ticket

    from model_store.pipelines.locate import locate

    scene = locate(Photograph(fundus()), store.find("disc-locator"), run)
    vessels = find(scene, store.model("vessel", "vessel-m-net"), VesselOptions(measure=True, artery_vein=True), run)
    reply = vessels.reply(Ticket())
    assert np.array_equal(mask_of(reply.artery_mask), vessels.mask & vessels.artery)
    assert reply.measurements == vessels.measures() and np.array_equal(opened(vessels.png()), vessels.mask)
    discs = find(scene, store.model("disc-cup", "disc-cup-ag-net"), Options(), run)
    assert discs.reply(Ticket()).disc.area == np.count_nonzero(opened(discs.png())) and discs.eye()[0] == "left"


def test_a_backends_answers_and_their_pictures(client, tmp_path):
    from service.cohort.files import Source
    from service.cohort.pictures import write_pictures
    from service.cohort.rows import flatten
    from service.schemas import Options

    from service.cohort.backends import Remote

    answers, pixels = Remote(client).segment(jpeg(), {"disc-cup": Options(), "vessel": Options(model="nothing")})
    row = flatten(answers) | write_pictures(Source(tmp_path / "eye.jpg", "eye.jpg"), answers, pixels, tmp_path)
    assert (
        row["error"] == "unknown_model" and opened((tmp_path / row["cup_mask"]).read_bytes()).sum() == row["cup_area"]
    )
