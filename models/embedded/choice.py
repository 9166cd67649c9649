"""Which file the embedded model runs: the default, a fallback, or the one that is named."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolrail.models.embedded import hub
from toolrail.models.errors import ModelError

DEFAULT = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
FORMER = "Qwen/Qwen3-4B-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_PREFERRED = (DEFAULT, FORMER, FALLBACK)

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
_OTHER_WAYS = (
    "Or set a model: a provider's key such as DEEPSEEK_API_KEY, OPENAI_BASE_URL, "
    "or --model FILE.gguf."
)


def choose(name: str | None) -> tuple[str, Path]:
    """The model's name and its file, downloaded and converted if need be."""
    try:
        name = name or _default()
        path = _file(name)
    except ModelError as error:
        raise ModelError(f"{error} {_OTHER_WAYS}") from error
    return name if _is_repository(name) else path.stem, path.absolute()


def at_hand(name: str | None) -> Path | None:
    """The file that `choose` will give, if it is here already."""
    if not name:
        best = _best_at_hand()
        return at_hand(best) if best else None
    repo, _, variant = name.partition(":")
    if not _is_repository(name):
        path: Path | None = Path(name).expanduser()
    elif _holds_gguf(name):
        path = hub.cached(repo, _gguf_name(repo, variant))
    else:
        path = hub.converted_path(repo)
    return path.absolute() if path and path.is_file() else None


def _best_at_hand() -> str | None:
    for name in _PREFERRED:
        if at_hand(name):
            return name
    return None


def _default() -> str:
    """The best model that can be had. One that is already here needs no network."""
    here = _best_at_hand()
    if here:
        if here != DEFAULT:
            hub.notice(
                f"Using {here}, which you have already. To fetch the default: --model {DEFAULT}"
            )
        return here
    for name in (DEFAULT, FORMER):
        with suppress(hub.Unavailable):
            _file(name)
            if name != DEFAULT:
                hub.notice(f"{DEFAULT} cannot be downloaded from here, so using {name}.")
            return name
    return _fallback()


def _fallback() -> str:
    has_small = at_hand(SMALL)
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


def _holds_gguf(repository: str) -> bool:
    return ":" in repository or repository.lower().endswith("-gguf")


def _file(name: str) -> Path:
    if not _is_repository(name):
        path = Path(name).expanduser()
        if not path.is_file():
            raise ModelError(f"There is no model file {path}. Check the path.")
        return path
    repo, _, variant = name.partition(":")
    if _holds_gguf(name):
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
