"""One server for each chat model. This module is light, so loading can begin before imports."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from toolrail.models.embedded.choice import at_hand
from toolrail.models.embedded.prompt_cache import PromptCache, cache_folder
from toolrail.models.embedded.runtime import Runtime

CONTEXT_TOKENS = 8192
REPLY_TOKENS = 1024

_loading = threading.Lock()


def preload(name: str | None) -> None:
    """Begin to load a model if it is on this machine, and return at once."""
    if path := at_hand(name):
        load(path)


def load(path: Path) -> PromptCache:
    """Each file is loaded once, and stays until the process ends."""
    with _loading:
        return _load(path)


@cache
def _load(path: Path) -> PromptCache:
    settings: dict[str, Any] = {
        "n_ctx": CONTEXT_TOKENS,
        "n_predict": REPLY_TOKENS,
        "n_parallel": 1,
        "n_batch": 128,  # a cancelled request stops at the end of a batch
        "n_ubatch": 128,
        "cache_ram_mib": 384,  # for the prompts that are not in use just now
        "default_template_kwargs": {"enable_thinking": "false"},  # too slow on a CPU
    }
    if folder := cache_folder():
        settings["slot_save_path"] = f"{folder}/"
    return PromptCache(Runtime(path, **settings), folder)
