import csv
import io

import pytest

from retinaseg import Client
from retinaseg.cohort.tabulating.table import table_text
from service.api.table import MAX_BYTES, MAX_ROWS, MAX_VALUES
from tests.support.pictures import jpeg
from tests.support.serving import assert_problem, raw_post, status_of


def rows_of(response):
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_replies_give_the_cohort_commands_table(server):
    reply = server.client.post("/analyse", content=jpeg()).json()
    given = {"path": "=é.jpg", "vessel": reply["vessel"], "disc_cup": reply["disc_cup"], "masks": {"cup": "c.png"}}
    expected = Client(server.url).analyse(jpeg()).row() | {"path": "=é.jpg", "cup_mask": "c.png"}
    assert server.client.post("/table", json=[given]).content == table_text([expected]).encode()

    failure = {"error": "disc_not_found", "error_detail": "@None."}
    rows = rows_of(server.client.post("/table", json=[given | {"disc_cup": None} | failure, {"path": "b"} | failure]))
    assert [(row["path"], row["error"], row["error_detail"], row["cdr_vertical"]) for row in rows] == [
        (path, "disc_not_found", "'@None.", "") for path in ("'=é.jpg", "b")
    ]
    assert [bool(row["vessel_density"]) for row in rows] == [True, False]


@pytest.mark.parametrize("body", [b"", b"{}", b"[{}]", b'[{"path":"a","vessel":{}}]', b'[{"path":"a","pth":1}]'])
def test_what_is_no_list_of_replies_is_refused(client, body):
    assert_problem(client.post("/table", content=body), 422, "invalid_parameter")


def test_the_tables_limits(server):
    rows = [{"path": "a"}] * MAX_ROWS
    assert len(rows_of(server.client.post("/table", json=rows))) == MAX_ROWS
    assert_problem(server.client.post("/table", json=[*rows, rows[0]]), 422, "invalid_parameter")
    assert_problem(server.client.post("/table", content=iter([b"[]", b" " * MAX_BYTES])), 422, "invalid_parameter")
    assert status_of(raw_post(server, "/table", {"Content-Length": MAX_BYTES + 1})) == 422


@pytest.mark.parametrize("count", [MAX_VALUES, 1_300_000])
def test_a_flood_of_values_is_refused_before_it_is_validated(client, count):
    body = b'[{"path":"a","vessel":{"warnings":[' + b",".join([b"{}"] * count) + b"]}}]"
    response = client.post("/table", content=body)
    assert_problem(response, 422, "invalid_parameter")
    assert f"more than {MAX_VALUES} values" in response.json()["detail"]
