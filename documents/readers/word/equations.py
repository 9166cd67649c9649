"""An Office equation, written on one line as a calculator would take it."""

import re
from typing import Any

M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"

# Structures that only list their parts: the parts' name, and what goes between them.
_LISTS = {"eqArr": ("e", "; "), "m": ("mr", "; "), "mr": ("e", ", "), "oMathPara": ("oMath", "\n")}


def linear(element: Any) -> str:
    """An equation, or any element of one, as text."""
    kind = str(element.tag).rpartition("}")[2]
    if kind == "t":
        return str(element.text or "")
    if kind == "del":
        return ""
    if kind in _LISTS:
        return _part(element, *_LISTS[kind])
    if kind in _WRITERS:
        return _WRITERS[kind](element)
    return "".join(map(linear, element))


def _fraction(element: Any) -> str:
    """In brackets where it touches something: 2½ and ½x must not become 21/2 and 1/2x."""
    text = _grouped(_part(element, "num")) + "/" + _grouped(_part(element, "den"))
    beside = _edge(element.getprevious(), -1) + _edge(element.getnext(), 0)
    return f"({text})" if re.search(r"[\w/÷(]", beside) else text


def _with_scripts(element: Any) -> str:
    return _grouped(_part(element, "e")) + _scripts(element)


def _with_scripts_before(element: Any) -> str:
    return _scripts(element) + " " + _part(element, "e")


def _with_limit_below(element: Any) -> str:
    return _part(element, "e") + _scripts(element, below="lim") + " "


def _with_limit_above(element: Any) -> str:
    return _part(element, "e") + _scripts(element, above="lim") + " "


def _root(element: Any) -> str:
    inner, degree = _part(element, "e"), _part(element, "deg")
    return f"{_grouped(inner)}^(1/{_grouped(degree)})" if degree else f"√({inner})"


def _sum_or_integral(element: Any) -> str:
    return _sign(element, "chr", "∫") + _scripts(element) + " " + _part(element, "e")


def _in_brackets(element: Any) -> str:
    inner = _part(element, "e", _sign(element, "sepChr", "|"))
    return _sign(element, "begChr", "(") + inner + _sign(element, "endChr", ")")


def _function(element: Any) -> str:
    return _part(element, "fName").strip() + " " + _grouped(_part(element, "e"))


def _with_accent(element: Any) -> str:
    return _part(element, "e") + _sign(element, "chr", "\u0302")


_WRITERS = {
    "f": _fraction,
    "sSup": _with_scripts,
    "sSub": _with_scripts,
    "sSubSup": _with_scripts,
    "sPre": _with_scripts_before,
    "limLow": _with_limit_below,
    "limUpp": _with_limit_above,
    "rad": _root,
    "nary": _sum_or_integral,
    "d": _in_brackets,
    "func": _function,
    "acc": _with_accent,
}


def _part(element: Any, name: str, separator: str = "") -> str:
    """The text of the children with this name. "e" is the expression that a structure acts on."""
    return separator.join(map(linear, element.findall(M + name)))


def _sign(element: Any, name: str, default: str) -> str:
    """A character that a structure's properties may set, such as its kind of bracket."""
    found = element.find(f"{element.tag}Pr/{M}{name}")
    return default if found is None else str(found.get(f"{M}val", ""))


def _scripts(element: Any, below: str = "sub", above: str = "sup") -> str:
    text = ""
    for mark, name in (("_", below), ("^", above)):
        script = _part(element, name)
        if script:
            text += mark + _grouped(script)
    return text


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+|\([^()]*\)", text) else f"({text})"


def _edge(neighbour: Any, at: int) -> str:
    """The character of a neighbour that touches the element. A structure counts as a bracket."""
    if neighbour is None or str(neighbour.tag).endswith("Pr"):
        return ""
    text = "".join(neighbour.xpath("*[local-name()='t']/text()")).strip()
    return text[at] if text else "("
