import os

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


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, settings or stored data."""
    for name in list(os.environ):
        if name.startswith(("TOOLRAIL_", "OPENAI_", "SEARXNG_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TOOLRAIL_HOME", str(tmp_path_factory.mktemp("home")))
