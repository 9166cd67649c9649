"""An answer as HTML: Markdown with no raw HTML and no images, and with its citations and figures
as buttons. This is the only HTML that the page takes from the server."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from toolrail.graphs.figures.citations import find_citations
from toolrail.server.latex import as_text

# A stretch that Markdown must not touch stands in it as a number between two private characters.
_OPEN, _CLOSE = "\ue000", "\ue001"
_SLOT = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_PRIVATE = re.compile(f"[{_OPEN}{_CLOSE}]")
# Or 650*3*2 would read as 65032.
_TIMES = re.compile(r"(?:(?<=[0-9%)])\*{1,2}|(?<=[\u4e00-\u9fff])\*)(?=[0-9(])")
_WIDE = re.compile("[\u2e80-\uffef]")  # Chinese and its punctuation, and the ends of a slot
_LIST_MARKER = re.compile(r"(?m)^[ >]*([0-9]+)[.)] ")
_BREAK = re.compile(r"(?i)<br ?/?>")
_MATH = re.compile(
    r"\\\(([^`]{1,2000}?)\\\)"
    r"|\\\[(?=[^\]]{0,2000}?[=^\n]|[^\]]{0,2000}?\\[A-Za-z])([^`]{1,2000}?)\\\]"  # \[1\] is none
    r"|\$\$([^`]{1,2000}?)\$\$"
    # Between single signs it takes more, or "$5 and $10" would be a formula.
    r"|\$((?=(?:\\\$|[^$\n]){0,500}\\[A-Za-z]{2})(?:\\\$|[^$`\n]){1,500}?"
    r"|[^\s$`](?:[^$`\n]{0,500}[^\s$`])?)"
    rf"(?<!\\)\$(?![0-9A-Za-z{_OPEN}])"
)


class _Slot(NamedTuple):
    start: int
    end: int
    html: str = ""
    cites: Sequence[str] = ()


def render(
    answer: str, source_ids: Sequence[str], figures: Sequence[dict[str, Any]] = ()
) -> tuple[str, list[str]]:
    """The HTML, and the ids that it cites, in the order of their numbers."""
    kept = [*_PRIVATE.finditer(answer), *filter(_alone, _TIMES.finditer(answer))]
    found = [*_citations(answer, source_ids), *_figures(answer, figures)]
    found += [_Slot(*match.span(), match[0]) for match in kept]
    text, position = "", 0
    slots: dict[str, _Slot] = {}
    for slot in sorted(found, key=lambda slot: (slot.start, -slot.end)):
        if slot.start >= position:
            number = str(len(slots))
            slots[number] = slot
            text += f"{answer[position : slot.start]}{_OPEN}{number}{_CLOSE}"
            position = slot.end
    cited: list[str] = []
    env = {"answer": answer, "slots": slots, "cited": cited}
    return _MARKDOWN.render(text + answer[position:], env), cited


def _citations(answer: str, ids: Sequence[str]) -> Iterator[_Slot]:
    for citation in find_citations(answer, ids):
        if citation.is_whole:
            yield _Slot(citation.start, citation.end, cites=citation.known)


def _figures(answer: str, figures: Sequence[dict[str, Any]]) -> Iterator[_Slot]:
    markers = {marker.span(1) for marker in _LIST_MARKER.finditer(answer)}
    for number, figure in enumerate(figures):
        start, end = figure["start"], figure["end"]
        if answer[start:end] == figure["text"] and (start, end) not in markers:
            if figure["text"].startswith("$"):  # which may open a formula
                start += 1
            kind = "figure" if figure["supported"] else "figure unsupported"
            shown = answer[start:end]
            is_latex = "\\" in shown or "{" in shown
            text = escape(as_text(shown) if is_latex else shown)
            yield _Slot(
                start, end, f'<button class="{kind}" data-figure="{number}">{text}</button>'
            )


def _alone(stars: re.Match[str]) -> bool:
    """In **650**(a night), the stars close a bold text."""
    line = stars.string[stars.string.rfind("\n", 0, stars.start()) + 1 : stars.start()]
    return stars[0] == "*" or _TIMES.sub("", line).count("**") % 2 == 0


def _as_written(text: str, env: Any) -> str:
    def written(match: re.Match[str]) -> str:
        slot = env["slots"].get(match[1])
        return env["answer"][slot.start : slot.end] if slot else ""

    return _SLOT.sub(written, text)


def _citation(id_: str, cited: list[str]) -> str:
    """Its brackets are unseen, but copied: 650 and citation 1 must not become 6501."""
    if id_ not in cited:
        cited.append(id_)
    label = f'<i aria-hidden="true">[</i>{cited.index(id_) + 1}<i aria-hidden="true">]</i>'
    name = escape(id_)
    return f'<button class="citation" data-source="{name}" title="{name}">{label}</button>'


# Rules for parsing.


def _stars(state: StateInline, silent: bool) -> bool:
    """CommonMark leaves **注意：**正文 as it is, for want of a space."""
    start, first = state.pos, len(state.delimiters)
    if state.src[start] != "*" or not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.pos - start > 1 and _WIDE.search(before + after):
        for star in state.delimiters[first:]:
            star.open, star.close = not after.isspace(), not before.isspace()
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    """A table's cell has no other way to break a line."""
    if match := _BREAK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = match.end()
    return bool(match)


def _math(state: StateInline, silent: bool) -> bool:
    if match := _MATH.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("math", "", 0).content = as_text("".join(match.groups("")))
        state.pos = match.end()
    return bool(match)


# Rules for rendering.


def _text(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    def filled(match: re.Match[str]) -> str:
        slot = env["slots"].get(match[1], _Slot(0, 0))
        return slot.html or "".join(_citation(id_, env["cited"]) for id_ in slot.cites)

    return _SLOT.sub(filled, escape(tokens[index].content)).replace("\n", "<br>")


def _code(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    code = f"<code>{escape(_as_written(tokens[index].content, env))}</code>"
    if not tokens[index].block:
        return code
    return f'<div class="code"><pre tabindex="0">{code}</pre><button class="copy"></button></div>'


def _link(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    spelt = str(tokens[index].attrs["href"])
    url = _as_written(spelt.replace("%EE%80%80", _OPEN).replace("%EE%80%81", _CLOSE), env)
    if not re.match("(?i)https?://|mailto:", url):
        return "<a>"
    return f'<a href="{escape(url)}" title="{escape(url)}" target="_blank" rel="noreferrer">'


def _cell(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """The page's policy forbids the inline style by which a column is aligned."""
    side = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{side}">' if side else f"<{tokens[index].tag}>"


def _table(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    opens = tokens[index].nesting > 0
    return '<div class="table" tabindex="0"><table>' if opens else "</table></div>"


_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True})
_MARKDOWN.disable(["image", "reference"])
for _parser in (_stars, _line_break, _math):
    _MARKDOWN.inline.ruler.before("escape", _parser.__name__, _parser)
for _rule, _names in {
    _text: ["text", "math"],
    _code: ["code_inline", "code_block", "fence"],
    _link: ["link_open"],
    _cell: ["th_open", "td_open"],
    _table: ["table_open", "table_close"],
}.items():
    for _name in _names:
        _MARKDOWN.add_render_rule(_name, _rule)
