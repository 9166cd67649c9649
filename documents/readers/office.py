"""The ZIP package that holds a Word, Excel or PowerPoint file."""

import io
import posixpath
import re
import zipfile
from urllib.parse import unquote

from toolrail.documents.decoding import Unreadable

MAX_UNPACKED_BYTES = 200 * 2**20
OLE_MARK = b"\xd0\xcf\x11\xe0"
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_RELATIONSHIP = re.compile(rb"""<(?:\w+:)?Relationship\s[^<>]*?Target=["']([^"']*)[^<>]*/>""")


def opened(data: bytes) -> bytes:
    """The package in the form that the libraries expect, which is narrower than Office's."""
    if data.startswith(OLE_MARK):
        raise Unreadable("encrypted, or in an old Office format; save a copy without a password")
    with zipfile.ZipFile(io.BytesIO(data)) as source:
        if sum(member.file_size for member in source.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"too large: over {MAX_UNPACKED_BYTES >> 20} MB unpacked; split it")
        names = dict.fromkeys(source.namelist())
        links = {name: source.read(name) for name in names if name.endswith(".rels")}
        repaired = {name: _without_dangling(name, xml, names) for name, xml in links.items()}
        if repaired == links and not _STRICT.search(links.get("_rels/.rels", b"")):
            return data
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for name in names:
                content = repaired.get(name) or source.read(name)
                if name.endswith((".xml", ".rels")):  # Strict differs mostly in its namespaces
                    content = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", content)
                target.writestr(name, content)
    return copy.getvalue()


def _without_dangling(name: str, xml: bytes, names: dict[str, None]) -> bytes:
    """Office ignores a link to a part that is not there, such as WPS's to "NULL"."""

    def if_present(link: re.Match[bytes]) -> bytes:
        target = unquote(link[1].decode())
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), "..", target))
        return link[0] if b"External" in link[0] or path.lstrip("/") in names else b""

    return _RELATIONSHIP.sub(if_present, xml)
