"""An answer as HTML: Markdown with no raw HTML and no images, and with its citations and figures
as buttons. This is the only HTML that the page takes from the server."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

# A button stands in the Markdown as its number between two private characters.
_OPEN, _CLOSE = "\ue000", "\ue001"
_SLOT = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_TIMES = re.compile(r"(?<=[0-9%)])\*{1,2}(?=[0-9(])")  # or 650*3*2 would read as 65032
_BOLD_IN_CHINESE = re.compile(r"\*\*(?=[^*]*[^\x00-\x7f])([^*\s][^*]*)\*\*")
_LIST_MARKER = re.compile(r"(?m)^[ >]*([0-9]+)[.)] ")

Slot = tuple[int, int, str]  # a stretch of the answer, and the HTML that stands for it


def render(
    answer: str, source_ids: Sequence[str], figures: Sequence[dict[str, Any]] = ()
) -> tuple[str, list[str]]:
    """The HTML, and the ids that it cites, in the order of their numbers."""
    answer = re.sub(f"[{_OPEN}{_CLOSE}]", "\ufffd", answer)
    cited: list[str] = []
    found = [*_citations(answer, source_ids, cited), *_figures(answer, figures)]
    found += [(*times.span(), times[0]) for times in _TIMES.finditer(answer) if _alone(times)]
    text, position = "", 0
    slots: dict[str, tuple[str, str]] = {}
    for start, end, html in sorted(found, key=lambda slot: (slot[0], -slot[1])):
        if start >= position:
            slots[number := str(len(slots))] = answer[start:end], html
            text += f"{answer[position:start]}{_OPEN}{number}{_CLOSE}"
            position = end
    return _MARKDOWN.render(text + answer[position:], {"slots": slots}), cited


def _citations(answer: str, ids: Sequence[str], cited: list[str]) -> Iterator[Slot]:
    if not ids:
        return
    one = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    for group in re.finditer(rf"[\[【] ?((?:(?:{one})[,;，；、 ]*)++)[\]】]", answer):
        html = ""
        for id_ in re.findall(one, group[1]):
            if id_ not in cited:
                cited.append(id_)
            number, name = cited.index(id_) + 1, escape(id_)
            html += (
                f'<button class="citation" data-source="{name}" title="{name}">{number}</button>'
            )
        yield *group.span(), html


def _figures(answer: str, figures: Sequence[dict[str, Any]]) -> Iterator[Slot]:
    markers = {marker.span(1) for marker in _LIST_MARKER.finditer(answer)}
    for number, figure in enumerate(figures):
        start, end = figure["start"], figure["end"]
        if answer[start:end] == figure["text"] and (start, end) not in markers:
            kind = "figure" if figure["supported"] else "figure unsupported"
            text = escape(figure["text"])
            yield start, end, f'<button class="{kind}" data-figure="{number}">{text}</button>'


def _alone(stars: re.Match[str]) -> bool:
    """In **650**(a night), the stars close a bold text."""
    line = stars.string[stars.string.rfind("\n", 0, stars.start()) + 1 : stars.start()]
    return stars[0] == "*" or _TIMES.sub("", line).count("**") % 2 == 0


def _filled(text: str, env: Any) -> str:
    return _SLOT.sub(lambda slot: env["slots"].get(slot[1], ("", ""))[1], escape(text))


def _text(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # CommonMark leaves **注意：**正文 as it is, for want of a space.
    pieces = _BOLD_IN_CHINESE.split(tokens[index].content)
    return "".join(
        f"<strong>{_filled(piece, env)}</strong>" if number % 2 else _filled(piece, env)
        for number, piece in enumerate(pieces)
    )


def _code(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    code = f"<code>{_filled(tokens[index].content, env)}</code>"
    return f'<pre tabindex="0">{code}</pre>' if tokens[index].block else code


def _link(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    url = re.sub(  # a slot, as it is spelt in a URL
        "%EE%80%80([0-9]+)%EE%80%81",
        lambda slot: env["slots"].get(slot[1], ("", ""))[0],
        str(tokens[index].attrs["href"]),
    )
    if not re.match("(?i)https?://|mailto:", url):
        return "<a>"
    return f'<a href="{escape(url)}" title="{escape(url)}" target="_blank" rel="noreferrer">'


def _cell(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """The page's policy forbids the inline style by which a column is aligned."""
    side = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{side}">' if side else f"<{tokens[index].tag}>"


_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True})
_MARKDOWN.disable(["image", "reference"])
for _rule, _names in {
    _text: ["text"],
    _code: ["code_inline", "code_block", "fence"],
    _link: ["link_open"],
    _cell: ["th_open", "td_open"],
}.items():
    for _name in _names:
        _MARKDOWN.add_render_rule(_name, _rule)
