"""Choosing a model: from a name, an endpoint or a key, else the embedded one."""

import logging
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from toolrail.models.environment import environment
from toolrail.models.errors import ModelError, validation_message

if TYPE_CHECKING:  # LangChain takes seconds to import, and `preload` comes first
    from langchain_core.language_models import BaseChatModel

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Provider:
    base_url: str
    keys: tuple[str, ...] = ()  # the variables that may hold its key; none for a local server
    model: str | None = None  # the default
    names: str | None = None  # a pattern for the start of its models' names
    abroad: tuple[str, ...] = ()  # its hosts outside mainland China; a key works in one region
    context: int | None = None  # the tokens that its current models read; a refusal corrects it


# Model names age fast, so they stand only here. With several keys set, the first row wins.
PROVIDERS = {
    "deepseek": Provider(
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        "deepseek-flash",
        "deepseek-",
        context=1_000_000,
    ),
    "glm": Provider(
        "https://open.bigmodel.cn/api/paas/v4",
        ("ZHIPU_API_KEY", "ZHIPUAI_API_KEY", "ZAI_API_KEY"),
        "glm-5.3",
        "glm-",
        ("https://api.z.ai/api/paas/v4",),
        context=1_000_000,
    ),
    "qwen": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
        "qwen3.7-plus",
        "qwen|qwq",
        (
            "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
            "https://dashscope-us.aliyuncs.com/compatible-mode/v1",
        ),
        context=1_000_000,
    ),
    "kimi": Provider(
        "https://api.moonshot.cn/v1",
        ("MOONSHOT_API_KEY",),
        "kimi-k3",
        "kimi-|moonshot-",
        ("https://api.moonshot.ai/v1",),
        context=1_000_000,
    ),
    "openai": Provider(
        "https://api.openai.com/v1", ("OPENAI_API_KEY",), "gpt-5.4-mini", r"gpt-|chatgpt-|o\d|ft:"
    ),
    "ollama": Provider("http://localhost:11434/v1"),
    "vllm": Provider("http://localhost:8000/v1"),
}
ALIASES = {"zhipu": "glm", "zhipuai": "glm", "dashscope": "qwen", "moonshot": "kimi"}
OLLAMA_CONTEXT = 4096  # tokens: its default with less than 24 GiB of video memory


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str
    api_key: str | None
    key_advice: str
    model_advice: str


def chat_model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    driver: str | None = None,
    timeout: float | None = None,
    **options: Any,
) -> "BaseChatModel":
    """A chat model from the arguments, else from the environment, else the embedded model.

    Args:
        name: A provider (`deepseek`), `provider:model`, a model's name, a `.gguf` file or a
            Hugging Face repository. Defaults to `TOOLRAIL_MODEL`. A provider that is not one of
            ours, as in `anthropic:MODEL`, goes to LangChain's `init_chat_model`.
        base_url: Any OpenAI-compatible endpoint. Defaults to `OPENAI_BASE_URL`.
        api_key: Defaults to the variable that belongs to the endpoint.
        driver: How tools are called: `native`, `react` or `guided`.
        timeout: The seconds that the endpoint may stay silent.
        options: `ChatOpenAI` fields for an endpoint, such as `temperature` or `extra_body`.
    """
    from toolrail.models.driver import check_driver, with_driver

    if driver is not None:
        check_driver(driver)
    if timeout is not None and not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}.")
    env = environment()
    name = (name or "").strip() or env.get("TOOLRAIL_MODEL")
    given = {k: v for k, v in {"api_key": api_key, "timeout": timeout}.items() if v} | options
    other = _from_langchain(name, given) if name and not base_url else None
    if other:
        return with_driver(other, driver or "native")
    endpoint = _endpoint(name, base_url, api_key, env)
    if endpoint is None:
        if options:
            raise ValueError(f"The embedded model takes no {', '.join(options)}.")
        from toolrail.models.embedded.chat_model import embedded_model

        return embedded_model(name, driver=driver, timeout=timeout)
    if "profile" not in options:
        tokens = _context_size(name or "", endpoint, env)
        if tokens:
            options["profile"] = {"max_input_tokens": tokens}
    from toolrail.models.wire.chat_model import WireChatModel

    model = WireChatModel(**vars(endpoint), timeout=timeout, **options)
    return with_driver(model, driver or "native")


