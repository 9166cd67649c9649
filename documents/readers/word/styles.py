"""What a paragraph has from its style, and from the styles that this is based on."""

import re
from collections.abc import Iterator
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def value(element: Any, path: str) -> str | None:
    """The w:val at a path such as "pPr/pStyle". It is empty for an element that has none."""
    found = element.find(W + path.replace("/", f"/{W}"))
    return None if found is None else str(found.get(f"{W}val", ""))


def is_on(setting: str | None) -> bool:
    return setting not in (None, "0", "false", "off")


class Styles:
    def __init__(self, root: Any) -> None:
        self._by_id = {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}

    def lineage(self, id_: str | None) -> Iterator[Any]:
        seen = set()
        while id_ and id_ in self._by_id and id_ not in seen:
            seen.add(id_)
            yield self._by_id[id_]
            id_ = value(self._by_id[id_], "basedOn")

    def setting(self, element: Any, path: str) -> str | None:
        """A paragraph's or a run's own setting, or else its style's."""
        if (own := value(element, path)) is not None:
            return own
        style = value(element, "pPr/pStyle" if path.startswith("pPr") else "rPr/rStyle")
        return next((v for s in self.lineage(style) if (v := value(s, path)) is not None), None)

    def name(self, paragraph: Any) -> str:
        style = next(self.lineage(value(paragraph, "pPr/pStyle")), None)
        return "" if style is None else (value(style, "name") or "").lower()

    def heading_level(self, paragraph: Any) -> int | None:
        named = re.fullmatch(r"title|(?:heading|标题|標題) ?(\d)", self.name(paragraph))
        if named and value(paragraph, "pPr/outlineLvl") is None:
            return int(named[1] or 0)
        level = int(self.setting(paragraph, "pPr/outlineLvl") or 9) + 1
        return level if level < 10 else None
