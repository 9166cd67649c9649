import gc
import os
import shutil
import signal
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    LANGGRAPH_NO_VERSION_CHECK="true",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    ANONYMIZED_TELEMETRY="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    FASTMCP_CHECK_FOR_UPDATES="off",
    PYTHON_DOTENV_DISABLED="1",
)

# A shell starts background jobs with Ctrl-C ignored, and the processes under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="module")
def brief_collections():
    """Leave all that is loaded so far out of later searches for garbage.

    A search through it stops every thread for up to a second, which some time limits cannot spare.
    """
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, settings or stored data."""
    for name in list(os.environ):
        if name.startswith(("TOOLRAIL_", "OPENAI_", "SEARXNG_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLRAIL_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(params=["prebuilt_agent", "handbuilt_agent"])
def build(request):
    from toolrail import graphs

    return getattr(graphs, request.param)


@pytest.fixture(params=["invoke", "astream"])
def mode(request):
    return request.param


@pytest.fixture
def shop():
    from agents import Shop

    return Shop()


@pytest.fixture
def chroma_retriever(tmp_path):
    pytest.importorskip("langchain_chroma")
    from chromadb.config import Settings
    from langchain_chroma import Chroma
    from sample_files import TopicEmbeddings

    store = Chroma(
        embedding_function=TopicEmbeddings(),
        persist_directory=str(tmp_path),
        client_settings=Settings(anonymized_telemetry=False),
    )
    store.add_texts(["Annual leave", "Hotels"], [{"source": "hr"}] * 2, ids=["leave", "hotel"])
    return store.as_retriever(search_kwargs={"k": 1})


@pytest.fixture
def serve(monkeypatch):
    """Start a scripted endpoint, and make it the model that the environment names."""
    from chat_server import ChatServer

    def start(replies):
        server = servers.enter_context(ChatServer(replies))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-for-tests")
        monkeypatch.setenv("TOOLRAIL_MODEL", "scripted")
        return server

    with ExitStack() as servers:
        yield start


@pytest.fixture
def closed_port():
    """A port that refuses connections. It is held, so that no other test's server gets it."""
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield unlistening.getsockname()[1]


@pytest.fixture
def workshop(tmp_path, serve):
    from processes import Workshop, obey

    server = serve(obey)
    yield Workshop(tmp_path)
    assert server.refusals == []


@pytest.fixture(scope="session")
def postgres():
    from postgres_server import Postgres

    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL's server is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found[0]).resolve().parent, folder)
        server.start()
        yield server
        server.crash()


@pytest.fixture
def url(postgres):
    """A new, empty database."""
    psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    name = f"test_{os.urandom(4).hex()}"
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return postgres.url(name)
