import subprocess
import sys

import pytest
from ddgs.exceptions import DDGSException, TimeoutException
from langchain_core.tools import ToolException
from service_server import HANG

from toolrail.graphs import rag_pipeline
from toolrail.models import ScriptedModel
from toolrail.tools import WebRetriever, builtin_domains, only

KEY = "tvly-test-key"
PAGE = {"url": "https://example.org/a", "title": "Tides", "content": "The moon\n pulls the sea."}
SHOWN = "[https://example.org/a] Tides\nThe moon pulls the sea."


def search(query="tides", **settings):
    (web,) = only(builtin_domains(**settings), ["web"])
    call = {"type": "tool_call", "id": "1", "name": "web_search", "args": {"query": query}}
    return web.tools[0].invoke(call)


def fake_ddgs(monkeypatch, outcome):
    regions = []

    class Fake:
        def text(self, query, region, max_results):
            regions.append(region)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

    monkeypatch.setattr("ddgs.DDGS", Fake)
    return regions


def test_tavily_comes_first_and_reads_the_environment(service, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", f" {KEY}\n")
    monkeypatch.setenv("SEARXNG_URL", f"{service.url}/unused")
    service.reply = {"query": "tides", "results": [PAGE]}
    message = search()
    assert message.text == SHOWN
    assert message.artifact[0].id == message.artifact[0].metadata["source"] == PAGE["url"]
    (request,) = service.requests
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.body["query"] == "tides"
    assert KEY not in repr(WebRetriever()) + str(WebRetriever().model_dump())


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (401, "Check TAVILY_API_KEY"),
        (429, "limiting requests"),
        (432, "quota"),
        (433, "quota"),
        (500, "failed"),
        (200, "no usable data"),
    ],
)
def test_tavily_failures_are_errors_without_the_key(service, status, cause):
    service.reply = (status, {"detail": {"error": f"About {KEY}"}})
    with pytest.raises(ToolException, match=cause) as raised:
        search(tavily_api_key=KEY)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("setting", ["tavily_api_key", "searxng_url"])
def test_a_silent_service_times_out(service, monkeypatch, setting):
    monkeypatch.setattr("toolrail.tools.services.TIMEOUT", 0.1)
    service.reply = HANG
    with pytest.raises(ToolException, match="did not answer"):
        search(**{setting: service.url})


@pytest.mark.parametrize("ending", ["", "/", "/search", "/search?q="])
def test_searxng(service, monkeypatch, ending):
    monkeypatch.setenv("SEARXNG_URL", service.url + ending)
    service.reply = {"results": [PAGE, PAGE, {"title": "No address"}]}
    assert search("潮汐 & format=html").text == SHOWN
    assert service.requests[0].path == "/search"
    assert service.requests[0].query == {"q": "潮汐 & format=html", "format": "json"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((403, b"Forbidden"), "search.formats"),
        (b"<html>", "no usable data"),
        ({"results": [], "unresponsive_engines": [["bing", "timeout"]]}, "did not respond"),
    ],
)
def test_searxng_failures(service, reply, cause):
    service.reply = reply
    with pytest.raises(ToolException, match=cause):
        search(searxng_url=service.url)


def test_a_real_miss_is_no_error_and_results_are_bounded(service):
    service.reply = {"results": []}
    assert "found nothing" in search(searxng_url=service.url).text
    service.reply = {"results": [{"url": f"u{n}", "content": "x" * 9000} for n in range(30)]}
    message = search(searxng_url=service.url)
    assert len(message.artifact) == 5 and len(message.text) < 2500


def test_an_empty_query_is_not_sent(service):
    with pytest.raises(ToolException, match="empty"):
        search(" ", searxng_url=service.url)
    assert not service.requests


def test_ddgs_is_the_default(monkeypatch):
    fake_ddgs(monkeypatch, [{"href": PAGE["url"], "title": "Tides", "body": PAGE["content"]}])
    assert search().text == SHOWN


@pytest.mark.parametrize(
    ("error", "cause"),
    [(DDGSException("No results found."), "throttled"), (TimeoutException("slow"), "Timeout")],
)
def test_ddgs_failures(monkeypatch, error, cause):
    fake_ddgs(monkeypatch, error)
    with pytest.raises(ToolException, match=f"{cause}.*blocked.*SEARXNG_URL"):
        search()


def test_a_chinese_query_searches_the_chinese_web(monkeypatch):
    regions = fake_ddgs(monkeypatch, [])
    WebRetriever().invoke("潮汐的成因 NASA")
    WebRetriever().invoke("tides")
    assert regions == ["cn-zh", "us-en"]


def test_the_retriever_sees_dotenv(service, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"SEARXNG_URL={service.url}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.setenv("SEARXNG_URL", "")
    fake_ddgs(monkeypatch, [])
    service.reply = {"results": [PAGE]}
    assert WebRetriever().invoke("tides")[0].id == PAGE["url"]


def test_the_tools_that_use_the_network_say_that_they_send_data_outside():
    def names(domains, flag=None):
        tools = (tool for domain in domains for tool in domain.tools)
        return {tool.name for tool in tools if not flag or (tool.metadata or {}).get(flag)}

    online = names(builtin_domains()) - names(builtin_domains(offline=True))
    assert names(builtin_domains(), "sends_outside") == online != set()


def test_the_web_is_a_retriever_for_the_rag_pipeline(service):
    service.reply = {"results": [PAGE]}
    model = ScriptedModel(["The moon [https://example.org/a]."])
    pipeline = rag_pipeline(model, WebRetriever(searxng_url=service.url))
    state = pipeline.invoke({"messages": [("user", "What causes tides?")]})
    assert any("pulls the sea" in message.text for message in model.requests[0].messages)
    assert state["sources"][0]["id"] == PAGE["url"]


def test_offline_leaves_out_the_network_tools():
    assert [d.name for d in builtin_domains()] == ["calculation", "contracts", "travel", "web"]
    assert [d.name for d in builtin_domains(offline=True)] == ["calculation", "contracts"]


def test_building_the_domains_imports_no_client():
    code = (
        "import sys; from toolrail.tools import builtin_domains; builtin_domains();"
        "print({'ddgs', 'tavily', 'fastmcp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
