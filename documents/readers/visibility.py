"""Text that a browser would not show. A model must not obey what the user cannot see."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from bs4 import Tag

_ZERO = r"0*\.?0+[a-z%]*"
_FAR = r"-(\d{4,}|9\d\d)[a-z]+|-\d{3}r?em"
_CLEAR = r"transparent|(rgb|hsl)a?\(([^,]+,){3} *0*\.?0+%? *\)|#[\da-f]{3}0|#[\da-f]{6}00"
# The values with which a property hides an element and all that is in it.
_REMOVING = {"display": "none", "opacity": _ZERO, "left": _FAR, "top": _FAR, "text-indent": _FAR}
_REMOVING |= {"transform": r"scale\(0\)", "clip": r"rect\(([01](px)?[ ,]*){4}\)"}
# These are inherited, so an element inside can show itself again.
_INHERITED = {"visibility": "hidden|collapse", "font-size": f"{_ZERO}|1px", "color": _CLEAR}
_CLIPPING = ("height", "max-height", "width", "max-width")
_PROPERTIES = {*_REMOVING, *_INHERITED, *_CLIPPING, "overflow"}
_INLINE = (1000, 0, 0)  # the specificity of a style attribute


class _Declaration(NamedTuple):
    """The greatest one wins."""

    important: bool
    specificity: tuple[int, int, int]
    order: int
    name: str
    value: str


# By a class, id or tag that an element must have: selectors, with their declarations.
_Rules = dict[str, list[tuple[Any, list[_Declaration]]]]


def remove_hidden(page: "Tag") -> int:
    """Empty the elements that the page's own styles hide. Returns the characters that go."""
    from bs4.element import NavigableString, Tag

    rules = _rules(page)
    hidden: list[Tag] = []
    unseen: list[NavigableString] = []
    stack: list[tuple[Tag, dict[str, str]]] = [(page, {})]
    while stack:
        tag, inherited = stack.pop()
        style = _style(tag, rules)
        is_closed = tag.name == "dialog" and not tag.has_attr("open")
        if tag.has_attr("hidden") or is_closed or _is_removed(style):
            hidden.append(tag)
            continue
        inherited = inherited | {name: style[name] for name in _INHERITED if name in style}
        if _has_any(inherited, _INHERITED):
            unseen += [child for child in tag.children if type(child) is NavigableString]
        stack += [(child, inherited) for child in tag.children if isinstance(child, Tag)]
    removed = sum(len(text.strip()) for text in [*unseen, *(tag.get_text() for tag in hidden)])
    for tag in hidden:
        tag.clear()
    gone = set(map(id, unseen))
    for parent in {id(text.parent): text.parent for text in unseen if text.parent}.values():
        kept = [child for child in parent.contents if id(child) not in gone]
        parent.clear()
        parent.extend(kept)
    return removed


def hides(style: str) -> bool:
    """Whether an element with this style attribute is hidden."""
    values = {one.name: one.value for one in sorted(_declarations(style, _INLINE, 0))}
    return _is_removed(values) or _has_any(values, _INHERITED)


def _is_removed(style: dict[str, str]) -> bool:
    clipped = style.get("overflow") == "hidden" and _has_any(style, dict.fromkeys(_CLIPPING, _ZERO))
    return clipped or _has_any(style, _REMOVING)


def _has_any(style: dict[str, str], patterns: dict[str, str]) -> bool:
    return any(re.fullmatch(patterns[name], style[name]) for name in style if name in patterns)


def _style(tag: "Tag", rules: _Rules) -> dict[str, str]:
    found = _declarations(str(tag["style"]), _INLINE, 0) if tag.has_attr("style") else []
    classes = [f".{name}" for name in tag.get_attribute_list("class")]
    for key in ("", tag.name, f"#{tag.get('id')}", *classes):
        for selector, declarations in rules.get(key, ()):
            found += declarations if selector.match(tag) else ()
    return {one.name: one.value for one in sorted(found)}


def _rules(page: "Tag") -> _Rules:
    import soupsieve

    rules: _Rules = defaultdict(list)
    sheets = [s for s in page.find_all("style") if _on_screen(str(s.get("media", "")))]
    blocks = (block for sheet in sheets for block in _blocks(str(sheet.string or "")))
    for order, (selectors, content) in enumerate(blocks):
        for selector in re.split(r",(?![^(]*\))", selectors):
            counts = (r"#[\w-]", r"[.\[:][\w-]", r"(?:^|[\s>+~])[a-zA-Z]")
            ids, classes, tags = (len(re.findall(pattern, selector)) for pattern in counts)
            if declarations := _declarations(content, (ids, classes, tags), order):
                last = re.split(r"[\s>+~]", re.sub(r"\(.*\)|\[.*\]", "", selector).strip())[-1]
                key = re.search(r"[.#][\w-]+(?![\w\\-])", last) or re.match(r"[a-z]\w*", last)
                # As in a browser, a selector that is not understood selects nothing.
                with suppress(soupsieve.SelectorSyntaxError, NotImplementedError):
                    rules[key[0] if key else ""].append((soupsieve.compile(selector), declarations))
    return rules


def _blocks(sheet: str | Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    import tinycss2

    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule":
            yield tinycss2.serialize(rule.prelude), rule.content
        elif rule.type == "at-rule" and rule.content:
            is_media = rule.lower_at_keyword == "media"
            if is_media and _on_screen(tinycss2.serialize(rule.prelude)):
                yield from _blocks(rule.content)


def _on_screen(media: str) -> bool:
    """Whether a media query holds on a wide screen."""
    return any(not re.search("print|max-", query) for query in media.lower().split(","))


def _declarations(
    content: str | list[Any], specificity: tuple[int, int, int], order: int
) -> list[_Declaration]:
    import tinycss2

    found: list[_Declaration] = []
    for one in tinycss2.parse_blocks_contents(content, skip_comments=True, skip_whitespace=True):
        if one.type == "declaration" and one.lower_name in _PROPERTIES:
            value = tinycss2.serialize(t for t in one.value if t.type != "comment").strip().lower()
            at = order * 1000 + len(found)
            found.append(_Declaration(one.important, specificity, at, one.lower_name, value))
    return found
