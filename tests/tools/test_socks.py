"""The clients of the model and of the built-in tools all work through a SOCKS proxy."""

import select
import socket
import socketserver
import threading

import pytest
from chat_server import ChatServer
from langchain_core.tools import ToolException

from toolrail.models import chat_model
from toolrail.tools import WebRetriever

FOUND = {"query": "tides", "results": [{"url": "https://example.org/a"}]}


class Relay(socketserver.BaseRequestHandler):
    """SOCKS5, to the asked port of this machine."""

    def handle(self):
        self.request.recv(64)
        self.request.sendall(b"\x05\x00")
        self.server.ports.append(port := int.from_bytes(self.request.recv(512)[-2:]))
        with socket.create_connection(("127.0.0.1", port)) as target:
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            other = {target: self.request, self.request: target}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)


@pytest.fixture
def proxy(service, monkeypatch):
    for name in ("no_proxy", "http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.ports = True, []
        server.url = f"socks5://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_searches_go_through_all_proxy(proxy, service, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    service.reply = FOUND
    for retriever in WebRetriever(searxng_url=service.url), WebRetriever(tavily_api_key="tvly-k"):
        assert retriever.invoke("tides")[0].id == "https://example.org/a"
    assert proxy.ports == [service.server_port] * 2


def test_the_model_goes_through_it(proxy):
    with ChatServer(["ok"]) as server:
        assert (
            chat_model("m", base_url=server.url, openai_proxy=proxy.url).invoke("hi").text == "ok"
        )
    assert len(proxy.ports) == 1


def test_a_proxy_of_another_kind_is_named(proxy, service, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("socks5", "socks"))
    with pytest.raises(ToolException, match=r"ALL_PROXY .* socks5://"):
        WebRetriever(searxng_url=service.url).invoke("tides")
