"""A query as a model writes it, to one that SQLite reads as it was meant."""

import re

from toolrail.documents.numerals import SCALES
from toolrail.documents.tables.store import quoted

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
_PUNCTUATION = dict(zip("，（）；＝＞＜", ",();=><", strict=True))
_BEFORE_TEXT = {"=", "==", "!=", "<>", "<", ">", "<=", ">=", "like", "between", "then", "else"}


class QueryError(ValueError):
    """The message says how to repair the query."""


def tokens_of(sql: str) -> list[str]:
    """Joined, they are the query, with the slips repaired that need no knowledge of the tables."""
    fenced = _FENCE.fullmatch(sql)
    sql = _EXTRACT.sub(r"\1(", fenced[1] if fenced else sql)
    sql = _COMPARED_DATE_PART.sub(r"CAST(\1 AS INTEGER)", sql)
    tokens = [_PUNCTUATION.get(token, token) for token in _TOKEN.findall(sql)]
    recent, in_list = [""], False
    for at, token in enumerate(tokens):
        if token.startswith(("--", "/*")) or token.isspace():
            tokens[at] = " "
            continue
        is_value = in_list or recent[-1] in _BEFORE_TEXT or recent[-3::2] == ["between", "and"]
        if token[0] == '"' and not is_value:
            tokens[at] = token if token.startswith('"%') else quoted(unquoted(token))
        elif token.lower() == "ilike":
            tokens[at] = "LIKE"
        elif _SCALED.fullmatch(token):
            tokens[at] = f"number('{token}')"
        elif re.fullmatch(r"\d+_?[^\W\de_x]\w*|\d+_\w+", token, re.IGNORECASE):
            tokens[at] = quoted(token)  # a name such as 2024年
        in_list = (recent[-1], token) == ("in", "(") or (in_list and token[0] in ",'\"")
        recent.append(token.lower())
    return tokens


def renamed(tokens: list[str], old: str, new: str) -> list[str]:
    is_old = (token[0] != "'" and unquoted(token).lower() == old.lower() for token in tokens)
    return [quoted(new) if found else token for token, found in zip(tokens, is_old, strict=True)]


def unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"`[":
        return token
    return token[1:-1].replace(token[0] * 2, token[0])


def renamed_file(tokens: list[str], file: str, new: str) -> list[str]:
    """A file's name is several tokens, unless it was quoted."""
    pattern = rf"(?i)(?<=from|join)\s*[`'\[]?{re.escape(file)}[`'\]]?"
    return _TOKEN.findall(re.sub(pattern, lambda _: f" {quoted(new)}", "".join(tokens)))
