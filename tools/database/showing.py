"""The part of a schema that a model sees, within a budget."""

from collections.abc import Sequence

from toolrail.retrievers.tokenizer import tokenize
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools.database.categories import categories
from toolrail.tools.database.connection import Session
from toolrail.tools.database.ranking import TableIndex
from toolrail.tools.database.schema import LiveColumn, LiveTable, named
from toolrail.tools.database.sensitive import words

_BUDGET = 1450  # tokens
_FOR_NAMES = 120  # of those, for the tables that are only named
_AT_LEAST = 8  # tables, however wide they are
_SHORTEST = 100
_NEEDED_COLUMNS = 12


def overview(index: TableIndex, session: Session, query: str, earlier: str, tool: str) -> str:
    """The tables that are asked for by name, or else all if they fit, or else the best."""
    tables = index.tables
    asked = [named(tables, name.strip()) for name in query.split(",")]
    if all(asked):
        return "\n".join(table.description(categories(session, table)) for table in asked if table)
    ranked = index.ranked(query, earlier)
    order = list({table.sql: table for table in [*ranked, *index.central()]}.values())
    is_small = sum(count_tokens(table.description({})) for table in tables) <= _BUDGET
    lines = _with_values(order, session) if is_small else _best(ranked or order, session, query)
    lines.append(_sample(order[0], categories(session, order[0])))
    if not is_small:
        names = table_names(order[len(lines) - 1 :], _FOR_NAMES)
        others = f" Others: {names}." if names else ""
        lines.append(
            f"This is only part of the schema.{others} For more, call {tool} with a table's name"
            " or other words."
        )
    return "\n".join(lines)


def table_names(tables: Sequence[LiveTable], room: int) -> str:
    """As many of the tables' names as fit in so many tokens, and the number of the rest."""
    names = []
    for table in tables:
        room -= count_tokens(f"{table.sql}, ")
        if room < 0:
            break
        names.append(table.sql)
    if names and len(names) < len(tables):
        names.append(f"and {len(tables) - len(names)} more")
    return ", ".join(names)


def _with_values(tables: Sequence[LiveTable], session: Session) -> list[str]:
    """Every table, with values for as many as there is room for."""
    lines = [table.description({}) for table in tables]
    room = _BUDGET - sum(map(count_tokens, lines))
    for at, table in enumerate(tables):
        line = table.description(categories(session, table))
        cost = count_tokens(line) - count_tokens(lines[at])
        if cost <= room:
            lines[at], room = line, room - cost
    return lines


def _best(tables: Sequence[LiveTable], session: Session, question: str) -> list[str]:
    """A line for as many tables as fit. One that would take more than its share is shortened."""
    asked = set(tokenize(words(question)))
    lines: list[str] = []
    room = _BUDGET - _FOR_NAMES
    for at, table in enumerate(tables):
        to_come = max(min(_AT_LEAST, len(tables)) - at, 1)
        share = 2 * room // (to_come + 1)  # the earlier, the more
        line = _shortened(table, categories(session, table), asked, max(share, _SHORTEST))
        if lines and count_tokens(line) > room:
            break
        lines.append(line)
        room -= count_tokens(line)
    return lines


def _shortened(table: LiveTable, values: dict[str, list[str]], asked: set[str], size: int) -> str:
    """A table's line within `size` tokens, or else its shortest form.

    Columns that are no keys and have no word of the question lose their details, and then go.
    """

    def merit(column: LiveColumn) -> tuple[bool, int, bool]:
        text = f"{words(column.name)} {column.comment} {' '.join(values.get(column.name, []))}"
        is_key = column.is_key or bool(column.target)
        return is_key, len(asked.intersection(tokenize(text))), column.name in values

    merits = {column.name: merit(column) for column in table.columns}
    best = sorted(merits, key=merits.__getitem__, reverse=True)
    keys_or_asked = [name for name, (is_key, matches, _) in merits.items() if is_key or matches]
    needed = min(len(keys_or_asked), _NEEDED_COLUMNS)
    most = min(len(best), size)  # no more could fit
    # Longest first: how many columns keep their details, and how many others keep their names.
    forms = [(count, len(best)) for count in range(most, needed, -1)]
    forms += [(needed, count) for count in range(most, -1, -1)]
    for detailed, names in forms:
        line = table.description(values, set(best[:detailed]), names)
        if count_tokens(line) <= size:
            break
    return line


def _sample(table: LiveTable, values: dict[str, list[str]]) -> str:
    """A query on the table. A small model copies the names and the quotes from it."""
    query = f"Sample query: SELECT COUNT(*) FROM {table.sql}"
    for column in table.columns:
        first = values.get(column.name, [""])[0]
        if first.startswith("'"):
            return f"{query} WHERE {column.sql} = {first}"
    return query
