"""A GGUF file served by llama.cpp, in a child process that ends with this one.

Inside this process, the server hangs or crashes an exit that comes while it is at work.
"""

import atexit
import json
import logging
import secrets
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from toolrail.models.embedded.servers import InstalledServer, WheelServer
from toolrail.models.errors import ModelError

TIMEOUT = 600  # a CPU needs minutes to read a full context

logger = logging.getLogger(__name__)


class Runtime:
    """One file, which loads in the background. `settings` are llama.cpp's common parameters."""

    def __init__(self, path: Path, **settings: Any) -> None:
        self.path, self._settings = path, settings
        self.key = secrets.token_urlsafe(24)
        self._port = _free_port()  # kept for a restart, since models hold the URL
        self.url = f"http://127.0.0.1:{self._port}"
        # Embeddings are stored, so they stay on one build, and give the same vectors.
        self._program = None if settings.get("embedding") else shutil.which("llama-server")
        self._lock = threading.Lock()
        self._server, self._ready = self._spawn(), False
        atexit.register(lambda: self._server.process.kill())  # it may still be loading
        self._client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"},
            timeout=TIMEOUT,
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=False,
            verify=False,  # plain HTTP on loopback; loading the certificates takes time
        )

    def start(self) -> int:
        """Wait until the server answers, starting it again if it has ended. Returns its id."""
        with self._lock:
            if self._ready and self._server.process.poll() is not None:
                logger.warning(f"{self._server.ending()} Starting it again.")
                self._server.stop()
                self._ready = False
            if self._server.stopped:
                self._server = self._spawn()
            if not self._ready:
                try:
                    self._wait()
                except BaseException:
                    self._server.stop()
                    raise
                self._ready = True
            return self._server.process.pid

    def request(self, method: str, route: str, body: Any = None) -> Any:
        with self._response(method, route, body) as response:
            return json.loads(response.read())

    def events(self, route: str, body: dict[str, Any]) -> Iterator[Any]:
        """A streamed answer. The timeout is then for each event, and not for all of them."""
        with self._response("POST", route, body | {"stream": True}) as response:
            for line in filter(None, response.iter_lines()):
                if not line.startswith(":"):  # a keep-alive
                    yield json.loads(line.removeprefix("data: "))

    @contextmanager
    def _response(self, method: str, route: str, body: Any) -> Iterator[httpx.Response]:
        self.start()
        content = json.dumps(body) if body else None
        try:
            with self._client.stream(method, route, content=content) as response:
                yield response
        except (httpx.HTTPError, ValueError) as error:
            raise ModelError(
                f"llama.cpp stopped answering for {self.path.name}. Try again."
            ) from error

    def _spawn(self) -> InstalledServer | WheelServer:
        if self._program:
            return InstalledServer(self._program, self.path, self.key, self._port, self._settings)
        return WheelServer(self.path, self.key, self._port, self._settings)

    def _wait(self) -> None:
        if isinstance(self._server, InstalledServer):
            if self._server.answers(self._client):
                return
            logger.warning(
                f"{self._program} cannot run {self.path.name}, so the bundled llama.cpp is used. "
                "Update it, or take it off the PATH."
            )
            self._server.stop()
            self._program = None
            self._server = WheelServer(self.path, self.key, self._port, self._settings)
        self._server.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
