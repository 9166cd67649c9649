"""Names for tables and columns that a model can write in SQL without quotes."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from difflib import SequenceMatcher
from functools import lru_cache

_SIZE = 48


def identifier(label: str, prefix: str) -> str:
    """金额(元) gives 金额_元. The prefix goes before what could not stand alone, such as 2024."""
    label = unicodedata.normalize("NFKC", label).replace("%", " pct ").replace("#", " no ")
    name = "_".join(re.findall(r"[^\W_]+", label))[:_SIZE].rstrip("_")
    if name[:1].isdigit() or name.lower().startswith("sqlite_"):
        return f"{prefix}_{name}"
    return f"{name}_" if name and _is_keyword(name) else name


def distinct(names: Iterable[str]) -> list[str]:
    """The second of two equal names gets _2. SQL does not tell capitals from small letters."""
    taken: dict[str, str] = {}
    counts: dict[str, int] = {}
    for name in names:
        free, key = name, name.lower()
        while free.lower() in taken:
            counts[key] = counts.get(key, 1) + 1
            free = f"{name}_{counts[key]}"
        taken[free.lower()] = free
    return list(taken.values())


def is_spelling(written: str, name: str) -> bool:
    """Whether they differ only as a header differs from its name in SQL: 金额(元) and 金额_元."""
    spellings = {identifier(written, prefix).replace("_", "").lower() for prefix in "ct"}
    return name.replace("_", "").lower() in spellings


def nearest_hint(written: str, names: Iterable[str], count: int = 3) -> str:
    """What an error adds about a table or column that does not exist."""
    found = nearest(written.rpartition(".")[2], names, count)
    return f"Nearest: {', '.join(found)}." if found else ""


def nearest(written: str, choices: Iterable[str], count: int) -> list[str]:
    wanted = written.casefold()
    letters = set(wanted)
    # Comparing letter by letter is slow, so a cheap measure makes the short list.
    short = sorted(choices, key=lambda choice: len(letters ^ set(choice.casefold())))
    short = [c for c in short if wanted in c.casefold()][:count] + short[:500]

    def likeness(choice: str) -> tuple[bool, float]:
        folded = choice.casefold()[:200]
        return wanted in folded, SequenceMatcher(None, wanted[:200], folded).ratio()

    return sorted(dict.fromkeys(short), key=likeness, reverse=True)[:count]


@lru_cache(maxsize=4096)
def _is_keyword(name: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            return bool(db.execute(f'SELECT {name} FROM (SELECT 7 AS "{name}")').fetchone() != (7,))
        except sqlite3.Error:
            return True
