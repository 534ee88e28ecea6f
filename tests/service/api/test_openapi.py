import io
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.support.pictures import fundus, jpeg, opened


def test_every_field_and_parameter_is_described(client):
    description = client.get("/openapi.json").json()
    schemas = description["components"]["schemas"]
    fields = {f"{name}.{key}": field for name, schema in schemas.items() for key, field in schema["properties"].items()}
    operations = (operation for path in description["paths"].values() for operation in path.values())
    fields |= {
        parameter["name"]: parameter for operation in operations for parameter in operation.get("parameters", ())
    }
    assert len(fields) > 150 and not [name for name, field in fields.items() if not field.get("description")]


@pytest.mark.slow
def test_a_generated_client_reads_json_pictures_and_errors(server, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    command = "-m openapi_python_client generate --path openapi.json --meta none --output-path made --fail-on-warning"
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([sys.executable, *command.split()], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    made, file = (
        import_module("made").Client(server.url, httpx_args={"trust_env": False}),
        import_module("made.types").File,
    )

    def call(operation, content, **query):
        route = import_module(f"made.api.segment.{operation}")
        return route.sync(client=made, body=file(io.BytesIO(content)), **query)

    assert 0.2 < call("analyse_analyse_post", jpeg()).disc_cup.cdr.vertical < 0.55
    picture = call("disc_cup_picture_segment_disc_cup_picture_post", jpeg())
    assert opened(picture.payload.read()).shape == fundus().shape[:2]
    assert call("segment_vessel_segment_vessel_post", b"no picture" * 20).code == "unsupported_format"

    models = import_module("made.models")
    form = models.SegmentDiscCupSegmentDiscCupPostFilesBody(file(io.BytesIO(jpeg()), "eye.jpg"))
    route = import_module("made.api.segment.segment_disc_cup_segment_disc_cup_post")
    assert route.sync(client=made, body=form, cup_style=0.9).cup_style == 0.9
