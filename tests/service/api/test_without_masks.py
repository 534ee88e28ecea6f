import pytest

from tests.support.pictures import jpeg


def numbers_of(reply):
    kept = {name: value for name, value in reply.items() if name != "timing_ms" and not name.endswith("mask")}
    return {name: numbers_of(value) if name in ("vessel", "disc_cup") else value for name, value in kept.items()}


@pytest.mark.parametrize("route", ["/analyse?", "/segment/vessel?artery_vein=true&", "/segment/disc-cup?"])
def test_a_reply_without_its_masks_has_everything_else(client, route):
    whole = client.post(route, content=jpeg())
    bare = client.post(f"{route}masks=false", content=jpeg())
    assert 'mask":' in whole.text
    assert 'mask":' not in bare.text
    assert numbers_of(bare.json()) == numbers_of(whole.json())
