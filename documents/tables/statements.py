"""A query as a model writes it, to one that SQLite reads as it was meant."""

import re

from toolrail.documents.tables.store import quoted
from toolrail.text.numerals import SCALES

_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/"""
    r"|(?:\d+\.)?\w+|[<>!=]=|<>|\s+|.",
    re.DOTALL,
)
_FENCE = re.compile(r"\s*```(?:sql\w*)?(.*)```\s*", re.DOTALL | re.IGNORECASE)
_EXTRACT = re.compile(r"\bextract\s*\(\s*(year|quarter|month|day)\s+from\b", re.IGNORECASE)
# To SQLite '07' is not 7, and neither is '7', unless the other side is declared a number.
_COMPARED_DATE_PART = re.compile(
    r"""\b((?:(?:year|quarter|month|day)\s*\(|strftime\s*\(\s*['"]%[Ymd]['"]\s*,)[^()']*\))"""
    r"(?=\s*(?:[<>=!]|(?:not\s+)?(?:in|between)\b))",
    re.IGNORECASE,
)
_SCALED = re.compile(rf"[\d.]+(?:{'|'.join(SCALES)})元?")
_NAME_AFTER_DIGITS = re.compile(r"\d+_?[^\W\de_x]\w*|\d+_\w+", re.IGNORECASE)  # such as 2024年
_PUNCTUATION = dict(zip("，（）；＝＞＜", ",();=><", strict=True))
_BEFORE_TEXT = {"=", "==", "!=", "<>", "<", ">", "<=", ">=", "like", "between", "then", "else"}


class QueryError(ValueError):
    """The message says how to repair the query."""


def tokens_of(sql: str) -> list[str]:
    """Joined, they are the query, with the slips repaired that need no knowledge of the tables."""
    fenced = _FENCE.fullmatch(sql)
    sql = _EXTRACT.sub(r"\1(", fenced[1] if fenced else sql)
    sql = _COMPARED_DATE_PART.sub(r"CAST(\1 AS INTEGER)", sql)
    tokens = []
    earlier = [""]  # in lower case, without white space
    in_list = False
    for written in _TOKEN.findall(sql):
        token = _PUNCTUATION.get(written, written)
        if token.startswith(("--", "/*")) or token.isspace():
            tokens.append(" ")
            continue
        ends_range = earlier[-3::2] == ["between", "and"]
        tokens.append(_repaired(token, in_list or ends_range or earlier[-1] in _BEFORE_TEXT))
        opens_list = earlier[-1] == "in" and token == "("
        in_list = opens_list or (in_list and token[0] in ",'\"")
        earlier.append(token.lower())
    return tokens


def _repaired(token: str, may_be_text: bool) -> str:
    """One token as SQLite needs it. In double quotes, it would take a misspelt name for text."""
    if token[0] == '"' and not may_be_text:
        is_date_format = token.startswith('"%')
        return token if is_date_format else quoted(unquoted(token))
    if token.lower() == "ilike":
        return "LIKE"
    if _SCALED.fullmatch(token):
        return f"number('{token}')"
    if _NAME_AFTER_DIGITS.fullmatch(token):
        return quoted(token)
    return token


def renamed(tokens: list[str], old: str, new: str) -> list[str]:
    """The tokens, with one name in the place of another."""
    changed = []
    for token in tokens:
        is_old = token[0] != "'" and unquoted(token).lower() == old.lower()
        changed.append(quoted(new) if is_old else token)
    return changed


def unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"`[":
        return token
    return token[1:-1].replace(token[0] * 2, token[0])


def renamed_file(tokens: list[str], file: str, new: str) -> list[str]:
    """The tokens, with a table in a file's place. A file's name is several, unless it is quoted."""
    pattern = rf"(?i)(?<=from|join)\s*[`'\[]?{re.escape(file)}[`'\]]?"
    return _TOKEN.findall(re.sub(pattern, lambda _: f" {quoted(new)}", "".join(tokens)))
