import pytest
from service_server import ServiceServer


@pytest.fixture
def service(monkeypatch):
    """Every outside service is this one loopback server, and ddgs is a trap."""
    with ServiceServer() as server:
        monkeypatch.setattr("toolrail.tools.weather.WTTR_URL", server.url)
        monkeypatch.setattr("toolrail.tools.weather.GEOCODING_URL", f"{server.url}/geocode")
        monkeypatch.setattr("toolrail.tools.weather.FORECAST_URL", f"{server.url}/forecast")
        monkeypatch.setattr("toolrail.tools.web.TAVILY_URL", server.url)
        monkeypatch.setattr("ddgs.DDGS", lambda: pytest.fail("ddgs was not expected"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
