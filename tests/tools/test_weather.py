from urllib.parse import unquote

import pytest
from langchain_core.tools import ToolException
from service_server import HANG

from toolrail.graphs import RunLog, prebuilt_agent
from toolrail.graphs.runlog.stats import summarise
from toolrail.models import ScriptedModel
from toolrail.tools import builtin_domains, only


def text(value):
    return [{"value": value}]


NOW = {"temp_C": "21", "temp_F": "70", "weatherDesc": text("Light rain ")}
WTTR = {
    "current_condition": [NOW],
    "nearest_area": [{"areaName": text("Beijing"), "region": text(""), "country": text("China")}],
    "weather": [
        {
            "date": "2026-05-01",
            **{"mintempC": "-1", "maxtempC": "24", "mintempF": "30", "maxtempF": "75"},
            "hourly": [{"weatherDesc": text(sky)} for sky in ("Clear", "Sunny", "Clear")],
        }
    ],
}
FORECAST = {
    "current": {"temperature_2m": 20.6, "weather_code": 61},
    "daily": {
        "time": ["2026-05-01", "2026-05-02"],
        "weather_code": [0, None],
        "temperature_2m_min": [-0.2, None],
        "temperature_2m_max": [24.0, None],
    },
}


def weather(city, service="wttr", **args):
    (travel,) = only(builtin_domains(weather=service), ["get_weather"])
    return travel.tools[0].invoke({"city": city, **args})


@pytest.mark.parametrize("reply", [WTTR, {"data": WTTR}])
def test_now_the_forecast_and_the_resolved_place(service, reply):
    service.reply = reply
    assert weather("Peking") == (
        "Now in Peking (matched to Beijing, China): Light rain, 21°C. "
        "Forecast: 2026-05-01 Sunny, -1 to 24°C. Source: wttr.in."
    )
    assert service.requests[0].query == {"format": "j1"}


@pytest.mark.parametrize("unit", ["F", "°f", "Fahrenheit"])
def test_fahrenheit(service, unit):
    service.reply = WTTR
    result = weather("Beijing", unit=unit)
    assert "70°F" in result and "30 to 75°F" in result


def test_a_chinese_place_gets_chinese_conditions(service):
    service.reply = WTTR | {"current_condition": [NOW | {"lang_zh-cn": text("小雨")}]}
    assert "小雨, 21°C" in weather("北京")
    assert unquote(service.requests[0].path) == "/北京"
    assert service.requests[0].query["lang"] == "zh-cn"


def test_a_place_stays_one_path_segment(service):
    service.reply = WTTR
    weather("~Biel/Bienne?format=3#x")
    assert service.requests[0].path == "/Biel%2FBienne%3Fformat%3D3%23x"


@pytest.mark.parametrize("city", ["", "  ", "..", "?", "x" * 200])
def test_no_place_is_never_the_callers_own(service, city):
    with pytest.raises(ToolException, match="name of one city"):
        weather(city)
    assert not service.requests


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, b"location not found"), "knows no place called 'Atlantis'"),
        ((404, b"Unknown location; please try ~1,2"), "over capacity"),
        (b"Unknown location; please try ~1,2", "over capacity"),
        ((404, b"404 UNKNOWN LOCATION"), "knows no place"),
        ((500, b"oops"), "may not know 'Atlantis'"),
        ((503, b"Sorry"), "HTTP 503"),
        ((429, b""), "limiting requests"),
        (b"", "no usable data"),
        (b"<html>", "no usable data"),
        ([], "no usable data"),
        ({"data": None}, "no usable data"),
        (WTTR | {"current_condition": [NOW | {"temp_C": "nan"}]}, "no usable data"),
        (WTTR | {"current_condition": []}, "no usable data"),
    ],
)
def test_a_failure_is_an_error(service, reply, cause):
    service.reply = reply
    with pytest.raises(ToolException, match=cause):
        weather("Atlantis")


def test_a_silent_or_absent_service_is_an_error(service, monkeypatch):
    monkeypatch.setattr("toolrail.tools.services.TIMEOUT", 0.1)
    service.reply = HANG
    with pytest.raises(ToolException, match="did not answer"):
        weather("Oslo")
    service.__exit__()
    with pytest.raises(ToolException, match="cannot be reached"):
        weather("Oslo")


def open_meteo(places):
    def reply(request):
        if request.path == "/forecast":
            return FORECAST
        found = places.get((request.query["name"], request.query["language"]))
        return {"results": found} if found else {}

    return reply


def place(name, region, latitude, **more):
    return {"name": name, "admin1": region, "latitude": latitude, "longitude": 1, **more}


@pytest.mark.parametrize("city", ["北京", "北京市"])
def test_open_meteo_prefers_the_city_to_the_village(service, city):
    capital = place("北京市", "北京市", 39.9, population=18_000_000, country="中国")
    service.reply = open_meteo(
        {("北京", "zh"): [place("北京", "重庆", 30)], ("北京市", "zh"): [capital]}
    )
    assert weather(city, "open-meteo") == (
        "Now in 北京市, 中国: light rain, 21°C. "
        "Forecast: 2026-05-01 clear, 0 to 24°C. Source: Open-Meteo.com."
    )
    assert service.requests[-1].query["latitude"] == "39.9"


def test_open_meteo_heeds_the_region_and_the_unit(service):
    both = [place("Paris", "Île-de-France", 48, population=2_000_000), place("Paris", "Texas", 33)]
    service.reply = open_meteo({("Paris", "en"): both})
    assert "Île-de-France" in weather("Paris", "open-meteo")
    assert "Paris, Texas" in weather("Paris, Texas", "open-meteo", unit="F")
    assert service.requests[-1].query["temperature_unit"] == "fahrenheit"
    with pytest.raises(ToolException, match="knows no place"):
        weather("Atlantis", "open-meteo")


def test_an_unknown_service_lists_the_choices():
    with pytest.raises(ValueError, match="wttr or open-meteo"):
        builtin_domains(weather="met")


def test_the_weather_feeds_the_search_for_sights(service):
    museum = {"url": "https://example.org/museum", "title": "Museum", "content": "Indoors."}
    service.reply = lambda request: {"results": [museum]} if request.path == "/search" else WTTR

    def plan(messages):
        last = messages[-1]
        if last.type == "human":
            return ScriptedModel.call("get_weather", city="Beijing")
        if last.name == "get_weather":
            sky = last.text.split(": ")[1].split(",")[0]
            return ScriptedModel.call("get_attraction", city="Beijing", weather=sky)
        return "Visit the museum [https://example.org/museum]."

    agent = prebuilt_agent(ScriptedModel(plan), builtin_domains(searxng_url=service.url))
    state = agent.invoke({"messages": [("user", "Check Beijing's weather, then suggest sights")]})
    assert [step["status"] for step in state["steps"]] == ["ok", "ok"]
    assert "Beijing in Light rain" in service.requests[-1].query["q"]
    assert [source["id"] for source in state["sources"]] == [museum["url"]]


def test_the_model_and_the_statistics_see_an_outage(service, tmp_path):
    service.reply = (503, b"")
    log = RunLog(tmp_path / "runs.db")
    model = ScriptedModel([ScriptedModel.call("get_weather", city="Oslo"), "It is down."])
    agent = prebuilt_agent(model, only(builtin_domains(), ["get_weather"]), run_log=log)
    agent.invoke({"messages": [("user", "Weather in Oslo?")]})
    assert model.requests[-1].messages[-1].status == "error"
    (tool,) = summarise(log)["tools"]
    assert tool["success_rate"] == 0 and "HTTP 503" in tool["commonest_error"]
