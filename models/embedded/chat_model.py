"""A chat model that runs on this machine, for when there is no key and no endpoint."""

import json
import re
import threading
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from toolrail.models.driver import with_driver
from toolrail.models.embedded import hub
from toolrail.models.embedded.runtime import TIMEOUT, Runtime
from toolrail.models.errors import ModelError
from toolrail.models.wire.chat_model import WireChatModel

DEFAULT = "Qwen/Qwen3-4B-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTEXT_TOKENS = 8192
REPLY_TOKENS = 1024

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_loading = threading.Lock()
_OTHER_WAYS = (
    "Or set a model: a provider's key such as DEEPSEEK_API_KEY, OPENAI_BASE_URL, "
    "or --model FILE.gguf."
)


def embedded_model(
    name: str | None = None, *, driver: str | None = None, timeout: float | None = None
) -> BaseChatModel:
    """The default model, a GGUF file, or a Hugging Face repository, on llama.cpp.

    Without a `driver`, it is `native` if the model's chat template shows it tools and its
    earlier calls, else `guided`.
    """
    try:
        name = name or _default()
        path = _file(name)
    except ModelError as error:
        raise ModelError(f"{error} {_OTHER_WAYS}") from error
    with _loading:
        runtime, takes_tools = _load(path.absolute())
    model = WireChatModel(
        model=name if _is_repository(name) else path.stem,
        base_url=f"{runtime.url}/v1",
        api_key=runtime.key,
        timeout=timeout or TIMEOUT,
        temperature=0,
        profile={"max_input_tokens": CONTEXT_TOKENS - REPLY_TOKENS},
        max_retries=0,  # a second try would be as slow, and give the same reply
    )
    return with_driver(model, driver or ("native" if takes_tools else "guided"))


def _default() -> str:
    """The best model that can be had. One that is already here needs no network."""
    if not hub.cached(DEFAULT, _gguf_name(DEFAULT)) and hub.converted_path(FALLBACK).exists():
        hub.notice(f"Using {FALLBACK}. For a stronger model, try --model {DEFAULT}.")
        return FALLBACK
    try:
        _file(DEFAULT)
    except hub.Unavailable:
        return _fallback()
    return DEFAULT


def _fallback() -> str:
    has_small = hub.converted_path(SMALL).exists()
    try:
        hub.download(FALLBACK, ["config.json"])  # promise it only if it can be had
    except hub.Unavailable:
        if not has_small:
            raise
        hub.notice(
            f"Using {SMALL}, which is often wrong. When you are online, "
            f"fetch a stronger model with --model {FALLBACK}."
        )
        return SMALL
    keep = f" To keep the weaker model that you have, pass --model {SMALL}." if has_small else ""
    hub.notice(f"{DEFAULT} cannot be downloaded from here, so using {FALLBACK}.{keep}")
    return FALLBACK


def _is_repository(name: str) -> bool:
    return bool(_REPOSITORY.fullmatch(name)) and (":" in name or not _is_gguf(name))


def _is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _file(name: str) -> Path:
    if not _is_repository(name):
        if not (path := Path(name).expanduser()).is_file():
            raise ModelError(f"There is no model file {path}. Check the path.")
        return path
    repo, _, variant = name.partition(":")
    if variant or repo.lower().endswith("-gguf"):
        file = _gguf_name(repo, variant)
        return hub.download(repo, [file]) / file
    return hub.converted(repo, lambda: _safetensors(repo), "smollm")


def _gguf_name(repo: str, variant: str = "") -> str:
    """Publishers name the files of MODEL-GGUF as MODEL-QUANTISATION.gguf."""
    model = re.sub(r"(?i)-gguf$", "", repo.partition("/")[2])
    return variant if _is_gguf(variant) else f"{model}-{variant or 'Q4_K_M'}.gguf"


def _safetensors(repo: str) -> Path:
    """Download a repository, once its small files show that the converter can read it."""
    config = _json(repo, "config.json")
    if (config.get("model_type"), config.get("vocab_size")) == ("llama", 49152):
        files = ["tokenizer_config.json", "model.safetensors"]
    elif config.get("model_type") == "smollm3":
        shards = _json(repo, "model.safetensors.index.json")["weight_map"].values()
        files = ["chat_template.jinja", *sorted(set(shards))]
    else:
        raise ModelError(
            f"Only SmolLM2 and SmolLM3 models are converted, and {repo} is not one. "
            "Name a GGUF of it, as OWNER/REPOSITORY:FILE.gguf."
        )
    return hub.download(repo, ["config.json", "tokenizer.json", *files])


def _json(repo: str, name: str) -> Any:
    return json.loads((hub.download(repo, [name]) / name).read_bytes())


@cache
def _load(path: Path) -> tuple[Runtime, bool]:
    """Each file is loaded once, and stays until the process ends."""
    runtime = Runtime(
        path,
        n_ctx=CONTEXT_TOKENS,
        n_predict=REPLY_TOKENS,
        n_parallel=1,
        n_batch=128,  # a cancelled request stops at the end of a batch
        n_ubatch=128,
        cache_ram_mib=384,  # for the prompts that are not in use just now
        default_template_kwargs={"enable_thinking": "false"},  # too slow on a CPU
    )
    can = runtime.request("GET", "/props")["chat_template_caps"]
    return runtime, can["supports_tools"] and can["supports_tool_calls"]
