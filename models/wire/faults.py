"""Why an attempt failed, in words a user can act on, and whether another could succeed."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from toolrail.models.wire.calls import whole_characters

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
_TOO_LONG = re.compile(r"context[ _](?:size|length|window)|prompt is too long", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|model.{0,80}not (?:exist|found)|模型不存在", re.IGNORECASE)


class Fault(Exception):
    """One failed attempt. `what` completes "The endpoint ...", and `said` quotes the server."""

    def __init__(
        self, what: str, *, said: str = "", retry: bool = True, wait: float | None = None
    ) -> None:
        super().__init__(what)
        self.what, self.said, self.retry, self.wait = what, said, retry, wait


class Stalled(Fault):
    def __init__(self, timeout: float) -> None:
        super().__init__(f"timed out: no whole reply within {timeout:g} s", wait=0)


class Throttled(Fault):
    def __init__(self, said: str, wait: float | None) -> None:
        super().__init__("is limiting requests", said=said, wait=wait)


def refusal(status: int, body: Any, headers: Mapping[str, str] | None = None) -> Fault:
    """The fault in an error reply. Gateways send these with status 200 too."""
    body = body[0] if isinstance(body, list) and body else body  # as Gemini wraps it
    error = (body.get("error") or body) if isinstance(body, dict) else body or ""
    wait = _retry_after(headers or {})
    said, whole = str(error), json.dumps(error, ensure_ascii=False)
    if isinstance(error, dict):
        said = str(error.get("message") or error.get("msg") or error.get("detail") or whole)
        if isinstance(more := error.get("metadata"), dict) and more.get("raw"):
            said += f": {more['raw']}"  # OpenRouter's message is only "Provider returned error"
        code = str(error.get("code") or error.get("status"))
        if status == 200 and re.fullmatch(r"[45][0-9][0-9]", code):
            status = int(code)
    if said.lstrip().startswith("<"):  # a proxy's error page
        said = whole = ""
    if _THROTTLE in whole:
        return Throttled(said, wait)
    if status == 402 or _NO_BALANCE.search(whole):
        what = "says the account's balance or quota is used up; top it up"
    elif status == 401 or (status < 500 and status != 429 and _BAD_KEY.search(whole)):
        what = "rejected the API key; check it"
    elif status == 404 or _NO_MODEL.search(whole):
        what = "does not know this model or path; check the model's name and the base URL"
    elif status < 500 and status != 429 and _TOO_LONG.search(whole):
        what = "has too small a context for this request; start a new thread or ask for less"
    elif status == 429:
        return Throttled(said, wait)
    elif status in (200, 408, 409, 425) or status >= 500:
        return Fault(f"reported an error (HTTP {status})", said=said, wait=wait)
    elif status < 400:
        what = "redirects elsewhere; check the base URL"
    else:
        what = "refused the request"
    return Fault(f"{what} (HTTP {status})", said=said, retry=False)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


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
