import socket

import numpy as np
import pytest

import retinaseg
from model_store.errors import NotAFundus
from retinaseg.errors import UsageError
from tests.support.pictures import fundus, jpeg, saved


def test_a_server_gives_the_librarys_result(server):
    options = {"cup_style": "wide", "pixel_size_um": 18}
    ours, theirs = retinaseg.analyse(jpeg(), **options), retinaseg.Client(server.url).analyse(jpeg(), **options)
    assert theirs.row() == ours.row()
    assert theirs.probability("cup") is None
    assert theirs.provenance == ours.provenance
    assert np.mean(theirs.overlay() == ours.overlay()) > 0.9999


def test_an_array_and_a_refusal_cross_as_they_are(server):
    with retinaseg.Client(server.url) as client:
        assert client.analyse(fundus(), task="disc-cup").cdr == client.analyse(saved(fundus()), task="disc-cup").cdr
        with pytest.raises(NotAFundus, match="force"):
            client.analyse(0 * fundus())


def test_no_server_is_said_at_once():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    with pytest.raises(UsageError, match="can't be reached"):
        retinaseg.Client(f"127.0.0.1:{port}").analyse(jpeg())
