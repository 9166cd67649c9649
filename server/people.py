"""Who is asking, as a sign-in proxy says."""

import hashlib
import ipaddress
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, unquote

from starlette.requests import Request

from toolrail.graphs.settings.values import SignIn
from toolrail.server.bodies import Refusal

SIGNED_IN = "person-"  # what the ids of signed-in people's threads start with


@dataclass(frozen=True)
class Person:
    """Without sign-in, it stands for one browser, or for all callers of the endpoint."""

    name: str
    signed_in: bool = False
    named_groups: tuple[str, ...] = ()  # by the proxy

    @property
    def prefix(self) -> str:
        """What their threads' ids start with. A hash, since one name may start with another."""
        if not self.signed_in:
            return f"{self.name}-"
        return f"{SIGNED_IN}{hashlib.sha256(self.name.encode()).hexdigest()[:24]}-"


ANY_CLIENT = Person("api")


def named_by_proxy(request: Request, sign_in: SignIn) -> Person:
    address = request.client.host if request.client else ""
    if not (address and any(ipaddress.ip_address(address) in net for net in sign_in.proxies)):
        raise _nobody(f"{address} is not one of the proxies under [sign_in].")
    if not (name := _header(request, sign_in.user_header)):
        raise _nobody(f"The request names nobody in {sign_in.user_header}.")
    groups = _header(request, sign_in.groups_header) if sign_in.groups_header else ""
    return Person(_decoded(name), True, split_groups(groups))


def split_groups(text: str) -> tuple[str, ...]:
    """The names between commas. A comma inside a name is percent-encoded."""
    return tuple(_decoded(name.strip()) for name in text.split(",") if name.strip())


def joined_groups(names: Iterable[str]) -> str:
    return ",".join(quote(name, safe="") for name in names)


def _decoded(text: str) -> str:
    """Undo percent-encoding, which Open WebUI applies to names.

    Only what an encoder would have written counts, so the account h%61na does not become hana.
    """
    name = unquote(text)
    is_encoded = text in (quote(name, safe=" "), quote(name, safe=""))
    has_controls = any(unicodedata.category(character) == "Cc" for character in name)
    return name if is_encoded and not has_controls else text


def _header(request: Request, name: str) -> str:
    first, *others = request.headers.getlist(name) or [""]
    if others:
        raise _nobody(f"{name} came twice, so the proxy has not replaced the client's own.")
    try:
        return first.encode("latin-1").decode().strip()
    except UnicodeDecodeError:
        raise _nobody(f"{name} is not UTF-8.") from None


def _nobody(cause: str) -> Refusal:
    return Refusal(401, "no_person", f"{cause} Come through your company's sign-in.")
