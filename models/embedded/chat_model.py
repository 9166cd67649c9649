"""A chat model that runs on this machine, for when there is no key and no endpoint."""

import json
import re
import threading
from functools import cache
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from toolrail.models.driver import with_driver
from toolrail.models.embedded import hub
from toolrail.models.embedded.runtime import TIMEOUT, Runtime
from toolrail.models.errors import ModelError
from toolrail.models.wire.chat_model import WireChatModel

DEFAULT = "Qwen/Qwen3-4B-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTEXT_TOKENS = 8192
REPLY_TOKENS = 1024

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_SAFETENSORS = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
_loading = threading.Lock()
_OTHER_WAYS = (
    "Or set a model: a provider's key such as DEEPSEEK_API_KEY, OPENAI_BASE_URL, "
    "or --model FILE.gguf."
)


def embedded_model(
    name: str | None = None, *, driver: str | None = None, timeout: float | None = None
) -> BaseChatModel:
    """The default model, a GGUF file, or a Hugging Face repository, on llama.cpp.

    Without a `driver`, it is `native` if the model's chat template takes tools, else `guided`.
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
        hub.download(FALLBACK, ["config.json"])  # promise it only if it can be had
        hub.notice(f"{DEFAULT} cannot be downloaded from here, so using {FALLBACK}.")
        return FALLBACK
    return DEFAULT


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
    return hub.converted(repo, lambda: _safetensors(repo), "llama")


def _gguf_name(repo: str, variant: str = "") -> str:
    """Publishers name the files of MODEL-GGUF as MODEL-QUANTISATION.gguf."""
    model = re.sub(r"(?i)-gguf$", "", repo.partition("/")[2])
    return variant if _is_gguf(variant) else f"{model}-{variant or 'Q4_K_M'}.gguf"


def _safetensors(repo: str) -> Path:
    """Download a repository, once its small files show that the converter can read it."""
    config = json.loads((hub.download(repo, ["config.json"]) / "config.json").read_bytes())
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", 49152):
        raise ModelError(
            f"Only SmolLM2 models are converted, and {repo} is not one. "
            "Name a GGUF of it, as OWNER/REPOSITORY:FILE.gguf."
        )
    return hub.download(repo, _SAFETENSORS)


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
    return runtime, runtime.request("GET", "/props")["chat_template_caps"]["supports_tools"]
