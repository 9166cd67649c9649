"""The fixed start of a prompt, kept on disk as llama.cpp has read it.

Only the system prompt and the tools are kept. They are read on their own and saved while no
request runs, so no question, passage or answer reaches the disk.
"""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from huggingface_hub import constants

from toolrail.models.activity import progress_bar
from toolrail.models.embedded.hub import notice
from toolrail.models.embedded.runtime import Runtime

MOST_BYTES = 10**9
SHORTEST = 200  # characters; less is read in no time
_FAMILY = 1000  # prompts that share this many characters are built from each other
_QUESTION = "\ue000"  # marks where the fixed part ends


def cache_folder() -> Path | None:
    """None where it cannot be written: the model then works without it."""
    folder = Path(constants.HF_ASSETS_CACHE, "toolrail-prompts")
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


class PromptCache:
    def __init__(self, runtime: Runtime, folder: Path | None) -> None:
        self.runtime, self._folder = runtime, folder
        self._preparing = threading.Lock()
        self._requests: set[object] = set()
        self._held: object = None  # what the server's one slot starts with

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Goes round a request, which must call `prepare` before it is sent."""
        request = object()
        self._requests.add(request)
        try:
            yield
        finally:
            self._requests.discard(request)

    def prepare(self, system: str, tools: Sequence[Any]) -> None:
        with self._preparing:
            fixed = (self.runtime.start(), system, tools)
            is_alone = len(self._requests) == 1  # or another's question could be saved with it
            if self._folder and fixed != self._held and is_alone:
                with suppress(OSError):  # another process may be clearing the folder
                    self._fill_slot(self._folder, system, tools)
            self._held = fixed

    def _fill_slot(self, folder: Path, system: str, tools: Sequence[Any]) -> None:
        """Load the saved reading of this fixed part, or have it read and save that."""
        if len(system) < SHORTEST and not tools:
            return
        messages = [{"role": "system", "content": system}] if system else []
        body = {"messages": [*messages, {"role": "user", "content": _QUESTION}], "tools": tools}
        rendered = self.runtime.request("POST", "/apply-template", body).get("prompt", "")
        text = rendered.partition(_QUESTION)[0]
        if not text:
            return
        file = self.runtime.path.stat()
        build = self.runtime.request("GET", "/props").get("build_info")
        family = _digest(self.runtime.path, file.st_size, file.st_mtime, build, text[:_FAMILY])
        target = folder / f"{family}-{_digest(text)}.kv"
        if target.exists() and "error" not in self._slot("restore", target):
            target.touch()
            return
        relatives = _newest_first(folder, f"{family}-*.kv")
        if relatives:
            self._slot("restore", relatives[0])
        elif len(text) > _FAMILY:
            notice("The model is reading its instructions, once. That can take a minute or two.")
        is_read = self._read(text)
        partial = folder / f"{uuid4().hex}.partial"
        try:
            if is_read and "error" not in self._slot("save", partial):
                partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        _trim(folder)

    def _read(self, text: str) -> bool:
        body = {"prompt": text, "n_predict": 0, "return_progress": True}
        with progress_bar("Reading the instructions") as show:
            for event in self.runtime.events("/completion", body):
                if "error" in event:
                    return False
                if done := event.get("prompt_progress"):
                    show(done["processed"] / done["total"])
        return True

    def _slot(self, action: str, file: Path) -> Any:
        return self.runtime.request("POST", f"/slots/0?action={action}", {"filename": file.name})


def _trim(folder: Path) -> None:
    total = 0
    for file in _newest_first(folder, "*"):
        total += file.stat().st_size
        if total > MOST_BYTES:
            file.unlink()


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda file: -file.stat().st_mtime)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
