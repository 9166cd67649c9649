"""`toolrail serve`: the chat page and the endpoint, on one port."""

import argparse
import asyncio
import gc
import logging
import socket
from concurrent.futures import Future
from functools import partial

import uvicorn
from starlette.applications import Starlette

from toolrail.cli.agent import build_agent
from toolrail.cli.terminal import err, print_json
from toolrail.graphs.settings import Settings
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import new_loop, spawn
from toolrail.server.access import is_loopback
from toolrail.server.app import create_app
from toolrail.server.assistant import Agent, Assistant
from toolrail.server.runs import turn_log

_SECONDS_TO_SHUT_DOWN = 2


def run(args: argparse.Namespace, settings: Settings) -> int:
    host = settings.host.strip("[]")
    if not is_loopback(host) and not (settings.serve_key or settings.sign_in):
        raise ValueError(
            f"On {host}, anyone on the network could use your tools and documents."
            " Set TOOLRAIL_SERVE_KEY to a long random text, which callers then have to give."
        )
    if settings.groups and not settings.sign_in:
        raise ValueError(
            f"{settings.config} has groups, but no way to tell who is asking."
            ' Add [sign_in] with user_header = "X-Forwarded-User", and a proxy that sets it.'
        )
    turn_log.addHandler(logging.StreamHandler())
    turn_log.setLevel(logging.INFO)
    turn_log.propagate = False
    with _listen(host, settings.port) as listener, settings.threads() as threads:
        _announce(listener, args.json)
        app, loading = build_app(settings, threads)
        config = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=not settings.sign_in,  # they would hide the proxy's own address
            timeout_graceful_shutdown=_SECONDS_TO_SHUT_DOWN,
        )
        server = uvicorn.Server(config)

        def loaded(_: object) -> None:
            if loading.exception():
                server.should_exit = True
            else:
                gc.freeze()  # what is loaded stays, so no search for garbage need go through it
                err.print("Ready. Stop with Ctrl-C.", style="dim")

        loading.add_done_callback(loaded)
        loop = partial(new_loop, config.get_loop_factory())  # uvloop's, but for Windows
        # Never closed: that would wait for a tool that ignores its cancellation.
        asyncio.Runner(loop_factory=loop).run(server.serve([listener]))
    if loading.done():
        loading.result()  # raises what stopped the loading
    return 0


def build_app(settings: Settings, threads: ThreadStore) -> "tuple[Starlette, Future[Agent]]":
    """The agent is built meanwhile, so that the page is up while a model is downloaded."""
    loading: Future[Agent] = spawn(build_agent, settings, threads)
    return create_app(Assistant(loading, threads, settings.spare_index), settings), loading


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].rstrip(".")
        raise OSError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # each token leaves at once
    return listener


def _announce(listener: socket.socket, as_json: bool) -> None:
    host, port, *_ = listener.getsockname()
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if as_json:
        print_json({"page": url, "api": f"{url}/v1"})
    else:
        print(f"Chat page: {url}\nOpenAI-compatible endpoint: {url}/v1")
    print(end="", flush=True)
