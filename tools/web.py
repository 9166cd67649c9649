"""Web search through Tavily, SearXNG or ddgs, as a retriever and as a tool."""

from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, ToolException, tool
from pydantic import Field, SecretStr

from toolrail.models.environment import environment
from toolrail.text import is_chinese, whole_characters
from toolrail.tools import services
from toolrail.tools.services import LOOKS_UP_OUTSIDE, HttpError, get_json, reading_reply

TAVILY_URL = "https://api.tavily.com"
MAX_QUERY = 400  # Tavily's limit
MAX_EXCERPT = 400

_EXAMPLES = [
    "Search the web for reviews of electric bikes",
    "What's the latest news on the chip industry?",
    "Look up online who won last night's match",
    "Google the current price of gold",
    "Find the official website and newest release of PostgreSQL",
    "What happened in the stock market this week?",
    "Who is the current CEO of Siemens?",
    "Find recent articles on the internet about solar power",
    "上网搜一下新能源汽车的最新消息",
    "最近有什么科技新闻",
    "帮我在网上查查今天的美元汇率",
    "百度一下这部电影的评价",
    "昨晚的比赛谁赢了",
    "搜索这家公司的官网和近期动态",
]


class WebRetriever(BaseRetriever):
    """Searches with Tavily if it has a key, else SearXNG if it has a URL, else `ddgs`.

    The key and the URL default to TAVILY_API_KEY and SEARXNG_URL. A failure raises ToolException.
    """

    tavily_api_key: SecretStr | str | None = Field(default=None, repr=False, exclude=True)
    searxng_url: str | None = Field(default=None, repr=False, exclude=True)
    k: int = Field(default=5, ge=1, le=20)

    def model_post_init(self, context: Any) -> None:
        if self.tavily_api_key is None:
            self.tavily_api_key = environment().get("TAVILY_API_KEY", "")
        if self.searxng_url is None:
            self.searxng_url = environment().get("SEARXNG_URL", "")

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        query = whole_characters(_shorten(query, MAX_QUERY))
        if not query:
            raise ToolException("The query is empty. Give a few words to search for.")
        key = self.tavily_api_key or ""
        key = (key if isinstance(key, str) else key.get_secret_value()).strip()
        url = (self.searxng_url or "").strip()
        if key:
            found = _tavily(query, self.k, key)
        elif url:
            found = _searxng(query, url)
        else:
            found = _ddgs(query, self.k)
        return found[: self.k]


def web_search_tool(retriever: BaseRetriever) -> BaseTool:
    @tool(parse_docstring=True, response_format="content_and_artifact")
    def web_search(query: str) -> tuple[str, list[Document]]:
        """Search the web for news and public facts, as in "Who won the match last night?". \
Not for the user's own documents.

        Args:
            query: A few keywords, in the user's language.
        """
        return search(retriever, query)

    web_search.metadata = LOOKS_UP_OUTSIDE | {"examples": list(_EXAMPLES)}
    return web_search


def search(retriever: BaseRetriever, query: str) -> tuple[str, list[Document]]:
    """Results as text for the model, each under the URL to cite, and as documents."""
    pages = retriever.invoke(query)
    text = "\n\n".join(f"[{page.id}] {page.page_content}" for page in pages)
    return text or "The web search found nothing. Try other words.", pages


def _tavily(query: str, k: int, key: str) -> list[Document]:
    from tavily import TavilyClient, errors

    causes = {
        errors.InvalidAPIKeyError: "refused the key. Check TAVILY_API_KEY",
        errors.UsageLimitExceededError: "is limiting requests. Try again later",
        errors.ForbiddenError: "refused the search: the plan's quota is used up or forbids it",
        errors.TimeoutError: f"did not answer within {services.TIMEOUT:g} s",
    }
    try:
        with TavilyClient(key, api_base_url=TAVILY_URL) as client:
            reply = client.search(query, max_results=k, timeout=services.TIMEOUT)
    except Exception as error:  # its own message is left out, since it can quote the key
        cause = causes.get(type(error), f"failed ({type(error).__name__}). Try again later")
        raise ToolException(f"Tavily {cause}.") from None
    with reading_reply("Tavily"):
        if not reply["results"] and "query" not in reply:  # the client adds "results" to any JSON
            raise KeyError("results")
        return _documents(reply["results"], url="url", excerpt="content")


def _searxng(query: str, url: str) -> list[Document]:
    if not url.lower().startswith(("http://", "https://")):
        raise ToolException("SEARXNG_URL must start with http:// or https://.")
    endpoint = url.partition("?")[0].rstrip("/").removesuffix("/search") + "/search"
    try:
        reply = get_json("SearXNG", endpoint, {"q": query, "format": "json"})
    except HttpError as error:
        if error.status == 403:
            raise ToolException(
                "SearXNG refused (HTTP 403). Add json to search.formats in its settings.yml."
            ) from None
        raise
    with reading_reply("SearXNG"):
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise ToolException("SearXNG's search engines did not respond. Try again later.")
        return _documents(reply["results"], url="url", excerpt="content")


def _ddgs(query: str, k: int) -> list[Document]:
    from ddgs import DDGS

    try:
        results = DDGS().text(
            query, region="cn-zh" if is_chinese(query) else "us-en", max_results=k
        )
    except Exception as error:
        # ddgs says "No results found" when it is throttled too, so a miss cannot be trusted.
        is_miss = "no results" in str(error).lower()
        cause = "found nothing or is throttled" if is_miss else f"failed ({type(error).__name__})"
        raise ToolException(
            f"DuckDuckGo search {cause}. Try again. Where it is blocked, as in mainland China, "
            "set TAVILY_API_KEY, or SEARXNG_URL for a SearXNG of your own."
        ) from None
    with reading_reply("DuckDuckGo search"):
        return _documents(results, url="href", excerpt="body")


def _documents(results: list[dict[str, Any]], *, url: str, excerpt: str) -> list[Document]:
    pages: dict[str, Document] = {}
    for result in results:
        address = "%20".join((result.get(url) or "").split())
        if address and address not in pages:
            title = _shorten(result.get("title") or "", 150)
            text = f"{title}\n{_shorten(result.get(excerpt) or '', MAX_EXCERPT)}".strip()
            pages[address] = Document(
                text, id=address, metadata={"source": address, "title": title}
            )
    return list(pages.values())


def _shorten(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"
