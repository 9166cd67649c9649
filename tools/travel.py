"""Travel tools: a city's weather, and sights that suit it."""

from typing import Annotated, Literal

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, ToolException, tool
from pydantic import BeforeValidator

from toolrail.text import is_chinese, whole_characters
from toolrail.tools.services import LOOKS_UP_OUTSIDE
from toolrail.tools.weather import SERVICES
from toolrail.tools.web import search

MAX_PLACE = 100

_UNITS = {"c": "C", "celsius": "C", "℃": "C", "f": "F", "fahrenheit": "F", "℉": "F"}
Unit = Annotated[
    Literal["C", "F"], BeforeValidator(lambda unit: _UNITS.get(str(unit).lower().strip("° "), unit))
]


def weather_tool(service: str) -> BaseTool:
    if service not in SERVICES:
        raise ValueError(f"There is no weather service {service!r}. Use {' or '.join(SERVICES)}.")

    @tool(parse_docstring=True)
    def get_weather(city: str, unit: Unit = "C") -> str:
        """Get a city's weather now and for 3 days, as in "Will it rain in Oslo tomorrow?". \
Use it rather than a web search.

        Args:
            city: The city's name, in English or Chinese.
            unit: C for Celsius, F for Fahrenheit.
        """
        return SERVICES[service](_place(city), unit).describe(unit)

    get_weather.metadata = LOOKS_UP_OUTSIDE | {
        "examples": [
            "What's the weather like in Lisbon today?",
            "Is it going to rain or snow in Chicago tomorrow?",
            "How hot is it in Dubai right now, in Fahrenheit?",
            "Give me the weekend forecast for Sydney",
            "Do I need an umbrella or a warm coat in London?",
            "How cold is the temperature outside? Is it sunny or windy?",
            "上海今天天气怎么样",
            "明天广州会下雨吗，要不要带伞",
            "哈尔滨现在气温多少度，冷不冷",
            "查一下深圳未来三天的天气预报",
            "后天是晴天还是阴天，会下雪吗",
        ]
    }
    return get_weather


def attraction_tool(retriever: BaseRetriever) -> BaseTool:
    @tool(parse_docstring=True, response_format="content_and_artifact")
    def get_attraction(city: str, weather: str) -> tuple[str, list[Document]]:
        """Find sights that suit the weather, as in "What can I see in Rome in the rain?". \
Call get_weather first unless the user gave the weather.

        Args:
            city: The city's name, in English or Chinese.
            weather: A word or two from get_weather's result, such as sunny or light rain.
        """
        place, sky = _place(city), weather.strip()[:100]
        if is_chinese(place):
            return search(retriever, f"{place} {sky} 适合去的旅游景点推荐")
        suited = f" in {sky} weather" if sky else ""
        return search(retriever, f"best attractions to visit in {place}{suited}")

    get_attraction.metadata = LOOKS_UP_OUTSIDE | {
        "examples": [
            "What should I visit in Kyoto on a rainy day?",
            "Recommend some tourist attractions in Barcelona",
            "Suggest sights and things to do for a day trip to Vienna",
            "Which museums or parks are worth seeing while I travel in Berlin?",
            "Where can I go sightseeing if it stays sunny?",
            "杭州有什么好玩的地方",
            "根据天气推荐几个成都的旅游景点",
            "下雨天在南京适合去哪里逛",
            "周末去西安旅行，有哪些值得游览的名胜",
        ]
    }
    return get_attraction


def _place(city: str) -> str:
    # wttr.in reads a leading ~, @ or : as a command, and no place as the caller's own location.
    place = " ".join(whole_characters(city).split()).lstrip("~@:/. ")
    if len(place) > MAX_PLACE or not any(character.isalnum() for character in place):
        raise ToolException("Give the name of one city. Ask the user if you do not know which.")
    return place
