"""Choosing a model. Nothing here calls a hosted provider: the models are only built."""

import subprocess
import sys

import httpx2
import pytest
from chat_server import ChatServer, Reply

from toolrail.models import ModelError, chat_model
from toolrail.models.environment import environment
from toolrail.models.providers import PROVIDERS

ALL_KEYS = {
    provider.keys[0]: f"{name}-key" for name, provider in PROVIDERS.items() if provider.keys
}
GATEWAY = "https://gateway.invalid/v1"


@pytest.fixture
def choose(monkeypatch):
    def choose(env, *args, **kwargs):
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(
            "toolrail.models.embedded.chat_model.embedded_model", lambda name, **_: [name]
        )
        model = chat_model(*args, **kwargs)
        if isinstance(model, list):
            return "embedded", model[0]
        return model.model_name, model.openai_api_base, model.openai_api_key.get_secret_value()

    return choose


@pytest.mark.parametrize("provider, key", [(n, k) for n, p in PROVIDERS.items() for k in p.keys])
def test_a_key_alone_chooses_its_provider(choose, provider, key):
    assert choose({key: " secret\n"}) == (
        PROVIDERS[provider].model,
        PROVIDERS[provider].base_url,
        "secret",
    )


@pytest.mark.parametrize(
    "name, provider, model",
    [
        ("DeepSeek", "deepseek", PROVIDERS["deepseek"].model),
        ("deepseek:other", "deepseek", "other"),
        ("zhipu:glm-4.7", "glm", "glm-4.7"),
        ("GLM-4.7", "glm", "GLM-4.7"),
        ("qwen3-max", "qwen", "qwen3-max"),
        ("qwen:deepseek-v3", "qwen", "deepseek-v3"),
        ("moonshot-v1-8k", "kimi", "moonshot-v1-8k"),
        ("gpt-6-sol", "openai", "gpt-6-sol"),
        ("ft:gpt-5:acme::7", "openai", "ft:gpt-5:acme::7"),
        ("ollama:qwen3:8b", "ollama", "qwen3:8b"),
        ("vllm:Qwen/Qwen3-8B", "vllm", "Qwen/Qwen3-8B"),
    ],
)
def test_a_name_chooses_its_provider_and_only_that_key(choose, name, provider, model):
    key = f"{provider}-key" if PROVIDERS[provider].keys else "none"
    assert choose(ALL_KEYS | {"TOOLRAIL_MODEL": name}) == (model, PROVIDERS[provider].base_url, key)


def test_a_configured_endpoint_gets_any_name_and_its_own_key(choose):
    env = ALL_KEYS | {"OPENAI_BASE_URL": f"{GATEWAY}/chat/completions"}
    for name in ("deepseek-chat", "Qwen/Qwen3-8B", "qwen3:8b", "qwen:7b", "a/b:free"):
        assert choose(env, name) == (name, GATEWAY, "openai-key")
    assert choose(env, "deepseek")[1:] == (PROVIDERS["deepseek"].base_url, "deepseek-key")
    assert choose(env, "deepseek", base_url=PROVIDERS["qwen"].base_url)[2] == "qwen-key"
    with pytest.raises(ModelError, match="No key"):
        choose(env, "m", base_url=PROVIDERS["openai"].base_url)


def test_a_known_endpoint_brings_its_default_model(choose):
    env = {"OPENAI_BASE_URL": "https://api.deepseek.com/v1", "OPENAI_API_KEY": "mine"}
    assert choose(env) == (PROVIDERS["deepseek"].model, "https://api.deepseek.com/v1", "mine")


@pytest.mark.parametrize("name", [name for name, row in PROVIDERS.items() if row.abroad])
def test_a_key_of_the_other_region_gets_a_hint_that_works(choose, name):
    row = PROVIDERS[name]
    refusing = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(401)))
    with pytest.raises(ModelError, match=f"use --model {name}-intl:{row.model}"):
        chat_model(name, api_key="k", http_client=refusing).invoke("hi")
    assert choose(ALL_KEYS, f"{name}-intl:m") == ("m", row.abroad[0], f"{name}-key")
    assert choose({"OPENAI_BASE_URL": row.abroad[-1]}, "m")[2] == "openai-key"
    assert choose({"OPENAI_API_KEY": ""}, "m") == ("m", row.abroad[-1], f"{name}-key")


