"""A GGUF file served by llama.cpp, in a child process that ends with this one.

Inside this process, the server hangs or crashes an exit that comes while it is at work.
"""

import json
import logging
import secrets
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from toolrail.models.embedded import hub, llama_server
from toolrail.models.errors import ModelError

TIMEOUT = 600  # a CPU needs minutes to read a full context

logger = logging.getLogger(__name__)


class Runtime:
    """One loaded file. `settings` are fields of llama.cpp's common parameters."""

    def __init__(self, path: Path, **settings: Any) -> None:
        self.key = secrets.token_urlsafe(24)
        self._path = path
        self._process = subprocess.Popen(
            [sys.executable, "-P", llama_server.__file__],  # -P: our files shadow no module
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        try:
            self.url = self._load({"path": str(path), "key": self.key, "settings": settings})
        except BaseException:
            self._process.kill()
            self._process.communicate()
            raise
        self._client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=TIMEOUT,
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=False,
        )
        threading.Thread(target=lambda: logger.warning(self._ending()), daemon=True).start()

    def request(self, method: str, route: str, body: Any = None) -> Any:
        try:
            return self._client.request(method, route, json=body).json()
        except httpx.HTTPError as error:
            raise ModelError(
                f"llama.cpp no longer answers for {self._path.name}. Start the program again."
            ) from error

    def _load(self, order: dict[str, Any]) -> str:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # it has ended, and the missing answer will say so
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()
        # A GPU driver may print lines of its own.
        line = next((line for line in self._process.stdout if line.startswith(b'{"')), None)
        if line is None:
            raise ModelError(self._ending())
        answer = json.loads(line)
        if "url" in answer:
            return str(answer["url"])
        if not answer["bad_file"]:
            raise ModelError(f"llama.cpp cannot start: {answer['error']}. Reinstall xllamacpp.")
        cure = (
            "It has been deleted, and the next run converts it again."
            if hub.discard(self._path)
            else "Delete it and download it again, or choose another with --model."
        )
        raise ModelError(
            f"llama.cpp cannot load {self._path}: it is damaged, too large or of an unknown kind. "
            + cure
        )

    def _ending(self) -> str:
        """Wait for the process to end, which it should not do before this one."""
        return (
            f"llama.cpp ended with code {self._process.wait()} while it ran {self._path.name}. "
            "If memory ran out, free some or choose a smaller model. Then start the program again."
        )
