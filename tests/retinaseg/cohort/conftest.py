import pytest

from tests.support.cohort import StandIn, write

MANIFEST = "path,subject,eye,site\nod.jpg,A,R,Lund\nos.jpg,A,L,Lund\nlater/od.jpg,B,R,Oslo\nlost.jpg,C,,\n"


@pytest.fixture
def stand_in(monkeypatch):
    return StandIn(monkeypatch)


@pytest.fixture
def photos(tmp_path):
    return write(tmp_path / "photos", {"od.jpg": "0.7", "os.jpg": "0.3", "later/od.jpg": "0.6", "m.csv": MANIFEST})


@pytest.fixture
def out(stand_in, photos, tmp_path):
    """A finished result folder of `photos`."""
    stand_in.run(photos, "--out", tmp_path / "out", "--manifest", photos / "m.csv")
    return tmp_path / "out"
