"""The LaTeX that models write in answers, as plain text. A command that is not known stays."""

import re

_PAIRS = (
    "times:× cdot:· div:÷ pm:± mp:∓ approx:≈ sim:∼ le:≤ leq:≤ ge:≥ geq:≥ ne:≠ neq:≠ lt:< gt:>"
    " equiv:≡ to:→ rightarrow:→ leftarrow:← Rightarrow:⇒ implies:⇒ infty:∞ sum:∑ prod:∏ int:∫"
    " dots:… ldots:… cdots:… circ:° in:∈ lceil:⌈ rceil:⌉ lfloor:⌊ rfloor:⌋ yen:¥ pounds:£"
    " alpha:α beta:β gamma:γ delta:δ Delta:Δ epsilon:ε theta:θ lambda:λ mu:μ pi:π rho:ρ"
    " sigma:σ Sigma:Σ tau:τ phi:φ omega:ω min:min max:max log:log ln:ln exp:exp sin:sin cos:cos"
    " tan:tan lim:lim left: right: big: Big: bigl: bigr: displaystyle: limits: !:"
)
_SYMBOLS = dict(pair.split(":") for pair in _PAIRS.split())
_SYMBOLS |= {"quad": " ", "qquad": " ", ",": " ", ";": " ", ":": " ", "\\": "\n"}
_STYLE = re.compile(r"text(bf|it|rm)?|math(bf|it|rm|sf)|boxed|operatorname|mbox|boldsymbol")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\ue000[0-9]+\ue001|.", re.DOTALL)  # a slot is one token
_RAISED = dict(zip("0123456789+-n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", strict=True))
# A fraction's brackets. They go where it stands alone, and stay in 3 ÷ (1/2) and 1(1/2).
_LEFT, _RIGHT = "\x02", "\x03"
_ALONE = re.compile(
    f"((?:^|[=≈+×·(\n]) *){_LEFT}([^{_LEFT}{_RIGHT}]*){_RIGHT}(?= *(?:$|[-=≈+×·)\n]))"
)
_MAX_NESTING = 50


def as_text(latex: str) -> str:
    tokens = _TOKEN.findall(latex.replace("\n", " "))[::-1]
    text = ""
    try:
        while tokens:
            text += _read(tokens, 0)
    except RecursionError:
        return latex
    text = _ALONE.sub(r"\1\2", text).replace(_LEFT, "(").replace(_RIGHT, ")")
    return re.sub(" *\n *", "\n", re.sub(" +", " ", text)).strip()


def _read(tokens: list[str], depth: int) -> str:
    """One character, one group, or one command with its arguments."""
    if depth > _MAX_NESTING:
        raise RecursionError
    token = tokens.pop()
    if token == "{":
        text = ""
        while tokens and tokens[-1] != "}":
            text += _read(tokens, depth + 1)
        del tokens[-1:]
        return text
    if token == "^":
        power = _argument(tokens, depth)
        if set(power) <= _RAISED.keys():
            return "".join(_RAISED[character] for character in power)
        return power if power == "°" else f"^{_grouped(power)}"
    if token == "_":
        return f"_{_grouped(_argument(tokens, depth))}"
    if token.startswith("\\") and len(token) > 1:
        return _command(token[1:], tokens, depth)
    return {"&": "", "~": " "}.get(token, token)


def _command(name: str, tokens: list[str], depth: int) -> str:
    if name in ("frac", "dfrac", "tfrac"):
        above, below = _argument(tokens, depth), _argument(tokens, depth)
        return f"{_LEFT}{_grouped(above)}/{_grouped(below)}{_RIGHT}"
    if name == "sqrt" and tokens[-1:] != ["["]:
        return f"√{_grouped(_argument(tokens, depth))}"
    if name in ("begin", "end"):
        _argument(tokens, depth)
        return ""
    if _STYLE.fullmatch(name):
        return _argument(tokens, depth)
    if name in _SYMBOLS:
        return _SYMBOLS[name]
    if len(name) == 1 and not name.isalpha():  # \% and \$
        return name
    if tokens[-1:] == ["{"]:
        return f"\\{name}{{{_argument(tokens, depth)}}}"
    return f"\\{name}"


def _argument(tokens: list[str], depth: int) -> str:
    while tokens and tokens[-1] == " ":
        tokens.pop()
    return _read(tokens, depth + 1) if tokens else ""


def _grouped(text: str) -> str:
    text = text.strip()
    return (
        text
        if re.fullmatch(r"[\w.,%\ue000\ue001]+|\([^()]*\)|\x02[^\x02]*\x03", text)
        else f"({text})"
    )
