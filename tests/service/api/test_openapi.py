import io
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from model_store.imaging.cup_style import LEAST_POWER, MOST_POWER
from retinaseg.catalogue.options import STYLE_SCHEMA
from retinaseg.measures.explanations.names import path_of
from service.api.formats import accepted_format
from service.api.schemas import ExplainQuery
from tests.support.objects import masks_in, photograph, read
from tests.support.pictures import ellipse, fundus, jpeg, opened, saved
from tests.support.serving import tool


def test_every_field_and_parameter_is_described(client):
    description = client.get("/openapi.json").json()
    schemas = description["components"]["schemas"]
    fields = {f"{name}.{key}": field for name, schema in schemas.items() for key, field in schema["properties"].items()}
    operations = (operation for path in description["paths"].values() for operation in path.values())
    fields |= {
        parameter["name"]: parameter for operation in operations for parameter in operation.get("parameters", ())
    }
    assert len(fields) > 150
    assert not [name for name, field in fields.items() if not field.get("description")]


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


def test_the_cup_styles_pattern_has_the_range_of_its_number():
    pattern = STYLE_SCHEMA["anyOf"][0]["pattern"]
    for number in (hundredths / 100 for hundredths in range(500)):
        assert bool(re.match(pattern, f"{number:g}")) == (LEAST_POWER <= number <= MOST_POWER)


def test_a_java_clients_default_accept_header_gets_json():
    assert accepted_format("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2") == "json"


@pytest.mark.slow
def test_each_media_type_that_is_offered_is_delivered(client):
    delivered = set()
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        kinds = methods["post"]["responses"]["200"]["content"] if "post" in methods else {}
        if len(kinds) > 1:
            for kind in kinds:
                query = {"/explain": {"name": "cdr"}, "/screen": {"refer_cdr": 0.6}}.get(path, {})
                response = client.post(path, files={"file": photograph()}, params=query, headers={"Accept": kind})
                media_type = response.headers["content-type"].partition(";")[0]
                assert (path, response.status_code, media_type) == (path, 200, kind)
                delivered.add(kind)
    assert len(delivered) == 6


@pytest.mark.slow
def test_the_docs_page_sends_a_numeric_cup_style_and_its_examples(server, tmp_path):
    (tmp_path / "eye.jpg").write_bytes(jpeg())
    (tmp_path / "disc.png").write_bytes(saved(ellipse((99, 99), (50, 50), (30, 30))))
    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        page = playwright.chromium.launch(executable_path=tool("chromium"), args=flags).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{server.url}/docs")

        def opened_form(path):
            form = page.locator(".opblock", has=page.locator(f'[data-path="{path}"]'))
            form.locator(".opblock-summary-control").click()
            form.get_by_role("button", name="Try it out").click()
            return form

        def execute(form):
            with page.expect_response(lambda response: response.request.method == "POST") as sent:
                form.get_by_role("button", name="Execute").click()
            assert sent.value.ok, sent.value.text()
            return sent.value

        form = opened_form("/segment/disc-cup")
        form.get_by_placeholder("cup_style").fill("0.9")
        form.locator("input[type=file]").set_input_files(tmp_path / "eye.jpg")
        assert execute(form).json()["cup_style"] == 0.9
        form = opened_form("/measure")
        form.locator('[data-property-name="disc"] input[type=file]').set_input_files(tmp_path / "disc.png")
        assert execute(form).json()["disc"]["area"] > 2000
        assert "eye.jpg" in execute(opened_form("/table")).text()

        form = opened_form("/segment/disc-cup/picture")
        form.locator("input[type=file]").set_input_files(tmp_path / "eye.jpg")
        execute(form)
        form.locator(".live-responses-table img").wait_for()

        (tmp_path / "eye.dcm").write_bytes(photograph())
        form = opened_form("/segment/vessel")
        form.locator('[data-param-name="format"] select').select_option("dicom-seg")
        form.locator("input[type=file]").set_input_files(tmp_path / "eye.dcm")
        execute(form)
        with page.expect_download() as saving:
            form.get_by_role("link", name="Download file").click()
        assert saving.value.suggested_filename == "segmentation.dcm"
        assert masks_in(read(saving.value.path().read_bytes()))["Retinal vessels"].any()


def test_the_names_that_explain_lists_all_have_a_picture():
    names = re.findall(r"`(\w+)`", ExplainQuery.model_fields["name"].description)
    assert {"crae", "cdr", "rim", "tortuosity"} <= set(names)
    assert all(map(path_of, names))
