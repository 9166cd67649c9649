"""The ASGI app: the page's files, the routes that the page calls, and the endpoint."""

import asyncio
import html
import mimetypes
from contextlib import suppress
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from toolrail.graphs.attachments import NotAttached
from toolrail.graphs.settings import Settings
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import in_thread
from toolrail.models.errors import ModelError
from toolrail.server import completions, documents
from toolrail.server.access import HEALTH, Access, AccessCheck, is_loopback
from toolrail.server.assistant import Assistant
from toolrail.server.bodies import Refusal
from toolrail.server.conversations import Conversations
from toolrail.server.cors import allow_origins, read_origin
from toolrail.server.inbox import Inbox
from toolrail.server.page import Page
from toolrail.server.rights import Rights
from toolrail.server.runs import Runs, as_refusal
from toolrail.server.tables import Tables
from toolrail.server.uploads import Uploads, refusal_of

# Resolved, since an editable install links to each file, and StaticFiles follows no link.
_INDEX = (Path(__file__).parent / "static" / "index.html").resolve()
_SECONDS_FOR_HEALTH = 3

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain


def create_app(assistant: Assistant, settings: Settings) -> Starlette:
    access = Access(settings.serve_key, assistant.threads)
    log = settings.log()
    rights = Rights(settings.checked_groups(), assistant, log)
    runs = Runs(assistant, rights)
    conversations = Conversations(runs, settings.forget)
    uploads = Uploads(access, assistant, rights)
    index = _INDEX.read_text("utf-8").replace(">toolrail<", f">{html.escape(settings.title)}<")
    return Starlette(
        routes=[
            Route("/", lambda request: HTMLResponse(index)),
            Route(HEALTH, partial(_health, assistant.threads)),
            Mount("/static", StaticFiles(directory=_INDEX.parent)),
            *Page(access, runs, conversations, log).routes(),
            *Inbox(access, runs, conversations).routes(),
            *uploads.routes(),
            *Tables(access, runs, conversations).routes(),
            *documents.routes(access, assistant, rights, settings.folders),
            *completions.routes(access, runs, uploads),
        ],
        middleware=[
            Middleware(allow_origins, origins=[*map(read_origin, settings.allow_origin)]),
            Middleware(AccessCheck, access, is_loopback(settings.host), settings.sign_in),
            Middleware(_refuse_at_shutdown),
            Middleware(_keep_tidy, assistant),
        ],
        exception_handlers=dict.fromkeys(
            [Refusal, HTTPException, ClientDisconnect, OSError, ValueError, ModelError], _refuse
        ),
    )


async def _health(threads: ThreadStore, request: Request) -> Response:
    try:
        async with asyncio.timeout(_SECONDS_FOR_HEALTH):
            await in_thread(threads.check_writable)
    except (OSError, ValueError):  # the cause may name a host or a path
        return JSONResponse({"status": "down"}, 503)
    return JSONResponse({"status": "ok"})


def _keep_tidy(app: ASGIApp, assistant: Assistant) -> ASGIApp:
    """The tidying needs the server's event loop, so it begins with the first request."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        assistant.keep_tidy()
        await app(scope, receive, send)

    return serve


def _refuse_at_shutdown(app: ASGIApp) -> ASGIApp:
    """Uvicorn cancels the requests that outlast Ctrl-C, and would print a traceback for each."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            refusal = Refusal(503, "offline", "The server is shutting down.")
            with suppress(RuntimeError):  # the response has begun
                await refusal.response()(scope, receive, send)

    return serve


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"{error.detail}: {request.method} {request.url.path}. The API is under /v1."
        error = Refusal(error.status_code, "no_route", message)
    elif isinstance(error, NotAttached):
        error = refusal_of(error)
    elif isinstance(error, Refusal) and documents.is_missed_in_a_tab(request, error):
        return documents.gone_in_words()
    elif isinstance(error, ClientDisconnect):
        return Response(status_code=499)
    return (error if isinstance(error, Refusal) else as_refusal(error)).response()