def preload(name: str | None = None) -> None:
    """If `chat_model(name)` will be the embedded model, begin to load it, and return at once."""
    env = environment()
    name = (name or "").strip() or env.get("TOOLRAIL_MODEL")
    with suppress(ModelError):  # chat_model will report it
        if _endpoint(name, None, None, env) is None:
            from toolrail.models.embedded import loading

            loading.preload(name)


def _split(name: str) -> tuple[str, str]:
    """The provider that a name may start with, and the model."""
    prefix, _, rest = name.partition(":")
    if re.match(r"latest|[\d.]+b\b", rest):  # qwen:7b is a model in Ollama's spelling
        return "", name
    return prefix.lower(), rest


def _provider(prefix: str) -> Provider | None:
    """A row of the table. With `-intl` after its name, at its international address."""
    plain = prefix.removesuffix("-intl")
    provider = PROVIDERS.get(ALIASES.get(plain, plain))
    if provider and plain != prefix:
        return replace(provider, base_url=provider.abroad[0]) if provider.abroad else None
    return provider


def _from_langchain(name: str, options: dict[str, Any]) -> "BaseChatModel | None":
    """The model, if `name` starts with a provider that LangChain knows and the table lacks."""
    prefix, model = _split(name)
    if not (prefix and model) or _provider(prefix):
        return None
    from langchain.chat_models import init_chat_model
    from pydantic import ValidationError

    try:
        found: BaseChatModel = init_chat_model(model, model_provider=prefix, **options)
    except ImportError as error:
        raise ModelError(f"{name} cannot be used yet. {error}.") from None
    except Exception as error:  # each integration has its own for a missing key
        if str(error).startswith("Unsupported provider"):
            return None
        said = validation_message(error) if isinstance(error, ValidationError) else str(error)
        raise ModelError(f"{name} cannot be used: {' '.join(said.split())}") from None
    return found


def _context_size(name: str, endpoint: Endpoint, env: Mapping[str, str]) -> int | None:
    """The tokens that a model reads, where its address tells."""
    is_ollama = name.lower().startswith("ollama:") or _origin(endpoint.base_url)[2] == 11434
    if is_ollama and not endpoint.model.endswith("cloud"):
        return _ollama_context(env)
    provider = _hosted_at(endpoint.base_url)
    return provider.context if provider else None


def _hosted_at(url: str) -> Provider | None:
    """The provider that has this address, in any of its regions."""
    for provider in PROVIDERS.values():
        if _origin(url) in map(_origin, (provider.base_url, *provider.abroad)):
            return provider
    return None


def _ollama_context(env: Mapping[str, str]) -> int:
    """Ollama drops what does not fit in silence, and its OpenAI API does not say how much fits."""
    tokens = env.get("OLLAMA_CONTEXT_LENGTH", "")
    if tokens.isdecimal() and int(tokens):
        return int(tokens)
    logger.warning(
        "Ollama reads %d tokens unless told otherwise, so the history is kept within that. For "
        "more, set OLLAMA_CONTEXT_LENGTH=32768 both for `ollama serve` and here.",
        OLLAMA_CONTEXT,
    )
    return OLLAMA_CONTEXT


def _endpoint(
    name: str | None, base_url: str | None, api_key: str | None, env: Mapping[str, str]
) -> Endpoint | None:
    """Where to send requests, or None for the embedded model."""
    if name and name.lower().endswith(".gguf") and not base_url:
        return None
    prefix, rest = _split(name or "")
    provider = _provider(prefix)
    if provider and base_url:  # that provider's other region, or a local server on another port
        return _at(base_url, rest or provider.model, api_key, env, provider.keys)
    if provider and (provider is not PROVIDERS["openai"] or "OPENAI_BASE_URL" not in env):
        return _at(provider.base_url, rest or provider.model, api_key, env)
    if provider:
        name = rest or provider.model
    url = base_url or env.get("OPENAI_BASE_URL")
    if url:
        return _at(url, name, api_key, env)
    if name and re.fullmatch(r"[\w.-]+/[\w.-]+(:[\w.-]+)?", name):
        return None
    provider = _recognise(name, api_key, env)
    return _at(provider.base_url, name, api_key, env) if provider else None