def test_a_key_that_was_held_back_is_explained(monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", "qwen-key")
    with ChatServer([Reply(status=401, body={})]) as server, pytest.raises(ModelError) as caught:
        chat_model("qwen-plus", base_url=server.url).invoke("hi")
    assert "DASHSCOPE_API_KEY goes only to its own host: set OPENAI_API_KEY" in str(caught.value)


def test_another_provider_is_built_by_langchain(monkeypatch):
    with ChatServer(["ok"]) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
        monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
        monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseek-key")
        model = chat_model("azure_openai:gpt-5", api_version="2026-01-01", timeout=9)
        assert (model.invoke("hi").text, model.request_timeout) == ("ok", 9)
    assert server.headers[0]["api-key"] == "azure-key"


def test_ollama_is_taken_to_have_its_small_context_until_told(monkeypatch, caplog):
    assert chat_model("ollama:qwen3:8b").profile == {"max_input_tokens": 4096}
    assert "OLLAMA_CONTEXT_LENGTH" in caplog.text
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "32768")
    model = chat_model("qwen3:8b", base_url=PROVIDERS["ollama"].base_url, driver="react")
    assert model.profile["max_input_tokens"] == 32768 and len(caplog.messages) == 1


def test_no_key_goes_to_a_host_it_was_not_set_for(monkeypatch):
    for name, value in ALL_KEYS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-key")
    with ChatServer(lambda _: "ok") as server:
        chat_model("deepseek-flash", base_url=server.url).invoke("hi")
        chat_model("deepseek", base_url=server.url).invoke("hi")  # said to be DeepSeek's
        model = chat_model("m", base_url=server.url, api_key="given-secret")
        model.invoke("hi")
    assert [headers["Authorization"] for headers in server.headers] == [
        None,
        "Bearer deepseek-key",
        "Bearer given-secret",
    ]
    assert "given-secret" not in f"{model!r} {model.to_json()}"


@pytest.mark.parametrize("name", [None, "models/small.GGUF", "Qwen/Qwen3-4B-GGUF"])
def test_the_rest_is_embedded(choose, name):
    assert choose(ALL_KEYS if name else {"OPENAI_API_KEY": ""}, name) == ("embedded", name)


@pytest.mark.parametrize(
    "env, arguments, words",
    [
        ({"OPENAI_API_KEY": "k"}, {"name": "deepseek"}, "Set DEEPSEEK_API_KEY"),
        ({}, {"name": "mystery"}, "PROVIDER:MODEL"),
        ({}, {"name": "ollama"}, "Which model"),
        ({}, {"api_key": "k"}, "which provider"),
        ({"OPENAI_BASE_URL": GATEWAY}, {}, "TOOLRAIL_MODEL"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, {"name": "m"}, "must look like"),
        ({}, {"name": "m", "base_url": "http://host:port"}, "must look like"),
        ({}, {"name": "m", "base_url": "http://ho\tst/v1\x01"}, "must look like"),
        ({"DEEPSEEK_API_KEY": "你的密钥"}, {}, "Copy it again"),
        ({}, {"driver": "magic"}, "Unknown driver"),
        (ALL_KEYS, {"openai_proxy": "gopher://proxy.invalid"}, "http:// or socks5://"),
        ({"DEEPSEEK_API_KEY": "k"}, {"name": "anthropic:claude-x"}, "install langchain-anthropic"),
        ({"OPENAI_BASE_URL": GATEWAY}, {"name": "groq:llama"}, "install langchain-groq"),
        ({"DEEPSEEK_API_KEY": "k"}, {"name": "antropic:claude-x"}, "PROVIDER:MODEL"),
        ({"DEEPSEEK_API_KEY": "k"}, {"name": "qwen3:8b"}, "PROVIDER:MODEL"),
        ({}, {"name": "azure_openai:gpt-5", "api_key": "k"}, "azure_openai:gpt-5 cannot be used"),
        ({}, {"timeout": 0}, "positive"),
        ({}, {"temperature": 1}, "embedded model takes no"),
    ],
)
def test_a_bad_setting_says_what_to_do(choose, env, arguments, words):
    with pytest.raises((ModelError, ValueError), match=words):
        choose(env, **arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_dotenv_is_read_as_people_save_it(tmp_path, monkeypatch, encoding):
    text = 'TOOLRAIL_DOCS=手册\r\nexport TOOLRAIL_A="file"  # 注释\r\n'
    text += "TOOLRAIL_B=file\r\nTOOLRAIL_C=\r\n"
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOOLRAIL_A", "")
    monkeypatch.setenv("TOOLRAIL_B", "real")
    assert "TOOLRAIL_DOCS" not in environment()
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    found = [environment().get(f"TOOLRAIL_{name}") for name in ("DOCS", "A", "B", "C")]
    assert found == ["手册", "file", "real", None]
    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")
    assert "TOOLRAIL_DOCS" not in environment()


def test_embeddings_come_without_the_chat_stack():
    script = (
        "import sys; from toolrail.models import local_embeddings, ModelError; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"openai", "langchain_openai"} & set(loaded)
