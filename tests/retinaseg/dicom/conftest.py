from dataclasses import replace

import pytest

from retinaseg.client import result_of
from retinaseg.files.inputs import decoded, sha256
from tests.support.objects import photograph


@pytest.fixture(scope="session")
def reply(client):
    return client.post("/analyse", content=photograph()).raise_for_status().json()


@pytest.fixture(scope="session")
def result(reply):
    return result_of(decoded(photograph()).pixels, {"vessel": reply["vessel"], "disc-cup": reply["disc_cup"]}, reply)


@pytest.fixture(scope="session")
def result_for(result):
    """The same result, as that of a file with the same pixels and other tags."""

    def of(content, **changes):
        provenance = result.provenance.model_copy(update={"input_sha256": sha256(content)})
        return replace(result, overview=result.overview.model_copy(update={"provenance": provenance} | changes))

    return of
