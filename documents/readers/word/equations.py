"""An Office equation, written on one line as a calculator would take it."""

import re
from typing import Any

M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def linear(element: Any) -> str:
    def part(name: str) -> str:
        return "".join(map(linear, element.findall(M + name)))

    def sign(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{M}{name}")
        return default if found is None else str(found.get(f"{M}val", ""))

    def scripts(below: str = "sub", above: str = "sup") -> str:
        marked = (("_", part(below)), ("^", part(above)))
        return "".join(mark + _grouped(text) for mark, text in marked if text)

    def each(name: str, separator: str) -> str:
        return separator.join(map(linear, element.findall(M + name)))

    match str(element.tag).rpartition("}")[2]:
        case "t":
            return str(element.text or "")
        case "del":
            return ""
        case "f":
            fraction = f"{_grouped(part('num'))}/{_grouped(part('den'))}"
            beside = [_edge(element.getprevious(), -1), _edge(element.getnext(), 0)]
            # 2½ and ½x must not run together as 21/2 and 1/2x.
            return f"({fraction})" if re.search(r"[\w/÷(]", "".join(beside)) else fraction
        case "sSup" | "sSub" | "sSubSup":
            return _grouped(part("e")) + scripts()
        case "sPre":
            return f"{scripts()} {part('e')}"
        case "limLow":
            return f"{part('e')}{scripts(below='lim')} "
        case "limUpp":
            return f"{part('e')}{scripts(above='lim')} "
        case "rad" if degree := part("deg"):
            return f"{_grouped(part('e'))}^(1/{_grouped(degree)})"
        case "rad":
            return f"√({part('e')})"
        case "nary":
            return f"{sign('chr', '∫')}{scripts()} {part('e')}"
        case "d":
            return sign("begChr", "(") + each("e", sign("sepChr", "|")) + sign("endChr", ")")
        case "func":
            return f"{part('fName').strip()} {_grouped(part('e'))}"
        case "acc":
            return part("e") + sign("chr", "\u0302")
        case "eqArr":
            return each("e", "; ")
        case "m":
            return each("mr", "; ")
        case "mr":
            return each("e", ", ")
        case "oMathPara":
            return each("oMath", "\n")
    return "".join(map(linear, element))


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+|\([^()]*\)", text) else f"({text})"


def _edge(neighbour: Any, at: int) -> str:
    """The character of a neighbour that touches the element. A structure counts as a bracket."""
    if neighbour is None or str(neighbour.tag).endswith("Pr"):
        return ""
    text = "".join(neighbour.xpath("*[local-name()='t']/text()")).strip()
    return text[at] if text else "("
