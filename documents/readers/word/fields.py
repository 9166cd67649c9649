"""What Word keeps outside a document's text: a form's ticks and choices, and a link's target."""

import re
from typing import Any

from toolrail.documents.readers.word.styles import W, is_on, value

_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_TARGET = re.compile(r'\s*HYPERLINK\s+"?([^\s"\\][^"]*?)"?(?:\s+\\.*)?\s*', re.DOTALL)


class Fields:
    """Of one part of the package, whose elements it must see in their order."""

    def __init__(self, part: Any) -> None:
        self._links = {id_: link.target_ref for id_, link in part.rels.items() if link.is_external}
        self._code = ""  # of the field that is open; Word may spread it over several runs

    def text(self, element: Any, shown: str) -> str:
        """What to add after an element that shows this text."""
        if element.tag == f"{W}hyperlink":
            return _link(self._links.get(element.get(_LINK_ID), ""), shown)
        if element.tag == f"{W}fldSimple":
            return _link(_target(element.get(f"{W}instr", "")), shown)
        if element.tag == f"{W}instrText":
            self._code += element.text or ""
        elif element.tag == f"{W}fldChar" and element.get(f"{W}fldCharType") != "separate":
            code, self._code = self._code, ""
            return _link(_target(code), shown)
        elif element.tag == f"{W}checkBox":
            ticked = value(element, "checked")
            return "☑" if is_on(value(element, "default") if ticked is None else ticked) else "☐"
        elif element.tag == f"{W}ddList":
            chosen = int(value(element, "result") or value(element, "default") or 0)
            entries = element.findall(f"{W}listEntry")[chosen : chosen + 1]
            return "".join(entry.get(f"{W}val", "") for entry in entries)
        return ""


def _target(code: str) -> str:
    return found[1] if (found := _TARGET.fullmatch(code[:5000])) else ""


def _link(target: str, shown: str) -> str:
    return f" ({target})" if target.removeprefix("mailto:").rstrip("/") not in shown else ""
