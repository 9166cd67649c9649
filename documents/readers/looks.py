"""Hidden and raised text, which the anydoc library would take for ordinary text.

In RTF and OpenDocument, hidden text is taken out and raised text is marked before it reads them.
"""

import io
import re
import zipfile
from typing import Any, NamedTuple

from toolrail.documents.decoding import Unreadable
from toolrail.documents.readers.office import MAX_UNPACKED_BYTES
from toolrail.documents.readers.outline import superscript

_RISE, _FALL = "\ue0f0", "\ue0f1"  # of private use
_RAISED = re.compile(f"{_RISE}([^{_RISE}{_FALL}]*){_FALL}")
_RTF_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]|\\'[0-9a-fA-F]{2}|\\u-?\d+ ?|\\[\\{}~_-])++)"
    rb"|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\.?|[{}]",
    re.DOTALL,
)
_RTF_SIGNS = b"emdash endash lquote rquote ldblquote rdblquote bullet tab line".split()
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SLIDES = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}"
_FAMILIES = {
    f"{_TEXT}span": "text",
    f"{_TEXT}p": "paragraph",
    f"{_TEXT}h": "paragraph",
    f"{_DRAW}page": "drawing-page",
}


class _Looks(NamedTuple):
    is_hidden: bool = False
    is_raised: bool = False


def with_superscripts(text: str) -> str:
    """Text that was read from a marked file, with each raised part as it should be written."""
    text = _RAISED.sub(lambda part: superscript(part[1]), text.replace(_FALL + _RISE, ""))
    return text.replace(_RISE, "").replace(_FALL, "")


def marked_rtf(data: bytes) -> bytes:
    kept = []
    looks, outer = _Looks(), []
    at = 0
    while token := _RTF_TOKEN.match(data, at):
        start, at = token.span()
        if token["word"] == b"bin":  # so many bytes follow that are no markup
            at += max(int(token["value"] or 0), 0)
        piece = data[start:at]
        if piece == b"{":
            outer.append(looks)
        elif piece == b"}" and outer:
            looks = outer.pop()
        elif token["word"] and token["word"] not in _RTF_SIGNS:
            looks = _after_word(looks, token["word"], token["value"] != b"0")
        elif looks.is_hidden and (token["text"] or token["word"]):
            piece = b"{}"  # which ends the control word before it, as the text did
        elif looks.is_raised and token["text"] and piece.strip():
            piece = rb"{\uc0\u%d }%b{\uc0\u%d }" % (ord(_RISE), piece, ord(_FALL))
        kept.append(piece)
    return b"".join(kept)


def _after_word(looks: _Looks, word: bytes, is_on: bool) -> _Looks:
    if word == b"plain":
        return _Looks()
    if word == b"v":
        return looks._replace(is_hidden=is_on)
    if word in (b"super", b"sub", b"nosupersub"):
        return looks._replace(is_raised=word == b"super" and is_on)
    return looks


def marked_open_document(data: bytes) -> bytes:
    """An ODT or ODP file, also without hidden sections and slides. Any other ZIP stays as it is."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False)
    with zipfile.ZipFile(io.BytesIO(data)) as source:
        names = dict.fromkeys(source.namelist())
        if "content.xml" not in names:
            return data
        if sum(member.file_size for member in source.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"too large: over {MAX_UNPACKED_BYTES >> 20} MB unpacked; split it")
        parts = {name: source.read(name) for name in names}
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        raise Unreadable("encrypted; save a copy without a password")
    content = etree.fromstring(parts["content.xml"], parser)
    common = etree.fromstring(parts.get("styles.xml", b"<none/>"), parser)
    styles = {}
    for style in [*common.iterfind(f"{{*}}styles/{_STYLE}style"), *content.iter(f"{_STYLE}style")]:
        styles[style.get(f"{_STYLE}family"), style.get(f"{_STYLE}name")] = style
    _mark(content, _Looks(), styles)
    parts["content.xml"] = etree.tostring(content, encoding="utf-8")
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name, part in parts.items():
            target.writestr(name, part)
    return copy.getvalue()


def _mark(element: Any, looks: _Looks, styles: dict[tuple[str, str], Any]) -> None:
    """Empty the hidden text in an element, and mark the raised. `looks` are its parent's."""
    if element.tag in (f"{_TEXT}note-body", f"{_DRAW}text-box"):
        looks = looks._replace(is_raised=False)
    for style in _styles_of(element, styles):
        looks = _in_style(looks, style)
    is_hidden_slide = looks.is_hidden and element.tag == f"{_DRAW}page"
    if is_hidden_slide or _is_switched_off(element):
        element.clear(keep_tail=True)
    element.text = _marked_text(element.text, looks)
    for child in element:
        if isinstance(child.tag, str):  # and no comment
            _mark(child, looks, styles)
        child.tail = _marked_text(child.tail, looks)


def _is_switched_off(element: Any) -> bool:
    """Whether it is a section, a field or a paragraph that is hidden by its own setting."""
    if element.tag == f"{_TEXT}section":
        is_conditional = element.get(f"{_TEXT}display") == "condition"
        if not is_conditional:
            return bool(element.get(f"{_TEXT}display") == "none")
    fields = [element, *element.iterchildren(f"{_TEXT}hidden-paragraph")]
    return any(field.get(f"{_TEXT}is-hidden") == "true" for field in fields)


def _styles_of(element: Any, styles: dict[tuple[str, str], Any]) -> list[Any]:
    """Its style, after those that it is based on."""
    family = _FAMILIES.get(element.tag, "")
    style = styles.get(
        (family, element.get(f"{_TEXT}style-name") or element.get(f"{_DRAW}style-name"))
    )
    found: list[Any] = []
    while style is not None and style not in found:
        found.insert(0, style)
        style = styles.get((family, style.get(f"{_STYLE}parent-style-name")))
    return found


def _in_style(looks: _Looks, style: Any) -> _Looks:
    for properties in style:
        display = properties.get(f"{_TEXT}display") or properties.get(f"{_SLIDES}visibility")
        if display:
            looks = looks._replace(is_hidden=display in ("none", "hidden"))
        position = properties.get(f"{_STYLE}text-position")
        if position:  # as in "super 58%" or "33% 58%"; 100% would be full size
            is_up = re.match(r"super|[1-9]", position) and not position.endswith(" 100%")
            looks = looks._replace(is_raised=bool(is_up))
    return looks


def _marked_text(text: str | None, looks: _Looks) -> str | None:
    if looks.is_hidden:
        return None
    return f"{_RISE}{text}{_FALL}" if looks.is_raised and text and text.strip() else text