def _named(model: str) -> Provider | None:
    if ":" in model and not model.startswith("ft:"):  # a tag, as in qwen3:8b, is Ollama's
        return None
    for provider in PROVIDERS.values():
        if provider.names and re.match(provider.names, model, re.IGNORECASE):
            return provider
    return None


def _recognise(name: str | None, api_key: str | None, env: Mapping[str, str]) -> Provider | None:
    """The provider that a model's name, or else a key in the environment, points to."""
    provider = _named(name or "")
    if provider:
        return provider
    keyed = [p for p in PROVIDERS.values() if env.keys() & p.keys]
    if not name and not api_key:
        return next(iter(keyed), None)
    if name and ":" not in name and not api_key and len(keyed) == 1:
        return keyed[0]
    what = f"the model {name!r}" if name else "this api_key"
    raise ModelError(
        f"Cannot tell which provider has {what}. Write PROVIDER:MODEL with one of "
        f"{', '.join(PROVIDERS)} or a provider of LangChain's, set OPENAI_BASE_URL, "
        "or name a .gguf file."
    )


def _at(
    url: str,
    model: str | None,
    api_key: str | None,
    env: Mapping[str, str],
    keys: tuple[str, ...] = (),
) -> Endpoint:
    """The endpoint at `url`, with that host's key. `keys` are for a host that is not known."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    provider = _hosted_at(url) or Provider(url, keys)
    if _same_origin(url, env.get("OPENAI_BASE_URL")):
        keys = (*provider.keys, "OPENAI_API_KEY")
        # Abroad, the provider's own variable may hold the mainland's key.
        home = _same_origin(url, provider.base_url) or "OPENAI_API_KEY" not in env
        provider = replace(provider, keys=keys if home else keys[-1:])
    elif provider is PROVIDERS["openai"] and "OPENAI_BASE_URL" in env:
        env = {}  # OPENAI_API_KEY is then the key of that other endpoint
    api_key = (api_key or "").strip() or next((env[k] for k in provider.keys if k in env), None)
    if provider.model and not api_key:
        raise ModelError(f"No key for {urlsplit(url).hostname}. Set {provider.keys[0]}.")
    if api_key and not re.fullmatch(r"[ -~]+", api_key):
        raise ModelError("The API key holds characters that no key has. Copy it again.")
    model = model or provider.model
    if not model:
        raise ModelError(
            f"Which model at {urlsplit(url).hostname}? Name it with --model or TOOLRAIL_MODEL, "
            "as MODEL or PROVIDER:MODEL."
        )
    key_advice = _key_advice(url, model, api_key, provider)
    return Endpoint(model, url, api_key, key_advice, _model_advice(model))


def _model_advice(model: str) -> str:
    """What to say if the endpoint does not know the model. Users may not know that one is ours."""
    for name, provider in PROVIDERS.items():
        if model == provider.model:
            return (
                f"It is toolrail's default for {name}, and may have been retired. Name one from the"
                " provider's list of models with --model or TOOLRAIL_MODEL, or upgrade toolrail."
            )
    return "Choose another with --model or TOOLRAIL_MODEL."


def _key_advice(url: str, model: str, api_key: str | None, provider: Provider) -> str:
    """What to say if the endpoint rejects the key."""
    if not api_key:
        owner = _named(model)
        why = f", since {owner.keys[0]} goes only to its own host" if owner else ""
        return f"None was sent{why}: set OPENAI_API_KEY beside OPENAI_BASE_URL, or pass api_key."
    for name, row in PROVIDERS.items():
        if row.abroad and row.base_url == provider.base_url:
            mainland = _same_origin(url, row.base_url)
            region, prefix = ("international", f"{name}-intl") if mainland else ("mainland", name)
            return (
                f"A key works in one region: for the {region} site, use --model {prefix}:{model}."
            )
    return ""


def _same_origin(url: str, other: str | None) -> bool:
    try:
        return other is not None and _origin(url) == _origin(other)
    except ModelError:  # a broken OPENAI_BASE_URL that is not in use
        return False


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable():
            return parts.scheme, parts.hostname, parts.port or (80, 443)[parts.scheme == "https"]
    except ValueError:
        pass
    raise ModelError("The base URL (OPENAI_BASE_URL) must look like https://host/v1.")
