import pytest
from pydantic import ValidationError
from starlette.testclient import TestClient

from service.api.app import create_app
from service.settings import Settings

APP = "https://app.example.org"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,traceparent"}


def client_with(**settings):
    """The application without its workers, which no request here reaches."""
    return TestClient(create_app(Settings(device="cpu", api_key="key", **settings)))


def test_a_named_origin_may_send_the_key_and_read_errors_and_headers():
    client = client_with(cors_origins=f"http://localhost:3000,{APP}")
    allowed = client.options("/analyse", headers={"Origin": APP} | PREFLIGHT)
    assert allowed.status_code == 200
    assert "authorization" in allowed.headers["access-control-allow-headers"]
    refused = client.post("/analyse", headers={"Origin": APP})
    assert refused.status_code == 401
    assert refused.headers["access-control-allow-origin"] == APP
    assert "X-Request-ID" in refused.headers["access-control-expose-headers"]


@pytest.mark.parametrize("settings", [{}, {"cors_origins": APP}], ids=["by default", "beside a named one"])
def test_another_origin_is_not_allowed(settings):
    client = client_with(**settings)
    origin = {"Origin": f"{APP}.other.example"}
    assert "access-control-allow-origin" not in client.options("/analyse", headers=origin | PREFLIGHT).headers
    assert "access-control-allow-origin" not in client.get("/health/live", headers=origin).headers


def test_origins_are_read_as_people_write_them(monkeypatch):
    monkeypatch.setenv("RETINASEG_CORS_ORIGINS", "https://App.example.org:443/, http://[::1]:8080,")
    assert Settings().cors_origins == (APP, "http://[::1]:8080")


@pytest.mark.parametrize("origin", ["*", "app.example.org", f"{APP}/page", "null"])
def test_what_is_no_origin_is_refused(origin):
    with pytest.raises(ValidationError, match="is no origin"):
        Settings(cors_origins=origin)
