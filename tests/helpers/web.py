"""`toolrail serve` on a free port, and a stand-in for a browser."""

import asyncio
import json
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn
from processes import PATIENCE

from toolrail.cli.arguments import parser
from toolrail.cli.commands.serve import build_app
from toolrail.cli.main import settings_of
from toolrail.graphs.workers import new_loop

HANDBOOK = Path(__file__).parents[2] / "examples/handbook"


@contextmanager
def served(*flags, port=0, **settings):
    """The command's app on a thread of this process, which saves starting Python. Gives its URL."""
    settings = settings_of(parser().parse_args(["serve", *flags]), **settings)
    with socket.create_server(("127.0.0.1", port)) as listener, settings.threads() as threads:
        app, loading = build_app(settings, threads)
        config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)

        def serve():
            with asyncio.Runner(loop_factory=lambda: new_loop(config.get_loop_factory())) as runner:
                runner.run(server.serve([listener]))

        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield url
        finally:
            loading.result(PATIENCE)
            server.should_exit = True
            thread.join(PATIENCE)


def in_workshop(workshop):
    """The settings that `Workshop.flags` stand for."""
    return {"tools": [str(workshop.folder / "tools.py")], "only": ["trip"]}


class Visitor(httpx.Client):
    """One browser, as the page's script calls the server."""

    def __init__(self, url, key="", headers=None):
        super().__init__(base_url=f"{url}/api", trust_env=False, timeout=PATIENCE, verify=False)
        self.headers.update(headers or {})
        self.post("session", json={"key": key}).raise_for_status()

    def ask(self, question, conversation="a"):
        question = question if isinstance(question, str) else json.dumps(question)
        return last_event(self.post(f"conversations/{conversation}", json={"question": question}))

    def decide(self, approval, kind, conversation="a", **more):
        decision = {"id": approval["id"], "type": kind, **more}
        return self.post(f"conversations/{conversation}/decision", json=decision)

    def attach(self, name, content, conversation="a"):
        path = f"conversations/{conversation}/files"
        return self.post(path, params={"name": name}, content=content)

    def files(self, conversation="a"):
        listed = self.get(f"conversations/{conversation}/files").raise_for_status().json()
        return [file["name"] for file in listed["files"]]

    def read(self, conversation="a"):
        return self.get(f"conversations/{conversation}").raise_for_status().json()


def last_event(response):
    lines = response.raise_for_status().text.split("\n")
    return json.loads([line for line in lines if line.startswith("data: ")][-1][6:])
