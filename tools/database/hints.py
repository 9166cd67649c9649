"""What a model needs to know to repair a query that failed or found nothing."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sqlglot import exp

from toolrail.documents.tables.columns import literal
from toolrail.documents.tables.names import nearest, nearest_hint
from toolrail.tools.database.connection import Session, StatementError
from toolrail.tools.database.schema import LiveColumn, LiveTable
from toolrail.tools.database.sensitive import is_personal
from toolrail.tools.database.statement import Statement

_SECONDS = 0.5  # for each query of our own
_VALUES_COMPARED = 10_000
_NOTES = 3


def about_error(error: str, statement: Statement, known: Sequence[LiveTable]) -> str:
    """The error, with the names nearest to a wrong one, and the tables that the query needs."""
    lines = [f"{error.rstrip('.')}."]
    if not statement.is_query:
        lines[0] += " The database is read-only, and takes one SELECT at a time."
    named = statement.tables(known)
    tables = [table for table in named.values() if table]
    wrong_tables = [name for name, table in named.items() if not table and _is_in(name, error)]
    wrong_columns = [c.name for c in unknown_columns(statement, tables) if _is_in(c.name, error)]
    if wrong_tables:
        by_name = {table.sql: table for table in known}
        lines.append(nearest_hint(wrong_tables[0], by_name))
        bare_name = wrong_tables[0].rpartition(".")[2]
        tables = [by_name[name] for name in nearest(bare_name, by_name, 1)]
    elif wrong_columns:
        names = []
        for table in tables:
            names += [column.sql for column in table.columns]
        lines.append(nearest_hint(wrong_columns[0], dict.fromkeys(names)))
    lines += about_secrets(statement, tables)
    lines += [table.description({}) for table in tables[:3]]
    return "\n".join(filter(None, lines))


def about_secrets(statement: Statement, tables: list[LiveTable]) -> list[str]:
    """A note on the secret columns that the query asks for, by name or with `*`."""
    if not statement.tree:
        return []
    asked = {column.name.lower() for column in statement.tree.find_all(exp.Column)}
    wants_all = any(select.is_star for select in statement.tree.find_all(exp.Select))
    names = []
    for table in tables:
        names += [name for name in table.secrets if wants_all or name.lower() in asked]
    if not names:
        return []
    return [f"Left out as secret, unless the operator allows them: {', '.join(names)}."]


def about_nothing(session: Session, statement: Statement, tables: list[LiveTable]) -> list[str]:
    """For an empty result: a note on each text that the query looks for, and that no row has."""
    notes = []
    for table, column, value in islice(_comparisons(statement, tables), _NOTES):
        source = f"{column.sql} FROM {table.sql}"
        wanted = value.sql(statement.dialect)
        matching = f"SELECT {source} WHERE {column.sql} = {wanted}"
        sample = f"SELECT DISTINCT * FROM (SELECT {source} LIMIT {_VALUES_COMPARED}) AS first"
        try:
            _, found = session.fetch(matching, 1, _SECONDS)
            if found:
                continue
            _, rows = session.fetch(sample, _VALUES_COMPARED, _SECONDS)
        except StatementError:  # a hint is not worth a wait or an error
            continue
        alike = nearest(value.name, [str(cell)[:200] for (cell,) in rows if cell], 5)
        note = f"No row has {column.sql} {literal(value.name)}."
        if alike and not is_personal(table.name, column.name):
            listed = ", ".join(literal(other, 80) for other in alike)
            note += f" Nearest values: {listed}. If that is what you meant, query again."
        notes.append(note)
    return notes


def _comparisons(
    statement: Statement, tables: list[LiveTable]
) -> Iterator[tuple[LiveTable, LiveColumn, exp.Expr]]:
    """Each text that a text column is required to equal."""
    if not statement.tree:
        return
    for node in statement.tree.find_all(exp.EQ, exp.In):
        candidates = owners(node.this, tables)
        if len(candidates) != 1:
            continue
        table, column = candidates[0]
        for value in node.expressions or [node.expression]:
            if column.is_text and value and value.is_string:
                yield table, column, value


def owners(node: exp.Expr, tables: list[LiveTable]) -> list[tuple[LiveTable, LiveColumn]]:
    """The columns that a node may be, each with its table."""
    if not isinstance(node, exp.Column):
        return []
    names = set()
    for source in node.root().find_all(exp.Table):
        if node.table.lower() in ("", source.alias_or_name.lower()):
            names.add(source.name.lower())
    found = []
    for table in tables:
        for column in table.columns:
            if table.name.lower() in names and column.name.lower() == node.name.lower():
                found.append((table, column))
    return found


def unknown_columns(statement: Statement, tables: list[LiveTable]) -> list[exp.Column]:
    """The columns that neither a table has nor the query defines."""
    tree = statement.tree
    if not tree or not tables:
        return []
    names = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for table in tables:
        names.update(column.name.lower() for column in table.columns)
    for table_alias in tree.find_all(exp.TableAlias):
        names.update(column.name.lower() for column in table_alias.columns)
    return [column for column in tree.find_all(exp.Column) if column.name.lower() not in names]


def _is_in(name: str, error: str) -> bool:
    return name.rpartition(".")[2].lower() in error.lower()
