"""Why an attempt failed, in words a user can act on, and whether another could succeed."""

import json
import re
from typing import Any

import httpx
import httpx2
import openai

from toolrail.text import whole_characters

# What the SDK raises, lets through from a stream, or runs into on a body of the wrong shape.
SDK_ERRORS = (openai.APIError, httpx.HTTPError, httpx2.HTTPError, TimeoutError, ValueError)

# Qwen words its per-minute limit as `insufficient_quota`, and only this link tells them apart.
_THROTTLE = "#token-limit"
_NO_BALANCE = re.compile(
    r"insufficient[ _](?:\w+ )?(?:balance|quota|credit|funds)|arrearage|exceeded_current_quota"
    r"|balance is (?:too low|insufficient)|余额不足|欠费",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect)[ _]?(?:api[ _-]?key|token\b)|authentication|unauthori[sz]ed"
    r"|api[ _-]?key (?:is )?(?:not valid|invalid)|身份验证|令牌.{0,4}(?:无效|过期)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](?:size|length|window)|prompt (?:is too long|exceeds max|超长)"
    r"|maximum model length|range of input length|model token limit",
    re.IGNORECASE,
)
# The words that stand right before the context's size, in a refusal of a long request.
_BEFORE_CONTEXT_SIZE = (
    "context length is ",  # vLLM, OpenAI, DeepSeek, OpenRouter
    "context length is only ",  # vLLM
    "maximum model length of ",  # vLLM
    "context length (",  # vLLM, SGLang
    "context length of ",  # SGLang
    "context size (",  # llama.cpp
    "input length should be [1, ",  # Qwen
    "model token limit: ",  # Kimi
)
_NO_MODEL = re.compile(
    r"model_not_found|model.{0,80}not (?:exist|found)|模型不存在|模型已下线"
    r"|model (?:\S+ )?(?:has been|is|was) (?:deprecated|retired|decommissioned|discontinued)",
    re.IGNORECASE,
)


class Fault(Exception):
    """One failed attempt. `what` completes "The endpoint ...", and `said` quotes the server."""

    def __init__(self, what: str, *, said: str = "", retry: bool = True) -> None:
        super().__init__(what)
        self.what, self.said, self.retry = what, said, retry
        self.requests = 1  # more, if the SDK has retried


class Stalled(Fault):
    """The endpoint was silent for too long."""


class Throttled(Fault):
    """The endpoint is limiting requests."""


class TooLong(Fault):
    """The request does not fit into the model's context."""

    @property
    def context_size(self) -> int | None:
        """The tokens that the model can read, if the server has said."""
        for words in _BEFORE_CONTEXT_SIZE:
            after = self.said.lower().partition(words)[2]
            number = re.match(r"[1-9][0-9]{2,8}\b", after)
            if number:
                return int(number[0])
        return None


class UnknownModel(Fault):
    """The endpoint has no such model, or no longer."""


class Empty(Fault):
    """The model wrote nothing."""


class WrongKey(Fault):
    """The endpoint does not take the key."""


def fault_of(error: Exception) -> Fault:
    """One of `SDK_ERRORS`, in a user's words."""
    if isinstance(error, openai.APIStatusError):
        fault = refusal(error.status_code, error.body)
        fault.retry = False  # the SDK has done so, where it could help
        if wait := error.response.headers.get("retry-after"):
            fault.said += f" (Retry-After: {wait})"
    elif isinstance(error, openai.APIConnectionError):
        fault = _network_fault(error)
    elif isinstance(error, openai.APIError):  # an error event in a stream
        fault = refusal(200, error.body or error.message)
    elif isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
        fault = Fault("sent something that is not a reply; check the base URL")
    elif isinstance(error, UnicodeEncodeError):
        fault = Fault("cannot be sent a text that holds half of a character", retry=False)
    elif isinstance(error, ValueError):  # as ChatOpenAI reports an error from /responses
        fault = refusal(200, str(error))
    else:
        fault = _network_fault(error)
    if isinstance(error, openai.APIError):
        fault.requests = requests_made(error.request)
    return fault


def requests_made(request: httpx2.Request) -> int:
    """How often the SDK has sent this request."""
    return int(request.headers.get("x-stainless-retry-count", 0)) + 1


def _network_fault(error: BaseException) -> Fault:
    while isinstance(error, openai.APIError) and error.__cause__:
        error = error.__cause__
    kind = type(error).__name__  # a user's `http_client` may be from either library
    if kind in ("ConnectError", "ConnectTimeout", "ProxyError"):
        what = "cannot be reached; check the base URL, the network, and that it runs"
        return Fault(what, said=str(error))
    if "Timeout" in kind:
        return Stalled("timed out")
    return Fault("dropped the connection", said=str(error))


def refusal(status: int, body: Any) -> Fault:
    """The fault in an error reply. Gateways send these with status 200 too."""
    if isinstance(body, list) and body:  # as Gemini wraps it
        body = body[0]
    error = body.get("error") or body if isinstance(body, dict) else body or ""
    said, whole = _message_in(error), json.dumps(error, ensure_ascii=False)
    if status == 200 and isinstance(error, dict):
        code = str(error.get("code") or error.get("status"))
        status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else status
    if said.lstrip().startswith("<"):  # a proxy's error page
        said = whole = ""
    return _by_cause(status, said, whole)


def _by_cause(status: int, said: str, whole: str) -> Fault:
    """`said` is the error's message, and `whole` all of it, with any code."""
    is_our_fault = status < 500 and status != 429
    if status == 402 or (_NO_BALANCE.search(whole) and _THROTTLE not in whole):
        what = "says the account's balance or quota is used up; top it up"
    elif status == 401 or (is_our_fault and _BAD_KEY.search(whole)):
        return WrongKey(f"rejected the API key; check it (HTTP {status})", said=said, retry=False)
    elif status in (404, 410) or _NO_MODEL.search(whole):
        what = "does not know this model or path; check the model's name and the base URL"
        return UnknownModel(f"{what} (HTTP {status})", said=said, retry=False)
    elif is_our_fault and _TOO_LONG.search(whole):
        what = "has too small a context for this request; start a new thread or ask for less"
        return TooLong(f"{what} (HTTP {status})", said=said, retry=False)
    elif status == 429:
        return Throttled("is limiting requests", said=said)
    elif status in (200, 408, 409) or status >= 500:
        return Fault(f"reported an error (HTTP {status})", said=said)
    elif status < 400:
        what = "redirects elsewhere; check the base URL"
    else:
        what = "refused the request"
    return Fault(f"{what} (HTTP {status})", said=said, retry=False)


def _message_in(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    message = error.get("message") or error.get("msg") or error.get("detail") or error
    more = error.get("metadata")
    if isinstance(more, dict) and more.get("raw"):
        return f"{message}: {more['raw']}"  # OpenRouter's message is only "Provider returned error"
    return str(message)


def quoted(said: str, key: str) -> str:
    """A server's words on one line. It may echo a key whole, shortened, or partly starred."""
    text = " ".join(whole_characters(said[:20_000]).split())
    if len(key) >= 4:
        text = text.replace(key, "[key]")
    parts = {key[i : i + 8] for i in range(len(key) - 7)}

    def hide(word: re.Match[str]) -> str:
        secret = word[0] == key or "**" in word[0] or any(part in word[0] for part in parts)
        return "[key]" if secret else word[0]

    return "".join(filter(str.isprintable, re.sub(r"[A-Za-z0-9_*-]+", hide, text)[:300]))
