"""The weather now and for three days, from wttr.in or Open-Meteo."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from langchain_core.tools import ToolException

from toolrail.text import is_chinese
from toolrail.tools.services import HttpError, get_json, reading_reply

WTTR_URL = "https://wttr.in"
GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"

_WMO_CODES = {
    (0,): "clear",
    (1,): "mainly clear",
    (2,): "partly cloudy",
    (3,): "overcast",
    (45, 48): "fog",
    (51, 53, 55): "drizzle",
    (56, 57, 66, 67): "freezing rain",
    (61,): "light rain",
    (63,): "rain",
    (65,): "heavy rain",
    (71, 73, 77): "snow",
    (75,): "heavy snow",
    (80, 81, 82): "rain showers",
    (85, 86): "snow showers",
    (95,): "thunderstorm",
    (96, 99): "thunderstorm with hail",
}


@dataclass
class Weather:
    place: str  # as the service resolved it, so that a wrong match can be seen
    sky: str
    temperature: int
    forecast: list[tuple[str, str, int, int]]  # date, sky, low, high
    source: str

    def describe(self, unit: str) -> str:
        days = []
        for day, sky, low, high in self.forecast:
            degrees = f"{low} to {high}°{unit}"
            days.append(f"{day} {sky}, {degrees}" if sky else f"{day} {degrees}")
        return (
            f"Now in {self.place}: {self.sky}, {self.temperature}°{unit}. "
            f"Forecast: {'; '.join(days) or 'not available'}. Source: {self.source}."
        )


def wttr(place: str, unit: str) -> Weather:
    params = {"format": "j1"} | ({"lang": "zh-cn"} if is_chinese(place) else {})
    try:
        reply = get_json("wttr.in", f"{WTTR_URL}/{quote(place, safe='')}", params)
    except HttpError as error:
        body = error.body.lower()
        # It has found the place, and names its coordinates, but has no weather to give.
        if "unknown location; please try" in body:
            raise ToolException("wttr.in is over capacity. Try again later.") from None
        if error.status == 404 or "unknown location" in body or "not found" in body:
            raise _unknown("wttr.in", place) from None
        if error.status == 500:  # an unknown place and an outage share this status
            raise ToolException(f"wttr.in failed (HTTP 500). It may not know {place!r}.") from None
        raise
    with reading_reply("wttr.in"):
        reply = reply.get("data", reply)
        now, area = reply["current_condition"][0], (reply.get("nearest_area") or [{}])[0]
        names = [
            area[key][0]["value"] for key in ("areaName", "region", "country") if area.get(key)
        ]
        forecast = [
            (
                day["date"],
                _midday(day),
                _degrees(day[f"mintemp{unit}"]),
                _degrees(day[f"maxtemp{unit}"]),
            )
            for day in reply.get("weather") or []
        ]
        resolved = f"{place} (matched to {_join(names) or 'an unnamed place'})"
        return Weather(resolved, _wttr_sky(now), _degrees(now[f"temp_{unit}"]), forecast, "wttr.in")


def open_meteo(place: str, unit: str) -> Weather:
    with reading_reply("Open-Meteo"):
        found = _geocode(place)
        params = {
            "latitude": found["latitude"],
            "longitude": found["longitude"],
            "current": "temperature_2m,weather_code",
            "daily": "weather_code,temperature_2m_min,temperature_2m_max",
            "temperature_unit": "fahrenheit" if unit == "F" else "celsius",
            "timezone": "auto",
            "forecast_days": 3,
        }
        reply = get_json("Open-Meteo", FORECAST_URL, params)
        now, daily = reply["current"], reply["daily"]
        columns = ("time", "weather_code", "temperature_2m_min", "temperature_2m_max")
        forecast = []
        for day, code, low, high in zip(*(daily[column] for column in columns), strict=True):
            if low is not None and high is not None:
                forecast.append((day, _wmo_sky(code), _degrees(low), _degrees(high)))
        resolved = _join([found["name"], found.get("admin1"), found.get("country")])
        sky = _wmo_sky(now["weather_code"])
        return Weather(resolved, sky, _degrees(now["temperature_2m"]), forecast, "Open-Meteo.com")


SERVICES: dict[str, Callable[[str, str], Weather]] = {"wttr": wttr, "open-meteo": open_meteo}


def _geocode(place: str) -> dict[str, Any]:
    """Look up a place such as "Paris, Texas": in the named regions if possible, and the largest.

    The service's own order can put a village above 北京.
    """
    name, *regions = (part.strip() for part in place.replace("，", ",").split(","))
    chinese = is_chinese(name)
    short = name.removesuffix("市")
    matches: list[dict[str, Any]] = []
    spellings = [short, f"{short}市"] if chinese else [name]
    for spelling in spellings:
        params = {"name": spelling, "count": "20", "language": "zh" if chinese else "en"}
        matches += get_json("Open-Meteo", GEOCODING_URL, params).get("results") or []
    if not matches:
        raise _unknown("Open-Meteo", place)

    def rank(match: dict[str, Any]) -> tuple[int, int]:
        within = [str(match.get(key)).casefold() for key in ("admin1", "country", "country_code")]
        is_exact = match["name"].removesuffix("市").casefold() == short.casefold()
        regions_met = 0
        for region in regions:
            if any(area.startswith(region.casefold()) for area in within):
                regions_met += 1
        size = match.get("population") or 1
        if is_exact:  # York, not New York
            size *= 100
        return regions_met, size

    return max(matches, key=rank)


def _unknown(service: str, place: str) -> ToolException:
    return ToolException(f"{service} knows no place called {place!r}. Try a nearby city.")


def _degrees(value: str | float) -> int:
    return round(float(value))


def _join(names: list[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))


def _wttr_sky(conditions: dict[str, Any]) -> str:
    return str((conditions.get("lang_zh-cn") or conditions["weatherDesc"])[0]["value"]).strip()


def _midday(day: dict[str, Any]) -> str:
    hours = day.get("hourly")
    return _wttr_sky(hours[len(hours) // 2]) if hours else ""


def _wmo_sky(code: int | None) -> str:
    for codes, sky in _WMO_CODES.items():
        if code in codes:
            return sky
    return "sky unknown"
