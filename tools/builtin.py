"""The built-in tools, grouped into domains."""

from toolrail.retrievers import KnowledgeBase
from toolrail.tools.calculation.calculator import calculator
from toolrail.tools.contracts import overdue_penalty, penalty_on_stated_terms
from toolrail.tools.dates import add_days, current_date, days_between
from toolrail.tools.domain import Domain
from toolrail.tools.travel import attraction_tool, weather_tool
from toolrail.tools.web import WebRetriever, web_search_tool


def builtin_domains(
    *,
    offline: bool = False,
    weather: str = "wttr",
    tavily_api_key: str | None = None,
    searxng_url: str | None = None,
    documents: KnowledgeBase | None = None,
) -> list[Domain]:
    """The domains calculation, contracts, travel and web. Building them uses no network.

    Args:
        offline: Leave out travel and web, whose tools use the network.
        weather: "wttr" or "open-meteo".
        tavily_api_key: Search with Tavily. Defaults to TAVILY_API_KEY.
        searxng_url: Without a Tavily key, search with this SearXNG. Defaults to SEARXNG_URL.
        documents: They may state other terms, so `overdue_penalty` then has no sample ones.
    """
    domains = [
        Domain(
            "calculation",
            "Arithmetic, percentages, today's date and counting days.",
            [calculator, current_date, days_between, add_days],
            examples=[
                "Help me with some math",
                "Work out these numbers",
                "算一道数学题",
                "日期计算",
            ],
        ),
        Domain(
            "contracts",
            "Penalties for overdue contract payments.",
            [penalty_on_stated_terms if documents else overdue_penalty],
            examples=["What does paying late cost us?", "合同逾期要赔多少违约金"],
            companions=[calculator.name],
        ),
    ]
    if not offline:
        web = WebRetriever(tavily_api_key=tavily_api_key, searxng_url=searxng_url)
        domains += [
            Domain(
                "travel",
                "Weather, forecasts and sights to visit in a city.",
                [weather_tool(weather), attraction_tool(web)],
                examples=["Check the weather there and plan my outing", "查查天气，再安排出游行程"],
            ),
            Domain(
                "web",
                "Web search for news and current public facts.",
                [web_search_tool(web)],
                examples=["See what the internet says about it", "联网搜索相关资料"],
            ),
        ]
    for domain in domains:
        # The penalty's terms are samples, so sharing its subject is not enough to be offered it.
        domain.is_sample = domain.name == "contracts"
        domain.min_score = 0.5 if domain.is_sample else 0.33
    return domains
