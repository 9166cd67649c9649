"""Who may call the server, and who is calling."""

import hashlib
import hmac
import ipaddress
import re
import secrets

from pydantic import BaseModel
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolrail.graphs.settings.values import SignIn
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.workers import in_thread
from toolrail.server.bodies import Refusal, read_body
from toolrail.server.cors import LISTED_ORIGIN
from toolrail.server.people import ANY_CLIENT, Person, named_by_proxy

HEALTH = "/healthz"
_COOKIE = "toolrail"
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers keep one; each visit renews it
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessCheck:
    """Refuses strangers and other sites' pages, and tells browsers to load only our own files."""

    def __init__(
        self, app: ASGIApp, access: "Access", loopback: bool, sign_in: SignIn | None
    ) -> None:
        self._app, self._access, self._loopback, self._sign_in = app, access, loopback, sign_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        try:
            if scope["type"] == "http" and scope["path"] != HEALTH:
                self._check(Request(scope))
                await self._access.read_sign_outs(Request(scope))
        except Refusal as refusal:
            app = refusal.response()
        await app(scope, receive, send_with_headers)

    def _check(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin", "")
        if self._sign_in:
            request.state.person = named_by_proxy(request, self._sign_in)
        # A site can point its own name at 127.0.0.1. On any other address, the key keeps it out.
        elif self._loopback and not is_loopback(re.sub(r":\d+$", "", host)):
            advice = "To use another name, set TOOLRAIL_SERVE_KEY and pass --host 0.0.0.0."
            raise Refusal(403, "wrong_host", f"This server answers only as localhost. {advice}")
        # Desktop apps have schemes of their own, and a proxy may have rewritten the host.
        from_web = origin.startswith(("http:", "https:", "null"))
        ours = origin.partition("://")[2] == host or LISTED_ORIGIN in request.scope
        if from_web and not ours and request.headers.get("sec-fetch-site") != "same-origin":
            advice = "To let a chat app use /v1, pass its address with --allow-origin."
            message = f"Another site's page may not call this server. {advice}"
            raise Refusal(403, "wrong_origin", message)


class _Key(BaseModel):
    key: str = ""


class Access:
    """A browser is a random cookie, signed with the key and the number of times it has signed out.

    So signing out voids every copy of the cookie, in every process that shares the store.
    """

    def __init__(self, key: str, threads: ThreadStore) -> None:
        self._key, self._threads = key.encode(), threads

    async def read_sign_outs(self, request: Request) -> None:
        """Note on the request how often its browser has signed out."""
        request.state.sign_outs = 0
        secret = _secret(self._cookie(request))
        if self._key and secret and request.url.path.startswith("/api/"):
            sql = "SELECT count FROM toolrail_sign_outs WHERE browser = ?"
            try:
                request.state.sign_outs = sum(
                    await in_thread(self._threads.execute, sql, self._counted_as(secret))
                )
            except OSError:
                raise Refusal(503, "offline", "The conversations' store is down.") from None

    def client(self, request: Request) -> Person:
        """Who calls the endpoint."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not self._is_key(token.encode("latin-1") if scheme.lower() == "bearer" else b""):
            message = "The API key is missing or wrong. Send TOOLRAIL_SERVE_KEY as a bearer token."
            raise Refusal(401, "invalid_api_key", message)
        return _named(request) or ANY_CLIENT

    def person(self, request: Request) -> Person:
        """Who uses the page. A browser's cookie cannot be worked out from its name."""
        named = _named(request)
        if (self._key or not named) and not self._is_signed_in(request):
            raise Refusal(401, "signed_out", "This browser is not signed in. Reload the page.")
        return named or Person(_browser(_secret(self._cookie(request))))

    async def sign_in(self, request: Request) -> Response:
        given = await read_body(request, _Key)
        if not self._is_signed_in(request) and not self._is_key(given.key.encode()):
            raise Refusal(401, "invalid_api_key", "The key is missing or wrong.")
        secret = _secret(self._cookie(request)) or secrets.token_hex(32)
        cookie = self._signed(secret, request.state.sign_outs)
        return _with_cookie(JSONResponse({"key": bool(self._key)}), request, cookie)

    async def sign_out(self, request: Request) -> Response:
        """The browser keeps its secret, so its conversations are there again with the key."""
        secret = _secret(self._cookie(request))
        if self._key and self._is_signed_in(request):
            sql = (
                "INSERT INTO toolrail_sign_outs VALUES (?, 1)"
                " ON CONFLICT (browser) DO UPDATE SET count = toolrail_sign_outs.count + 1"
            )
            await in_thread(self._threads.execute, sql, self._counted_as(secret))
        return _with_cookie(JSONResponse({}), request, f"{secret}.")

    def _cookie(self, request: Request) -> str:
        """This port's. With none yet, that of another port serves, as after a change of --port."""
        if (name := _cookie_name(request)) in request.cookies:
            return request.cookies[name]
        others = [value for name, value in request.cookies.items() if name.startswith(_COOKIE)]
        return max(
            others, key=lambda cookie: cookie == self._signed(_secret(cookie), 0), default=""
        )

    def _is_key(self, given: bytes) -> bool:
        return not self._key or hmac.compare_digest(given.strip(), self._key)

    def _is_signed_in(self, request: Request) -> bool:
        cookie = self._cookie(request)
        if not (secret := _secret(cookie)):
            return False
        expected = self._signed(secret, request.state.sign_outs)
        return not self._key or hmac.compare_digest(cookie.encode(), expected.encode())

    def _counted_as(self, secret: str) -> str:
        """Sign-outs are counted for each key, since servers with other keys may share the store."""
        return _browser(self._signed(secret, 0))

    def _signed(self, secret: str, sign_outs: int) -> str:
        signed = f"{secret} {sign_outs}" if sign_outs else secret
        return f"{secret}.{hmac.new(self._key, signed.encode(), 'sha256').hexdigest()}"


def _browser(secret: str) -> str:
    return "web-" + hashlib.sha256(secret.encode()).hexdigest()[:24]


def _named(request: Request) -> Person | None:
    return getattr(request.state, "person", None)


def _cookie_name(request: Request) -> str:
    """Browsers keep one cookie of a name for all of a host's ports."""
    port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
    return f"{_COOKIE}-{port[1]}" if port else _COOKIE


def _with_cookie(response: Response, request: Request, value: str) -> Response:
    response.set_cookie(
        _cookie_name(request),
        value,
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return response


def _secret(cookie: str) -> str:
    """It outlasts a change of the key, and so do the browser's conversations."""
    found = re.match(r"[0-9a-f]{64}(?=\.)", cookie)
    return found[0] if found else ""
